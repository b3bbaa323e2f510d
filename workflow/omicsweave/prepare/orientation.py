"""Decide whether a file has its samples in columns or in rows."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from omicsweave.io.genes import gene_table
from omicsweave.io.matrix import Matrix, sample_in_name
from omicsweave.prepare.names import barcode, loose_key

#: Names on each axis that are looked at.
LOOKED_AT = 5000


def oriented(matrix: Matrix, spec: Mapping[str, Any], known: Collection[str]) -> Matrix:
    """Return the matrix with features in rows. ``known`` are names that samples may have."""
    if matrix.layout != "matrix" or spec.get("samples_in") == "columns":
        return matrix
    if spec.get("samples_in") == "rows" or _samples_in_rows(matrix, known):
        flipped = matrix.transposed()
        flipped.samples = flipped.samples.map(lambda name: sample_in_name(name, {}))
        return flipped
    return matrix


def _samples_in_rows(matrix: Matrix, known: Collection[str]) -> bool:
    keys = {loose_key(name) for name in known}

    def like_samples(names: pd.Index) -> float:
        some = names[:LOOKED_AT]
        return sum(loose_key(name) in keys or bool(barcode(name)) for name in some) / max(
            len(some), 1
        )

    def like_features(names: pd.Index) -> float:
        some = names[:LOOKED_AT]
        symbols = gene_table().index.get_indexer(some) >= 0
        return (symbols | some.str.match(r"ENS[A-Z]*G\d|cg\d|hsa-|MIMAT|rs\d|chr\w+:")).mean()

    in_columns = like_samples(matrix.samples)
    if in_columns >= 0.5 or matrix.features.empty:
        return False
    if (in_rows := like_samples(matrix.features)) != in_columns:
        return in_rows > in_columns
    return like_features(matrix.samples) > 0.5 > like_features(matrix.features)
