"""One section of the report: its sentences, tables and figures, each also written as a file."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from omicsweave.io.output import atomic, flat, text_columns, write_json, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from omicsweave.runs.job import Finished

SECTION = "section.json"
#: Rows of a table that a reader sees before searching or sorting it.
SHOWN_ROWS = 200
#: Inches across a whole and a half panel, which shrink to a journal's page when put together.
#: A figure drawn up to ``HALF_UP_TO`` wide becomes a half.
WHOLE_PANEL, HALF_PANEL, HALF_UP_TO = 10.2, 5.0, 6.6
#: A table with one of these columns has a row per sample.
SAMPLE_COLUMNS = frozenset({"sample", "patient"})

#: ``serious`` findings open the report, with the first ``headline`` results of each leading run.
#: Warnings are a click away, and a ``result`` stays in its own section.
Level = Literal["serious", "warning", "headline", "result"]
Paper = Literal["cohort", "drivers", "subtypes", "survival", "factors", "prediction"]


class Section:
    """Collects a section. All text is plain: the page escapes it."""

    def __init__(
        self,
        folder: Path,
        formats: Sequence[str] = (),
        protected: Collection[str] = (),
        *,
        drawn: bool = True,
    ) -> None:
        self.folder = folder
        #: Empty for a run that only serves another: it gets no figures but the live ones.
        self.formats = tuple(dict.fromkeys(("svg", *formats))) if drawn else ()
        self.protected = protected
        self.items: list[dict[str, Any]] = []
        self.findings: list[dict[str, Any]] = []
        self.facts: dict[str, Any] = {}

    def finding(self, text: str, level: Level = "result", evidence: str | None = None) -> None:
        """State a result in a sentence that stands alone; a negative one as plainly as any.

        ``evidence`` names the figure or table that backs it; by default, the next one added.
        """
        place = len(self.items)
        self.findings.append({"text": text, "level": level, "evidence": evidence, "place": place})

    def fact(self, name: str, value: Any) -> None:
        """Keep a JSON value for the report's own sections.

        They read ``truth`` (measure to value), and of subtypes ``colours`` and ``marks``.
        """
        self.facts[name] = value

    def methods(self, sentence: str, citations: Iterable[str] = ()) -> None:
        """Add a sentence on what was just done, and its references, to the methods text."""
        for name, new in (("methods", [sentence]), ("citations", citations)):
            self.facts[name] = list(dict.fromkeys([*self.facts.get(name, []), *new]))

    def heading(self, text: str, *, folded: bool = False) -> None:
        """Start a part. A ``folded`` one is detail, closed until the reader opens it."""
        self.items.append({"type": "heading", "text": text, "folded": folded})

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self.items.append({"type": "text", "text": text})

    def write(self, name: str, table: pd.DataFrame) -> None:
        """Write ``NAME.tsv`` without showing it."""
        if f"{name}.tsv" in self.protected:
            raise FileExistsError(f"{name}.tsv belongs to the method; choose another name")
        write_table(table, self.folder / f"{name}.tsv")

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        title: str,
        caption: str,
        *,
        shown: pd.DataFrame | None = None,
    ) -> None:
        """Show a table, and write it as ``NAME.tsv`` unless it is one of the method's own.

        ``shown`` picks the columns, and the rows seen first; the page searches and sorts them all.
        A column that is empty throughout is only in the file.
        """
        if f"{name}.tsv" not in self.protected:
            self.write(name, table)
        head = flat((table if shown is None else shown).head(SHOWN_ROWS))
        blank = [column for column in head.columns[head.isna().all()] if column in table]
        head = head.drop(columns=[c for c in blank if len(table) and table[c].isna().all()])
        self.items.append(
            {
                "type": "table",
                "name": name,
                "title": title,
                "caption": caption,
                "columns": [str(column) for column in head.columns],
                "rows": head.to_numpy(dtype=object, copy=True).tolist(),
                "total_rows": len(table),
                "text": text_columns(table),
            }
        )

    def own_tables(self, job: "Finished", tables: Mapping[str, tuple[str, str]]) -> None:
        """Show those of a method's ``tables``, each with title and caption, that it filled."""
        for name, (title, caption) in tables.items():
            if job.has_table(name) and len(table := job.table(name)):
                self.table(name, table, title, caption)

    def figure(
        self,
        name: str,
        figure: "Figure | Callable[[], Figure]",
        title: str,
        caption: str,
        source: pd.DataFrame | str,
        *,
        live: Sequence[str] | None = None,
        paper: Paper | None = None,
    ) -> None:
        """Show a figure, with a caption that says how to read it; write ``figures/NAME.svg``.

        Parameters
        ----------
        figure
            Best a function that draws it, which is not called if nobody will look.
        source
            The plotted numbers: a table, written beside it, or the name of one in this folder.
            If the figure shows single samples, it must have a ``sample`` column.
        live
            The source's columns for x, y and, if any, colour: the page then draws the points too,
            each named by its ``sample``, ``gene`` or ``feature``.
        paper
            The paper figure that takes this as its next panel.
        """
        if not (self.formats or live):
            return
        item: dict[str, Any] = {"type": "figure", "name": name, "title": title, "caption": caption}
        if self.formats:
            drawn = figure() if callable(figure) else figure
            if paper:
                whole = drawn.get_figwidth() > HALF_UP_TO
                drawn.set_figwidth(WHOLE_PANEL if whole else HALF_PANEL)
            self._save_figure(drawn, name)
            item |= {"inches": drawn.get_size_inches().tolist(), "paper": paper}
        if not isinstance(source, str):
            self.write(f"figures/{name}", source)
            source = f"figures/{name}"
        self.items.append(item | {"source": source, "live": live})

    def composed(
        self, name: str, title: str, caption: str, panels: pd.DataFrame, *, samples: bool
    ) -> None:
        """Show ``figures/NAME.svg``, made of other figures; ``samples`` if they show any."""
        self.write(f"figures/{name}", panels)
        item = {"type": "figure", "name": name, "title": title, "caption": caption}
        self.items.append(item | {"source": f"figures/{name}", "samples": samples})

    def save(self, path: Path, warnings: Sequence[str] = ()) -> None:
        """Write the section for the page to read."""
        for item in self.items:
            if item["type"] == "figure" and "samples" not in item:
                item["samples"] = _has_samples(self.folder / f"{item['source']}.tsv")
        findings = [
            {"text": found["text"], "level": found["level"], "evidence": self._evidence(found)}
            for found in self.findings
        ]
        content = {"findings": findings, "facts": self.facts, "items": self.items}
        write_json(content | {"warnings": warnings}, path)

    def _save_figure(self, figure: "Figure", name: str) -> None:
        """Write each format without the date, so that the same data give the same file."""
        from omicsweave.report.svg import to_svg

        with atomic(self.folder / "figures" / f"{name}.svg") as partial:
            partial.write_text(to_svg(figure), encoding="utf-8")
        for extension in self.formats[1:]:
            undated = {"CreationDate": None} if extension == "pdf" else None
            with atomic(self.folder / "figures" / f"{name}.{extension}") as partial:
                figure.savefig(partial, metadata=undated)

    def _evidence(self, finding: dict[str, Any]) -> str | None:
        """Pick the item that a finding names, or else the nearest under its heading."""
        named = [item for item in self.items if "name" in item]
        place = finding["place"]
        after, before = self.items[place:], self.items[:place][::-1]
        candidates = [item for item in named if item["name"] == finding["evidence"]]
        for side in (after, before):
            for item in side:
                if item["type"] == "heading":
                    break
                candidates += [item] * ("name" in item)
        candidates += [item for item in [*after, *before] if "name" in item]
        return item_key(candidates[0]) if candidates else None


def item_key(item: dict[str, Any]) -> str:
    """Tell a figure or table from the others of its section."""
    return f"{item['type']}-{item['name']}"


def _has_samples(table: Path) -> bool:
    """Say whether a table has a row per sample. One that a fault left unwritten might."""
    if not table.is_file():
        return True
    with table.open(encoding="utf-8") as lines:
        return not SAMPLE_COLUMNS.isdisjoint(lines.readline().rstrip("\n").split("\t"))
