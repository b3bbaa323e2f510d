"""Decide whether a file has its samples in columns or in rows."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.config.cohort import BlockSettings
from omicsweave.io.genes import NEVER_GENES, symbols
from omicsweave.io.matrix import Matrix, sample_in_name
from omicsweave.io.tables import bare_name
from omicsweave.prepare.names import barcode, loose_key

#: Names on each axis that are looked at.
LOOKED_AT = 5000
SAMPLE_HEADING, MANY_SAMPLES = re.compile("(sample|patient|subject|case)(id|name)?"), 2000


def oriented(matrix: Matrix, spec: BlockSettings, known: Collection[str]) -> Matrix:
    """Return the matrix with features in rows. ``known`` are names that samples may have."""
    if matrix.layout != "matrix" or matrix.reading.values or spec.get("samples_in") == "columns":
        return matrix
    if spec.get("samples_in") == "rows" or _samples_in_rows(matrix, known):
        flipped = matrix.transposed()
        names = pd.Index(
            [sample_in_name(name, spec["sample_pattern"]) for name in flipped.samples], dtype="str"
        )
        reading = flipped.reading
        reading.skip("row", flipped.samples[names.isna()], "outside `sample_pattern`", rows=True)
        reading.ids, reading.values = f"the header; samples in {reading.ids}", "a row per sample"
        reading.warn("it was read with its samples in rows.", "result")
        flipped.samples = names
        flipped.take_samples(np.flatnonzero(names.notna()))
        return flipped
    return matrix


def _samples_in_rows(matrix: Matrix, known: Collection[str]) -> bool:
    keys = {loose_key(name) for name in known}

    def like_samples(names: pd.Index) -> float:
        some = names[:LOOKED_AT].tolist()
        return sum(loose_key(n) in keys or bool(barcode(n)) for n in some) / max(len(some), 1)

    def like_features(names: pd.Index) -> float:
        some = names[:LOOKED_AT]
        coded = some.str.match(rf"ENS[A-Z]*G\d|hsa-|{NEVER_GENES}").mean()
        return coded if coded > 0.5 else (symbols().get_indexer(some) >= 0).mean()

    in_columns = like_samples(matrix.samples)
    if in_columns >= 0.5 or matrix.features.empty:
        return False
    if (in_rows := like_samples(matrix.features)) != in_columns:
        return in_rows > in_columns
    # Xena heads its features "sample", so a heading counts only above rows that could be samples.
    few = len(matrix.features) <= max(MANY_SAMPLES, len(matrix.samples))
    headed = few and bool(SAMPLE_HEADING.fullmatch(bare_name(matrix.heading)))
    return like_features(matrix.features) < 0.5 and (headed or like_features(matrix.samples) > 0.5)
