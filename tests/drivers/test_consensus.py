"""The consensus, and the correlations in cis and in trans."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.drivers import cis_correlation, copy_number_peaks, driver_consensus, trans_effects
from omicsweave.errors import DataError, DataWarning, NotApplicable
from omicsweave.io.genes import gene_table, genome_order
from tests.drivers.cohorts import (
    flat_segments,
    passengers,
    planted_calls,
    segments_with,
    tumour_ids,
)
from tests.support import load_block


@pytest.fixture(scope="module")
def consensus(planted):
    return driver_consensus(**planted[0])


def genes_of(truth, role):
    return truth.loc[truth["role"] == role, "gene"].tolist()


def test_focal_drivers_lead_their_loci_and_outrank_the_passengers(planted, consensus):
    focal, genes = genes_of(planted[1], "focal_driver"), consensus.genes
    assert set(genes["gene"].head(len(focal))) == set(focal)
    assert genes["lead"].head(len(focal)).all()
    assert set(genes_of(planted[1], "methylation_driver")) <= set(consensus.top())
    assert genes["copy_number_q"].lt(0.05).sum() > 5 * len(consensus.top())


def test_loci_are_named_as_a_reader_would_and_an_arm_has_no_lead(consensus):
    loci = consensus.details["loci"].set_index("locus")
    assert loci.loc["8q24 gain: MYC", ["kind", "lead_gene", "known_genes"]].tolist() == [
        "peak",
        "MYC",
        "MYC",
    ]
    arms = loci[loci["kind"] == "arm"]
    assert arms.index.str.fullmatch(r"\d+[pq] (gain|loss)").all()
    assert len(arms) > 2
    assert arms["lead_gene"].isna().all()
    on_arms = consensus.genes[consensus.genes["locus"].isin(arms.index)]
    assert len(on_arms) > 50
    assert not on_arms[["lead", "listed"]].any(axis=None)


def test_known_cancer_genes_enter_no_score_and_no_rank(cancer, monkeypatch):
    arguments = {"copy_number": cancer.segments, "mutations": cancer.maf, "genome": "GRCh38"}
    marked = driver_consensus(**arguments)
    nobody = pd.DataFrame(index=pd.Index(["TTN"]))
    for module in ("driver_consensus", "copy_number_peaks"):
        monkeypatch.setattr(
            f"omicsweave.drivers.methods.{module}.method.cancer_genes", lambda _: nobody
        )
    monkeypatch.setattr("omicsweave.io.shipped.cancer_genes", None)
    blind = driver_consensus(**arguments)
    pd.testing.assert_frame_equal(blind.genes, marked.genes)
    assert marked.details["loci"]["known_genes"].count() > 5
    assert blind.details["loci"]["known_genes"].count() == 0


def test_mutations_and_segments_make_one_list_and_either_is_enough(cancer):
    mutated, focal = (
        set(cancer.truth.query(q)["gene"]) for q in ("kind == 'mutation'", "role == 'focal_driver'")
    )
    both = driver_consensus(
        cancer.expression, cancer.segments, mutations=cancer.maf, genome="GRCh38", members=[]
    )
    assert mutated <= set(both.top())
    assert len(focal - set(both.top())) <= 1
    assert len(both.top()) <= len(mutated | focal) + 2
    assert list(both.details["altered"]) == both.top()
    assert set(driver_consensus(mutations=cancer.maf).top()) == mutated
    peaks = driver_consensus(copy_number=cancer.segments, genome="GRCh38").details["loci"]
    assert focal <= set(", ".join(peaks["genes"][peaks["listed"]].dropna()).split(", "))


@pytest.mark.parametrize(("lost", "listed"), [(slice(0, 20), True), (slice(40, 60), False)])
def test_a_second_hit_lifts_a_gene_that_its_mutations_alone_do_not(lost, listed):
    calls = passengers(np.random.default_rng(0), np.full(80, 130))
    calls = pd.concat(
        [calls[calls["gene"] != "VHL"], planted_calls("VHL", range(4), 50 * np.arange(1, 5))]
    )
    segments = flat_segments(80)
    segments.loc[
        (segments["chromosome"] == "3") & segments["sample"].isin(tumour_ids(80)[lost][:5]), "value"
    ] = -0.6
    assert "VHL" not in driver_consensus(mutations=calls, members=[]).top()
    genes = driver_consensus(None, segments, mutations=calls, genome="GRCh38", members=[]).genes
    vhl = genes.set_index("gene").loc["VHL"]
    assert (vhl["listed"], vhl["n_two_hits"]) == (listed, 4 * listed)
    assert (vhl["role"] == "suppressor") == listed


def test_a_deletion_of_one_end_of_a_gene_is_a_second_hit():
    chromosome, start = gene_table().loc["RB1", ["chromosome", "start"]]
    cut = [(t, chromosome, start - 4000 * t, start + 50_000, -1) for t in range(12)]
    calls = passengers(np.random.default_rng(0), np.full(80, 130)).query("gene != 'RB1'")
    calls = pd.concat([calls, planted_calls("RB1", range(6), 50 * np.arange(1, 7))])
    result = driver_consensus(
        None, segments_with(80, cut), mutations=calls, genome="GRCh38", members=[]
    )
    assert result.genes.set_index("gene").loc["RB1", "n_two_hits"] == 6


def test_methylation_without_expression_is_not_enough(planted):
    with pytest.raises(NotApplicable, match="methylation with expression"):
        driver_consensus(methylation=planted[0]["methylation"])


def test_expression_that_shares_no_gene_costs_only_its_own_evidence(planted):
    expression, ratios = planted[0]["expression"].add_prefix("mir-"), planted[0]["copy_number"]
    with pytest.warns(DataWarning, match="not compared with expression.*share no gene"):
        assert "MYC" in driver_consensus(expression, ratios, members=[]).top()
    with pytest.raises(DataError, match="share no gene"):
        driver_consensus(expression, methylation=planted[0]["methylation"], members=[])


def test_an_arm_of_genes_without_positions_is_no_list_of_drivers():
    rng = np.random.default_rng(0)
    ratios = pd.DataFrame(0.0, range(80), [f"g{i}" for i in rng.permutation(600)])
    ratios.iloc[:50, :100] += rng.choice([0.5, 1.2], (50, 1))
    ratios.iloc[40:60, 300] += 2
    with pytest.warns(DataWarning, match="no known position"):
        assert driver_consensus(follow(ratios), ratios, members=[]).top() == [ratios.columns[300]]
    with pytest.raises(NotApplicable, match="no known position"):
        copy_number_peaks(ratios)


def test_genes_that_a_subtype_silences_together_are_no_drivers_but_one_that_causes_it_is():
    rng = np.random.default_rng(0)
    subtype, follows = (np.arange(120) < 40)[:, None], np.arange(600) < 60
    beta = pd.DataFrame(0.15 + 0.4 * subtype * follows + rng.normal(0, 0.08, (120, 600))).clip(0, 1)
    expression = pd.DataFrame(rng.normal(8 - 1.5 * subtype * follows, 0.6))
    silenced = subtype[:, 0] & (rng.random(120) < 0.7)
    beta[100], expression[100] = beta[100] + 0.6 * silenced, expression[100] - 3 * silenced
    result = driver_consensus(expression, methylation=beta, members=[])
    assert (result.genes["methylation_q"] < 1e-6).sum() == 61
    assert result.top() == ["100"]


def test_no_driver_is_listed_whose_expression_ignores_it(planted):
    blocks = planted[0]
    ids = np.random.default_rng(1).permutation(blocks["expression"].index)
    shuffled = blocks | {"expression": blocks["expression"].set_axis(ids)}
    assert driver_consensus(**shuffled, members=[]).top() == []


def test_every_members_evidence_stands_beside_the_gene(consensus):
    best = consensus.genes.iloc[0]
    for member in ("cis_correlation", "igc", "cnamet", "plrs", "oncodrive_cis"):
        assert best[f"{member}_q"] < 0.05
    assert best["methylmix_q"] > 0.05
    assert best["copy_number_peaks_q"] < 0.05
    assert best["n_methods"] == 6


@pytest.mark.parametrize(
    ("role", "found"),
    [("copy_number", "focal"), ("calls", "focal"), ("methylation", "methylation")],
)
def test_one_kind_of_alteration_is_enough(planted, role, found):
    blocks, truth = planted
    result = driver_consensus(blocks["expression"], **{role: blocks[role]}, members=[])
    drivers = genes_of(truth, f"{found}_driver")
    assert len(set(drivers) & set(result.top(len(drivers) + 2))) >= len(drivers) - 1


def one_arm():
    """Copy number of 40 genes of 17q in 80 tumours, half of which gain the arm."""
    table = (
        gene_table().query("arm == '17q' and gene_type == 'protein-coding'").dropna(subset="start")
    )
    names = table.index[genome_order(table)][::20][:40]
    return pd.DataFrame(np.outer(np.arange(80) % 2 * 0.5, np.ones(40)), columns=names)


def follow(ratios, seed=0):
    return ratios + np.random.default_rng(seed).normal(0, 0.3, ratios.shape)


def test_two_drivers_on_one_arm_get_a_locus_each_and_a_fragile_site_none():
    ratios = one_arm()
    ratios.iloc[:20, 5] += 1.5
    ratios.iloc[20:36, 30] += 1.5
    ratios.iloc[40:52, 18] += 1.5
    ratios.iloc[52:64, 18] -= 2
    result = driver_consensus(follow(ratios), ratios, members=[])
    assert result.top() == list(ratios.columns[[5, 30]])


def test_agreement_with_methylation_decides_between_neighbours():
    ratios = one_arm()
    ratios.iloc[:20, 5:7] += 1.5
    expression = follow(ratios)
    first, second = ratios.columns[5:7]
    expression[second] = 0.9 * expression[first]
    beta = pd.DataFrame({second: 0.8 - 0.5 * (np.arange(80) < 20)})
    alone = driver_consensus(expression, ratios, members=[])
    assert alone.top() == [first, second]
    assert alone.details["loci"]["locus"][0].endswith(f"gain: {first} or {second}")
    best = driver_consensus(expression, ratios, methylation=beta, members=[]).genes.iloc[0]
    assert (best["gene"], best["agreement"]) == (second, True)


def test_non_coding_genes_are_ranked_and_marked(planted):
    blocks = {role: t.rename(columns={"MYC": "PVT1"}) for role, t in planted[0].items()}
    genes = driver_consensus(**blocks, members=[]).genes.set_index("gene")
    assert genes.loc["PVT1", "listed"]
    assert genes.index[~genes["coding"]].tolist() == ["PVT1"]


def test_genes_unknown_to_the_gene_table_are_placed_by_the_positions_given(planted):
    blocks, truth = planted
    places = gene_table().loc[blocks["expression"].columns, ["chromosome", "start", "end"]]
    renamed = {role: table.add_prefix("x_") for role, table in blocks.items()}
    result = driver_consensus(**renamed, positions=places.add_prefix("x_", axis=0), members=[])
    assert set(result.top(8)) == {f"x_{gene}" for gene in genes_of(truth, "focal_driver")}


@pytest.mark.parametrize(("cohort", "gene"), [("acc_tcga", "ZNRF3"), ("meso_tcga", "CDKN2A")])
def test_known_loci_of_real_cohorts_come_first(cohort, gene):
    data = [load_block(cohort, name) for name in ("mrna", "cn_segmented", "cn_calls")]
    assert driver_consensus(*data, members=[]).top(1) == [gene]


@pytest.mark.parametrize("scores", ["pearson", "spearman"])
def test_cis_correlations_agree_with_pandas(synthetic, scores):
    expression = synthetic["expression"].mask(np.eye(60, dtype=bool))
    blocks = {"methylation": synthetic["methylation"].drop(columns="G49")}
    genes = cis_correlation(expression, blocks, scores=scores).genes.set_index("gene")
    for gene, effect in genes["effect"].items():
        assert effect == pytest.approx(expression[gene].corr(blocks["methylation"][gene], scores))
    assert genes.loc["G21", "listed"]
    assert genes.loc["G34", "q_value"] < 0.05
    assert not genes.loc["G34", "listed"]


def test_purity_is_adjusted_for_even_with_gaps():
    rng = np.random.default_rng(0)
    purity = pd.DataFrame({"purity": rng.uniform(size=100)})
    expression = pd.DataFrame(4 * purity.to_numpy() + rng.normal(size=(100, 300)))
    protein = pd.DataFrame(4 * purity.to_numpy() + rng.normal(size=(100, 300)))
    protein[0] += 2 * expression[0]
    blocks = {"protein": protein.mask(rng.random(protein.shape) < 0.3)}
    assert len(cis_correlation(expression, blocks).top()) > 250
    assert cis_correlation(expression, blocks, covariates=purity[::-1]).top() == ["0"]


def test_a_block_without_genes_is_passed_over(synthetic):
    blocks = {"cn": synthetic["copy_number"], "mirna": synthetic["methylation"].add_prefix("mir-")}
    with pytest.warns(DataWarning, match=r"share no gene.*mir-G01"):
        assert set(cis_correlation(synthetic["expression"], blocks).genes["block"]) == {"cn"}


def test_trans_targets_are_found_and_co_altered_arms_are_not(planted, consensus):
    blocks = {role: table.copy() for role, table in planted[0].items()}
    places = consensus.genes.set_index("gene")["chromosome"]
    targets, companions = places.index[places == "2"][-5:], places.index[places == "3"][-5:]
    signal = blocks["copy_number"]["MYC"].to_numpy()[:, None]
    blocks["expression"][targets] -= 3 * signal
    blocks["copy_number"][companions] = signal + np.random.default_rng(0).normal(0, 0.3, (100, 5))
    blocks["expression"][companions] += 3 * blocks["copy_number"][companions]

    result = trans_effects(**blocks, consensus=consensus.genes, n_loci=8)
    pairs = result.details["pairs"].set_index("gene")
    assert (pairs.loc[targets, "lead_gene"] == "MYC").all()
    assert (pairs.loc[targets, "effect"] < 0).all()
    assert not pairs.index.isin(companions).any()
    assert len(pairs) <= len(targets) + 2
    named = trans_effects(**blocks, leads=["MYC"])
    assert set(named.top(5)) == set(targets)
    assert not (places[named.genes["gene"]] == "8").any()


def test_an_unknown_lead_is_named(planted):
    with pytest.raises(DataError, match=r"'MYCC' has no copy number.*'MYC'"):
        trans_effects(**planted[0], leads=["MYCC"])


def test_the_gene_beside_a_deleted_desert_is_no_driver_of_adrenal_cancer():
    blocks = (load_block("acc_tcga", name) for name in ("mrna", "cn_segmented", "cn_calls"))
    found = driver_consensus(*blocks, genome="GRCh37", members=[])
    assert found.top() == ["ZNRF3"]
    assert found.details["loci"].set_index("locus").loc["4q34 loss", "fragile"]


def test_genes_without_positions_make_no_desert(monkeypatch):
    monkeypatch.setattr("omicsweave.drivers.methods.copy_number_peaks.landscape.WHOLE_GENOME", 100)
    ratios = pd.DataFrame(0.0, tumour_ids(60), [f"unknown_{i}" for i in range(200)])
    ratios.iloc[:20, :2] = -1.5
    with pytest.warns(DataWarning, match="no known position"):
        peak = driver_consensus(None, ratios, members=[]).details["loci"].iloc[0]
    assert (peak["genes"], peak["fragile"]) == ("unknown_0, unknown_1", False)
