import numpy as np
import pandas as pd
import pytest
from scipy import stats

from omicsweave.association import ase
from omicsweave.association.methods.ase.beta_binomial import Balance
from omicsweave.errors import DataError, DataWarning
from omicsweave.io.genes import gene_table

pytestmark = pytest.mark.filterwarnings("ignore::omicsweave.errors.DataWarning")
N = 60


def study(n_sites=200, shift=0.0, depth=60, bias=0.56, seed=0):
    """Two sites per gene, half of them heterozygous; either allele may be the stronger."""
    rng = np.random.default_rng(seed)
    share = bias + shift * rng.choice([-1, 1], (N, n_sites))
    reads = rng.poisson(depth, (N, n_sites))
    reference = rng.binomial(reads, rng.beta(share * 39, (1 - share) * 39))
    absent = rng.random(reads.shape) < 0.5
    gene = np.arange(n_sites) // 2
    sites = pd.DataFrame(
        {"gene": [f"g{i}" for i in gene], "chromosome": "chr1", "start": 1e6 * gene}
    )
    return *(pd.DataFrame(x).mask(absent) for x in (reference, reads - reference)), sites


def test_a_count_gets_the_exact_two_sided_p_value():
    reference, depth = np.array([0, 3, 11, 20, 40]), np.array([20, 20, 20, 20, 55])
    balance = Balance(0.55, 0.04)
    masses = [stats.betabinom(n, *balance.shapes).pmf(np.arange(n + 1)) for n in depth]
    expected = [mass[mass <= mass[k]].sum() for mass, k in zip(masses, reference, strict=True)]
    assert balance.test(reference, depth)[0] == pytest.approx(expected)
    binomial = Balance(0.5, 0).test(np.array([3]), np.array([20]))[0]
    assert binomial == pytest.approx(stats.binomtest(3, 20).pvalue, rel=1e-4)


def test_bias_and_overdispersion_are_estimated_and_keep_the_error_rate():
    reference, alternate, sites = study(n_sites=1000)
    result = ase(reference, alternate, sites=sites)
    assert result.facts["median_bias"] == pytest.approx(0.56, abs=0.005)
    assert result.facts["median_overdispersion"] == pytest.approx(0.025, abs=0.002)
    for table in (result.features, result.tables["sites"], result.tables["counts"]):
        assert 0.025 < (table["p_value"] < 0.05).mean() < 0.075
    assert (result.tables["counts"]["p_value"] <= 0.001).mean() < 0.0013
    naive = ase(reference, alternate, sites=sites, reference_bias=0.5, overdispersion=0)
    assert (naive.features["q_value"] < 0.05).mean() > 0.9


def test_a_sample_with_many_sites_gets_its_own_bias():
    bias = np.where(np.arange(N) == 0, 0.62, 0.5)[:, None]
    reference, alternate, _ = study(n_sites=2400, bias=bias)
    samples = ase(reference[:3], alternate[:3]).tables["samples"]
    assert samples["bias"].tolist() == pytest.approx([0.62, 0.5, 0.5], abs=0.015)


def test_imbalance_is_found_with_its_cause_in_any_order_of_samples():
    rng = np.random.default_rng(1)
    group, genotypes = pd.Series(np.arange(N) % 2), pd.DataFrame(rng.binomial(2, 0.5, (N, 200)))
    methylation = pd.DataFrame(rng.random((N, 100))).add_prefix("g")
    shift = np.zeros((N, 200))
    for gene, cause in enumerate([group, genotypes[2] == 1, methylation["g2"] > 0.5, np.ones(N)]):
        shift[:, 2 * gene : 2 * gene + 2] = 0.3 * np.asarray(cause)[:, None]
    reference, alternate, sites = study(shift=shift)
    options = {
        "sites": sites,
        "phenotype": group[::-1],
        "genotypes": genotypes[::-1],
        "variant_positions": sites.assign(chromosome=1),
        "methylation": methylation[::-1],
    }
    result = ase(reference, alternate, **options)
    assert set(result.features.query("q_value < 0.01")["feature"]) == {"g0", "g1", "g2", "g3"}
    causes = result.tables["associations"].query("q_value < 0.01").set_index("gene")
    assert causes["kind"].to_dict() == {"g0": "phenotype", "g1": "variant", "g2": "methylation"}
    assert set(causes["direction"]) == {"up"}
    shuffled = ase(reference.sample(frac=1, random_state=0), alternate.iloc[::-1, ::-1], **options)
    pd.testing.assert_frame_equal(shuffled.tables["associations"], result.tables["associations"])


def test_a_difference_in_depth_is_no_difference_in_imbalance():
    group = pd.Series(np.arange(N) % 2)
    reference, alternate, sites = study(600, depth=np.where(group, 200, 15)[:, None])
    causes = ase(reference, alternate, sites=sites, phenotype=group).tables["associations"]
    assert len(causes) == 300
    assert (causes["p_value"] < 0.05).mean() < 0.08


def test_repeated_sites_and_samples_add_no_evidence():
    reference, alternate, sites = study(40, shift=0.05)
    fixed = {"reference_bias": 0.56, "overdispersion": 0.025}
    once = ase(reference, alternate, sites=sites, **fixed).features
    twice = [pd.DataFrame(np.tile(counts, (2, 2))) for counts in (reference, alternate)]
    patients = pd.Series(np.arange(2 * N) % N)
    repeated = ase(
        *twice, sites=pd.concat([sites] * 2, ignore_index=True), patients=patients, **fixed
    )
    np.testing.assert_allclose(repeated.features["p_value"], once["p_value"])


def test_sites_get_the_gene_that_they_lie_in():
    reference, alternate, _ = study(2)
    egfr = gene_table().loc["EGFR"]
    sites = pd.DataFrame({"chromosome": ["chr7", "7"], "start": [egfr["start"] + 50_000, 5]})
    assert ase(reference, alternate, sites=sites).features["feature"].tolist() == ["EGFR"]


def test_zero_depth_is_reported_by_name():
    reference, alternate, _ = (table.add_prefix("site") for table in study(20))
    for counts in (reference, alternate):
        counts["site3"], counts.loc[7], counts.loc[9, "site5"] = 0, 0, 0
    with pytest.warns(DataWarning) as caught:
        result = ase(reference, alternate)
    said = " ".join(str(warning.message) for warning in caught)
    assert all(part in said for part in ("sample: 'site3'", "site: '7'", "'site5 in 9'"))
    assert "site3" not in set(result.tables["sites"]["site"])
    with pytest.raises(DataError, match="Lower `min_depth`"):
        ase(reference, alternate, min_depth=5000)
    with pytest.raises(DataError, match="whole numbers"):
        ase(reference - 0.5, alternate)
