"""Obey the marks that a file puts on its own rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples
from omicsweave.io.dialects import Flag
from omicsweave.io.reading import Reading
from omicsweave.io.tables import Table
from omicsweave.wording import count


def unflagged(
    table: Table,
    flags: Mapping[int, list[Flag]],
    cells: pd.DataFrame,
    names: pd.Series | None,
    reading: Reading,
    *,
    alone: bool = True,
) -> np.ndarray:
    """Say which rows stay, and count the others. ``cells`` has the columns of ``flags``.

    Rows that have ``names`` are listed too. A file that stands ``alone`` must keep a row.
    """
    kept = np.ones(len(cells), bool)
    for number, (at, own) in enumerate(flags.items()):
        for flag in own:
            marks = flag.marked(cells.iloc[:, number]) & kept
            if not marks.any():
                continue
            if flag.kept:
                rows = count(int(marks.sum()), "row")
                reading.warn(f"{rows} {flag.reason} in '{table.header[at]}' stayed in the block.")
                continue
            kept &= ~marks
            if alone and not kept.any():
                raise InputError(
                    f"{table.label} has no row left without those {flag.reason}: its column "
                    f"'{table.header[at]}' holds {examples(cells.iloc[:, number].unique(), 4)}. "
                    f"To use them, set `ignore_flags: [{table.header[at]}]`."
                )
            reading.unused_rows[flag.reason] += int(marks.sum())
            if names is not None:
                reading.skip("feature", names[marks], flag.reason)
    return kept
