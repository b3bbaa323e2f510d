"""The contributor's guide is enough to add a method."""

import re
import shutil
import textwrap

import pytest

from omicsweave.numerics.agreement import adjusted_rand
from tests.support import REPOSITORY, load_sheet, read_result, small_study, snakemake


@pytest.mark.long
def test_the_example_method_gets_a_rule_and_a_report(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(REPOSITORY / "workflow", clone / "workflow")
    shutil.copy(REPOSITORY / "Snakefile", clone)
    for folder in ("resources", "envs"):
        (clone / folder).symlink_to(REPOSITORY / folder)
    guide = (REPOSITORY / "docs" / "contributing.md").read_text()
    parts = map(textwrap.dedent, re.findall(r"(?s)```python\n(.*?) *```", guide))
    for name, code in zip(("methods/ward.py", "settings.py", "__init__.pyi"), parts, strict=True):
        with (clone / "workflow/omicsweave/subtypes" / name).open("a") as file:
            file.write(code)

    done = snakemake("--configfile", small_study(tmp_path, ["ward"]), cwd=clone)
    assert done.returncode == 0, done.stderr
    assert "rule ward:" in done.stderr
    clusters = read_result(tmp_path / "results/c/ward/clusters.tsv").set_index("sample")
    assert adjusted_rand(clusters["cluster"], load_sheet("synthetic_subtypes")["label"]) > 0.8
    assert "was cut into 3 clusters" in (tmp_path / "results" / "report.html").read_text()
