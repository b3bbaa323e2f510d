"""Pip's pins, conda's pins and the declared dependencies agree."""

import tomllib

import yaml
from packaging.requirements import Requirement

from tests.support import REPOSITORY


def test_every_dependency_has_one_pin_within_its_range():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    lines = (REPOSITORY / "envs" / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    required = [Requirement(text) for text in project["dependencies"]]
    assert all(pins[need.name] in need.specifier for need in required)
    conda = yaml.safe_load((REPOSITORY / "envs" / "omicsweave.yaml").read_text())
    assert conda["dependencies"][-1]["pip"] == [f"{n.name}=={pins[n.name]}" for n in required]
