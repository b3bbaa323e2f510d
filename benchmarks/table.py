"""The performance table in docs/performance.md, updated one case at a time."""

from collections.abc import Sequence

from filelock import FileLock

from benchmarks.harness import CASES, HERE, Row

PAGE = HERE.parent / "docs" / "performance.md"
HEADER = "| case | job | ours | peer | result | target | met |\n|---|---|---|---|---|---|---|\n"


def line(name: str, row: Row) -> str:
    """Return a row as Markdown."""
    met = {True: "yes", False: "**no**", None: ""}[None if row.met is None else bool(row.met)]
    cells = (f"`{name}`", row.job, row.ours, row.peer, row.result, row.target, met)
    return "| " + " | ".join(cell.strip() for cell in cells) + " |\n"


def record(name: str, rows: Sequence[Row]) -> None:
    """Replace one case's rows on the page."""
    with FileLock(HERE / ".table.lock"):
        before, _, rest = PAGE.read_text().partition(HEADER)
        table, gap, after = rest.partition("\n\n")
        kept = [f"{old}\n" for old in table.splitlines() if old.split("`")[1] != name]
        lines = kept + [line(name, row) for row in rows]
        order = {case: position for position, case in enumerate(CASES)}
        lines.sort(key=lambda text: order.get(text.split("`")[1], len(order)))
        PAGE.write_text(before + HEADER + "".join(lines) + gap[1:] + after)
