"""Top-level config keys for what results are interpreted against."""

from omicsweave.catalog.files import file
from omicsweave.catalog.inputs import TABLE_KEYS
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

#: The parts of the Gene Ontology that ship.
ONTOLOGIES = ("bp", "cc", "mf")

ENRICHMENT = group(
    "enrichment",
    "How gene lists and rankings are tested against gene sets.",
    listing(
        "go",
        list(ONTOLOGIES),
        "Shipped Gene Ontology collections to test: process, component, function. `[]` for none.",
        enum=list(ONTOLOGIES),
    ),
    integer("min_size", 10, "Fewest background genes in a tested set.", minimum=1),
    integer("max_size", 500, "Most background genes in a tested set.", minimum=1),
    choice(
        "background",
        "tested",
        "`tested`: the genes that could have been on the list. `genome`: every gene of the "
        "collection, which inflates enrichment and serves only to reproduce published results.",
        "tested",
        "genome",
    ),
    choice(
        "adjust_over",
        "all",
        "Sets counted in the false discovery rate: `all`, or only those `overlapping` the list, as "
        "gseapy and clusterProfiler do, which is too liberal for short lists.",
        "all",
        "overlapping",
    ),
    number(
        "fdr", 0.05, "The q-value below which a set is enriched.", exclusiveMinimum=0, maximum=1
    ),
    flag("gsea", False, "Also run gseapy's ranked GSEA, which takes up to a minute per ranking."),
    integer("gsea_permutations", 1000, "Gene permutations of ranked GSEA.", minimum=10),
)

#: Handed to every interpretation, as ``job.annotation``.
ANNOTATION_SETTINGS: tuple[Setting, ...] = (
    ENRICHMENT,
    named(
        "gene_sets",
        "Further collections of gene sets, such as Reactome, by a name of your choice.",
        required(file("collection", "A GMT file: name, id and gene symbols, tab-separated.")),
    ),
    file(
        "cancer_genes",
        "Known cancer genes, which driver lists are scored against: one symbol per line, or a "
        "table such as CancerMine's, IntOGen's or OncoKB's.",
        text("column", None, "The column of gene symbols, if its name does not say so."),
        integer(
            "min_citations",
            5,
            "In a table that counts citations, the fewest that a gene needs over all its rows.",
            minimum=0,
        ),
        *TABLE_KEYS,
    ),
    file(
        "mirna_targets",
        "A table of miRNAs and their target genes, such as miRTarBase's or TargetScan's.",
        text("mirna_column", None, "The column of miRNAs, if its name does not say so."),
        text("gene_column", None, "The column of target genes, if its name does not say so."),
        *TABLE_KEYS,
    ),
    file(
        "mirna_families",
        "TargetScan's miR_Family_Info table. It links MIMAT accessions to miRNA names, and a "
        "family's targets to each of its members.",
    ),
    listing(
        "colour_by",
        [],
        "Columns of the sample sheet that colour the subtype figures, beside the label. By default "
        "those most associated with the subtypes.",
    ),
    text(
        "node_size",
        None,
        "The column of the sample sheet that sizes the nodes of the patient network, or `time` for "
        "survival time. By default the confidence of each assignment.",
    ),
    choice(
        "embedding",
        "tsne",
        "How samples are laid out in two dimensions. `umap` needs the extra of that name.",
        "tsne",
        "umap",
    ),
)
