from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from omicsweave.io.prepared import load_cohort, save_cohort
from omicsweave.quality.checks import assess, findings
from tests.prepare.helpers import names, prepare, sheet_of, table
from tests.prepare.test_undetected import intensities


def test_a_cohort_of_format_1_opens_whole():
    cohort = load_cohort(Path(__file__).parent / "stored" / "format_1")
    rna = cohort.blocks["rna"]
    assert cohort.kinds == {"rna": "counts", "state": "categorical"}
    assert rna.values.loc["S1", "TP53"] == pytest.approx(17.653283)
    assert rna.layers["counts"].loc["S1", "TP53"] == 206
    assert "".join(rna.batches) == "xyxyxyxy" and rna.records is None
    assert (cohort.label, cohort.covariates, list(cohort.normals)) == ("group", ("age",), ["S8"])
    assert cohort.endpoints["survival"]["time"].tolist() == [100, 250, 80, 400, 30, 90]
    assert cohort.one_per_patient().equals(cohort.survival.index)
    assert list(cohort.adjustment("rna")) == ["age", "run"] and cohort.purity is None
    assert any("corrected for 'run'" in text for text, _ in findings(cohort, assess(cohort)))


def test_a_cohort_of_format_2_opens_without_its_summaries():
    cohort = load_cohort(Path(__file__).parent / "stored" / "format_2")
    rna = cohort.blocks["rna"]
    assert rna.summary is None and rna.values.loc["S2", "f1"] == 4.6979
    assert rna.gaps.tolist() == [1, 0, 0, 0, 0, 0] and list(cohort.normals) == ["S6"]
    np.testing.assert_allclose(cohort.variances["rna"], rna.values.iloc[:5].var())
    assert cohort.blocks["maf"].records["gene"].tolist() == ["TP53", "KRAS"]
    assert cohort.survival["time"].tolist() == [10, 20, 30, 40, 50]
    assert any("normal tissue" in text for text, _ in findings(cohort, assess(cohort)))


def test_every_field_survives_storing(tmp_path):
    rng, samples = np.random.default_rng(0), names(40)
    sheet = sheet_of(
        samples,
        who=np.arange(40) // 2,
        run=[*"xxyy"] * 10,
        grade=["G1", "G2", "G3", "G2"] * 10,
        purity=rng.uniform(0.3, 1, 40).round(2),
        os_months=np.repeat(rng.integers(1, 90, 20), 2),
        dead=[1, 1, 0, 0] * 10,
        until=np.repeat(rng.integers(1, 90, 20), 2),
    )
    calls = pd.DataFrame(
        {"Hugo_Symbol": "TP53", "Variant_Classification": "Missense_Mutation"},
        pd.Index(samples[:9], name="Tumor_Sample_Barcode"),
    )
    cohort = prepare(
        tmp_path,
        {
            "rna": (table(30, 40), "expression", {"batch": "run"}),
            "ms": (intensities(rng, 40, 200)[0], "intensity"),
            "maf": (calls, "mutation", {"sequenced": "all"}),
        },
        sheet,
        patient="who",
        paired=True,
        remove=["purity"],
        types={"grade": "ordinal"},
        survival={"time": "os_months", "event": "dead"},
        endpoints={"pfi": {"time": "until", "event": "dead"}},
    )
    del cohort.notes["tables"]
    save_cohort(cohort, tmp_path / "prepared")
    stored = load_cohort(tmp_path / "prepared")
    assert list(stored.endpoints) == ["survival", "pfi"] and stored.time_unit == "months"
    assert len(stored.blocks["maf"].records) == 9 and stored.blocks["ms"].limits.notna().all()
    assert_same(stored, cohort)
    ms, tumours = stored.blocks["ms"], stored.tumour_rows(stored.blocks["ms"])
    np.testing.assert_array_equal(ms.gaps, ms.values.isna().sum(axis=1))
    # What was stored serves only the same samples of the same values.
    for block, rows in (
        (ms, tumours),
        (ms, tumours[5:]),
        (replace(ms, values=2 * ms.values), tumours),
    ):
        np.testing.assert_allclose(block.variances(rows), block.values.iloc[rows].var().fillna(0))


def assert_same(ours, theirs):
    if isinstance(ours, pd.DataFrame | pd.Series):
        pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs))
    elif hasattr(ours, "__dataclass_fields__"):
        for field in (field for field in fields(ours) if field.name != "summary"):
            assert_same(getattr(ours, field.name), getattr(theirs, field.name))
    elif isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for name in ours:
            assert_same(ours[name], theirs[name])
    else:
        assert ours == theirs
