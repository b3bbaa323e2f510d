import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from omicsweave.interpret.enrichment import (
    COLUMNS,
    distinct_terms,
    hypergeometric_tail,
    over_representation,
    shared_loci,
)
from omicsweave.interpret.enrichment_ranks import gsea, pathway_scores, rank_test
from omicsweave.interpret.report.enrichment import _sentence
from omicsweave.io.gene_sets import GeneSets, read_gmt, shipped_sets
from tests.support import material

GENES = pd.Index([f"G{n}" for n in range(1000)])
#: Forty sets of 25 consecutive genes.
MODULES = {"modules": GeneSets.from_mapping({f"M{n}": GENES[25 * n :][:25] for n in range(40)})}


def test_tails_equal_scipy():
    overlap, sizes = np.arange(0, 60, 2), np.arange(40, 70)
    expected = stats.hypergeom.sf(overlap - 1, 200, sizes, 150)
    assert_allclose(hypergeometric_tail(overlap, sizes, 150, 200), expected, rtol=1e-9)
    expected = stats.nchypergeom_fisher.sf([4, 19], 500, [20, 60], 80, [2.5, 0.7])
    assert_allclose(
        hypergeometric_tail([5, 20], [20, 60], 80, 500, [2.5, 0.7]), expected, rtol=1e-6
    )


@pytest.mark.parametrize("collection", ["go_bp", "go_cc", "go_mf", "reactome"])
def test_published_rule_matches_the_reference(collection):
    folder = material("reference/enrichment")
    genes = pd.read_csv(folder / "cancer_genes_981.tsv", sep="\t")["symbol"].dropna()
    sets = read_gmt(material(f"data/gene_sets/{collection}.gmt.gz"))
    ours = over_representation({"": genes}, {"": sets}, None, adjust_over="overlapping")
    expected = pd.read_csv(folder / f"cancer_genes_{collection}.tsv.gz", sep="\t", index_col=0)
    assert len(ours) == len(expected)
    columns = ["overlap", "set_size", "list_size", "background_size", "p_value", "q_value"]
    assert_allclose(
        ours.set_index("term").loc[expected.index, columns], expected.iloc[:, 1:7], rtol=1e-6
    )


def test_both_tests_agree_with_limma_on_the_shipped_hallmark_sets():
    limma = pd.read_csv(material("reference/limma_sets/hallmark/limma.tsv"), sep="\t", index_col=0)
    sets = {"hallmark": shipped_sets("hallmark")}
    genes = pd.Index(sorted(sets["hallmark"].genes)[::2])
    raised = genes.isin(sets["hallmark"].as_mapping()[limma.index[0]])
    score = pd.Series(np.sin(np.arange(1, len(genes) + 1)) + 0.3 * raised, genes)
    listed = over_representation({"": score.nlargest(300).index}, sets, genes).set_index("term")
    expected = limma.loc[limma["DE"] > 0, ["N", "DE", "P.DE"]]
    assert_allclose(listed.loc[expected.index, ["set_size", "overlap", "p_value"]], expected, 1e-6)
    ranked = rank_test(score.to_frame(), sets).set_index("term").loc[limma.index]
    assert ranked["direction"].tolist() == limma["Direction"].str.lower().tolist()
    # limma takes the set's own shift out of the variance, which matters only far in the tail.
    assert_allclose(np.log(ranked["p_value"]), np.log(limma["PValue"]), rtol=0.04, atol=0.002)


def test_over_representation_agrees_with_gseapy():
    import gseapy

    background = list(shipped_sets("go_cc").genes[::4])
    sets = shipped_sets("go_cc").within(background, 10, 500)
    genes = background[100:260]
    ours = over_representation({"": genes}, {"": sets}, background, adjust_over="overlapping")
    theirs = gseapy.enrich(genes, sets.as_mapping(), background=background).res2d.set_index("Term")
    assert len(ours) == len(theirs) > 50
    theirs = theirs.loc[ours["term"]]
    assert_allclose(
        ours[["p_value", "q_value"]], theirs[["P-value", "Adjusted P-value"]], rtol=1e-6
    )
    assert [set(g.split(", ")) for g in ours["genes"]] == [
        set(g.split(";")) for g in theirs["Genes"]
    ]


def test_a_panel_is_its_own_background():
    hits = [*GENES[:6], *GENES[[30, 60, 90, 120]], "G999", "unknown", "G0"]
    row = over_representation({"hits": hits}, MODULES, GENES[:200]).iloc[0]
    assert (row["term"], row["overlap"], row["list_size"], row["background_size"]) == (
        "M0",
        6,
        10,
        200,
    )
    assert row["p_value"] == pytest.approx(stats.hypergeom.sf(5, 200, 25, 10))
    assert row["q_value"] == pytest.approx(8 * row["p_value"])


def test_short_random_lists_are_rarely_enriched_unless_empty_sets_go_uncounted():
    rng, sets = np.random.default_rng(1), {"mf": shipped_sets("go_mf")}
    lists = {str(n): rng.choice(sets["mf"].genes.to_numpy(), 8) for n in range(150)}

    def false_alarms(**options):
        table = over_representation(lists, sets, None, max_p=0.05, **options)
        return table.loc[table["q_value"] < 0.05, "list"].nunique() / len(lists)

    assert false_alarms() <= 0.07
    assert false_alarms(adjust_over="overlapping") > 0.3


def test_genes_with_many_probes_are_not_enriched_for_that_alone():
    rng = np.random.default_rng(2)
    probes = GENES.repeat(np.where(np.arange(1000) < 100, 20, rng.integers(1, 4, 1000)))
    lists = {str(n): rng.choice(probes.to_numpy(), 150, replace=False) for n in range(30)}
    naive, fair = (over_representation(lists, MODULES, seen) for seen in (GENES, probes))
    assert naive.loc[naive["q_value"] < 0.05, "list"].nunique() == 30
    assert fair.loc[fair["q_value"] < 0.05, "list"].nunique() <= 3
    planted = over_representation({"": [*lists["0"], *GENES[500:515]]}, MODULES, probes).iloc[0]
    assert planted["term"] == "M20"
    assert planted["q_value"] < 1e-4


def test_too_few_genes_give_an_empty_table_and_leave_the_sets_alone():
    scores = pd.DataFrame({"a": np.arange(8.0)}, GENES[:8])
    for test in (rank_test, gsea):
        table = test(scores, MODULES, min_size=15)
        assert table.empty
        assert "q_value" in table
    assert tuple(over_representation({"a": []}, MODULES, GENES).columns) == COLUMNS
    assert (MODULES["modules"].sizes == 25).all()


def correlated(n_samples, rng, correlation=0.3):
    shared = rng.standard_normal((n_samples, 40)).repeat(25, axis=1)
    x = correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.standard_normal(shared.shape)
    return pd.DataFrame(x, columns=GENES)


def loadings(data, factors):
    return ((data - data.mean()) / data.std()).T @ factors


@pytest.mark.parametrize("n_samples", [15, 80, 300])
def test_rank_test_holds_its_level_on_correlated_noise(n_samples):
    rng, p, naive = np.random.default_rng(n_samples), [], []
    for _ in range(15):
        data, factors = (
            correlated(n_samples, rng),
            pd.DataFrame(rng.standard_normal((n_samples, 3))),
        )
        p += rank_test(loadings(data, factors), MODULES, data, factors)["p_value"].tolist()
        naive += rank_test(loadings(data, factors), MODULES)["p_value"].tolist()
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.065
    assert np.mean(np.array(p) < 0.005) < 0.01
    assert np.mean(np.array(naive) < 0.05) > 0.3


def test_rank_test_and_gsea_find_planted_sets_among_responding_genes():
    rng = np.random.default_rng(4)
    data, factor = correlated(100, rng), pd.DataFrame({"f": rng.standard_normal(100)})
    effects = rng.normal(0, 0.3, 1000) + np.repeat([0.6, -0.6, 0], [25, 25, 950])
    data += np.outer(factor, effects)
    scores = loadings(data, factor)
    table = rank_test(scores.sample(frac=1, random_state=0), MODULES, data.iloc[::-1], factor)
    found = table[table["q_value"] < 0.01].set_index("term")
    assert found["direction"].to_dict() == {"M0": "up", "M1": "down"}
    assert set(found.at["M1", "genes"].split(", ")) < set(GENES[25:50])
    assert_allclose(table["p_value"], rank_test(scores, MODULES, data, factor)["p_value"])

    scores.iloc[0] = np.inf
    permuted = gsea(scores, MODULES, permutations=100).set_index("term")
    assert permuted["normalised_score"].agg(["idxmax", "idxmin"]).tolist() == ["M0", "M1"]


def test_pathway_scores_follow_the_set_and_not_a_samples_offset():
    rng = np.random.default_rng(5)
    data, activity, offset = correlated(80, rng, 0.0), *rng.standard_normal((2, 80, 1))
    data.iloc[:, :25] += activity
    data.iloc[3, 4] = np.nan
    scores = pathway_scores(data + offset, {"M7": GENES[175:200], "M0": GENES[:25]})
    assert list(scores) == ["M7", "M0"]
    assert np.corrcoef(scores["M0"], activity[:, 0])[0, 1] > 0.9
    assert abs(np.corrcoef(scores["M7"], offset[:, 0])[0, 1]) < 0.3


def test_nested_terms_and_gene_clusters_are_recognised():
    table = pd.DataFrame({"list": list("aaab"), "genes": ["A, B, C, D", "A, B, E", "E, F", "A, B"]})
    assert distinct_terms(table, 5).index.tolist() == [0, 2, 3]
    places = {"A": ("9", 21.0e6), "B": ("9", 21.4e6), "C": ("9", 80e6), "D": ("1", 21e6)}
    lists = pd.Series(["A, B, C", "A, B, C, D", "A", "unknown, B, A", "A, D", "X, Y"])
    found = shared_loci(lists, pd.DataFrame(places, ["chromosome", "start"]).T)
    assert found.dropna().to_dict() == {0: "chr9:21 Mb", 3: "chr9:21 Mb"}


def test_a_set_that_is_up_in_one_group_and_down_in_the_other_is_named_once():
    found = {"list": ["C1", "C2"], "direction": ["up", "down"], "q_value": 0.01}
    table = pd.DataFrame(found).assign(collection="go", term="GO:1", name="axon")
    assert _sentence(table, table, "the profiles", 0.05).endswith("by 'axon' up in C1 (q = 0.01).")
