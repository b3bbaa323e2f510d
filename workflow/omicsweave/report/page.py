"""Put saved sections together as one self-contained HTML page."""

import base64
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from omicsweave import __version__
from omicsweave.io.output import atomic, read_json
from omicsweave.report.embedded import Picture, Table, fit_tables
from omicsweave.report.packing import packed
from omicsweave.report.privacy import Identifiers, without_paths
from omicsweave.report.section import SECTION, item_key

TEMPLATES = Path(__file__).parent / "templates"
#: In the order that they need each other.
SCRIPTS = (
    "base",
    "tables",
    "cohort",
    "picker",
    "plots",
    "figures",
    "gene",
    "sample",
    "explore",
    "main",
)
LEVELS = ("serious", "headline", "result", "warning")
OPEN_RESULTS = 4
#: The size that the page keeps to, for each cohort in it, beside its text.
COHORT_BYTES = 23_500_000


@dataclass(frozen=True)
class Part:
    """A saved `Section`, which the page shows on its own."""

    title: str
    #: Holds ``section.json`` and the files that it names.
    folder: Path
    #: A line under the title, such as the blocks used.
    note: str = ""
    #: A second opinion: the navigation lists it under "Other methods".
    folded: bool = False
    #: Warnings beyond the section's own.
    warnings: Sequence[str] = ()
    #: Its name in the navigation, if not the title.
    label: str = ""
    #: Those of its tables that have been read, by name.
    tables: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def section(self) -> dict[str, Any]:
        """What the section saved."""
        return read_json(self.folder / SECTION)

    @cached_property
    def shown(self) -> dict[str, Table | Picture]:
        """Its tables and figures."""
        return {
            item_key(item): Table(item, self.folder, self.folded, self.tables.get(item["name"]))
            if item["type"] == "table"
            else Picture(item, self.folder)
            for item in self.section["items"]
            if "name" in item
        }


@dataclass(frozen=True)
class Chapter:
    """An entry of the navigation. ``group`` names its cohort, if it has one."""

    title: str
    parts: Sequence[Part]
    group: str = ""


@dataclass(frozen=True)
class Statement:
    """A sentence that opens the page, with the part and the item in it that back it."""

    topic: str
    text: str
    level: str = "headline"
    folder: Path | None = None
    evidence: str | None = None
    group: str = ""


@dataclass(frozen=True)
class Profile:
    """What the page holds of a cohort beside its sections."""

    #: Who was studied, and on what.
    description: str
    #: The figures beside its opening: each one's folder and key.
    cover: Sequence[tuple[Path, str]] = ()
    #: Packed data for look-ups, by name; and those of the copy for sharing.
    lookup: Mapping[str, str] = field(default_factory=dict)
    shared_lookup: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Sharing:
    """Where the copy for sharing goes, and whom it must not name."""

    path: Path
    ids: Identifiers


def write_page(
    path: Path,
    title: str,
    chapters: Sequence[Chapter],
    opening: Sequence[Statement] = (),
    *,
    profiles: Mapping[str, Profile] | None = None,
    workbook: str | None = None,
    sharing: Sharing | None = None,
) -> None:
    """Write the page. It links to the files behind its tables and figures, but needs none."""
    parts = [part for chapter in chapters for part in chapter.parts]
    shown = [entry for part in parts for entry in part.shown.values()]
    tables = [entry for entry in shown if isinstance(entry, Table)]
    pictures = [entry for entry in shown if isinstance(entry, Picture)]
    live = profiles or any(picture.data for picture in pictures)
    script = "\n".join((TEMPLATES / f"{name}.js").read_text(encoding="utf-8") for name in SCRIPTS)
    library, library_hash = _plotly() if live else ("", "")
    fixed = [library, *(table.head for table in tables), *(p.image + p.data for p in pictures)]
    fixed += [data for profile in (profiles or {}).values() for data in profile.lookup.values()]
    fit_tables(tables, COHORT_BYTES * max(len(profiles or {}), 1) - sum(map(len, fixed)))
    content = {
        "title": title,
        "version": __version__,
        "chapters": chapters,
        "opening": opening,
        "profiles": profiles or {},
        "workbook": workbook,
        "shareable": sharing.path.name if sharing else None,
        "style": (TEMPLATES / "report.css").read_text(encoding="utf-8"),
        "script": script,
        "library": library,
        "hashes": [_hash(script.encode()), *filter(None, [library_hash])],
    }
    copies = [(sharing.path, sharing.ids)] if sharing else []
    template = _environment().get_template("report.html")
    for target, ids in [*copies, (path, None)]:
        with atomic(target) as partial:
            page = template.stream(content, copy=Copy(path.parent, parts, ids))
            page.dump(str(partial), encoding="utf-8")


class Copy:
    """The parts as one copy of the page shows them: in full, or without the samples ``ids``."""

    def __init__(self, folder: Path, parts: Sequence[Part], ids: Identifiers | None) -> None:
        self.folder, self.ids, self.shared = folder, ids, ids is not None
        self.entries = {
            (part.folder, key): entry
            for part in parts
            for key, entry in part.shown.items()
            if not (ids and entry.shows_samples(ids))
        }

    def words(self, text: str, level: str = "") -> str:
        """Return a text as this copy may say it."""
        text = without_paths(text)
        return self.ids.hidden(text, numbers=level in ("serious", "warning")) if self.ids else text

    def relative(self, target: Path) -> str:
        """Return a file's path from the page."""
        return Path(os.path.relpath(target, self.folder)).as_posix()

    def link(self, target: Path) -> str:
        """Return a file's address from the page."""
        return quote(self.relative(target))

    def anchor(self, folder: Path, key: str | None = None) -> str:
        """Return the id of a part, or of its figure or table if this copy has it."""
        inside = f"/{key}" if (folder, key) in self.entries else ""
        return "at-" + re.sub(r"[^\w.-]", "--", self.relative(folder) + inside)

    def outline(self, part: Part) -> dict[str, Any]:
        """Return a part's items, grouped under their headings, and its findings by weight.

        A lesser finding stands under the heading of its evidence; the others open the part.
        """
        groups: list[dict[str, Any]] = [{"text": None, "folded": False, "entries": []}]
        beside: dict[str, list[dict[str, Any]]] = {}
        for item in part.section["items"]:
            if item["type"] == "heading":
                groups.append(item | {"entries": [], "findings": []})
            elif item["type"] == "text":
                groups[-1]["entries"].append((item, None, None))
            elif entry := self.entries.get((part.folder, key := item_key(item))):
                groups[-1]["entries"].append((item, entry, self.anchor(part.folder, key)))
                if len(groups) > 1:
                    beside[key] = groups[-1]["findings"]
        first: list[dict[str, Any]] = []
        for finding in part.section["findings"]:
            lesser = finding["level"] == "result"
            (beside.get(finding.get("evidence"), first) if lesser else first).append(finding)
        stated = {finding["text"] for finding in part.section["findings"]}
        warnings = dict.fromkeys([*part.warnings, *part.section["warnings"]])
        first += [{"text": text, "level": "warning"} for text in warnings if text not in stated]
        first.sort(key=lambda finding: LEVELS.index(finding["level"]))
        results = [finding for finding in first if finding["level"] == "result"]
        # A long list would bury the figures, so the last fold away.
        more = results[OPEN_RESULTS:] if len(results) > OPEN_RESULTS + 1 else []
        return {
            "findings": [finding for finding in first if finding not in more],
            "more": more,
            "groups": [group for group in groups if group["entries"]],
            "withheld": sum((part.folder, key) not in self.entries for key in part.shown),
        }


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "stop": lambda title: title if title.endswith((".", "?")) else f"{title}.",
        "pieces": re.compile(r"`([^`]+)`").split,
        # JSON has "<" only inside strings, where its escape cannot end the element.
        "inert": lambda json: json.replace("<", "\\u003c"),
    }
    return environment


@cache
def _plotly() -> tuple[str, str]:
    """Return the plotting library, packed, and its hash, without importing its Python side."""
    file = metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    source = Path(str(file)).read_bytes()
    return packed(source), _hash(source)


def _hash(script: bytes) -> str:
    return base64.b64encode(hashlib.sha256(script).digest()).decode()
