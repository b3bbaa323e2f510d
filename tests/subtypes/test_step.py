"""Subtype methods as jobs of the workflow."""

import pytest

from omicsweave.numerics.agreement import adjusted_rand, matched_accuracy
from tests.subtypes.cohorts import QUICK, reference
from tests.support import load_sheet, read_result, read_summary, run_steps, stored_cohort

KINDS = {"mrna": "expression", "methylation": "methylation", "protein": "continuous"}
ALL_KINDS = KINDS | {"mutation": "mutation", "counts": "counts"}
METHODS_ONLY = ("quality", "interpret", "compare", "report")
COMMON = {"clusters", "similarity", "edges", "block_clusters", "blocks", "k_choice", "solutions"}


def clusters_of(folder):
    return read_result(folder / "clusters.tsv").set_index("sample")["cluster"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    methods = {name: settings | {"k": 3} for name, settings in QUICK.items()}
    methods["poisson"] = {"method": "icluster", "k": 3, "counts": "poisson"}
    methods["too_many"] = {"method": "snf", "k": 46}
    cohort = stored_cohort("synthetic_subtypes", ALL_KINDS, methods=methods)
    folder = tmp_path_factory.mktemp("subtypes")
    return run_steps(folder, {"cohorts": {"toy": cohort}}, skip=METHODS_ONLY) / "toy"


@pytest.mark.parametrize("run", [*QUICK, "poisson"])
def test_every_method_writes_the_family_tables(results, run):
    summary = read_summary(results / run)
    assert (summary["status"], summary["k"], summary["n_samples"]) == ("ok", 3, 45)
    assert set(summary["tables"]) >= COMMON
    assert (
        adjusted_rand(load_sheet("synthetic_subtypes")["label"], clusters_of(results / run)) > 0.9
    )
    similarity = read_result(results / run / "similarity.tsv").set_index("sample")
    assert similarity.index.tolist() == similarity.columns.tolist()
    assert similarity.stack().between(0, 1).all()


def test_counts_get_their_own_likelihood_on_request(results):
    families = [
        read_result(results / run / "deviance.tsv").set_index("block")["family"]
        for run in ("icluster", "poisson")
    ]
    assert [family["counts"] for family in families] == ["gaussian", "count"]
    assert families[0]["mutation"] == "binary"


def test_a_k_above_the_number_of_samples_fails_that_run_alone(results):
    summary = read_summary(results / "too_many")
    assert summary["status"] == "failed"
    assert "there are 45 samples" in summary["reason"]


@pytest.mark.parametrize("default_filters", [False, True])
def test_the_published_accuracy_of_snf(tmp_path, default_filters):
    published = {"method": "snf", "k": 4, "preset": "published"}
    methods = {"snf": published, "snftool": published | {"start": "original"}}
    cohort = stored_cohort("gbm_subtypes", KINDS, methods=methods)
    if default_filters:
        for block in cohort["blocks"].values():
            del block["filter"]
    outdir = run_steps(tmp_path, {"cohorts": {"gbm": cohort}}, skip=METHODS_ONLY)
    labels = load_sheet("gbm_subtypes")["label"]
    assert matched_accuracy(labels, clusters_of(outdir / "gbm/snf")) == 0.63
    theirs = reference("snf/gbm_subtypes/clusters.tsv", index_col=0)["paper"]
    assert adjusted_rand(theirs, clusters_of(outdir / "gbm/snftool")) == 1


def test_an_earlier_table_lends_its_numbers(results, tmp_path):
    earlier = clusters_of(results / "snf").replace({"C1": "C2", "C2": "C3", "C3": "C1"})
    earlier[::-1].to_csv(tmp_path / "clusters.tsv", sep="\t")
    earlier.rename("group").to_csv(tmp_path / "other.tsv", sep="\t")
    methods = {
        name: {"method": "snf", "k": 3, "numbered_like": f"{name}.tsv"}
        for name in ("clusters", "other")
    }
    cohort = stored_cohort("synthetic_subtypes", ALL_KINDS, methods=methods)
    out = run_steps(tmp_path, {"cohorts": {"toy": cohort}}, skip=METHODS_ONLY) / "toy"
    assert clusters_of(out / "clusters").to_dict() == earlier.to_dict()
    assert "not the clusters.tsv" in read_summary(out / "other")["reason"]
