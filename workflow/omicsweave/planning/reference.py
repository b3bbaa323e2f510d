"""Write the config reference and the JSON schema from the catalog: ``make reference``."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from omicsweave import ROOT
from omicsweave.catalog import FAMILIES, METHODS
from omicsweave.catalog.config import COHORT, CONFIG
from omicsweave.catalog.files import ORIGINS
from omicsweave.catalog.inputs import BLOCK
from omicsweave.catalog.kinds import KINDS, MOLECULAR
from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Setting
from omicsweave.catalog.sources import SOURCE_OPTIONS
from omicsweave.planning.validate import LIMIT_WORDS, TYPE_WORDS

FILE_KEYS = (*ORIGINS, *SOURCE_OPTIONS)
INTRODUCTION = """# Config reference

Every key, with its default. `make reference` writes this page from the catalog.
[config/README.md](../config/README.md) has an example to start from.

Paths are relative to the config file. An unknown key is an error that names the nearest valid one.
"""


def schema() -> dict[str, Any]:
    """Return the JSON schema of a config, for editors."""
    whole = CONFIG.schema()
    runs = whole["properties"]["cohorts"]["additionalProperties"]["properties"]["methods"]
    runs["properties"] = {name: m.setting().nullable().schema() for name, m in METHODS.items()}
    for run in runs["properties"].values():
        run["type"].append("boolean")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole}


def page() -> str:
    """Return docs/config.md."""
    lines = [INTRODUCTION]
    lines += _section("## Top level", CONFIG.keys)
    lines += _section("## A cohort", COHORT.keys, "Under `cohorts.NAME`.")
    block_keys = [key for key in BLOCK.keys if key not in FILE_KEYS]
    lines += _section("## A block", block_keys, "Under `blocks.NAME`, beside a file's keys.")
    lines += ["| kind | values |", "|---|---|", *(f"| `{k}` | {v} |" for k, v in KINDS.items()), ""]
    lead = "A key that takes a file takes a path, or a mapping that names one origin."
    lines += _section("## A file", FILE_KEYS, lead)
    common = Method("NAME", "", "", "", "", recipe=Recipe()).setting().keys
    lead = "Under `methods.NAME`. A `preset` sets several keys at once; keys beside it win."
    lines += _section("## Every method", common, lead)
    for family, title in FAMILIES.items():
        lines += [f"## {title}", ""]
        for method in METHODS.values():
            if method.family == family:
                lines += _section(f"### `{method.name}`", method.parameters, _abilities(method))
    return "\n".join(lines)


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
        recipe = {key.name: key.default for key in method.recipe.setting().keys}
        facts.append("Keeps" if method.missing_assays else "Leaves out")
        facts.append(f"samples that lack an assay. Recipe: `{_yaml(recipe)}`.")
    facts += [f"Preset `{name}`: `{_yaml(dict(keys))}`." for name, keys in method.presets.items()]
    return " ".join(facts)


def _section(heading: str, keys: Iterable[Setting], lead: str = "") -> list[str]:
    rows = list(_rows(keys))
    table = ["| key | default | takes | meaning |", "|---|---|---|---|", *rows, ""] if rows else []
    return [heading, "", *([lead, ""] if lead else []), *table]


def _rows(keys: Iterable[Setting], prefix: str = "") -> Iterator[str]:
    for key in keys:
        default = "" if key.default in (None, {}, []) else f"`{_yaml(key.default)}`"
        cells = (f"`{prefix}{key.name}`", "required" if key.required else default, _takes(key))
        yield f"| {' | '.join(cells)} | {key.meaning.replace('|', '&#124;')} |"
        yield from _rows((k for k in key.keys if k not in FILE_KEYS), f"{prefix}{key.name}.")
        if key.each and key.each.name not in (COHORT.name, BLOCK.name):
            inner = (k for k in key.each.keys if k not in FILE_KEYS)
            yield from _rows(inner, f"{prefix}{key.name}.NAME.")


def _takes(key: Setting) -> str:
    if key.is_file:
        return "a file"
    rules = key.rules.get("items", key.rules)
    if "enum" in rules:
        options = ", ".join(f"`{option}`" for option in rules["enum"] if option is not None)
        return f"a list of {options}" if "items" in key.rules else options
    words = {**TYPE_WORDS, "object": "a mapping"}
    limits = [f"{LIMIT_WORDS[rule]} {rules[rule]}" for rule in LIMIT_WORDS if rule in rules]
    return ", ".join([" or ".join(words[name] for name in key.types if name != "null"), *limits])


def _yaml(value: Any) -> str:
    return json.dumps(value).replace('"', "")


def files() -> dict[Path, str]:
    """Return each generated file with its content."""
    return {
        ROOT / "docs" / "config.md": page(),
        ROOT / "workflow" / "schemas" / "config.schema.json": json.dumps(schema()) + "\n",
    }


if __name__ == "__main__":
    for path, content in files().items():
        path.write_text(content, encoding="utf-8")
