"""What holds for all driver methods."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.config.methods import METHODS
from omicsweave.drivers.core.data import Data
from omicsweave.drivers.result import COLUMNS, gene_table, one_row_per_gene
from omicsweave.errors import DataError

NAMES = [name for name, method in METHODS.items() if method.family == "drivers"]
NAMES = [name for name in NAMES if name not in ("mutated_genes", "copy_number_peaks")]
#: The methods that test whether expression follows an alteration.
RESPONSES = [name for name in NAMES if name != "driver_consensus"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Most copy-number")
every_method = pytest.mark.parametrize("name", NAMES)
every_response = pytest.mark.parametrize("name", RESPONSES)


def run(name, data, **options):
    blocks = {role: data[role] for role in ("copy_number", "methylation")}
    own = {"driver_consensus": {"members": []}}
    own["trans_effects"] = {"leads": sorted(data["copy_number"])[:3]}
    arguments = Data(**data, blocks=blocks, **options).arguments(name)
    return METHODS[name].function(**arguments, **own.get(name, {})).genes


@every_method
def test_the_order_of_samples_and_genes_does_not_matter(name, synthetic):
    rng = np.random.default_rng(0)
    mixed = {
        role: t.iloc[rng.permutation(60), rng.permutation(60)] for role, t in synthetic.items()
    }
    before = {role: table.copy() for role, table in mixed.items()}
    genes = run(name, synthetic)
    pd.testing.assert_frame_equal(run(name, mixed), genes, atol=1e-9)
    assert all(mixed[role].equals(before[role]) for role in mixed)
    assert tuple(genes.columns[: len(COLUMNS)]) == COLUMNS
    assert genes["rank"].tolist() == list(range(1, len(genes) + 1))
    assert (genes["p_value"].isna() == genes["reason"].notna()).all()


@every_response
def test_p_values_are_calibrated_on_shuffled_data(name, planted):
    blocks = planted[0]
    ids = np.random.default_rng(1).permutation(blocks["expression"].index)
    genes = run(name, blocks | {"expression": blocks["expression"].set_axis(ids)})
    assert 0.02 < (genes["p_value"].dropna() < 0.05).mean() < 0.075
    assert genes["listed"].sum() <= 2


@pytest.mark.parametrize("name", [name for name in NAMES if name != "trans_effects"])
def test_planted_effects_are_found_with_few_false_ones(name, planted):
    blocks, truth = planted
    genes = run(name, blocks)
    listed = genes["gene"][genes["listed"]].drop_duplicates()
    role = "methylation_driver" if name == "methylmix" else "focal_driver"
    assert truth["gene"][truth["role"] == role].isin(listed).mean() >= 0.75
    assert (~listed.isin(truth["gene"])).mean() <= 0.1


def constant_expression(data):
    return data | {"expression": data["expression"] * 0 + 0.1}


def nothing_altered(data):
    flat = {role: data[role] * 0 for role in ("calls", "copy_number")}
    return data | flat | {"methylation": data["methylation"] * 0 + 0.3}


def only_gains(data):
    return data | {role: data[role].abs() for role in ("calls", "copy_number")}


def full_of_gaps(data):
    rng = np.random.default_rng(0)
    return {role: t.mask(rng.random(t.shape) < np.linspace(0, 1, 60)) for role, t in data.items()}


def three_tumours(data):
    return {role: table.iloc[:3] for role, table in data.items()}


def one_gene(data):
    return {role: table[["G03"]] for role, table in data.items()}


@every_method
@pytest.mark.parametrize(
    "spoil",
    [constant_expression, nothing_altered, only_gains, full_of_gaps, three_tumours, one_gene],
)
def test_degenerate_data_give_reasons_or_an_empty_table(name, spoil, synthetic):
    genes = run(name, spoil(synthetic))
    assert (genes["p_value"].isna() == genes["reason"].notna()).all()
    assert genes["p_value"].dropna().between(0, 1).all()
    if spoil in (constant_expression, nothing_altered):
        assert genes["p_value"].isna().all() or name not in RESPONSES
        assert not genes["listed"].any()


@pytest.mark.parametrize("name", RESPONSES[:-1])
def test_blocks_that_share_no_gene_show_the_ids_of_both(name, synthetic):
    with pytest.raises(DataError, match=r"share no gene.*'ENSG01'.*'G01'"):
        run(name, synthetic | {"expression": synthetic["expression"].add_prefix("ENS")})


@every_response
def test_blocks_that_share_no_sample_show_the_ids_of_both(name, synthetic):
    with pytest.raises(DataError, match=r"share 0 tumours.*'rna_T01'.*'T01'"):
        run(name, synthetic | {"expression": synthetic["expression"].add_prefix("rna_", axis=0)})


@every_method
def test_a_setting_out_of_range_is_refused(name):
    with pytest.raises(DataError, match="fdr"):
        METHODS[name].function(fdr=5)


def cell_mixtures(seed, n=100, n_genes=400):
    """Mix tumour and immune cells. Genes 0 to 39 mark the immune cells; 40 is truly silenced."""
    rng = np.random.default_rng(seed)
    purity, marker = rng.uniform(0.3, 0.95, (n, 1)), np.arange(n_genes) < 40
    beta = np.where(marker, 0.85 * purity + 0.05, 0.1) + rng.normal(0, 0.04, (n, n_genes))
    log = np.log2(purity + np.where(marker, 16, 1) * (1 - purity)) + rng.normal(8, 0.4, beta.shape)
    silenced = rng.random(n) < 0.3
    beta[:, 40] += 0.8 * purity[:, 0] * silenced
    log[:, 40] += np.log2(1 - 0.95 * purity[:, 0] * silenced)
    blocks = {"expression": log, "methylation": beta.clip(0.01, 0.99), "copy_number": 0 * log}
    measured = pd.DataFrame(purity + rng.normal(0, 0.06, (n, 1)), columns=["purity"])
    return {role: pd.DataFrame(x).add_prefix("g") for role, x in blocks.items()}, measured


@pytest.mark.parametrize("name", ["driver_consensus", "cis_correlation", "methylmix", "cnamet"])
@pytest.mark.parametrize("adjusted", [True, False])
def test_a_noisy_purity_bars_the_markers_of_other_cells_and_spares_a_silenced_gene(name, adjusted):
    blocks, purity = cell_mixtures(0)
    # The consensus holds the components of expression fixed, and so needs no purity here.
    assert run(name, blocks)["listed"].sum() > 10 or name == "driver_consensus"
    genes = run(name, blocks, composition=purity, covariates=purity if adjusted else None)
    listed = set(genes["gene"][genes["listed"]])
    assert listed <= {"g40"}
    assert listed or name == "cnamet"


@pytest.mark.parametrize("name", RESPONSES[:-1])
def test_batches_neither_make_drivers_nor_spoil_the_p_values(name):
    rng, batch = np.random.default_rng(0), np.arange(96) // 4
    by_batch = [rng.normal(0, 1, (24, 600))[batch] for _ in range(2)]
    ratios = pd.DataFrame(0.3 * (by_batch[0] + rng.normal(0, 1, (96, 600))))
    blocks = {"expression": by_batch[0] + 2 * by_batch[1] + 0 * ratios + rng.normal(size=(96, 600))}
    blocks |= {"copy_number": ratios, "methylation": 1 / (1 + np.exp(4 * ratios))}
    assert run(name, blocks)["listed"].sum() > 20
    genes = run(name, blocks, covariates=pd.DataFrame({"plex": batch.astype(str)}))
    assert genes["listed"].sum() <= 1
    assert (genes["p_value"].dropna() < 0.05).mean() < 0.07


def test_a_gene_that_passes_in_one_of_its_families_pays_for_the_others():
    tests = pd.DataFrame(
        {
            "gene": list("ABAB"),
            "block": "calls",
            "direction": ["gain", "gain", "loss", "loss"],
            "p_value": [0.001, 0.04, 0.001, 0.9],
            "effect": 1.0,
            "concordant": True,
            "strength": 1.0,
        }
    )
    for control, expected in ((True, {"A"}), (False, {"A", "B"})):
        genes = gene_table(tests, {"fdr": 0.05, "max_genes": None}, control_union=control)
        assert set(genes["gene"][genes["listed"]]) == expected


def test_a_genes_p_value_pays_for_the_search_among_its_probes():
    probes = pd.DataFrame(
        {
            "gene": list("AAABB"),
            "feature": list("vwxyz"),
            "p_value": [0.02, 0.021, 0.9, 1e-9, 0.2],
            "concordant": [True, True, True, False, True],
            "strength": 1.0,
        }
    )
    genes = one_row_per_gene(probes, []).set_index("gene")
    assert genes["feature"].to_dict() == {"A": "v", "B": "z"}
    np.testing.assert_allclose(genes["p_value"], [0.021 * 3 / 2, 0.4])
