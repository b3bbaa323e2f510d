"""Read tables with one row per observation: mutation lists, segments and tidy tables."""

import numpy as np
import pandas as pd

from omicsweave.errors import InputError, examples
from omicsweave.io.cells import Converter
from omicsweave.io.genes import genome_order, plain_chromosomes
from omicsweave.io.matrix import Matrix, coded_levels, sample_in_name
from omicsweave.io.numbers import is_missing, missing_words
from omicsweave.io.streams import check_cells
from omicsweave.io.tables import Spec, Table
from omicsweave.io.wide import ROLES

SAMPLE = ("tumorsamplebarcode", "sampleid", "sample", "samplename", "gdcaliquot")
GENE = ("hugosymbol", "gene", "genesymbol", "symbol", "genename")
FEATURE = (*GENE, "feature", "featureid", "geneid", "probe", "probeid", "protein")
VALUE = ("value", "count", "counts", "beta", "intensity", "expression")
#: Classes of MAF and terms of the Sequence Ontology for a change to the protein.
PROTEIN_CHANGING = (
    "missense|nonsense_mutation|nonstop|frame_?shift|in_?frame|splice_site|splice_(?:acceptor|donor)"
    "|translation_start|stop_(?:gained|lost)|start_lost|protein_altering|^nonsynonymous"
    "|stop(?:gain|loss)"
)
#: Values of a FILTER column that do not mark a doubtful call; "wga" only describes the library.
PASSED = ("pass", "", ".", "wga", "native_wga_mix")


def read_long(table: Table, spec: Spec, genes: "pd.DataFrame | None") -> Matrix | None:
    """Read the table if it has one of the long layouts; ``genes`` places the genes of segments."""
    sample = table.find(*SAMPLE)
    if (mean := table.find("segmean", "segmentmean")) is not None and genes is not None:
        return _segments(table, spec, sample or 0, mean, genes)
    feature = table.find(*FEATURE)
    if spec.get("id_column"):
        feature = table.column(spec["id_column"], "id_column")
    if sample is None or feature is None or sample == feature:
        return None
    named = spec.get("value_column")
    value = table.column(named, "value_column") if named else table.find(*VALUE)
    if value is not None:
        return _tidy(table, spec, sample, feature, value)
    effect = table.find("variantclassification", "effect", "consequence")
    if effect is not None and spec["kind"] != "mutation":
        raise InputError(f"{table.label} lists mutations. Set `kind: mutation`.")
    if spec["kind"] == "mutation" and (effect is not None or len(table.header) == 2):
        return _mutations(table, spec, sample, feature, effect)
    return None


def _columns(table: Table, spec: Spec, **positions: int | None) -> pd.DataFrame:
    present = {name: at for name, at in positions.items() if at is not None}
    rows = table.frame(present.values()).set_axis(list(present), axis="columns")
    names = {name: sample_in_name(name, spec) for name in rows["sample"].unique() if name}
    rows = rows.assign(sample=rows["sample"].map(names)).dropna(subset="sample")
    if rows.empty:
        raise InputError(f"{table.label} has no row that names a sample. Check `sample_pattern`.")
    return rows


def _numbers(table: Table, spec: Spec, cells: pd.Series) -> np.ndarray:
    return Converter(table, spec).convert(cells.tolist(), cells.index, [str(cells.name)])[:, 0]


def _mutations(table: Table, spec: Spec, sample: int, gene: int, effect: int | None) -> Matrix:
    quality = table.find("filter")
    rows = _columns(table, spec, sample=sample, gene=gene, effect=effect, quality=quality)
    counted = ~rows["gene"].isin(["", ".", "NA", "Unknown"])
    if quality is not None:
        counted &= rows["quality"].str.lower().isin(PASSED)
    if effect is not None:
        classes = rows["effect"].str.lower()
        if wanted := spec.get("variant_classes"):
            terms = classes.str.split(r"[;,&]", regex=True).explode()
            counted &= terms.isin([name.lower() for name in wanted]).groupby(level=0).any()
        else:
            counted &= classes.str.contains(PROTEIN_CHANGING)
    if not counted.any():
        classes = examples(rows["effect"].unique(), 8) if effect is not None else "none"
        raise InputError(
            f"{table.label}: no mutation passes its filter and has a class that counts. Its "
            f"classes are {classes}; list those to count under `variant_classes`."
        )
    # cBioPortal names the sequenced samples, with or without a mutation, above the header.
    lines = (" ".join(row).split() for row in table.preamble)
    sequenced = [
        name for words in lines if words[:1] == ["#sequenced_samples:"] for name in words[1:]
    ]
    samples = pd.Index(sorted({*rows["sample"].unique(), *sequenced}))
    hits = rows[counted]
    at, genes = pd.factorize(hits["gene"], sort=True)
    check_cells(table.label, len(genes) * len(samples))
    values = np.zeros((len(genes), len(samples)))
    values[at, samples.get_indexer(hits["sample"])] = 1
    silent = sorted(set(rows["gene"].unique()) - set(genes) - {""})
    skipped = [("feature", name, "no mutation that counts") for name in silent]
    return Matrix(table.label, values, genes, samples, layout="mutation list", skipped=skipped)


def _tidy(table: Table, spec: Spec, sample: int, feature: int, value: int) -> Matrix:
    entrez = table.find(*ROLES["entrez"])
    rows = _columns(table, spec, sample=sample, feature=feature, value=value, entrez=entrez)
    if entrez is not None:
        rows["feature"] = rows["feature"].mask(rows["feature"] == "", rows["entrez"])
    rows = rows.drop_duplicates(["sample", "feature", "value"])
    for line, row in rows[rows.duplicated(["sample", "feature"])].head(1).iterrows():
        raise InputError(
            f"{table.label}, line {line}: sample '{row['sample']}' has a second value for "
            f"'{row['feature']}'. Keep one row for each."
        )
    cells, levels = rows["value"], None
    if spec["kind"] == "categorical":
        absent = is_missing(cells, missing_words(spec, numeric=False))
        numbers, levels = coded_levels(cells.mask(absent))
    else:
        numbers = _numbers(table, spec, cells)
    (row_at, features), (column_at, samples) = map(pd.factorize, (rows["feature"], rows["sample"]))
    check_cells(table.label, len(features) * len(samples))
    values = np.full((len(features), len(samples)), np.nan)
    values[row_at, column_at] = numbers
    return Matrix(table.label, values, features, samples, levels=levels, layout="long table")


def _segments(table: Table, spec: Spec, sample: int, mean: int, genes: pd.DataFrame) -> Matrix:
    """Give each gene the mean of the segments that it overlaps, weighted by the overlap."""
    places = {
        role: table.find(*ROLES[role], f"loc{role}") for role in ("chromosome", "start", "end")
    }
    if None in places.values():
        raise InputError(f"{table.label}: segments need a chromosome, a start and an end column.")
    rows = _columns(table, spec, sample=sample, mean=mean, **places)
    rows = rows.assign(**{c: _numbers(table, spec, rows[c]) for c in ("start", "end", "mean")})
    rows = rows.assign(chromosome=plain_chromosomes(rows["chromosome"])).dropna()
    genes = genes.iloc[genome_order(genes)]
    column_at, samples = pd.factorize(rows["sample"])
    check_cells(table.label, len(genes) * len(samples))
    values = np.full((len(genes), len(samples)), np.nan)
    spans = genes[["start", "end"]].to_numpy()
    by_chromosome = genes.groupby("chromosome").indices
    segments = rows[["start", "end", "mean"]].to_numpy()
    for (column, name), at in rows.groupby([column_at, "chromosome"]).indices.items():
        if (on := by_chromosome.get(name)) is not None:
            starts, ends, means = segments[at].T
            overlap = np.minimum(spans[on, 1:], ends) - np.maximum(spans[on, :1], starts) + 1
            weights = np.maximum(overlap, 0)
            total = weights.sum(axis=1)
            values[on, column] = weights @ means / np.where(total > 0, total, np.nan)
    covered = ~np.isnan(values).all(axis=1)
    placed = genes.loc[covered, ["chromosome", "start", "end"]]
    return Matrix(table.label, values[covered], placed.index, samples, placed, layout="segments")
