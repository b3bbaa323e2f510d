"""The layouts that programs and portals write, and how each is recognised.

Headings are given as the program spells them, and matched whatever their case and punctuation.
``a|b`` is the first of those columns that a file has, and ``{}`` stands for a sample's name.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from omicsweave.io.numbers import to_numbers
from omicsweave.io.tables import Table, bare_name

Shape = Literal["one sample", "wide", "long", "mutations", "segments", "sheet"]

#: Headings of columns that describe features, in any table.
ROLES = {
    "gene": ("hugosymbol", "genesymbol", "genename", "genenames", "symbol", "gene", "genes"),
    "entrez": ("entrezgeneid", "entrezid", "entrez", "locusid"),
    "chromosome": ("chromosome", "chrom", "chr", "seqnames"),
    "start": ("start", "chromstart", "startposition", "position", "pos", "mapinfo"),
    "end": ("end", "chromend", "endposition", "stop"),
}
#: Further columns of numbers that are no samples, as `bare_name` spells them.
ANNOTATIONS = re.compile(
    "|".join(name for names in ROLES.values() for name in names)
    + "|geneid|strand|(gene|eff|effective|transcript|sequence)?length|width|cytoband|description"
    + "|gc(content|percent)|(gene)?biotype|genetype|basemean|(razor)?(unique)?peptides|psms?"
    + "|numberof(proteins|peptides|psms?)|score|qvalue|molweight(kda)?|(sequence)?coverage"
    + "|total|sum|mean|average|mz|rt|rtmin|retentiontime(min)?"
    + "|log2?(fc|foldchange)|lfcse|stat|pval(ue)?|padj|adjpval|fdr|aveexpr|logcpm"
)
#: Headings of what is measured of one sample, which no sample is named.
QUANTITIES = re.compile("tpm|[rf]pkm|cpm|(raw|read|normali[sz]ed)?counts?|(num)?reads|intensity")
#: A column of detection p-values, perhaps after its sample's name or with a number that R added.
DETECTION = re.compile(r"(?i)(.*?)[\W_]*detection[\W_]*p(?:[\W_]*val(?:ue)?s?)?(?:[\W_]*\d+)?")
#: Of Firehose's several columns per sample, those to take for counts and for other kinds.
MEASURES = {
    "counts": "read_count|raw_count|raw_counts",
    "": "Beta_value|normalized_count|reads_per_million_miRNA_mapped|RPKM|scaled_estimate",
}
#: Rows that counting programs, search engines and spreadsheets add to the features.
TOTALS = r"(?i:(grand )?totals?:?)"
SUMMARY_ROWS = rf"(CON|REV)__.*|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|{TOTALS}"


@dataclass(frozen=True)
class Flag:
    """A column in which the file itself marks rows that should not be used."""

    columns: str
    #: What a marked cell holds: a pattern, whatever its case, or a number that it exceeds.
    marks: str | float
    #: Completes "3 rows ...".
    reason: str
    #: Whether it is the cells that do not fit the pattern which are marked.
    unless: bool = False
    #: Whether marked rows are kept, with a warning.
    kept: bool = False

    def marked(self, cells: pd.Series) -> np.ndarray:
        """Say which cells bear the mark."""
        codes, values = pd.factorize(cells)
        if isinstance(self.marks, str):
            marks = np.asarray(values.str.fullmatch(f"(?:{self.marks})", case=False)) != self.unless
        else:
            marks = to_numbers(pd.Series(values).str.replace(",", "."), ".") > self.marks
        return np.asarray(marks[codes], dtype=bool)


@dataclass(frozen=True)
class Dialect:
    """One layout."""

    name: str
    shape: Shape
    #: The columns that a file must have to be of this layout.
    signs: tuple[str, ...] = ()
    #: The kinds of block that it is recognised for; by default any.
    kinds: tuple[str, ...] = ()
    #: Further columns by their role: ``id``, ``sample``, ``gene``, ``chromosome`` and so on.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: The column with the values, by kind; "" stands for the other kinds.
    values: Mapping[str, str] = field(default_factory=dict)
    flags: tuple[Flag, ...] = ()
    #: A pattern for further columns of numbers that are no samples, as `bare_name` spells them.
    annotations: str = ""
    #: The file to take from a folder that holds all that the program wrote.
    files: tuple[str, ...] = ()
    #: For a file without a header: a pattern for its first cell, and its columns.
    first_cell: str = ""
    headings: tuple[str, ...] = ()
    #: For a header of several rows: the first cell of each below the first. The second is used.
    header_rows: tuple[str, ...] = ()
    #: Whether lines that start with ``#`` stand above the header.
    commented: bool = False
    samples_in_rows: bool = False
    #: Whether a patient has several rows, as for each treatment.
    repeats_patients: bool = False
    ids_are_genes: bool = True
    #: Whether starts count from 0, as in BED files.
    zero_based: bool = False

    def find(self, table: Table, role: str) -> int | None:
        """Return the position of the column with this role."""
        return table.find(*self.columns[role].split("|")) if role in self.columns else None

    def value_headings(self, kind: str | None) -> list[str]:
        """Return the headings of the values for this kind of block, the best first."""
        return list(filter(None, self.values.get(kind or "", self.values.get("", "")).split("|")))

    def flags_in(self, table: Table, ignore: list[str] | None = None) -> dict[int, list[Flag]]:
        """Return the flags that the table has and the config does not ignore, by their column."""
        ignored = {table.column(name, "ignore_flags") for name in ignore or ()}
        found: dict[int, list[Flag]] = {}
        for flag in self.flags:
            if (at := table.find(*flag.columns.split("|"))) is not None and at not in ignored:
                found.setdefault(at, []).append(flag)
        return found


SAMPLE = "Tumor_Sample_Barcode|Sample_ID|Sample|Sample_Name|GDC_Aliquot"
GENE = "Hugo_Symbol|Gene_Symbol|Symbol|Gene_Name|Gene"
FEATURE = f"{GENE}|Feature|Feature_ID|Gene_ID|Probe|Probe_ID|Protein"
CHROMOSOME = "Chromosome|Chrom|Chr|Seqnames|Contig"
START = "Start_Position|Start|loc.start|Start.bp|chromStart|chromosome_start|Position|Pos|startpos"
END = "End_Position|End|loc.end|End.bp|chromEnd|chromosome_end|Stop|endpos"
SEGMENT_MEAN = "Segment_Mean|seg.mean|Seg.CN|MEAN_LOG2_COPY_RATIO|cnlr.median"
VARIANT_CLASS = (
    "Variant_Classification|Effect|Consequence|consequence_type|Mutation_Type|Variant_Class"
    "|ExonicFunc.refGene|ExonicFunc.ensGene"
)
_COPY_NUMBER = ("copy_number", "copy_number_calls")
_SEGMENT_COLUMNS = {
    "sample": f"{SAMPLE}|ID",
    "chromosome": CHROMOSOME,
    "start": START,
    "end": END,
    "markers": "Num_Probes|num.mark|Num.Markers|probes|NUM_POINTS_COPY_RATIO|markers",
}
_MUTATION_COLUMNS = {
    "sample": f"{SAMPLE}|submitted_sample_id|Patient|Patient_ID",
    "id": f"{GENE}|Gene.refGene|Gene.ensGene|gene_affected|Entrez_Gene_Id",
    "chromosome": CHROMOSOME,
    "position": START,
    "reference": "Reference_Allele|Ref|Reference|Ref_Allele|reference_genome_allele",
    "alternate": "Tumor_Seq_Allele2|Alt|Alternate|Alt_Allele|Variant_Allele|mutated_to_allele",
    "other_allele": "Tumor_Seq_Allele1",
    "variant_class": VARIANT_CLASS,
    "region": "Func.refGene|Func.ensGene",
    "protein_change": "HGVSp_Short|Protein_Change|Amino_Acid_Change|AAChange|aa_mutation|HGVSp",
    "build": "NCBI_Build|assembly_version",
}
_MUTATION_FLAGS = (
    # "wga" only describes the library.
    Flag("FILTER", r"pass|\.|na|wga|native_wga_mix|", "that failed their FILTER", unless=True),
    Flag("Mutation_Status", "germline|wild.?type|loh|post.transcriptional.*", "not somatic"),
    Flag("Validation_Status", "invalid|wild.?type", "that failed validation"),
)
_DECOY, _CONTAMINANT = "marked as a decoy", "marked as a contaminant"
_CONTAMINANT_ID = r"(con_|cont|contam|crap)[_-].*"
_DIA_NN_COLUMNS = {"id": "Protein.Group|Genes", "gene": "Genes", "sample": "Run|File.Name"}
_SPECTRONAUT_COLUMNS = {
    "id": "PG.ProteinGroups|PG.ProteinAccessions|PG.Genes",
    "gene": "PG.Genes",
    "sample": "R.FileName|R.Label",
}
_OLINK_CONTROL = r"(control_sample|neg_ctrl|plate_ctrl).*"
_GDC_CASE = "case_submitter_id|cases.submitter_id|submitter_id"
_STAR = ("unstranded", "stranded_first", "stranded_second")

#: A table is of the first layout that it fits.
DIALECTS = (
    Dialect(
        "Salmon quantification",
        "one sample",
        ("Name", "NumReads"),
        values={"counts": "NumReads", "": "TPM"},
        files=("quant.genes.sf", "quant.sf"),
    ),
    Dialect(
        "kallisto abundances",
        "one sample",
        ("est_counts", "tpm"),
        values={"counts": "est_counts", "": "tpm"},
        files=("abundance.tsv",),
    ),
    Dialect(
        "RSEM results",
        "one sample",
        ("expected_count", "TPM|FPKM"),
        values={"counts": "expected_count", "": "TPM|FPKM"},
        files=("*.genes.results",),
    ),
    Dialect(
        "STAR gene counts",
        "one sample",
        first_cell="N_unmapped",
        headings=("gene", *_STAR),
        values={"": "unstranded"},
        files=("*ReadsPerGene.out.tab",),
    ),
    Dialect(
        "GDC gene counts",
        "one sample",
        _STAR,
        values={"counts": "unstranded", "": "tpm_unstranded"},
        files=("*star_gene_counts.tsv",),
    ),
    Dialect(
        "GDC miRNA quantification",
        "one sample",
        ("miRNA_ID", "read_count", "reads_per_million_miRNA_mapped"),
        values={"counts": "read_count", "": "reads_per_million_miRNA_mapped"},
        files=("*mirnas.quantification.txt",),
    ),
    Dialect(
        "GEO sample table without its header",
        "one sample",
        kinds=("methylation",),
        first_cell=r"cg\d+",
        headings=("ID_REF", "VALUE", "column 3"),
        values={"": "VALUE"},
    ),
    Dialect(
        "DIA-NN report",
        "long",
        ("Run|File.Name", "Protein.Group", "PG.MaxLFQ|PG.Normalised"),
        columns=_DIA_NN_COLUMNS,
        values={"": "PG.MaxLFQ|PG.Normalised"},
        flags=(
            Flag("Decoy", "1", _DECOY),
            Flag("Protein.Group", _CONTAMINANT_ID, _CONTAMINANT),
            Flag("Q.Value", 0.01, "with a precursor q-value above 0.01"),
            Flag("Global.PG.Q.Value|PG.Q.Value", 0.01, "with a protein q-value above 0.01"),
        ),
    ),
    Dialect(
        "FragPipe combined proteins",
        "wide",
        ("Protein ID", "Entry Name", "Protein Probability"),
        columns={"id": "Protein|Protein ID"},
        values={"": "{} MaxLFQ Intensity|{} Razor Intensity|{} Intensity"},
        flags=(Flag("Protein", "rev_.*", _DECOY), Flag("Protein", _CONTAMINANT_ID, _CONTAMINANT)),
        annotations=r".*(spectralcount|(unique|total)intensity|probability|peptides|length)",
        files=("combined_protein.tsv",),
    ),
    Dialect(
        "FragPipe TMT report",
        "wide",
        ("Index", "ReferenceIntensity"),
        flags=(Flag("Index", _CONTAMINANT_ID, _CONTAMINANT),),
        annotations="numberpsm|maxpepprob|referenceintensity",
    ),
    Dialect(
        "DIA-NN matrix",
        "wide",
        ("Protein.Group|N.Sequences", "Genes"),
        columns={"id": "Precursor.Id|Protein.Group|Genes"},
        flags=(Flag("Protein.Group", _CONTAMINANT_ID, _CONTAMINANT),),
        annotations="n(proteotypic)?sequences|proteotypic|precursorcharge|protein(ids|names)"
        "|firstproteindescription",
        files=("*.pg_matrix.tsv",),
    ),
    Dialect(
        "MaxQuant protein groups",
        "wide",
        ("Protein IDs|Majority protein IDs",),
        columns={"id": "Protein IDs|Majority protein IDs"},
        values={
            "": "LFQ intensity {}|Reporter intensity corrected {}|Reporter intensity {}"
            "|Intensity {}"
        },
        flags=(
            Flag("Reverse|Decoy", r"\+", _DECOY),
            Flag("Potential contaminant|Contaminant", r"\+", _CONTAMINANT),
            Flag("Only identified by site", r"\+", "only identified by a modified site"),
            Flag("Protein IDs|Majority protein IDs", "rev__.*", _DECOY),
            Flag("Protein IDs|Majority protein IDs", _CONTAMINANT_ID, _CONTAMINANT),
        ),
        annotations=r"id|intensity[lmh]?|ibaq(peptides)?|msmscount|reporterintensitycount.*",
        files=("proteinGroups.txt",),
    ),
    Dialect(
        "Spectronaut report",
        "long",
        (_SPECTRONAUT_COLUMNS["sample"], _SPECTRONAUT_COLUMNS["id"]),
        columns=_SPECTRONAUT_COLUMNS,
        values={"": "PG.Quantity|PG.MS2Quantity|PG.Log2Quantity"},
        flags=(
            Flag("EG.IsDecoy", "true", _DECOY),
            Flag("PG.ProteinGroups", _CONTAMINANT_ID, _CONTAMINANT),
            Flag("PG.Qvalue", 0.01, "with a protein q-value above 0.01"),
        ),
    ),
    Dialect(
        "Spectronaut pivot report",
        "wide",
        (_SPECTRONAUT_COLUMNS["id"],),
        columns=_SPECTRONAUT_COLUMNS,
        values={"": "{}.PG.Quantity|{}.PG.MS2Quantity|{}.PG.Log2Quantity"},
        flags=(Flag("PG.ProteinGroups", _CONTAMINANT_ID, _CONTAMINANT),),
        annotations="pg(qvalue|pvalue|cscore|molecularweight|coverage|nrof).*",
    ),
    Dialect(
        "Olink NPX",
        "long",
        ("SampleID", "Assay|OlinkID", "NPX"),
        # Several panels may hold an assay of one name.
        columns={"sample": "SampleID", "id": "Assay|OlinkID", "key": "OlinkID"},
        values={"": "NPX"},
        flags=(
            Flag("SampleType", r"\w+_control", "of control samples"),
            Flag("SampleID", _OLINK_CONTROL, "of control samples"),
            Flag("AssayType", r"\w+_ctrl", "of control assays"),
            Flag("SampleQC|QC_Warning", "fail|excluded", "that failed Olink's quality control"),
            Flag("Assay_Warning|AssayQC", "fail|excluded", "that failed Olink's quality control"),
            Flag("SampleQC|QC_Warning", "warn(ing)?", "with a quality warning", kept=True),
        ),
    ),
    Dialect(
        "Olink NPX, wide",
        "wide",
        ("Panel",),
        header_rows=("Assay", "Uniprot ID", "OlinkID"),
        samples_in_rows=True,
        flags=(
            Flag("Assay", _OLINK_CONTROL, "of control samples"),
            Flag(
                "Assay",
                "(max |plate )?lod|missing data freq.*|normalization|assay warning",
                "that describe the assays",
            ),
        ),
        annotations=r"plateid|qc.*|(inc|det|ext|amp)ctrl\d*",
    ),
    Dialect(
        "MZmine peak table",
        "wide",
        ("row m/z", "row retention time"),
        columns={"id": "row ID|row m/z"},
        values={"": "{} filtered Peak area|{} Peak area|{} Peak height"},
        annotations="row.*",
        ids_are_genes=False,
    ),
    Dialect(
        "MZmine feature table",
        "wide",
        ("id", "mz", "rt", "mz_range:min"),
        columns={"id": "id"},
        values={"": "datafile:{}:area|datafile:{}:height"},
        ids_are_genes=False,
    ),
    Dialect(
        "GenomeStudio methylation table",
        "wide",
        ("TargetID|ID_REF", "{}.AVG_Beta"),
        kinds=("methylation",),
        columns={"id": "TargetID|ID_REF"},
        values={"": "{}.AVG_Beta"},
    ),
    Dialect(
        "MAF",
        "mutations",
        ("Variant_Classification", "Tumor_Sample_Barcode"),
        columns=_MUTATION_COLUMNS,
        flags=_MUTATION_FLAGS,
        files=("*.maf",),
    ),
    Dialect(
        "list of mutations",
        "mutations",
        (_MUTATION_COLUMNS["id"], VARIANT_CLASS, _MUTATION_COLUMNS["sample"]),
        columns=_MUTATION_COLUMNS,
        flags=_MUTATION_FLAGS,
    ),
    Dialect(
        "CNVkit segments",
        "segments",
        ("chromosome", "start", "end", "gene", "log2"),
        columns=_SEGMENT_COLUMNS,
        values={"": "log2"},
        files=("*.call.cns", "*.cns"),
        zero_based=True,
    ),
    Dialect(
        "segments",
        "segments",
        (SEGMENT_MEAN,),
        columns=_SEGMENT_COLUMNS,
        values={"": SEGMENT_MEAN},
        files=("*.seg",),
    ),
    Dialect(
        "long table",
        "long",
        (SAMPLE, FEATURE, "value|count|counts|beta|intensity|expression"),
        columns={"sample": SAMPLE, "id": FEATURE, "entrez": "Entrez_Gene_Id|Entrez_Id|Entrez"},
        values={"": "value|count|counts|beta|intensity|expression"},
    ),
    Dialect(
        "segments",
        "segments",
        (SAMPLE, CHROMOSOME, START, END),
        kinds=_COPY_NUMBER,
        columns=_SEGMENT_COLUMNS,
        values={"": "value|log2|log2_ratio|logR|Copy_Number"},
    ),
    Dialect(
        "list of mutations",
        "mutations",
        (_MUTATION_COLUMNS["id"], _MUTATION_COLUMNS["sample"]),
        kinds=("mutation",),
        columns=_MUTATION_COLUMNS,
        flags=_MUTATION_FLAGS,
    ),
    Dialect(
        "GDC clinical file",
        "sheet",
        ("case_id|cases.case_id", _GDC_CASE, "case_submitter_id|cases.submitter_id|treatment_type"),
        columns={"id": _GDC_CASE},
        flags=(
            Flag(
                "diagnosis_is_primary_disease|diagnoses.diagnosis_is_primary_disease",
                "false",
                "of a diagnosis other than the primary one",
            ),
        ),
        repeats_patients=True,
    ),
    Dialect(
        "cBioPortal clinical file",
        "sheet",
        ("PATIENT_ID",),
        columns={"id": "SAMPLE_ID|PATIENT_ID"},
        commented=True,
    ),
)
#: What a table is taken for that fits none of them.
MATRIX = Dialect("matrix", "wide")
ONE_SAMPLE = Dialect(
    "one sample's table",
    "one sample",
    values={
        "counts": "read_count|counts|count|value",
        "methylation": "Beta_value|beta|value",
        "": "value",
    },
)
_BY_NAME = {dialect.name: dialect for dialect in DIALECTS}
LONG_TABLE, MUTATION_LIST = _BY_NAME["long table"], _BY_NAME["list of mutations"]
SHEET = Dialect("sample sheet", "sheet")


def recognise(table: Table, kind: str | None) -> Dialect | None:
    """Return the table's layout, as a block of this ``kind`` or, without one, as a sample sheet."""
    for dialect in DIALECTS:
        suits = (dialect.shape == "sheet") == (kind is None) and kind in (dialect.kinds or (kind,))
        if suits and _fits(dialect, table):
            return dialect
    return None


def _fits(dialect: Dialect, table: Table) -> bool:
    if dialect.first_cell:
        wide = len(table.header) == len(dialect.headings)
        return wide and bool(re.fullmatch(dialect.first_cell, table.header[0]))
    below = [bare_name(row[0]) for row in table.head[: len(dialect.header_rows)]]
    return (
        all(_has(table, sign) for sign in dialect.signs)
        and below == [bare_name(name) for name in dialect.header_rows]
        and (not dialect.commented or any(row and row[0][:1] == "#" for row in table.preamble))
    )


def _has(table: Table, sign: str) -> bool:
    if "{}" in sign:
        return any(map(template(sign).fullmatch, table.header))
    return table.find(*sign.split("|")) is not None


def template(heading: str) -> re.Pattern[str]:
    """Return a pattern for headings such as ``LFQ intensity {}``, whose group is the sample."""
    before, after = (r"[\W_]*".join(re.findall(r"[^\W_]+", part)) for part in heading.split("{}"))
    gap = r"[\W_]"
    return re.compile(f"(?i){before and before + gap}(.+?){after and gap + after}")
