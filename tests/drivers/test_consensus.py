"""The consensus, and the correlations in cis and in trans."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.drivers import cis_correlation, driver_consensus, trans_effects
from omicsweave.errors import DataError, DataWarning
from omicsweave.io.genes import gene_table, genome_order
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
    assert genes["q_value"].lt(0.05).sum() > 5 * len(consensus.top())


def test_each_locus_lies_on_one_arm_and_is_led_by_its_best_gene(consensus):
    by_locus, loci = consensus.genes.groupby("locus"), consensus.details["loci"]
    assert (by_locus["arm"].nunique() == 1).all()
    assert (by_locus["lead"].sum() == 1).all()
    assert by_locus["lead"].first().all()
    assert loci["n_genes"].sum() == len(consensus.genes)
    assert loci["n_genes"].head(8).min() > 1


def test_every_members_evidence_stands_beside_the_gene(consensus):
    best = consensus.genes.iloc[0]
    for member in ("cis_correlation", "igc", "cnamet", "plrs", "oncodrive_cis"):
        assert best[f"{member}_q"] < 0.05
    assert best["methylmix_q"] > 0.05
    assert best["n_methods"] == 5


@pytest.mark.filterwarnings("ignore:No calls were given")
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


@pytest.mark.filterwarnings("ignore:No calls were given")
def test_two_drivers_on_one_arm_get_a_locus_each_and_a_fragile_site_none():
    ratios = one_arm()
    ratios.iloc[:20, 5] += 1.5
    ratios.iloc[20:36, 30] += 1.5
    ratios.iloc[40:52, 18] += 1.5
    ratios.iloc[52:64, 18] -= 2
    result = driver_consensus(follow(ratios), ratios, members=[])
    assert result.top() == list(ratios.columns[[5, 30]])


@pytest.mark.filterwarnings("ignore:No calls were given")
def test_agreement_with_methylation_decides_between_neighbours():
    ratios = one_arm()
    ratios.iloc[:20, 5:7] += 1.5
    expression = follow(ratios)
    first, second = ratios.columns[5:7]
    expression[second] = 0.9 * expression[first]
    beta = pd.DataFrame({second: 0.8 - 0.5 * (np.arange(80) < 20)})
    assert driver_consensus(expression, ratios, members=[]).top() == [first]
    best = driver_consensus(expression, ratios, methylation=beta, members=[]).genes.iloc[0]
    assert (best["gene"], best["agreement"]) == (second, True)


def test_non_coding_genes_are_ranked_and_marked(planted):
    blocks = {role: t.rename(columns={"MYC": "PVT1"}) for role, t in planted[0].items()}
    genes = driver_consensus(**blocks, members=[]).genes.set_index("gene")
    assert genes.loc["PVT1", "listed"]
    assert genes.index[~genes["coding"]].tolist() == ["PVT1"]


def test_a_neighbour_of_unknown_position_joins_the_locus(planted):
    blocks = {role: table.assign(mystery=table["MYC"]) for role, table in planted[0].items()}
    blocks["expression"]["mystery"] *= 0.8
    genes = driver_consensus(**blocks, members=[]).genes.set_index("gene")
    assert genes.loc["mystery", ["lead_gene", "arm"]].tolist() == ["MYC", "8q"]


def test_genes_unknown_to_the_gene_table_are_placed_by_the_positions_given(planted):
    blocks, truth = planted
    places = gene_table().loc[blocks["expression"].columns, ["chromosome", "start", "end"]]
    renamed = {role: table.add_prefix("x_") for role, table in blocks.items()}
    result = driver_consensus(**renamed, positions=places.add_prefix("x_", axis=0), members=[])
    assert set(result.top(8)) == {f"x_{gene}" for gene in genes_of(truth, "focal_driver")}


@pytest.mark.parametrize(
    ("cohort", "gene", "within"),
    [("acc_tcga", "ZNRF3", 3), ("acc_tcga", "TERT", 30), ("meso_tcga", "CDKN2A", 3)],
)
def test_known_loci_of_real_cohorts_come_first(cohort, gene, within):
    data = [load_block(cohort, name) for name in ("mrna", "cn_segmented", "cn_calls")]
    assert gene in driver_consensus(*data, members=[]).genes["gene"].head(within).tolist()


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
