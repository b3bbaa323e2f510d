"""Write the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path


def main(
    output: Path,
    title: str,
    contents: Mapping[str, Sequence[str]],
    sections: Sequence[str],
    formats: Sequence[str],
) -> None:
    output.write_text(title)
