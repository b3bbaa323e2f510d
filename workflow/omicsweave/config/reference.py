"""Write the config reference and the JSON schema from the typed settings: ``make reference``."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from typing_extensions import is_typeddict

from omicsweave import ROOT
from omicsweave.catalog.kinds import KINDS, MOLECULAR
from omicsweave.catalog.method import Method, Recipe, recipe_settings
from omicsweave.catalog.setting import keys_of
from omicsweave.catalog.validate import choices, forms, shape
from omicsweave.config.annotation import Annotation
from omicsweave.config.blocks import MatrixFile, TableFile
from omicsweave.config.cohort import BlockSettings
from omicsweave.config.methods import FAMILIES, METHODS
from omicsweave.config.sources import Downloads, File, Simulation, StudySettings
from omicsweave.config.study import CohortConfig, Config, General

Keys = Mapping[str, FieldInfo]
#: Groups with a section of their own, and groups whose keys other files share, widest first.
SECTIONS = (CohortConfig, BlockSettings, Simulation, Downloads)
FILES = {MatrixFile: "a matrix", TableFile: "a table", File: "a file"}
TYPES = {
    int: "integer",
    float: "number",
    bool: "true/false",
    str: "text",
    list: "list",
    dict: "mapping",
}
LIMITS = {"ge": "≥", "le": "≤", "gt": ">", "lt": "<"}
INDEX = """# Config reference

Every key, with its default. [config/README.md](../config/README.md) has an example to start from.
Paths are relative to the config file. An unknown key is an error that names the nearest valid one.
`make reference` writes these pages from the code.
"""


def schema() -> dict[str, Any]:
    """Return the JSON schema of a config, for editors."""
    groups = {"config": Config} | {name: method.keys for name, method in METHODS.items()}
    adapters: Any = [(name, "validation", TypeAdapter(group)) for name, group in groups.items()]
    links, whole = TypeAdapter.json_schemas(adapters)
    for group in whole["$defs"].values():
        group["additionalProperties"] = False
        if "path" in group["properties"]:
            group["type"] = ["object", "string"]
    runs = {
        name: {"anyOf": [links[name, "validation"], {"type": ["boolean", "null"]}]}
        for name in METHODS
    }
    whole["$defs"][CohortConfig.__name__]["properties"]["methods"]["properties"] = runs
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | links["config", "validation"] | whole


def pages() -> dict[str, list[str]]:
    """Return the lines of each page in docs/config/, by its name."""
    kinds = (f"| `{name}` | {kind.meaning} |" for name, kind in KINDS.items())
    common = keys_of(Method("NAME", "", "", "", "", recipe=Recipe()).keys)
    origin = "A key that takes a file takes a path, or a mapping that names one origin."
    preset = "Under `methods.NAME`. A `preset` sets several keys at once; keys beside it win."
    written = {
        "cohorts": [
            *_section("# Cohorts and blocks", keys_of(CohortConfig), "Under `cohorts.NAME`."),
            *_section(
                "## A block",
                _own(BlockSettings),
                "Under `blocks.NAME`, beside the keys of [a matrix](files.md).",
            ),
            *("| kind | values |", "|---|---|", *kinds, ""),
            *_section("## Every method", common, preset),
        ],
        "files": [
            *_section("# Files and downloads", keys_of(File), origin),
            *_section("## A table", _own(TableFile, File), "Beside a file's keys."),
            *_section("## A matrix", _own(MatrixFile, TableFile), "Beside a table's keys."),
            *_section("## Downloads", keys_of(Downloads), "Under `downloads`, at the top level."),
        ],
        "interpretation": _section("# Interpretation", keys_of(Annotation), "At the top level."),
        "simulation": [
            *_section("# Simulation and studies", keys_of(Simulation), "Under `simulation`."),
            *_section("## A published study", keys_of(StudySettings), "At the top level."),
        ],
    }
    for family, title in FAMILIES.items():
        written[family] = [f"# {title}", "", "Under `methods.NAME`.", "", *_methods(family)]
    return written


def _methods(family: str) -> Iterator[str]:
    """Yield a section per method. A key that several have alike is explained once, at the end."""
    rows = {
        method.name: list(_rows(keys_of(method.settings, method.options)))
        for method in METHODS.values()
        if method.family == family
    }
    shared: dict[str, str] = {}
    for row, count in Counter(row for own in rows.values() for row in own).most_common():
        if count > 1:
            shared.setdefault(row.split(" | ")[0][2:], row)
    for name, own in rows.items():
        also = [key for key, row in shared.items() if row in own]
        lead = _abilities(METHODS[name])
        lead += f" [Shared keys](#shared-keys): {', '.join(also)}." if also else ""
        yield from _table(f"## `{name}`", [r for r in own if r not in shared.values()], lead)
    if shared:
        yield from _table("## Shared keys", list(shared.values()))


def _own(group: Any, base: Any = None) -> Keys:
    """Return a group's keys without those of the kind of file that it is."""
    shared = keys_of(base) if (base := base or _file_of(group)) else {}
    return {name: key for name, key in keys_of(group).items() if name not in shared}


def _file_of(form: Any) -> Any:
    keys = keys_of(form).keys() if is_typeddict(form) else set()
    return next((file for file in FILES if keys >= keys_of(file).keys()), None)


def _abilities(method: Method) -> str:
    facts = [f"{method.title}{' (recommended)' if method.recommended else ''}."]
    needs = [f"a block of kind {' or '.join(kinds)}" for kinds in method.needs]
    needs += [f"{method.min_blocks} blocks"] * (method.min_blocks > 1)
    needs += [f"`{key}`" for key in method.needs_keys]
    if needs:
        facts.append(f"Needs {'; '.join(needs)}.")
    if method.accepts != MOLECULAR:
        facts.append(f"Takes {', '.join(method.accepts)}.")
    if method.recipe:
        facts += ["Keeps" if method.missing_assays else "Leaves out", "samples that lack an assay."]
        usual = keys_of(recipe_settings(Recipe()))
        if own := {n: v for n, k in usual.items() if (v := vars(method.recipe)[n]) != k.default}:
            facts.append(f"Recipe: `{_yaml(own)}`.")
    facts += [f"Preset `{name}`: `{_yaml(dict(keys))}`." for name, keys in method.presets.items()]
    return " ".join(facts)


def _section(heading: str, keys: Keys, lead: str = "") -> list[str]:
    return _table(heading, list(_rows(keys)), lead)


def _table(heading: str, rows: list[str], lead: str = "") -> list[str]:
    table = ["| key | default | takes | meaning |", "|---|---|---|---|", *rows, ""] if rows else []
    return [heading, "", *([lead, ""] if lead else []), *table]


def _rows(keys: Keys, prefix: str = "") -> Iterator[str]:
    for name, key in keys.items():
        default = "required" if key.is_required() else ""
        if not default and key.default not in (None, {}, []):
            default = f"`{_yaml(key.default)}`"
        meaning = str(key.description).replace("|", "&#124;")
        yield f"| `{prefix}{name}` | {default} | {_takes(key)} | {meaning} |"
        for form in forms(key.annotation):
            named = shape(form) is dict and not is_typeddict(form)
            for group in forms(get_args(form)[-1]) if named else [form]:
                if is_typeddict(group) and group not in SECTIONS:
                    yield from _rows(_own(group), f"{prefix}{name}.{'NAME.' * named}")


def _takes(key: FieldInfo) -> str:
    words = dict.fromkeys(filter(None, map(_in_words, forms(key.annotation))))
    limits = [
        f"{word}{getattr(rule, name)}"
        for rule in key.metadata
        for name, word in LIMITS.items()
        if hasattr(rule, name)
    ]
    return " ".join([" or ".join(words), *limits])


def _in_words(form: Any) -> str:
    listed = shape(form) is list
    if options := ", ".join(f"`{word}`" for word in choices(get_args(form)[0] if listed else form)):
        return f"a list of {options}" if listed else options
    if file := _file_of(form):
        return FILES[file]
    return TYPES.get(shape(form), "")


def _yaml(value: Any) -> str:
    return json.dumps(value).replace('"', "")


def files() -> dict[Path, str]:
    """Return each generated file with its content."""
    written = pages()
    links = [f"- [{lines[0][2:]}](config/{name}.md)" for name, lines in written.items()]
    index = [INDEX, *links, "", *_section("## Top level", keys_of(General))]
    return {
        ROOT / "docs" / "config.md": "\n".join(index),
        **{ROOT / "docs" / "config" / f"{n}.md": "\n".join(lines) for n, lines in written.items()},
        ROOT / "workflow" / "schemas" / "config.schema.json": json.dumps(schema()) + "\n",
    }


if __name__ == "__main__":
    for path, content in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, encoding="utf-8")
