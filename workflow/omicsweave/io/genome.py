"""The two human genome builds: their chromosomes, arms and cytobands."""

from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from omicsweave.io.shipped import read_shipped

Genome = Literal["GRCh37", "GRCh38"]
GENOMES: tuple[Genome, ...] = ("GRCh37", "GRCh38")


def genome_named(name: object) -> Genome | None:
    """Return the build that a config or a file calls ``hg19``, ``37``, ``GRCh38.p13`` and so on."""
    word = str(name).strip().lower().partition(".")[0]
    if word in ("grch37", "hg19", "37", "b37", "hs37d5", "grch37-lite"):
        return "GRCh37"
    return "GRCh38" if word in ("grch38", "hg38", "38", "b38", "hs38") else None


def _of_build(table: pd.DataFrame, genome: str) -> pd.DataFrame:
    if (build := genome_named(genome)) is None:
        raise ValueError(f"genome must be GRCh37 (hg19) or GRCh38 (hg38), not {genome!r}")
    return table[table["build"] == build].drop(columns="build").reset_index(drop=True)


@cache
def chromosomes(genome: str) -> pd.DataFrame:
    """Return ``length``, ``p_end``, ``centromere_start`` and ``centromere_end`` by chromosome."""
    return _of_build(read_shipped("chromosomes"), genome).set_index("chromosome").astype(int)


@cache
def arms(genome: str) -> pd.DataFrame:
    """Return ``chromosome``, ``start`` and ``end`` of ``1p`` to ``Yq``, without the centromeres."""
    rows = {}
    for name, one in chromosomes(genome).iterrows():
        rows[f"{name}p"] = (name, 1, one["centromere_start"] - 1)
        rows[f"{name}q"] = (name, one["centromere_end"] + 1, one["length"])
    return pd.DataFrame.from_dict(rows, orient="index", columns=["chromosome", "start", "end"])


@cache
def cytobands(genome: str) -> pd.DataFrame:
    """Return ``chromosome``, ``start``, ``end``, ``cytoband`` and ``stain``, in genome order."""
    return _of_build(read_shipped("cytobands"), genome).astype({"start": int, "end": int})


def cytobands_at(chromosome: Any, position: Any, genome: str) -> np.ndarray:
    """Return the band, such as ``12q14.1``, at each place; None for a place off the genome."""
    bands, names = cytobands(genome), chromosomes(genome).index

    def along(chromosome: Any, position: Any) -> np.ndarray:
        codes, distinct = pd.factorize(pd.Series(chromosome), use_na_sentinel=False)
        return names.get_indexer(distinct)[codes] * 1e9 + np.asarray(position, dtype=float)

    places, ends = along(chromosome, position), along(bands["chromosome"], bands["end"])
    at = np.minimum(np.searchsorted(ends, places), len(ends) - 1)
    inside = (along(bands["chromosome"], bands["start"])[at] <= places) & (places <= ends[at])
    return np.where(inside, bands["cytoband"].to_numpy(dtype=object)[at], np.array(None))
