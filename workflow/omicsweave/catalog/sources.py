"""Config keys that name a file's public source, govern downloads, and rerun a study."""

from omicsweave.catalog.setting import Setting, choice, flag, group, integer, listing, number, text

#: Every address that a download may start from. Most have moved before, so each is a setting.
ADDRESSES = {
    "xena_tcga": "https://tcga.xenahubs.net",
    "xena_tcga_storage": "https://tcga-xena-hub.s3.us-east-1.amazonaws.com",
    "xena_gdc": "https://gdc.xenahubs.net",
    "xena_gdc_storage": "https://gdc-hub.s3.us-east-1.amazonaws.com",
    "xena_pancanatlas": "https://pancanatlas.xenahubs.net",
    "xena_pancanatlas_storage": "https://tcga-pancan-atlas-hub.s3.us-east-1.amazonaws.com",
    "geo": "https://ftp.ncbi.nlm.nih.gov/geo",
    "geo_query": "https://www.ncbi.nlm.nih.gov/geo/query",
    "firehose": "https://gdac.broadinstitute.org/runs",
    "cbioportal": "https://datahub.assets.cbioportal.org",
    "github": "https://raw.githubusercontent.com",
    "reactome": "https://reactome.org/download/current",
    "zenodo": "https://zenodo.org/records",
    "intogen": "https://www.intogen.org",
    "mirtarbase": "https://awi.cuhk.edu.cn/~miRTarBase/miRTarBase_2025/cache/download/10.0",
    "targetscan": "https://www.targetscan.org/vert_80/vert_80_data_download",
    "mixomics": "https://mixomics.org/wp-content/uploads",
}

#: Files known by name: the address that serves each, its path there, and its archive member.
RESOURCES = {
    "reactome": ("reactome", "ReactomePathways.gmt.zip", "*.gmt"),
    "cancermine": ("zenodo", "7689627/files/cancermine_collated.tsv?download=1", None),
    "intogen": (
        "intogen",
        "download?file=IntOGen-Drivers-20240920.zip",
        "Compendium_Cancer_Genes.tsv",
    ),
    "mirtarbase": ("mirtarbase", "hsa_MTI.csv", None),
    "targetscan": ("targetscan", "Summary_Counts.default_predictions.txt.zip", "*.txt"),
    "targetscan_families": ("targetscan", "miR_Family_Info.txt.zip", "*.txt"),
    "mixomics_breast": ("mixomics", "2016/08/TCGA.normalised.mixDIABLO.RData_.zip", "*.RData"),
}

#: A file names exactly one of these in place of `path`.
SERVICES: tuple[Setting, ...] = (
    text("url", None, "Address to download the file from, over HTTP or HTTPS."),
    text("xena", None, "A UCSC Xena dataset id, such as `TCGA.LUAD.sampleMap/HiSeqV2`."),
    text("geo", None, "A GEO series (its matrix), platform (its annotation) or sample."),
    text(
        "firehose",
        None,
        "A Firehose table: a cohort, then `/methylation`, `/copy_number`, `/copy_number_calls`, "
        "`/clinical`, or an archive's type and level with a `member`.",
    ),
    text(
        "cbioportal",
        None,
        "A cBioPortal table: a study id, then `/samples`, `/patients`, a profile's stable id such "
        "as `/gistic`, or a file's name.",
    ),
    text("github", None, "A file of a public repository: `OWNER/REPOSITORY/COMMIT/PATH`."),
    choice("resource", None, "A public file known by name.", *RESOURCES),
)

#: Further keys of a downloaded file. With the service's key they identify the download.
SOURCE_OPTIONS: tuple[Setting, ...] = (
    choice("hub", None, "The Xena hub; by default the id's own.", "tcga", "gdc", "pancanatlas"),
    text("platform", None, "Which matrix of a GEO series with several platforms."),
    text("supplement", None, "A GEO supplementary file, by name or pattern, such as `*_RAW.tar`."),
    flag("platform_annotation", None, "Take the annotation of the GEO series' platform."),
    text("member", None, "The file to take out of a downloaded archive, by name or pattern."),
    text("sha256", None, "The checksum that the download must have.", pattern="^[0-9a-fA-F]{64}$"),
)

DOWNLOADS = group(
    "downloads",
    "How public files are fetched and kept.",
    text(
        "cache",
        None,
        "The folder that runs share, relative to the config. By default `OMICSWEAVE_CACHE`, or "
        "else the user's cache folder.",
    ),
    flag("offline", False, "Never use the network: a file that is not cached is an error."),
    number("timeout", 60, "Seconds of silence after which a transfer is retried.", minimum=0.05),
    integer("retries", 4, "Retries in a row that may bring no new bytes.", minimum=0),
    number("retry_wait", 2, "Seconds before the first retry; each further one doubles.", minimum=0),
    group(
        "addresses",
        "Base addresses, for a mirror or a service that has moved.",
        *(text(name, address, f"Base address of {name}.") for name, address in ADDRESSES.items()),
    ),
)

#: Top-level keys, handed to every download.
DOWNLOAD_SETTINGS: tuple[Setting, ...] = (DOWNLOADS,)

#: The cohorts of Xena's TCGA hub; the last three are unions of others.
TCGA_COHORTS = (
    *("ACC", "BLCA", "BRCA", "CESC", "CHOL", "COAD", "DLBC", "ESCA", "GBM", "HNSC", "KICH"),
    *("KIRC", "KIRP", "LAML", "LGG", "LIHC", "LUAD", "LUSC", "MESO", "OV", "PAAD", "PCPG"),
    *("PRAD", "READ", "SARC", "SKCM", "STAD", "TGCT", "THCA", "THYM", "UCEC", "UCS", "UVM"),
    *("COADREAD", "GBMLGG", "LUNG"),
)
STUDIES = ("drivers_2020", "subtypes_2020", "simulations_2020", "breast_2021", "stategra")

#: Top-level keys, handed to the step that sets a published study's figures beside ours.
STUDY_SETTINGS: tuple[Setting, ...] = (
    choice("study", None, "The published study whose figures are set beside ours.", *STUDIES),
    group(
        "designs",
        "The simulated cohorts of `study: simulations_2020`: every combination of these.",
        listing("scenarios", list("ABCD"), "Which classes the blocks hide.", enum=list("ABCD")),
        listing("n_samples", [60, 150], "Samples, in three equal classes.", "integer", minimum=15),
        listing("noisy", [False, True], "Whether features that ignore class are added.", "boolean"),
        integer("seeds", 3, "Cohorts drawn of each design.", minimum=1),
        Setting(
            "methods",
            {"snf": {}},
            "Subtype methods and classifiers to score, written like a cohort's `methods`. "
            "Subtype methods are told that there are three classes.",
            {"type": ["array", "object"]},
        ),
        number(
            "target_accuracy",
            0.9,
            "The report names the fewest samples with which each method reaches this.",
            minimum=0,
            maximum=1,
        ),
    ),
)

SIMULATION = group(
    "simulation",
    "The simulated cohort that this cohort's `simulate:` files come from.",
    integer("n_samples", 150, "Tumours, one per patient.", minimum=10),
    integer("n_normals", 20, "Patients who also gave a normal sample.", minimum=0),
    integer("n_genes", 2000, "Genes; protein-coding ones, while there are enough.", minimum=50),
    integer("n_probes", None, "Methylation probes; by default one value per gene.", minimum=1),
    integer("n_proteins", 150, "Proteins.", minimum=1),
    integer("n_mutated", 40, "Genes of the mutation table.", minimum=1),
    integer("n_snps", 300, "Inherited variants.", minimum=0),
    integer("n_subtypes", 3, "Planted subtypes; 1 plants none.", minimum=1, maximum=12),
    integer("n_factors", 3, "Planted continuous factors.", minimum=0, maximum=12),
    integer("n_focal_drivers", 8, "Planted focal gains and losses.", minimum=0),
    integer("n_methylation_drivers", 12, "Planted methylation drivers.", minimum=0),
    integer("n_trans_targets", 0, "Genes elsewhere that follow a focal driver.", minimum=0),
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
