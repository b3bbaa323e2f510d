"""Turn a list of mutation calls into genes by samples, and keep the calls."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from omicsweave.config.blocks import BlockFile
from omicsweave.errors import InputError, examples
from omicsweave.io.genome import genome_named
from omicsweave.io.matrix import Matrix
from omicsweave.io.numbers import MISSING
from omicsweave.io.reading import Reading
from omicsweave.io.streams import check_cells
from omicsweave.io.tables import Table, bare_name
from omicsweave.wording import count

RECORD = (
    *("sample", "gene", "chromosome", "position", "reference", "alternate"),
    *("variant_class", "protein_change"),
)
#: MAF's classes, the gravest first, each with its other spellings in MAFs, VEP, SnpEff and ANNOVAR
#: as `bare_name` gives them. The alleles say whether a ``*`` is ``Ins`` or ``Del``.
CHANGING = {
    "Splice_Site": r"splic(e|ing)(site\w*)?|essentialsplice|splice(acceptor|donor)(variant)?"
    r"|exonloss(variant)?|transcriptablation",
    "Nonsense_Mutation": r"nonsense(mutation)?|stopgain(ed|snv)?|truncating",
    "Frame_Shift_*": r"frameshift\w*",
    "Nonstop_Mutation": r"nonstop(mutation)?|stoplos[st](snv)?|stopcodon\w+|readthrough",
    "Translation_Start_Site": r"translationstartsite|startlos[st]|(start|initiator)codon\w+"
    r"|denovostart\w+",
    "In_Frame_*": r"(disruptive|conservative)?inframe\w*|nonframeshift\w*|proteinaltering\w*"
    r"|itd|internaltandemduplication",
    "Missense_Mutation": r"missense\w*|nonsynonymous\w*|rareaminoacidvariant",
}
UNCHANGING = {
    "Splice_Region": r"splice(region|donorregion|donor5thbase|polypyrimidinetract)(variant)?",
    "Silent": r"silent|synonymous\w*|(stop|start)retained\w*|codingsequencevariant"
    r"|incompleteterminalcodonvariant",
    "5'UTR": r"(5|five)(prime)?utr\w*|utr5",
    "3'UTR": r"(3|three)(prime)?utr\w*|utr3",
    "RNA": r"(linc)?rna|ncrna\w*|maturemirnavariant|noncoding\w*|exonvariant|nmdtranscriptvariant",
    "Intron": r"intron\w*|intragenic\w*",
    "5'Flank": r"(5|fiveprime)flank|upstream\w*|promoter",
    "3'Flank": r"(3|threeprime)flank|downstream\w*",
    "IGR": r"igr|intergenic\w*|regulatoryregion\w*|tfbindingsite\w*",
    "Targeted_Region": r"targetedregion",
}
#: In `variant_classes`, this stands for all of `CHANGING`.
DEFAULT_CLASSES = "protein_changing"
NO_GENE = ("", ".", "-", "NA", "Unknown", "UNKNOWN")
_CLASSES = CHANGING | UNCHANGING


def sequenced_samples(table: Table) -> list[str]:
    """Return the samples, mutated or not, that cBioPortal names above the header."""
    lines = (" ".join(row).split() for row in table.preamble)
    return [name for words in lines if words[:1] == ["#sequenced_samples:"] for name in words[1:]]


def mutation_matrix(
    label: str, rows: pd.DataFrame, samples: Collection[str], spec: BlockFile, reading: Reading
) -> Matrix:
    """Mark each gene that has a call of a class that counts. ``samples`` were all sequenced."""
    build = _build(label, rows)
    placed = ~rows["id"].isin(NO_GENE)
    if not placed.any():
        raise InputError(f"{label}: no call names a gene. Name the column of genes as `id_column`.")
    reading.unused_rows["without a gene"] += int((~placed).sum())
    rows, records = rows[placed].reset_index(drop=True), None
    if "variant_class" in rows:
        records, counted = _classified(label, rows, spec, reading)
        hits = records[counted]
    else:
        hits = rows.rename(columns={"id": "gene"})
        if reading.columns > 2:
            reading.warn(
                "It has no column of classes, such as Variant_Classification, so every call counts."
            )
    names = pd.Index(sorted(samples), dtype="str")
    at, genes = pd.factorize(hits["gene"], sort=True)
    check_cells(label, len(genes) * len(names))
    values = np.zeros((len(genes), len(names)))
    values[at, names.get_indexer(hits["sample"])] = 1
    reading.skip("feature", pd.Index(rows["id"]).difference(genes), "no mutation that counts")
    wanted = spec.get("variant_classes") or [DEFAULT_CLASSES]
    classes = "" if records is None else " or ".join(wanted).replace("_chang", "-chang") + " "
    reading.steps.append(
        f"marked as mutated in each sample with a {classes}call ({len(hits):,} calls in all)"
    )
    matrix = Matrix(label, values, genes, names, layout="mutation list", reading=reading)
    matrix.records, matrix.build = records, build
    return matrix


def _build(label: str, rows: pd.DataFrame) -> str | None:
    stated = [name for name in rows.get("build", pd.Series()).unique() if name not in MISSING]
    if len({genome_named(name) for name in stated} - {None}) > 1:
        raise InputError(f"{label} mixes the builds {examples(stated)}. Lift its calls to one.")
    return max(stated, key=lambda name: (rows["build"] == name).sum(), default=None)


def _terms(text: str) -> list[str]:
    return [bare_name(term) for term in re.split(r"[;,&+]", text)]


def _rank(text: str) -> int:
    """Return the place in `_CLASSES` of the gravest class that a cell names; beyond it, if none."""
    patterns = enumerate(_CLASSES.values())
    ranks = (at for at, pattern in patterns for term in _terms(text) if re.fullmatch(pattern, term))
    return next(ranks, len(_CLASSES))


def _classified(
    label: str, rows: pd.DataFrame, spec: BlockFile, reading: Reading
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return one record per call, and which of them count."""
    written = rows["variant_class"]
    if "region" in rows:  # ANNOVAR gives a class to exonic calls only.
        written = written.mask(written.isin([*MISSING, "."]), rows["region"])
    codes, spellings = pd.factorize(written)
    ranks = np.array([_rank(text) for text in spellings], dtype=int)[codes]
    records = _records(rows, written, ranks)
    wanted = {bare_name(name) for name in spec.get("variant_classes") or [DEFAULT_CLASSES]}
    counted = np.array([bool(wanted & {*_terms(text)}) for text in spellings], dtype=bool)[codes]
    classes = records["variant_class"]
    counted |= np.asarray(classes.isin([n for n in classes.unique() if bare_name(n) in wanted]))
    counted |= (ranks < len(CHANGING)) & (bare_name(DEFAULT_CLASSES) in wanted)
    if not counted.any():
        raise InputError(
            f"{label}: no mutation has a class that counts. Its classes are "
            f"{examples(spellings, 8)}; list those to count under `variant_classes`."
        )
    # A call may have a row for each transcript; the gravest stands for it.
    order = np.lexsort((ranks, ~counted))
    call = ["sample", "gene", "chromosome", "position", "alternate"]
    repeats = records.iloc[order].duplicated(call).sort_index() & records["position"].notna()
    first = ~repeats.to_numpy()
    idle = first & ~counted
    unknown = idle & (ranks == len(_CLASSES))
    reading.unused_rows["that repeat a call"] += int((~first).sum())
    reading.unused_rows["of an unknown class"] += int(unknown.sum())
    reading.unused_rows["of a class that does not count"] += int((idle & ~unknown).sum())
    if unknown.any():
        names = written[unknown].value_counts().index
        reading.warn(
            f"{count(int(unknown.sum()), 'call')} of an unknown class did not count: "
            f"{examples(names, 12)}. To count a class as well, set `variant_classes: "
            f"[{DEFAULT_CLASSES}, {names[0]}]`."
        )
    return records[first].reset_index(drop=True), counted[first]


def _records(rows: pd.DataFrame, written: pd.Series, ranks: np.ndarray) -> pd.DataFrame:
    records = rows.rename(columns={"id": "gene"}).reindex(columns=RECORD)
    for column in ("chromosome", "reference", "alternate", "protein_change"):
        cells = records[column].astype("str")
        records[column] = cells.mask(cells.isin([*MISSING, "."]))
    reference, alternate = records["reference"], records["alternate"]
    if "other_allele" in rows:  # Older MAFs give the mutant allele in either column.
        unstated = alternate.isna() | (alternate == reference)
        alternate = alternate.mask(unstated, rows["other_allele"])
    grows = alternate.str.strip("-").str.len() > reference.str.strip("-").str.len()
    inserts = written.str.contains("(?i)ins|itd|dup") | (grows & ~written.str.contains("(?i)del"))
    names = pd.Series([*_CLASSES, None], dtype="str").take(ranks).set_axis(rows.index)
    names = names.str.replace("*", "Ins").where(inserts, names.str.replace("*", "Del"))
    return records.assign(
        position=records["position"].astype(float),
        alternate=alternate,
        variant_class=names.fillna(written),
    )
