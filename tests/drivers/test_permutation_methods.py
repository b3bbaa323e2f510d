"""CNAmet and Oncodrive-CIS."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

from omicsweave.drivers import cnamet, oncodrive_cis
from omicsweave.errors import DataWarning
from tests.support import load_block, material

Y = np.array([2.1, 0.3, 1.7, 1.1, 0.9, 1.7, 0.2, 1.4, 0.5])


def by_test(result):
    return result.genes.set_index(["gene", "direction"])


def weight(y, flagged):
    inside, outside = y[list(flagged)], np.delete(y, list(flagged))
    return (inside.mean() - outside.mean()) / (inside.std(ddof=1) + outside.std(ddof=1))


def impact(y, altered):
    inside, outside = y[list(altered)], np.delete(y, list(altered))
    spread = sum(np.ptp(np.quantile(group, [0.25, 0.75])) for group in (inside, outside))
    return (np.median(inside) - np.median(outside)) / spread


def test_cnamet_weights_match_the_prototype(synthetic):
    genes = by_test(cnamet(synthetic["expression"], synthetic["calls"]))
    tests = [("G01", "gain"), ("G17", "gain"), ("G02", "loss"), ("G51", "loss"), ("G05", "loss")]
    expected = [0.545089, -0.540306, 0.702485, 1.092103, np.nan]
    np.testing.assert_allclose(genes.loc[tests, "effect"], expected, atol=1e-6)
    assert genes.loc[("G05", "loss"), "reason"] == "under 2 tumours in a group"
    assert genes.loc[("G17", "gain"), "p_value"] > 0.9


def test_oncodrive_scores_match_the_prototype(synthetic):
    genes = by_test(oncodrive_cis(synthetic["expression"], synthetic["calls"]))
    tests = [("G01", "gain"), ("G17", "gain"), ("G02", "loss"), ("G55", "gain"), ("G57", "loss")]
    expected = [0.344105, -0.417165, -0.636844, np.nan, np.nan]
    np.testing.assert_allclose(genes.loc[tests, "effect"], expected, atol=1e-6)
    assert genes.loc[("G57", "loss"), "reason"] == "both interquartile ranges are 0"


@pytest.mark.parametrize(("method", "statistic"), [(cnamet, weight), (oncodrive_cis, impact)])
@pytest.mark.parametrize(("direction", "sign"), [("gain", 1), ("loss", -1)])
@pytest.mark.parametrize("k", [3, 6])
def test_p_values_agree_with_full_enumeration(table, method, statistic, direction, sign, k):
    null = np.array([statistic(Y, chosen) for chosen in combinations(range(9), k)])
    exact = np.mean(null >= statistic(Y, range(k)) - 1e-12)
    # A missing value in the midst of the samples must not shift the others.
    expression = table(A=sign * np.insert(Y, 7, np.nan))
    calls = table(A=[sign] * k + [0] * (10 - k))
    row = by_test(method(expression, calls, permutations=20_000)).loc[("A", direction)]
    assert row["p_value"] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("synergy", [True, False])
def test_the_combined_score_agrees_with_full_enumeration(table, synergy):
    y, gained, hypo = Y[:7], [0, 2, 4], [0, 3]

    def score(values):
        weights = weight(values, gained), weight(values, hypo)
        return sum(weights) * (1 / 7 if synergy else 1) if min(weights) > 0 else -np.inf

    exact = np.mean([score(np.array(order)) >= score(y) - 1e-12 for order in permutations(y)])
    calls, beta = np.isin(range(7), gained), np.where(np.isin(range(7), hypo), 0.1, 0.5)
    data = table(A=y), table(A=calls), table(A=beta)
    genes = cnamet(*data, permutations=20_000, favour_synergy=synergy).genes
    row = genes.set_index(["block", "direction"]).loc[("calls+methylation", "gain")]
    assert row["effect"] == pytest.approx(score(y))
    assert row["p_value"] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("method", [cnamet, oncodrive_cis])
def test_a_genes_shuffles_do_not_depend_on_the_other_genes(method, synthetic):
    def p_values(genes):
        data = synthetic["expression"][genes], synthetic["calls"]
        return by_test(method(*data, max_permutations=1000))["p_value"]

    together = p_values(synthetic["calls"].columns)
    for gene in ("G13", "G19", "G36", "G44"):
        assert p_values([gene])[gene, "gain"] == pytest.approx(together[gene, "gain"], nan_ok=True)


def test_the_original_cnamet_rules_are_a_setting(synthetic):
    data = synthetic["expression"], synthetic["calls"]
    genes = cnamet(*data, corrected=False, max_permutations=1000).genes
    assert genes["p_value"].min() == 0
    assert genes.loc[genes["effect"] < 0, "p_value"].isna().all()
    assert cnamet(*data).genes["p_value"].min() > 0


def test_cnamet_skips_a_gene_with_many_gaps(synthetic):
    expression = synthetic["expression"].copy()
    expression.iloc[:7, 0], expression.iloc[:6, 2] = np.nan, np.nan
    genes = by_test(cnamet(expression, synthetic["calls"]))
    assert genes.loc[("G01", "gain"), "reason"] == "too many missing values"
    assert genes.loc[("G03", "gain"), "n"] == 54
    assert genes.loc[("G03", "gain"), "listed"]


@pytest.mark.parametrize("method", [cnamet, oncodrive_cis])
def test_a_lone_signal_gets_the_shuffles_that_it_needs(method):
    rng = np.random.default_rng(0)
    calls = pd.DataFrame(np.tile(np.arange(40)[:, None] < 15, 400).astype(float))
    expression = pd.DataFrame(rng.normal(size=calls.shape))
    expression[7] += 5 * calls[7]
    assert method(expression, calls).top(1) == ["7"]
    assert not method(expression, calls, max_permutations=1000).top()


def test_oncodrive_z_agrees_with_plain_resampling(synthetic):
    y, calls = synthetic["expression"], synthetic["calls"]
    genes = oncodrive_cis(y, calls).genes.query("direction == 'gain'").dropna(subset="z")
    scores = {}
    for gene in genes["gene"]:
        groups = y[gene][calls[gene] > 0], y[gene][calls[gene] == 0]
        spread = sum(group.quantile(0.75) - group.quantile(0.25) for group in groups)
        scores[gene] = (groups[0] - groups[1].median()) / spread
    pool, rng = np.concatenate(list(scores.values())), np.random.default_rng(1)
    for row in genes.iloc[::6].itertuples():
        medians = np.median(rng.choice(pool, (20_000, row.n_altered)), axis=1)
        z = (scores[row.gene].median() - medians.mean()) / medians.std()
        assert row.z == pytest.approx(z, rel=0.05, abs=0.05)
    assert genes[genes["concordant"]]["z"].is_monotonic_decreasing


def test_oncodrive_combines_normals_and_neutral_tumours(synthetic):
    data = (
        synthetic["expression"],
        synthetic["calls"],
        load_block("synthetic_drivers", "mrna_normal"),
    )
    genes = by_test(oncodrive_cis(*data))
    both, one = genes.loc[("G01", "gain")], genes.loc[("G55", "gain")]
    assert both["z"] == pytest.approx((both["z_tumour"] + both["z_normal"]) / np.sqrt(2))
    assert (one["z"], one["z_from"]) == (one["z_normal"], "normals")
    assert oncodrive_cis(*data, use_normals=False).genes["z_normal"].isna().all()


def test_oncodrive_settings(synthetic):
    y, calls = synthetic["expression"], synthetic["calls"]
    high = by_test(oncodrive_cis(y, calls, high_level_only=True)).loc[("G01", "gain")]
    assert (high["n_altered"], high["n_neutral"]) == ((calls["G01"] == 2).sum(), 40)
    assert oncodrive_cis(y, calls, min_altered=10).genes.dropna(subset="z")["n_altered"].min() >= 10
    with pytest.warns(DataWarning, match="not calibrated"):
        legacy = oncodrive_cis(y, calls, significance="legacy").genes
    np.testing.assert_array_equal(legacy["q_value"], legacy["legacy_q"])


@pytest.mark.parametrize(
    ("method", "files", "ours", "theirs", "floor"),
    [
        (cnamet, ("cnamet_gain", "cnamet_loss"), "effect", "CW", 0.65),
        (oncodrive_cis, ("oncodrive_cis_amp", "oncodrive_cis_del"), "z", "Z.COMBINED", 0.75),
    ],
)
def test_mesothelioma_scores_follow_the_published_ones(method, files, ours, theirs, floor):
    data = load_block("meso_tcga", "mrna"), load_block("meso_tcga", "cn_calls")
    genes = method(*data, permutations=10, max_permutations=10).genes
    for direction, name in zip(("gain", "loss"), files, strict=True):
        path = material(f"reference/published/drivers/meso/{name}.tsv.gz")
        published = pd.read_csv(path, sep="\t", index_col=0)[theirs]
        own = genes[genes["direction"] == direction]
        assert own[ours].corr(own["gene"].map(published)) > floor
