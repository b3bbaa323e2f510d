"""Put saved sections together as one self-contained HTML page."""

import base64
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from omicsweave import __version__
from omicsweave.io.output import atomic, read_json
from omicsweave.report.section import SECTION
from omicsweave.wording import cell

TEMPLATES = Path(__file__).parent / "templates"
OPEN_RESULTS = 6


@dataclass(frozen=True)
class Part:
    """A saved `Section`, as the page shows it."""

    title: str
    #: Holds ``section.json`` and the files that it names.
    folder: Path
    #: A line under the title, such as the blocks used.
    note: str = ""
    #: A folded part shows its headlines and warnings; the rest opens on a click.
    folded: bool = False
    #: Warnings beyond the section's own.
    warnings: Sequence[str] = ()
    #: Its name in the navigation, if not the title.
    label: str = ""


@dataclass(frozen=True)
class Chapter:
    """An entry of the navigation. ``group`` names its cohort, when there are several."""

    title: str
    parts: Sequence[Part]
    group: str = ""


@dataclass(frozen=True)
class Statement:
    """A sentence that opens the page, with the folder of the part that backs it."""

    topic: str
    text: str
    level: str = "headline"
    folder: Path | None = None


def write_page(
    path: Path,
    title: str,
    chapters: Sequence[Chapter],
    opening: Sequence[Statement] = (),
    workbook: str | None = None,
) -> None:
    """Write the page. It links to the files behind its tables and figures, but needs none."""

    def relative(target: Path) -> str:
        return Path(os.path.relpath(target, path.parent)).as_posix()

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "cell": cell,
        "stop": lambda title: title if title.endswith((".", "?")) else f"{title}.",
        "pieces": re.compile(r"`([^`]+)`").split,
        "relative": relative,
        "link": lambda target: quote(relative(target)),
        "anchor": lambda folder: "at-" + re.sub(r"[^\w.-]", "--", relative(folder)),
        "embedded": _embedded,
    }
    script = (TEMPLATES / "report.js").read_text(encoding="utf-8")
    page = environment.get_template("report.html").render(
        title=title,
        version=__version__,
        chapters=chapters,
        opening=opening,
        workbook=workbook,
        load=_load,
        style=(TEMPLATES / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _load(part: Part) -> dict[str, Any]:
    """Read a part's section, with its items grouped under their headings."""
    section = read_json(part.folder / SECTION)
    groups: list[dict[str, Any]] = [{"text": None, "folded": False, "entries": []}]
    for item in section["items"]:
        if item["type"] == "heading":
            groups.append(item | {"entries": []})
        else:
            groups[-1]["entries"].append(item)
    findings = section["findings"]
    stated = {finding["text"] for finding in findings}
    warnings = dict.fromkeys([*part.warnings, *section["warnings"]])
    findings += [{"text": text, "level": "warning"} for text in warnings if text not in stated]
    findings.sort(
        key=lambda finding: ["serious", "headline", "result", "warning"].index(finding["level"])
    )
    results = [finding for finding in findings if finding["level"] == "result"]
    # A long list would bury the figures, so the lesser findings fold away.
    more = results if part.folded else results[OPEN_RESULTS:] * (len(results) > OPEN_RESULTS + 1)
    findings = [finding for finding in findings if finding not in more]
    return {
        "findings": findings,
        "more": more,
        "groups": [group for group in groups if group["entries"]],
    }


def _embedded(path: Path) -> str:
    """Return an SVG as a data address, without the digits and spaces that no screen shows."""
    svg = path.read_text(encoding="utf-8")
    svg = re.sub(r' d="[^"]*"', lambda found: _shorter_path(found[0]), svg[svg.index("<svg") :])
    svg = re.sub(r">\n\s*<", "><", svg)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _shorter_path(outline: str) -> str:
    return re.sub(r"(\.\d\d)\d+", r"\1", outline).replace(" \n", "")
