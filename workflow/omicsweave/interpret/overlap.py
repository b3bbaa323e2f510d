"""What several lists have in common."""

from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd


def membership(lists: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    """Return items x lists, true where the list has the item."""
    sets = {name: set(items) for name, items in lists.items()}
    items = sorted(set().union(*sets.values()))
    marks = {name: [item in members for item in items] for name, members in sets.items()}
    return pd.DataFrame(marks, pd.Index(items, dtype="str"), dtype=bool)


def intersections(lists: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    """Count the items that are in exactly each combination of lists, largest count first.

    Returns a true-or-false column per list, then ``size``.
    """
    counts = Counter(map(tuple, membership(lists).to_numpy().tolist())).most_common()
    table = pd.DataFrame([pattern for pattern, _ in counts], columns=list(lists), dtype=bool)
    table.insert(len(lists), "size", [size for _, size in counts], allow_duplicates=True)
    return table
