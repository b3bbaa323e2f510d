import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from omicsweave.association import feature_clustering
from omicsweave.errors import DataError, DataWarning, NotApplicable
from omicsweave.numerics.agreement import adjusted_rand
from tests.support import load_block, material

pytestmark = pytest.mark.filterwarnings("ignore::omicsweave.errors.DataWarning")


def modules(seed=0):
    """Sixty genes in three modules; two blocks show them, on different samples."""
    rng, module = np.random.default_rng(seed), np.arange(60) % 3
    names = [f"g{j}" for j in range(60)]
    values = {n: rng.normal(size=(n, 3))[:, module] + rng.normal(0, 0.7, (n, 60)) for n in (30, 25)}
    return {
        "own": pd.DataFrame(values[30], columns=names),
        "other": pd.DataFrame(values[25], columns=names),
    }, module


@pytest.mark.parametrize(
    ("cohort", "block", "feature", "threshold"),
    [("synthetic_factors", "expr", "g01", 0.5), ("stategra_gbm", "mrna", "IDH1", 0.7)],
)
def test_it_equals_stategra(cohort, block, feature, threshold):
    def stored(name):
        return pd.read_csv(
            material(f"reference/feature_clustering/{cohort}/{name}.tsv"), sep="\t", index_col=0
        )

    blocks = {name: load_block(cohort, name) for name in (block, "mirna")}
    links = {"mirna": pd.read_csv(material(f"data/{cohort}/map.tsv"), sep="\t")}
    tables = feature_clustering(
        blocks, links=links, features=[feature], threshold=threshold, matrices=True
    ).tables
    kept = set(zip(tables["links"]["feature"], tables["links"]["surrogate"], strict=True))
    assert kept == set(stored("selected_links")["mirna"].items())
    expected, ours = stored(f"neighbours_{feature}"), tables["neighbours"].set_index("neighbour")
    assert set(ours.index) == set(expected.index)
    np.testing.assert_allclose(ours.loc[expected.index, expected.columns], expected, atol=1e-6)
    for name, number in (("surrogate", 1), ("reference", 4)):
        corner = tables[f"similarity_{number}"].iloc[:60, :60]
        np.testing.assert_allclose(corner, stored(f"{name}_similarity_first60"), atol=1e-6)
    sums = np.column_stack([tables[f"similarity_{i}"].sum(axis=1) for i in range(1, 5)])
    np.testing.assert_allclose(sums, stored("weighted_row_sums"), atol=1e-4)
    agreement = stored("between_weightings_spearman")
    np.testing.assert_allclose(tables["weightings"][agreement.columns], agreement, atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"max_clustered": 45}, {"metric": "euclidean"}])
def test_planted_modules_are_found_with_their_number(options):
    blocks, module = modules()
    assert adjusted_rand(module, feature_clustering(blocks, **options).features["cluster"]) == 1


def test_noise_gives_no_neighbours_and_no_tight_clusters():
    rng = np.random.default_rng(0)
    result = feature_clustering({name: pd.DataFrame(rng.normal(size=(80, 60))) for name in "ab"})
    assert result.tables["neighbours"].empty
    assert result.features["silhouette"].mean() < 0.15


@pytest.mark.parametrize("metric", ["pearson", "kendall", "manhattan", "maximum"])
def test_each_metric_equals_its_definition(metric):
    blocks = {name: block.iloc[:, :12].round(1) for name, block in modules()[0].items()}
    ours = feature_clustering(blocks, metric=metric, weights=[[1, 0]], matrices=True)
    if metric in ("pearson", "kendall"):
        expected = blocks["own"].corr(metric)
    else:
        expected = squareform(
            pdist(blocks["own"].T, {"manhattan": "cityblock"}.get(metric, "chebyshev"))
        )
        expected /= expected.mean()
    np.testing.assert_allclose(ours.tables["similarity_1"], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("rule", "winner"),
    [("sd", "wide"), ("ee", "spike"), ("maxdiff", "spike"), ("maxfc", "zero"), ("maxcor", "alike")],
)
def test_each_rule_picks_its_surrogate(rule, winner):
    own = pd.DataFrame({"g": [1, 2, 3, 4, 5, 6], "h": [2, 1, 2, 4, 1, 3], "i": [1, 3, 1, 1, 2, 2]})
    other = pd.DataFrame(
        {
            "wide": [100, 120, 100, 120, 100, 120],
            "spike": [1, 1, 23, 1, 1, 1],
            "zero": [0, 0.1, 5, 5, 4, 5],
            "alike": own["g"] + 50,
        }
    )
    links = {"other": pd.DataFrame({"surrogate": other.columns, "gene": "g"})}
    result = feature_clustering(
        {"own": own, "other": other}, links=links, selection=rule, max_surrogates=1
    )
    assert list(result.tables["links"]["surrogate"]) == [winner]


def test_shared_surrogates_are_counted_and_unmapped_pairs_can_keep_their_size():
    blocks, _ = modules()
    links = {"other": pd.DataFrame([("g0", "g5"), ("g1", "g5")])}
    options = {
        "links": links,
        "features": ["g0"],
        "weights": [[0.5, 0.5], [1, 0]],
        "threshold": 0.3,
    }
    with pytest.warns(DataWarning, match="Only 3%"):
        shrunk, kept = (
            feature_clustering(blocks, renormalise=flag, **options)
            .tables["neighbours"]
            .set_index("neighbour")
            for flag in (False, True)
        )
    assert shrunk["shared_surrogates"][["g1", "g3"]].tolist() == [1, 0]
    assert 2 * shrunk["0.5-0.5"]["g3"] == pytest.approx(kept["0.5-0.5"]["g3"])
    assert kept["0.5-0.5"]["g3"] == pytest.approx(kept["1-0"]["g3"])


def test_a_constant_profile_is_named_and_gaps_do_no_harm():
    blocks, _ = modules()
    blocks["own"]["g4"] = 1.0
    blocks["other"].iloc[::4, ::3] = np.nan
    with pytest.warns(DataWarning, match="constant profile in 'own'.*'g4'"):
        features = feature_clustering(blocks).features.set_index("feature")
    assert features["cluster"].isna().tolist() == [name == "g4" for name in features.index]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["G7"]}, "Did you mean 'g7'"),
        ({"weights": [[0.5, 0.6]]}, "adding up to 1"),
        ({"selection": "maxfc"}, "negative values"),
        ({"k": 61}, "k is 61"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(DataError, match=message):
        feature_clustering(modules()[0], **options)


def test_blocks_without_links_do_not_apply():
    blocks, _ = modules()
    with pytest.raises(NotApplicable, match="`links`"):
        feature_clustering(blocks | {"other": blocks["other"].add_prefix("mir-")})
