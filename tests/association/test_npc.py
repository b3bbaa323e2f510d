import numpy as np
import pandas as pd
import pytest

from omicsweave.association import npc
from omicsweave.config.methods import METHODS
from omicsweave.errors import DataError, DataWarning
from tests.support import load_block, load_sheet, material

pytestmark = pytest.mark.filterwarnings("ignore::omicsweave.errors.DataWarning")
COMBINATIONS = ("fisher", "liptak", "tippett")
SYNTHETIC = {"expr": "continuous", "counts": "counts", "prot": "continuous"}
BRCA = {"rnaseq": "counts", "rnaseqv2": "counts", "microarray": "continuous"}


def study(n=40, genes=300, effect=0.0, affected=20, seed=0):
    """Three correlated blocks, the last of overdispersed counts, and two groups."""
    rng = np.random.default_rng(seed)
    samples, names = [f"s{i:03d}" for i in range(n)], [f"g{j}" for j in range(genes)]
    outcome = pd.Series(np.resize(["control", "treated"], n), samples, name="arm")
    shift = effect * np.outer(outcome == "treated", np.arange(genes) < affected)
    a, b, c = shift + 0.6 * rng.normal(size=(n, genes)) + 0.8 * rng.normal(size=(3, n, genes))
    c = rng.poisson(rng.lognormal(4, 1, genes) * rng.lognormal(0, 0.3, (n, 1)) * np.exp(0.5 * c))
    values = {"a": a, "b": b, "c": c}
    return {name: pd.DataFrame(x, samples, names) for name, x in values.items()}, outcome


def run(blocks, outcome, **options):
    options = {"kinds": {"c": "counts"}, "permutations": 300} | options
    return npc(blocks, outcome, **options).features.set_index("feature")


def assert_calibrated(table):
    for name in COMBINATIONS:
        assert 0.03 < (table[f"{name}_p_value"] <= 0.05).mean() < 0.07
        assert (table[f"{name}_p_value"] <= 0.001).mean() < 0.004


@pytest.mark.parametrize(
    ("reference", "cohort", "kinds", "outcome", "covariates"),
    [
        ("synthetic_factors", "synthetic_factors", SYNTHETIC, "label", ["age"]),
        ("synthetic_factors_three_groups", "synthetic_factors", SYNTHETIC, "grade", ["age"]),
        pytest.param("brca_batch93", "brca_batch93", BRCA, "label", [], marks=pytest.mark.long),
    ],
)
def test_it_equals_omics_npc(reference, cohort, kinds, outcome, covariates):
    folder, sheet = material(f"reference/npc/{reference}"), load_sheet(cohort)
    blocks = {name: load_block(cohort, name) for name in kinds}
    expected = pd.read_csv(folder / "npc.tsv", sep="\t", index_col=0)
    positions = pd.read_csv(folder / "permutations.tsv.gz", sep="\t")
    donors = pd.DataFrame(positions.columns.to_numpy()[positions - 1], columns=positions.columns)
    given = {"kinds": kinds, "covariates": sheet[covariates]}
    given["baseline"] = "low" if outcome == "grade" else None
    published = METHODS["npc"].presets["published"]
    exact = run(blocks, sheet[outcome], permutations=donors, **given, **published).loc[
        expected.index
    ]
    default = run(blocks, sheet[outcome], permutations=1000, **given)
    scale = (len(donors) + 2) / (len(donors) + 1)
    for name in kinds:
        np.testing.assert_allclose(exact[f"{name}_statistic"], expected[f"stat_{name}"], rtol=1e-5)
        np.testing.assert_allclose(
            exact[f"{name}_p_value"], expected[f"p_{name}"] * scale, atol=1e-6
        )
    for name in COMBINATIONS:
        theirs = expected[name.title()]
        np.testing.assert_allclose(exact[f"{name}_p_value"], theirs * scale, atol=1e-6)
        assert default[f"{name}_p_value"].corr(theirs, method="spearman") > 0.95


@pytest.mark.parametrize("permute", ["outcome_residuals", "freedman_lane"])
def test_null_data_keep_the_error_rate_beside_a_confounder_and_missing_assays(permute):
    blocks, _ = study(genes=2000)
    rng = np.random.default_rng(1)
    age = pd.Series(rng.normal(size=40), blocks["a"].index, name="age")
    blocks["a"] = blocks["a"].add(2 * age, axis=0).iloc[8:].mask(rng.random((32, 2000)) < 0.1)
    outcome = age + rng.normal(size=40)
    assert_calibrated(run(blocks, outcome, covariates=age.to_frame(), permute=permute))
    assert (run(blocks, outcome)["q_value"] < 0.05).mean() > 0.2


def test_low_counts_do_not_follow_sequencing_depth():
    rng, outcome = np.random.default_rng(0), pd.Series(np.arange(80) % 2)
    means = np.outer(1 + 2 * outcome, np.geomspace(0.1, 1000, 2000))
    counts = pd.DataFrame(rng.poisson(means * rng.gamma(4, 0.25, means.shape)))
    table = run({"c": counts}, outcome)
    assert_calibrated(table)
    assert (table["c_statistic"] > 3).mean() > 0.1, "limma alone would be misled"


def test_replicates_of_a_patient_count_once():
    blocks, _ = study(genes=2000)
    patient = pd.Series(np.arange(40) // 4, blocks["a"].index)
    own = np.random.default_rng(1).normal(size=(10, 2000))[patient]
    blocks = {name: blocks[name] + own for name in "ab"}
    assert_calibrated(run(blocks, patient % 2, patients=patient))
    assert (run(blocks, patient % 2)["p_value"] < 0.05).mean() > 0.15


def test_pairing_finds_what_differences_between_patients_hide():
    blocks, outcome = study(effect=1.5)
    patient = pd.Series(np.arange(40) // 2, outcome.index)
    own = np.random.default_rng(1).normal(0, 5, (20, 300))[patient]
    blocks = {name: blocks[name] + own for name in "ab"}
    paired = run(blocks, outcome, patients=patient)
    assert (paired["q_value"][:20] < 0.05).all()
    assert paired["a_effect"][:20].mean() == pytest.approx(1.5, abs=0.2)
    assert not (run(blocks, outcome)["q_value"] < 0.05).any()


def test_weak_shared_effects_are_found_better_than_by_any_block():
    blocks, outcome = study(n=60, genes=1500, effect=0.75, affected=80)
    table = run(blocks, outcome, permutations=1000)
    true = table.index.str[1:].astype(int) < 80
    found = {name: (table[f"{name}_q_value"] < 0.05) for name in ("fisher", *blocks)}
    assert found["fisher"][true].sum() > 1.2 * max(found[name][true].sum() for name in blocks)
    assert found["fisher"][~true].sum() < 0.15 * found["fisher"].sum()


def test_few_strong_genes_in_one_block_pass_genome_wide_fdr():
    blocks, outcome = study(genes=3000)
    blocks["a"].loc[outcome == "treated", ["g0", "g1"]] += 4
    table = run(blocks, outcome)
    assert set(table.index[:2]) == {"g0", "g1"}
    assert (table["q_value"][:2] < 0.01).all()
    assert (table["direction"][:2].isin(["up", "mixed"])).all()


def test_the_floor_is_reported_when_it_blocks_discoveries():
    blocks, outcome = study(genes=3000, effect=4, affected=60)
    with pytest.warns(DataWarning, match="smallest possible p-value"):
        table = run(blocks, outcome, extend_tails=False)
    assert table["p_value"].min() == 1 / 301


def test_the_order_of_samples_changes_nothing():
    blocks, outcome = study(effect=1)
    blocks["b"] = blocks["b"].iloc[5:]
    shuffled = {name: b.sample(frac=1, random_state=ord(name)) for name, b in blocks.items()}
    pd.testing.assert_frame_equal(run(blocks, outcome), run(shuffled, outcome[::-1]))


def test_a_gene_is_not_favoured_for_having_many_probes():
    blocks, outcome = study(genes=3000)
    genes = pd.Series([f"G{j // 10}" for j in range(3000)], blocks["a"].columns)
    blocks["a"].loc[outcome == "treated", "g15"] += 3
    table = run({"a": blocks["a"]}, outcome, genes={"a": genes})
    assert (len(table), table.index[0], table["a_feature"].iloc[0]) == (300, "G1", "g15")
    assert (table["p_value"] < 0.05).mean() < 0.09


def test_links_join_features_of_different_names():
    blocks, outcome = study(effect=2, genes=30, affected=1)
    blocks = {"a": blocks["a"], "b": blocks["b"].add_prefix("mir-")}
    assert (run(blocks, outcome)["n_blocks"] == 1).all()
    links = pd.DataFrame({"b": ["mir-g0", "mir-g0", None, "gone"], "a": ["g0", "g1", "g2", "g3"]})
    table = run(blocks, outcome, links=links)
    assert table["n_blocks"].to_dict() == {"g0|mir-g0": 2, "g1|mir-g0": 2, "g2": 1, "g3": 1}
    with pytest.raises(DataError, match="named after each block"):
        run(blocks, outcome, links=links.rename(columns={"b": "bb"}))


def test_a_statistic_of_ones_own_finds_a_change_in_spread():
    blocks, outcome = study(genes=50)
    blocks["a"].loc[outcome == "treated", "g7"] *= 6

    def spread(values, groups, covariates):
        return np.log(values.groupby(groups).std()).diff().iloc[1].abs()

    table = run(blocks, outcome, statistic={"a": spread}, permutations=100)
    assert table["a_statistic"].idxmax() == "g7"
    assert table["a_p_value"]["g7"] < 0.01 < table["a_p_value"].median() / 20
    with pytest.raises(DataError, match="one number for each"):
        run(blocks, outcome, statistic=lambda *_: [1.0])


def test_a_subset_takes_its_own_weights():
    blocks, outcome = study(effect=1, genes=60)
    options = {"weights": {"b": 5, "c": 1}, "permutations": 200}
    subsets = npc(blocks, outcome, subsets=True, **options).tables["subsets"]
    alone = npc({name: blocks[name] for name in "bc"}, outcome, **options).features
    columns = [f"{name}_p_value" for name in COMBINATIONS]
    ours = subsets[subsets["blocks"] == "b+c"].set_index("feature")[columns]
    pd.testing.assert_frame_equal(ours, alone.set_index("feature").loc[ours.index, columns])


def test_a_confounded_outcome_names_the_covariate():
    blocks, outcome = study()
    covariates = pd.DataFrame({"age": np.arange(40.0), "plate": outcome.str[0]}, outcome.index)
    with pytest.raises(DataError, match="'arm' is confounded with the covariate 'plate'"):
        run(blocks, outcome, covariates=covariates)


def test_too_few_permutations_are_reported_and_all_used():
    blocks, outcome = study(n=6, effect=30)
    with pytest.warns(DataWarning, match="Too few permutations.*'arm'.*only 10 distinct"):
        table = run({"a": blocks["a"]}, outcome)
    assert table["p_value"].min() == pytest.approx(0.1)


def test_a_block_with_one_group_is_left_out_by_name():
    blocks, outcome = study()
    blocks["b"] = blocks["b"][outcome == "treated"]
    with pytest.warns(DataWarning, match="in 'b' it is constant"):
        assert "b_p_value" not in run(blocks, outcome)


def test_assays_that_follow_the_outcome_do_not_stop_the_test():
    blocks, outcome = study(effect=3)
    controls = outcome.index[outcome == "control"]
    blocks = {"a": blocks["a"].drop(controls[:10]), "b": blocks["b"].drop(controls[10:])}
    with pytest.warns(DataWarning, match="nearly determines"):
        assert (run(blocks, outcome)["q_value"][:20] < 0.05).all()


def test_several_groups_report_the_highest_even_where_a_block_lacks_the_baseline():
    blocks, _ = study(n=45, genes=40)
    outcome = pd.Series(np.resize(list("xyz"), 45), blocks["a"].index)
    blocks = {
        name: blocks[name] + 4 * np.outer(outcome == "y", np.arange(40) == 0) for name in "ab"
    }
    blocks["b"] = blocks["b"][outcome != "x"]
    best = run(blocks, outcome).iloc[0]
    assert (best.name, best["direction"], best["b_direction"]) == ("g0", "y", "y")
    assert best["b_effect"] == pytest.approx(4, abs=1)


def test_a_bad_setting_is_refused_from_python():
    block, outcome = pd.DataFrame(np.eye(6)), pd.Series([0, 1] * 3)
    with pytest.raises(DataError, match="Did you mean 'fisher'"):
        npc({"a": block}, outcome, combination="fischer")
    with pytest.raises(DataError, match="unknown key 'subset'"):
        npc({"a": block}, outcome, subset=True)
