"""Read a block from a file, a folder or an archive, in whichever layout it has."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples
from omicsweave.io.long import read_long
from omicsweave.io.matrix import Matrix, sample_in_name
from omicsweave.io.numbers import looks_numeric
from omicsweave.io.probe_map import placed_genes
from omicsweave.io.streams import Source, check_cells, sources_at
from omicsweave.io.tables import Spec, Table, open_source
from omicsweave.io.wide import read_wide

#: The value column of a per-sample file from GDC, Salmon, RSEM or kallisto, by kind.
VALUE_COLUMNS = {
    "counts": (
        "unstranded",
        "numreads",
        "expectedcount",
        "estcounts",
        "readcount",
        "counts",
        "count",
    ),
    "methylation": ("betavalue", "beta"),
}
#: Rows that counting programs, MaxQuant and spreadsheets add to the features.
SUMMARY_ROWS = (
    r"(CON|REV)__.*|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:(grand )?totals?:?)"
)


def read_block(spec: Spec, known: Collection[str] = ()) -> Matrix:
    """Read a block as its file has it: rows are taken for features until samples are matched.

    ``known`` are the sample sheet's names, which are never mistaken for annotation columns.
    """
    path = Path(spec["path"])
    if (germline := _read_germline(path, spec["kind"])) is not None:
        return germline
    with sources_at(path, spec.get("files")) as sources:
        if len(sources) > 1:
            matrix = _join_files(str(path), sources, spec)
        else:
            with open_source(sources[0], spec) as table:
                matrix = _read_table(table, sources[0], spec, known)
    passed = np.asarray(matrix.features.str.fullmatch(f"(?:{SUMMARY_ROWS})?"))
    for name in matrix.features[passed]:
        matrix.skipped.append(
            ("feature", name or "(blank)", "a total, decoy or contaminant" if name else "no id")
        )
    matrix.keep_features(~passed)
    return matrix


def _read_table(table: Table, source: Source, spec: Spec, known: Collection[str]) -> Matrix:
    segments = table.find("segmean", "segmentmean") is not None
    if matrix := read_long(table, spec, placed_genes(spec, coding=True) if segments else None):
        return matrix
    bare = len(table.header) == 2 and table.header[1] not in known
    quantified = table.find("unstranded", "numreads", "expectedcount", "estcounts") is not None
    if quantified or (bare and _lacks_header(table, table.header[1:])):
        name = sample_in_name(source.label, spec, is_file=True) or source.name
        return _one_sample(table, spec, name)
    return read_wide(table, spec, known)


def _read_germline(path: Path, kind: str) -> Matrix | None:
    if kind == "allele_counts":
        from omicsweave.io.allele_counts import read_allele_counts

        reference, alternate, sites = read_allele_counts(path)
        layers = {"reference": reference.to_numpy().T, "alternate": alternate.to_numpy().T}
        share = (alternate / (reference + alternate)).to_numpy().T
        return Matrix(
            str(path), share, reference.columns, reference.index, sites, layers, None, "sites"
        )
    if kind == "genotype":
        from omicsweave.io.vcf import is_vcf, read_vcf

        if is_vcf(path):
            dosages, variants = read_vcf(path)
            values = dosages.to_numpy().T
            return Matrix(str(path), values, dosages.columns, dosages.index, variants, layout="VCF")
    return None


def _lacks_header(table: Table, cells: list[str]) -> bool:
    first = pd.Series(cells, dtype="str")
    return bool(table.header[0]) and bool((looks_numeric(first) | (first == "NA")).all())


def _one_sample(table: Table, spec: Spec, name: str) -> Matrix:
    """Read one sample's file: its ids, and the column that is named, known, or the first."""
    if _lacks_header(table, table.header[1:]):
        table.unread_header(["id", *(f"column {n}" for n in range(2, len(table.header) + 1))])
    at = table.find(*VALUE_COLUMNS.get(spec["kind"], ()))
    if named := spec.get("value_column"):
        at = table.column(f"column {named}" if str(named).isdigit() else named, "value_column")
    wanted = None if at is None else table.header[at]
    others = [other for other in table.header if wanted and other not in (wanted, "")]
    options = {**spec, "sample_pattern": None, "annotation_columns": others}
    matrix = read_wide(table, options, [wanted] if wanted else ())
    matrix.take_samples(np.array([0]))
    return replace(matrix, samples=pd.Index([name]), layout="files", skipped=[])


def _join_files(label: str, sources: list[Source], spec: Spec) -> Matrix:
    """Join one file per sample, on the feature ids."""
    if spec["kind"] == "categorical":
        raise InputError(f"{label}: a categorical block must be one table. Choose it with `files`.")
    columns, names, skipped, annotations = [], [], [], []
    features = pd.Index([], dtype="str")
    for source in sources:
        relative = source.label.removeprefix(label).lstrip("/")
        name = sample_in_name(relative, spec, is_file=True)
        if name is None:
            skipped.append(("file", relative, "does not match sample_pattern"))
            continue
        with open_source(source, spec) as table:
            one = _one_sample(table, spec, name)
        rows: np.ndarray | slice = slice(0, len(one.features))
        if not one.features.equals(features):
            rows, new = _rows_among(one.features, features)
            features = features.append(one.features[new])
            annotations.append(one.annotation[new])
        check_cells(label, len(features) * len(sources), 16)
        columns.append((rows, one.values[:, 0].copy()))
        names.append(name)
    if not columns:
        found = examples(source.name for source in sources)
        raise InputError(f"`sample_pattern` matches no file of {label}, which holds {found}.")
    values = np.full((len(names), len(features)), np.nan)
    for sample, (rows, column) in zip(values, columns, strict=True):
        sample[rows] = column
    annotation = pd.concat(annotations, ignore_index=True)
    return Matrix(label, values.T, features, names, annotation, layout="files", skipped=skipped)


def _rows_among(ids: pd.Index, features: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Place ids among the features so far, new ones after them. A repeat pairs with a repeat."""

    def numbered(index: pd.Index) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([index, index.to_series().groupby(level=0).cumcount()])

    rows = numbered(features).get_indexer(numbered(ids)) if len(features) else np.full(len(ids), -1)
    new = rows < 0
    rows[new] = len(features) + np.arange(new.sum())
    return rows, new
