"""A results folder can be trusted: users' files survive, and ours are current and whole."""

import re
import shutil
import tarfile

import numpy as np
import pytest

import omicsweave as weave
from omicsweave.errors import InputError
from omicsweave.ledger import Ledger, atomic, owning
from tests.support import (
    TESTS,
    assert_same_tables,
    omicsweave,
    read_summary,
    small_study,
    snakemake,
)

METHODS = {"npc": {"permutations": 99}}
MINE = ("overview/figure.ai", "c/npc/mine.rds", "c/npc/figures/mine.svg", "c/prepared/notes.tsv")


def plant(results, names=MINE):
    for name in names:
        (results / name).parent.mkdir(parents=True, exist_ok=True)
        (results / name).write_text("mine")


def planted(results, names=MINE):
    return all((results / name).read_text() == "mine" for name in names)


def planned(config):
    """The rules that Snakemake would run."""
    done = snakemake("-n", "--configfile", config)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"rule (\w+):", done.stdout + done.stderr))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A study that Snakemake has run, into a folder that held the user's own files."""
    folder = tmp_path_factory.mktemp("study")
    plant(folder / "results")
    done = omicsweave("run", small_study(folder, METHODS))
    assert done.returncode == 0, done.stderr
    assert "] 0:" in done.stderr
    assert " npc c/npc\n" in done.stderr
    shutil.copytree(folder, folder.with_name("kept"))
    return folder


@pytest.fixture
def study(finished):
    """That study as it was, at the same path."""
    shutil.rmtree(finished)
    shutil.copytree(finished.with_name("kept"), finished)
    return finished


def test_a_first_run_and_a_rerun_keep_the_users_files(study):
    assert planted(study / "results")
    weave.run(small_study(study, {"npc": {"permutations": 49}}))
    assert read_summary(study / "results/c/npc")["parameters"]["permutations"] == 49
    assert planted(study / "results")


@pytest.mark.parametrize("name", ["supplement.xlsx", "report.html", "c/npc/summary.json"])
def test_a_file_in_the_way_stops_the_run_before_it_starts(tmp_path, name):
    plant(tmp_path / "results", [name])
    done = snakemake("--configfile", small_study(tmp_path, METHODS))
    assert done.returncode == 1
    assert f"{name} is in the way" in done.stderr
    assert "Traceback" not in done.stderr
    assert planted(tmp_path / "results", [name])


def test_a_table_in_the_way_stops_its_job(tmp_path):
    plant(tmp_path / "results", ["c/npc/features.tsv"])
    with pytest.raises(InputError, match=r"features\.tsv is in the way"):
        weave.run(small_study(tmp_path, METHODS))
    assert planted(tmp_path / "results", ["c/npc/features.tsv"])


def test_a_changed_setting_is_noticed_without_snakemakes_records(study):
    shutil.rmtree(study / "results" / ".snakemake")
    config = study / "config.yaml"
    assert planned(config) == set()
    original = config.read_text()
    config.write_text(original.replace("label: label", "label: label\n    exclude: [P01]"))
    assert {"prepare", "npc", "report"} <= planned(config)
    config.write_text(original)
    assert planned(config) == set()


@pytest.mark.parametrize(
    ("name", "first"), [("c/npc/features.tsv", "npc"), ("report.html", "report")]
)
def test_a_deleted_file_is_made_again(study, name, first):
    (study / "results" / name).unlink()
    rules = planned(study / "config.yaml")
    assert first in rules
    assert "prepare" not in rules


def test_snakemake_writes_its_own_report(study, tmp_path):
    done = snakemake("--configfile", study / "config.yaml", "--report", tmp_path / "workflow.html")
    assert done.returncode == 0, done.stderr
    assert "supplement.xlsx" in (tmp_path / "workflow.html").read_text()


def test_a_damaged_matrix_is_prepared_again(study):
    path = study / "results/c/prepared/mrna.values.npy"
    values = np.load(path)
    np.save(path, values[:, ::-1])
    done = snakemake("--configfile", study / "config.yaml")
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(path), values)


def test_a_run_that_left_the_config_is_marked_until_it_returns(study):
    note = study / "results/c/npc/OUTDATED.txt"
    weave.run(small_study(study, {"nemo": {"k": 3}}))
    assert list((study / "results").rglob("OUTDATED.txt")) == [note]
    assert (note.parent / "features.tsv").is_file()
    weave.run(small_study(study, METHODS))
    assert not note.exists()
    assert (study / "results/c/nemo/OUTDATED.txt").is_file()


def test_python_and_snakemake_give_equal_tables(study, tmp_path):
    results = weave.run(study / "config.yaml", outdir=tmp_path)
    for name in MINE:
        (study / "results" / name).unlink()
    assert_same_tables(study / "results", tmp_path)
    theirs = weave.load(study / "results")["c"].association["npc"]
    assert results["c"].association["npc"].features.equals(theirs.features)


def test_python_reads_the_tables_of_a_follow_up_too(study):
    run = weave.load(study / "results")["c"].association["npc"]
    later = {path.stem for path in (study / "results/c/npc").glob("*.tsv")}
    later -= run.summary["tables"].keys()
    assert later
    assert all(len(run.table(name).columns) for name in later)
    with pytest.raises(KeyError, match="Did you mean 'features'"):
        run.table("feature")


def test_results_of_the_first_release_rerun_in_place(tmp_path):
    with tarfile.open(TESTS / "workflow" / "results_0_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    results = tmp_path / "results"
    plant(results)
    assert weave.load(results)["c"].association["npc"].summary["version"] == "0.1.0"
    done = omicsweave("run", small_study(tmp_path, METHODS))
    assert done.returncode == 0, done.stderr
    assert read_summary(results / "c/npc")["version"] == weave.__version__
    assert planted(results)
    assert not list(results.rglob("OUTDATED.txt")) + list(results.rglob("*.edited-*"))


def test_an_edited_file_is_kept_and_a_dropped_one_removed(tmp_path):
    def write(*names):
        with owning(tmp_path, "job/record.json", "asked"):
            for name in names:
                with atomic(tmp_path / "job" / name) as partial:
                    partial.write_text("ours")

    write("figure.svg", "old/table.tsv")
    assert Ledger(tmp_path, "job/record.json").holds("asked")
    (tmp_path / "job/figure.svg").write_text("mine")
    assert not Ledger(tmp_path, "job/record.json").holds("asked")
    write("figure.svg")
    (edited,) = (tmp_path / "job").glob("figure.edited-*.svg")
    assert (edited.read_text(), (tmp_path / "job/figure.svg").read_text()) == ("mine", "ours")
    assert not (tmp_path / "job/old").exists()
