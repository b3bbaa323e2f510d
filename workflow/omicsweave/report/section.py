"""One section of the report: its sentences, tables and figures, each also written as a file."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from omicsweave.io.output import atomic, flat, text_columns, write_json, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SECTION = "section.json"
#: Rows of a table that the page shows; its file has them all.
SHOWN_ROWS = 200

#: ``serious`` and ``warning`` open the report; so do the ``headline`` results of a family's
#: leading run. A ``result`` stays in its own section.
Level = Literal["serious", "warning", "headline", "result"]


class Section:
    """Collects a section. All text is plain: the page escapes it."""

    def __init__(
        self, folder: Path, formats: Sequence[str] = (), protected: Collection[str] = ()
    ) -> None:
        self.folder = folder
        self.formats = ("svg", *formats)
        self.protected = protected
        self.items: list[dict[str, Any]] = []
        self.findings: list[dict[str, str]] = []
        self.facts: dict[str, Any] = {}

    def finding(self, text: str, level: Level = "result") -> None:
        """State a result in a sentence that stands alone; a negative one as plainly as any."""
        self.findings.append({"text": text, "level": level})

    def fact(self, name: str, value: Any) -> None:
        """Keep a JSON value for later steps.

        ``methods`` (sentences) and ``citations`` (a list) go to the report's methods section, and
        ``truth`` (measure to value) to its table of scores against the planted truth.
        """
        self.facts[name] = value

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
        """Show a table's first rows, or else ``shown``, and link to the whole as ``NAME.tsv``.

        The file is written, unless it is one of the method's own.
        """
        if f"{name}.tsv" not in self.protected:
            self.write(name, table)
        head = flat((table if shown is None else shown).head(SHOWN_ROWS))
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

    def figure(
        self, name: str, figure: "Figure", title: str, caption: str, source: pd.DataFrame | str
    ) -> None:
        """Show a figure, with a caption that says how to read it.

        It is written as ``figures/NAME.svg``. ``source`` holds the plotted numbers: a table, which
        is written beside it, or the name of a table of this folder.
        """
        for extension in self.formats:
            undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(extension)
            with atomic(self.folder / "figures" / f"{name}.{extension}") as partial:
                figure.savefig(partial, metadata=undated)
        if not isinstance(source, str):
            self.write(f"figures/{name}", source)
            source = f"figures/{name}"
        self.items.append(
            {"type": "figure", "name": name, "title": title, "caption": caption, "source": source}
        )

    def save(self, path: Path, warnings: Sequence[str] = ()) -> None:
        """Write the section for the page to read."""
        content = {"findings": self.findings, "facts": self.facts, "items": self.items}
        write_json(content | {"warnings": warnings}, path)
