"""What makes a job rerun, and what it asks of a cluster."""

import gzip
import json
import os
import shutil

from omicsweave import PACKAGE
from omicsweave.config.plan import load_plan
from omicsweave.planning import fingerprint
from omicsweave.planning.resources import for_cohort, for_reading
from omicsweave.planning.tasks import tasks_of
from tests.support import write_config


def study(folder, **methods):
    for name in ("a", "b"):
        (folder / f"{name}.tsv.gz").open("ab").close()
    blocks = {name: {"path": f"{name}.tsv.gz", "kind": "expression"} for name in ("a", "b")}
    return load_plan(
        write_config(folder, {"cohorts": {"c": {"blocks": blocks, "methods": methods}}})
    )


def descriptions(plan):
    return {task.output: task.asked() for task in tasks_of(plan)}


def changed(before, after):
    return {output for output in before if before[output] != after[output]}


def test_a_parameter_touches_its_own_job_only(tmp_path):
    before = descriptions(study(tmp_path, snf={"k": 2}, mofa={}))
    after = descriptions(study(tmp_path, snf={"k": 3}, mofa={}))
    assert changed(before, after) == {"c/snf/summary.json"}


def test_an_older_replacement_touches_prepare(tmp_path):
    before = descriptions(study(tmp_path, snf={}))
    os.utime(tmp_path / "a.tsv.gz", (1e9, 1e9))
    assert changed(before, descriptions(study(tmp_path, snf={}))) == {"c/prepared/cohort.json"}


def test_an_edited_module_touches_the_jobs_that_import_it(tmp_path, monkeypatch):
    copy = shutil.copytree(
        PACKAGE, tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__")
    )
    plan = study(tmp_path, snf={}, mofa={})
    before = descriptions(plan)

    def after_editing(module):
        with (copy / module).open("a") as source:
            source.write("# edited\n")
        with monkeypatch.context() as patch:
            patch.setattr(fingerprint, "PACKAGE", copy)
            forget()
            edited = descriptions(plan)
        forget()
        return changed(before, edited)

    def forget():
        fingerprint.fingerprint.cache_clear()
        fingerprint._scan.cache_clear()
        fingerprint._files.cache_clear()

    assert after_editing("factors/methods/mofa/method.py") == {"c/mofa/summary.json"}
    assert {"c/snf/summary.json", "c/mofa/summary.json"} <= after_editing("numerics/svd.py")


def test_resources_follow_the_input(tmp_path):
    plan = study(tmp_path, snf={})
    manifest = tmp_path / "c" / "prepared" / "cohort.json"
    manifest.parent.mkdir(parents=True)

    def sized(samples):
        block = {"shape": [samples, 5000], "layers": [], "filter": {"top_variance": None}}
        manifest.write_text(json.dumps({"blocks": {"a": block, "b": block}}))
        return for_cohort(tmp_path / "c", plan.runs["c/snf"])

    small, large = sized(100), sized(10_000)
    assert small.threads == 1
    assert large.mem_mb > 5 * small.mem_mb
    assert large.runtime > small.runtime

    empty = for_reading(plan.cohort_settings("c"), tmp_path)
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(b"0.123\t" * 5_000_000, 1))
    assert for_reading(plan.cohort_settings("c"), tmp_path).mem_mb >= empty.mem_mb + 40
