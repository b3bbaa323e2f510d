"""Config keys that name a file's public source, and that govern downloads."""

from omicsweave.catalog.setting import Setting, choice, flag, group, integer, listing, number, text

#: A file names exactly one of these in place of `path`.
SERVICES: tuple[Setting, ...] = (text("url", None, "Address to download the file from."),)

#: Further keys of a downloaded file. With the service's key they identify the download.
SOURCE_OPTIONS: tuple[Setting, ...] = ()

#: Top-level keys, handed to every download.
DOWNLOAD_SETTINGS: tuple[Setting, ...] = ()

#: Top-level keys, handed to the step that sets a published study's figures beside ours.
STUDY_SETTINGS: tuple[Setting, ...] = ()

SIMULATION = group(
    "simulation",
    "The simulated cohort that this cohort's `simulate:` files come from.",
    integer("n_samples", 150, "Tumours, one per patient.", minimum=10),
    integer("n_normals", 20, "Patients who also gave a normal sample.", minimum=0),
    integer("n_genes", 2000, "Genes, drawn from the protein-coding ones.", minimum=50),
    integer("n_probes", None, "Methylation probes; by default one value per gene.", minimum=1),
    integer("n_proteins", 150, "Proteins.", minimum=1),
    integer("n_mutated", 40, "Genes of the mutation table.", minimum=1),
    integer("n_snps", 300, "Inherited variants.", minimum=0),
    integer("n_subtypes", 3, "Planted subtypes; 1 plants none.", minimum=1, maximum=12),
    integer("n_factors", 3, "Planted continuous factors.", minimum=0, maximum=12),
    integer("n_focal_drivers", 8, "Planted focal gains and losses.", minimum=0),
    integer("n_methylation_drivers", 12, "Planted methylation drivers.", minimum=0),
    integer("n_batches", 2, "Batches of the expression assay.", minimum=1),
    number("signal", 1.0, "Strength of the subtypes and factors; 0 removes them.", minimum=0),
    number("batch_effect", 0.4, "Typical log2 difference between two batches.", minimum=0),
    number(
        "missing_assays",
        0.08,
        "Share of tumours without proteins; 0.4 times as many lack methylation.",
        minimum=0,
        maximum=0.9,
    ),
    listing("blocks", None, "Blocks to write, to save time in a large cohort; by default all."),
    choice("format", "tsv", "How blocks are written.", "tsv", "parquet"),
    group(
        "benchmark",
        "In place of all the above, a design of Sathyanarayanan et al. (2020): the blocks "
        "`omics1`, `omics2` and `omics3`, and `samples` with a column `label`.",
        choice("scenario", "A", "Which classes are hidden in which blocks.", *"ABCD"),
        integer("per_class", 20, "Samples in each of the three classes.", minimum=3),
        flag("noisy", False, "Add features that ignore the class."),
        number("missing", 0.0, "Share of samples that lack one block.", minimum=0, maximum=1),
        optional=True,
    ),
)
