"""A config is checked before any job starts, and each fault has one clear message."""

import pytest
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter

from omicsweave import ROOT
from omicsweave.catalog.validate import validate
from omicsweave.config import reference
from omicsweave.config.methods import METHODS
from omicsweave.config.plan import load_plan, read_config
from omicsweave.config.study import Config
from omicsweave.errors import InputError
from tests.support import omicsweave, stored_cohort, write_config

KINDS = {"mrna": "expression", "methylation": "methylation"}


def plan_for(folder, **keys):
    cohort = stored_cohort("synthetic_subtypes", KINDS, **keys)
    return load_plan(write_config(folder, {"cohorts": {"c": cohort}}))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lable": "x"}, r"cohorts\.c: unknown key 'lable'\. Did you mean 'label'"),
        ({"methods": {"snf": {"kk": 3}}}, r"methods\.snf: unknown key 'kk'\. Did you mean 'k'"),
        ({"methods": ["sfn"]}, r"no method 'sfn'\. Did you mean 'snf'"),
        ({"methods": {"snf": {"k": 0}}}, r"snf\.k: 0 is out of range"),
        ({"methods": {"snf": {"k": "many"}}}, r"snf\.k: expected a whole number"),
        ({"methods": {"snf": 4}}, r"expected settings such as"),
        ({"methods": {"snf": {"blocks": ["rna"]}}}, r"no block 'rna'\. Did you mean 'mrna'"),
        ({"methods": {"prepared": {"method": "snf"}}}, r"the name 'prepared' is taken"),
        ({"methods": {"../up": {"method": "snf"}}}, r"becomes a file name"),
        ({"survival": {"time": "t"}}, r"survival: the key 'event' is missing"),
        ({"exclude": [17]}, r"exclude\.0: expected text, found 17\. Put quotes"),
        ({"samples": "absent.tsv"}, r"samples: there is no file .*absent\.tsv"),
        ({"blocks": {"a": {"kind": "counts"}}}, r"blocks\.a: give exactly one of path"),
        ({"blocks": {"a": {"path": "config.yaml", "kind": "count"}}}, r"Did you mean 'counts'"),
        ({"blocks": {"a": "config.yaml"}}, r"blocks\.a: the key 'kind' is missing"),
        ({"blocks": {}}, r"names no block"),
    ],
)
def test_a_fault_names_the_file_the_place_and_the_fix(tmp_path, keys, message):
    with pytest.raises(InputError, match=rf"config\.yaml: .*{message}"):
        plan_for(tmp_path, **keys)


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "holds no settings"), ("a: [1", "not valid YAML.*line"), ("seed: 2", "names no cohort")],
)
def test_a_file_that_is_no_config(tmp_path, content, message):
    (tmp_path / "config.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        load_plan(tmp_path / "config.yaml")


def test_spellings_with_one_meaning_give_the_same_plan(tmp_path):
    clean = plan_for(tmp_path, covariates=["age"], methods={"snf": {"k": 3, "preset": "published"}})
    typed = plan_for(tmp_path, Covariates="age", methods={"snf": {"K": "3", "preset": "Published"}})
    assert typed.runs == clean.runs
    assert typed.cohort_settings("c") == clean.cohort_settings("c")


def test_paths_start_at_the_config(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "rna.tsv").touch()
    blocks = {"rna": {"path": "rna.tsv", "kind": "counts"}}
    path = write_config(tmp_path / "study", {"cohorts": {"c": {"blocks": blocks}}})
    monkeypatch.chdir(tmp_path)
    plan = load_plan(path.relative_to(tmp_path))
    assert plan.outdir == tmp_path / "study" / "results"
    assert plan.cohort_settings("c")["blocks"]["rna"]["path"] == str(tmp_path / "study/rna.tsv")


def test_an_input_inside_a_folder_that_is_rewritten_is_refused(tmp_path):
    (tmp_path / "c" / "prepared").mkdir(parents=True)
    (tmp_path / "c" / "prepared" / "rna.tsv").touch()
    cohort = {"blocks": {"rna": {"path": "c/prepared/rna.tsv", "kind": "counts"}}}
    with pytest.raises(InputError, match="which this run rewrites"):
        load_plan(path := write_config(tmp_path, {"outdir": ".", "cohorts": {"c": cohort}}))
    assert omicsweave("run", path, "--outdir", tmp_path / "other", "--", "-n").returncode == 0


def test_a_preset_yields_to_keys_beside_it(tmp_path):
    runs = {"snf": {"preset": "published", "recipe": {"max_features": 10}}}
    recipe = plan_for(tmp_path, methods=runs).runs["c/snf"].recipe
    assert (recipe["max_features"], recipe["m_values"]) == (10, False)


def test_recommended_methods_follow_the_blocks_and_the_columns(tmp_path):
    unlabelled = {run.name for run in plan_for(tmp_path).runs.values()}
    labelled = {run.name for run in plan_for(tmp_path, label="label").runs.values()}
    assert {"subtype_consensus", "mofa", "driver_consensus", "cis_correlation"} <= unlabelled
    assert labelled - unlabelled == {"ensemble", "npc"}
    assert not {"igc", "snf", "risk_model"} & labelled


def test_a_listed_method_that_cannot_apply_keeps_its_reason(tmp_path):
    assert "copy_number" in plan_for(tmp_path, methods=["igc"]).runs["c/igc"].obstacle


def test_calls_that_repeat_copy_number_stay_out_of_subtypes():
    kinds = {"rna": "counts", "cn": "copy_number", "calls": "copy_number_calls", "snp": "genotype"}
    assert METHODS["snf"].default_blocks(kinds) == ["rna", "cn"]
    del kinds["cn"]
    assert METHODS["snf"].default_blocks(kinds) == ["rna", "calls"]


@pytest.mark.parametrize("name", METHODS)
def test_presets_are_valid_settings(name):
    method = METHODS[name]
    for preset in method.presets.values():
        values = validate(method.keys, preset)
        assert all(values[key] == preset[key] for key in preset.keys() - {"recipe"})


def test_the_reference_pages_are_current():
    for path, content in reference.files().items():
        assert path.read_text(encoding="utf-8") == content, "run `make reference`"


def test_the_shipped_configs_meet_the_schema():
    validator = Draft202012Validator(reference.schema())
    paths = list((ROOT / "config").rglob("*.yaml"))
    assert paths
    for path in paths:
        validator.validate(read_config(path))


def test_a_mapping_adjusts_the_recommended_methods(tmp_path):
    methods = {"recommended": True, "subtype_consensus": {"k": 3}, "snf": {}, "methylmix": False}
    runs = plan_for(tmp_path, methods=methods).runs
    assert runs["c/subtype_consensus"].parameters["k"] == 3
    assert {"c/mofa", "c/snf", "c/driver_consensus"} <= set(runs)
    assert "c/methylmix" not in runs


GROUPS = {name: method.keys for name, method in METHODS.items()} | {"config": Config}


@pytest.mark.parametrize("group", GROUPS.values(), ids=GROUPS)
def test_every_default_passes_its_own_check(group):
    block = {"path": "a.tsv", "kind": "counts"}
    least = {"cohorts": {"c": {"blocks": {"a": block}}}} if group is Config else {}
    filled = validate(group, least)
    assert validate(group, filled) == filled == TypeAdapter(group).validate_python(filled)
