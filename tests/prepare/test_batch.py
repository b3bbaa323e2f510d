import numpy as np
import pandas as pd
import pytest

from omicsweave.errors import InputError
from omicsweave.prepare.combat import fit_combat
from omicsweave.quality.checks import assess, findings
from tests.prepare.helpers import names, prepare, said, sheet_of, table
from tests.support import load_block, material

RUNS = [*"xy"] * 20


def shifted(low=2.0, high=12.0, shift=3.0):
    return table(60, 40, low=low, high=high) + shift * (np.array(RUNS) == "y")


def gap(block):
    return block.values.groupby(np.array(RUNS)).mean().diff().iloc[1].mean()


@pytest.mark.parametrize("name", ["expr", "mirna_missing"])
def test_combat_is_sva_s(name):
    folder = material("reference/combat/synthetic_factors")
    sheet = pd.read_csv(folder / "sheet.tsv", sep="\t", index_col=0)
    expected = pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0)
    values = (
        load_block("synthetic_factors", name).loc[sheet.index, expected.index].to_numpy().T.copy()
    )
    batches, covariates = sheet["batch"].to_numpy(), sheet[["age", "sex"]].to_numpy()
    fit_combat(values, batches, covariates).correct(values, batches, covariates)
    np.testing.assert_allclose(values, expected, atol=1e-4)


def test_the_kidney_platforms_leave_the_leading_components(tmp_path):
    folder = material("data/kirc_survival")
    blocks = {"a": (str(folder / "mirna.tsv.gz"), "expression", {"batch": "mirna_platform"})}
    facts = prepare(tmp_path, blocks, str(folder / "samples.tsv")).notes["batches"]["a"]
    assert max(facts["before"]["r"]) > 0.6 and max(facts["after"]["r"]) < 0.2


def test_a_protected_effect_survives_an_unbalanced_batch(tmp_path):
    treated = (np.arange(40) % 10 < 2) ^ (np.array(RUNS) == "y")
    sheet = sheet_of(names(40), run=RUNS, treated=np.where(treated, "yes", "no"))

    def effect(**keys):
        blocks = {"a": (shifted() + 4 * treated, "continuous", {"batch": "run", **keys})}
        values = prepare(tmp_path, blocks, sheet, covariates="treated").blocks["a"].values
        return values[treated].mean().mean() - values[~treated].mean().mean()

    assert effect() == pytest.approx(4, abs=0.3)
    assert effect(protect=[]) < 3.2 and effect(correct_batch=False) > 5


def test_betas_stay_betas_and_a_protein_may_lack_a_plex(tmp_path):
    proteins = shifted()
    proteins.iloc[0, ::2] = np.nan
    blocks = {
        "beta": (shifted(0, 0.7, 0.3), "methylation", {"batch": "run"}),
        "ms": (proteins, "continuous", {"batch": "run"}),
    }
    beta, ms = prepare(tmp_path, blocks, sheet_of(names(40), run=RUNS)).blocks.values()
    assert abs(gap(beta)) < 0.05 and abs(gap(ms)) < 0.1
    assert beta.values.stack().between(0, 1).all() and ms.values.isna().sum().sum() == 20


def test_a_lone_sample_does_not_weaken_the_others_correction(tmp_path):
    sheet = sheet_of(names(40), run=[*RUNS[:-2], "z", None])
    cohort = prepare(tmp_path, {"a": (shifted(), "continuous", {"batch": "run"})}, sheet)
    assert abs(gap(cohort.blocks["a"])) < 0.3
    assert "correction leaves out 'S39', 'S40'" in said(cohort, "warning")


def test_a_confounded_batch_is_refused_with_its_cross_table(tmp_path):
    sheet = sheet_of(names(40), run=RUNS, age=range(40), site=["Oslo", "Rome"] * 20)
    blocks = {"a": (shifted(), "continuous", {"batch": "run"})}
    with pytest.raises(
        InputError, match=r"'run' is confounded with 'site'(.|\n)*x +20 +0\ny +0 +20"
    ):
        prepare(tmp_path, blocks, sheet, covariates=["age", "site"])


def test_correction_never_sees_the_label_and_a_batch_that_tracks_it_is_reported(tmp_path):
    blocks = {"a": (shifted(), "continuous", {"batch": "run"})}

    def run(labels):
        sheet = sheet_of(names(40), run=RUNS, group=labels)
        return prepare(tmp_path, blocks, sheet, label="group", covariates="group")

    tracking, balanced = run(["a", "b"] * 19 + ["b", "a"]), run([*"aabb"] * 10)
    assert tracking.blocks["a"].values.equals(balanced.blocks["a"].values)
    text, level = findings(tracking, assess(tracking))[0]
    assert level == "serious" and "'run' tracks the label 'group'" in text
    assert not any("tracks" in text for text, _ in findings(balanced, assess(balanced)))
    blocks["a"][2]["protect"] = "group"
    with pytest.raises(InputError, match="would leak"):
        run([*"aabb"] * 10)
