"""Config keys that describe a cohort's files and how they are prepared."""

from dataclasses import replace

from omicsweave.catalog.files import file
from omicsweave.catalog.kinds import KINDS
from omicsweave.catalog.setting import (
    Setting,
    choice,
    flag,
    group,
    integer,
    listing,
    named,
    number,
    required,
    text,
)

#: Keys of any table.
TABLE_KEYS = (
    text("worksheet", None, "The worksheet of a workbook; by default the first with a table."),
    text("object", None, "The table in an R data file, such as `data.train$mrna`."),
    text("files", None, "Which files of a folder or archive to read, such as `*.counts.gz`."),
    integer("skip_rows", None, "Rows above the header; by default it is found.", minimum=0),
    text("delimiter", None, "What separates the fields; by default it is found.", minLength=1),
    choice("decimal", None, "The decimal mark, where the numbers leave it open.", ".", ","),
    text("encoding", None, "The text encoding, such as `cp1252` or `utf-16`; by default UTF-8."),
    Setting(
        "missing_values",
        None,
        "Further spellings of a missing value, such as -999.",
        {"type": "array", "items": {"type": ["string", "number"]}},
    ),
    text("id_column", None, "The column with the ids; by default the first."),
)

SAMPLES_IN = choice(
    "samples_in", None, "Where the samples are; by default it is found.", "columns", "rows"
)


def _values(name: str, meaning: str) -> Setting:
    """Declare a list of the values of a sheet's column."""
    items = {"type": ["string", "number", "boolean"]}
    return Setting(name, None, meaning, {"type": "array", "items": items})


def _or_switch(setting: Setting) -> Setting:
    return replace(setting, rules={"type": ["object", "boolean"]})


FILTER = _or_switch(
    group(
        "filter",
        "Which features to keep. `false` keeps every feature that is not constant.",
        number(
            "top_variance",
            None,
            "Share of features, the most variable, that subtype, factor and supervised methods "
            "use. It replaces the method's `recipe.max_features`.",
            exclusiveMinimum=0,
            maximum=1,
        ),
        number(
            "max_missing",
            None,
            "Largest share of tumours that may lack a feature: by default 0.5, and 1 for "
            "discrete and continuous blocks.",
            minimum=0,
            maximum=1,
        ),
        flag(
            "complete_in_file",
            False,
            "Drop a feature with any missing value in the file, even in a sample that is left out.",
        ),
        flag(
            "near_zero_variance",
            None,
            "Drop features with nearly one value, by caret's rule; by default in counts and "
            "expression.",
        ),
        number("min_iqr", None, "Keep features whose interquartile range is above.", minimum=0),
        integer("max_zeros", None, "Most samples in which a feature may be 0.", minimum=0),
        number("min_cpm", None, "Least mean count per million, for counts.", minimum=0),
        number("max_abs_m", None, "Keep probes whose absolute mean M-value is below.", minimum=0),
        integer(
            "most_variable", None, "Keep this many features, for every method alike.", minimum=1
        ),
        text("plus_genes_of", None, "Add to `most_variable` the features on this block's genes."),
        flag("drop_sex_chromosomes", False, "Drop features on X and Y."),
        file("mask", "A list of features to drop, such as cross-reactive probes.", *TABLE_KEYS),
    )
)

_MAP_KEYS = (*TABLE_KEYS, text("gene_column", None, "The column with the genes."))

IDENTITY_KEYS = (
    file("probe_map", "A table with each feature's gene, position or both.", *_MAP_KEYS),
    file("positions", "A table with each feature's chromosome and position.", *TABLE_KEYS),
    file(
        "gene_positions",
        "Genes with chromosome, start, end and strand, where the data are not on GRCh38.",
        *_MAP_KEYS,
    ),
    integer(
        "nearest_gene",
        None,
        "Link a peak or CpG that has no gene to the nearest transcription start within this many "
        "bases.",
        minimum=0,
    ),
    choice(
        "map_ids",
        "offline",
        "How ids become gene symbols. `mygene` sends them to mygene.info.",
        "offline",
        "mygene",
        "none",
    ),
    group(
        "mygene",
        "The look-up behind `map_ids: mygene`.",
        text("species", "human", "A common name or a taxonomy id."),
        listing(
            "scopes",
            ["symbol", "entrezgene", "ensembl.gene", "uniprot"],
            "The sorts of id that the features may be.",
        ),
        text("address", "https://mygene.info/v3", "The service's base address."),
    ),
    choice(
        "ambiguous",
        "none",
        "Which gene a feature gets that names several: none, the first by name, or, when "
        "collapsing, all.",
        "none",
        "first",
        "all",
    ),
    choice(
        "collapse",
        None,
        "Merge features into one per gene, named by its symbol: all of them, or the promoter's.",
        "genes",
        "promoter",
    ),
    choice(
        "merge_features",
        None,
        "How repeated and collapsed features merge: by default the sum of counts, the maximum of "
        "mutations, the most variable of other discrete values, and otherwise the mean.",
        "mean",
        "sum",
        "max",
        "most_variable",
        "error",
    ),
)

_MATRIX_KEYS = (
    *TABLE_KEYS,
    SAMPLES_IN,
    text(
        "sample_pattern",
        None,
        "A regular expression whose group takes the sample's name from a column or file name. "
        "Those that do not match are not samples.",
    ),
    text("value_column", None, "The column with the values, in a long or per-sample table."),
    listing("annotation_columns", None, "Further columns that are not samples."),
)

BLOCK = file(
    "block",
    "One assay's matrix.",
    required(choice("kind", None, "What the values are.", *KINDS)),
    text("sample_column", None, "Column of the sample sheet with this block's sample names."),
    text("batch", None, "Column of the sample sheet that holds this block's batches."),
    flag("correct_batch", True, "Remove the batches with ComBat; `false` only reports them."),
    listing("protect", None, "Columns whose effect ComBat keeps; by default the `covariates`."),
    FILTER,
    file("normals", "A second matrix, of normal samples, read like the first.", *_MATRIX_KEYS),
    choice(
        "transform",
        None,
        "Applied as the file is read, to give values of the block's kind.",
        "log2",
        "log2_plus_1",
        "ln_plus_1",
        "undo_log2",
        "undo_log2_plus_1",
        "beta_from_m",
        "from_percent",
    ),
    flag("zero_is_missing", None, "Whether 0 means not detected; by default in intensities."),
    flag("normalise", True, "`false` leaves out TMM (counts) and median scaling (intensities)."),
    choice(
        "repeated_samples",
        "error",
        "What to do when columns name one sample: stop, take the first by name, take their mean, "
        "or keep each as a sample of the same patient.",
        "error",
        "first",
        "mean",
        "keep",
    ),
    listing(
        "variant_classes",
        None,
        "The classes of a mutation list that count; by default those that change the protein.",
    ),
    text(
        "sequenced",
        None,
        "Column of the sample sheet that marks the samples which were sequenced, or `all`. Those "
        "that a mutation list does not name then have no mutation, instead of no data.",
    ),
    *_MATRIX_KEYS,
    *IDENTITY_KEYS,
)

SHEET = file(
    "samples",
    "The sample sheet. Its first column is the sample id.",
    *TABLE_KEYS,
    SAMPLES_IN,
    named(
        "join",
        "Further sheets, by a name of your choice, whose columns are added.",
        required(
            file(
                "sheet",
                "A sheet of the same samples, or of their patients.",
                *TABLE_KEYS,
                SAMPLES_IN,
                text("by", None, "Column of the first sheet that holds this sheet's ids."),
            )
        ),
        optional=True,
    ),
    named(
        "extract",
        "New columns, by name, cut from other columns or from the sample ids.",
        required(
            group(
                "column",
                "A new column.",
                required(text("pattern", None, "A regular expression; its group is the value.")),
                text("from", None, "The column to cut from; by default the sample id."),
                named(
                    "rename",
                    "New spellings of the values.",
                    required(text("value", None, "The new spelling.")),
                    optional=True,
                ),
            )
        ),
        optional=True,
    ),
)

#: Keys of a cohort, handed to prepare.
COHORT_SETTINGS: tuple[Setting, ...] = (
    SHEET,
    text("label", None, "Column with the class or outcome."),
    text("patient", None, "Column that marks samples which are not independent."),
    Setting(
        "split",
        None,
        "Column that marks samples as train or test, or a list of the test samples.",
        {"type": ["string", "array"], "items": {"type": "string"}},
    ),
    group(
        "survival",
        "Columns with survival.",
        required(text("time", None, "Time to the event or to last follow-up.")),
        required(text("event", None, "Whether the event happened.")),
        text("follow_up", None, "Time to last follow-up, where `time` is given for events only."),
        _values("event_values", "The values of `event` that mean that it happened."),
        optional=True,
    ),
    listing("covariates", [], "Columns to adjust for."),
    text("sex", None, "Column with the recorded sex; by default one named sex or gender."),
    _or_switch(
        group(
            "normal",
            "Which samples are normals. By default TCGA barcodes, `normals` files, and a column "
            "named tissue or sample_type say so; `false` treats all samples alike.",
            text("column", None, "Column that marks them."),
            _values("values", "Its values for normals; by default normal, control and the like."),
        )
    ),
    listing("exclude", [], "Samples to leave out."),
    named(
        "subset",
        "Keep only the samples with one of these values, for each column named.",
        required(_values("values", "The values to keep.")),
        optional=True,
    ),
    listing("sample_types", None, "TCGA sample types to keep, such as [1, 11].", of="integer"),
    choice(
        "keep_samples",
        "union",
        "Keep the samples with any block, those of them in the sheet, or those with every block.",
        "union",
        "listed",
        "shared",
    ),
    choice(
        "match_names",
        "exact",
        "`loose` matches sample names whatever their case, punctuation and leading zeros.",
        "exact",
        "loose",
    ),
    listing("shared_features", None, "Blocks to cut to the features that all of them keep."),
    required(named("blocks", "The assays, by a name of your choice.", required(BLOCK))),
)
