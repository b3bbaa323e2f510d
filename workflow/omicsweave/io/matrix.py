"""A block as it was read, before anything is matched, checked or normalised."""

import re
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pyarrow as pa

from omicsweave.errors import InputError
from omicsweave.io.genome import Genome
from omicsweave.io.reading import Reading
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.scaling import CHUNK_CELLS

#: From this many cells, a block of methylation is held in half the memory.
LARGE = 50_000_000
_FILE_ENDING = re.compile(
    r"(?i)([._-](gz|bz2|xz|txt|tsv|csv|tab|xlsx|parquet|bam|sam|cram|cel|sf|counts?|htseq|results|"
    r"genes|quant|sorted|markdup|dedup|out|aligned|sortedbycoord|readspergene|featurecounts)"
    r"|\.(zst|abundance|isoforms|call|cns|seg|maf)|(?-i:Aligned|ReadsPerGene)(?=\.))+$"
)
_READS, _SPECTRA = r"(?i)\.(bam|sam|cram|cel(\.gz)?)$", r"(?i)\.(raw|dia|wiff|htrms|mzx?ml)$"


@dataclass
class Matrix:
    """Features x samples, the way round that large files are written and blocks are stored."""

    label: str
    values: np.ndarray
    features: pd.Index
    samples: pd.Index
    #: What the file says of each feature, row by row: ``gene``, ``chromosome``, ``start``, ``end``.
    annotation: pd.DataFrame = field(default_factory=pd.DataFrame)
    layers: dict[str, np.ndarray] = field(default_factory=dict)
    #: The names behind a categorical block's codes.
    levels: list[str] | None = None
    #: ``matrix`` while its samples may yet be in rows; or ``assay``, ``mutation list``,
    #: ``segments``, ``long table`` or ``files``.
    layout: str = "matrix"
    #: The heading above the file's row names.
    heading: str = ""
    #: The sample ids in the order of the file, once the columns have been sorted.
    file_order: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    #: The calls or segments behind the values, each with its ``sample``.
    records: pd.DataFrame | None = None
    #: The genome build as the file itself states it, and the one that prepare settled on.
    build: str | None = None
    genome: Genome | None = None
    #: Whether the layout says that the ids are no genes, as the numbers of peaks are not.
    not_genes: bool = False

    def __post_init__(self) -> None:
        self.values = _writable(self.values)
        self.features = pd.Index(self.features, dtype="str")
        self.samples = pd.Index(self.samples, dtype="str")
        self.annotation = self.annotation.reset_index(drop=True).reindex(range(len(self.features)))

    def transposed(self) -> "Matrix":
        """Return the matrix with its samples and features exchanged."""
        flipped = {"features": self.samples, "samples": self.features}
        return replace(self, values=self.values.T, annotation=pd.DataFrame(), **flipped)

    def keep_features(self, kept: np.ndarray) -> None:
        """Cut to the marked features, within the memory that the matrix has."""
        if not kept.all():
            rows = np.flatnonzero(kept)
            self._rearrange(rows, None)
            self.features = self.features[rows]
            self.annotation = self.annotation.iloc[rows].reset_index(drop=True)

    def take_samples(self, columns: np.ndarray) -> None:
        """Keep the samples at these positions, in this order."""
        if not np.array_equal(columns, np.arange(len(self.samples))):
            self._rearrange(None, columns)
            self.samples = self.samples[columns]
            self.rename_records(self.samples, self.samples)

    def rename_records(self, names: Collection[str], samples: Collection[str]) -> None:
        """Give the records of each of ``names`` to the sample beside it, and drop the others."""
        if self.records is not None:
            pairs = pd.DataFrame({"sample": list(samples), "name": list(names)}, dtype="str")
            named = self.records.rename(columns={"sample": "name"})
            self.records = pairs.drop_duplicates().merge(named, on="name").drop(columns="name")

    def _rearrange(self, rows: np.ndarray | None, columns: np.ndarray | None) -> None:
        self.values = _compact(self.values, rows, columns)
        self.layers = {name: _compact(x, rows, columns) for name, x in self.layers.items()}


def precision(kind: str | None, cells: float) -> type[np.floating]:
    """Choose the type of a block: single precision is finer than betas are measured."""
    return np.float32 if kind == "methylation" and cells > LARGE else np.float64


def _writable(values: np.ndarray) -> np.ndarray:
    single = getattr(values, "dtype", None) == np.float32
    return np.require(values, np.float32 if single else float, ["C", "W"])


def row_chunks(values: np.ndarray) -> list[slice]:
    """Cut the rows into pieces that bound the temporary memory."""
    return pieces(len(values), CHUNK_CELLS // 4 // max(values.shape[1], 1))


def by_row(statistic: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Return a statistic of each row, taken in pieces on as many threads as read the file."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return np.concatenate([*pool.map(statistic, (values[rows] for rows in row_chunks(values)))])


def _compact(values: np.ndarray, rows: np.ndarray | None, columns: np.ndarray | None) -> np.ndarray:
    """Select rising ``rows`` and any ``columns``, writing over the array from its start."""
    values = _writable(values)
    height = len(values) if rows is None else len(rows)
    width = values.shape[1] if columns is None else len(columns)
    fits = width <= values.shape[1]
    room = values.reshape(-1) if fits else np.empty(height * width, values.dtype)
    target = room[: height * width].reshape(height, width)
    for chunk in row_chunks(target):
        part = values[chunk] if rows is None else values[rows[chunk]]
        target[chunk] = part if columns is None else part.take(columns, axis=1)
    return target


def sample_in_name(name: str, pattern: str | None = None, *, is_file: bool = False) -> str | None:
    """Return the sample that a column or file is named after, or None if it is no sample."""
    if pattern:
        try:
            found = re.search(pattern, name)
        except re.error as error:
            raise InputError(f"`sample_pattern`: '{pattern}' is not valid: {error}.") from None
        return found[min(1, found.re.groups)] if found else None
    # Bruker's runs end in ".d", but so may a plain name.
    if not is_file and (re.search(_SPECTRA, name) or re.search(r"[/\\].+\.d$", name)):
        return PureWindowsPath(name).stem
    if is_file or re.search(_READS, name):
        path = PureWindowsPath(name)
        # Where every file has one name, as with STAR or Salmon, its folder names the sample.
        return _FILE_ENDING.sub("", f".{path.name}")[1:] or path.parent.name
    return name


def coded_levels(cells: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Turn text into level codes, NaN where it is missing, and return the sorted levels too."""
    codes, levels = pd.factorize(cells.to_numpy().ravel(), sort=True)
    return np.where(codes < 0, np.nan, codes).reshape(cells.shape), list(levels)
