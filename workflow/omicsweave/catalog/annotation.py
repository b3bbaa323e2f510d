"""Top-level config keys for what results are interpreted against."""

from omicsweave.catalog.files import file
from omicsweave.catalog.setting import Setting

#: Handed to every interpretation, as ``job.annotation``.
ANNOTATION_SETTINGS: tuple[Setting, ...] = (
    file("cancer_genes", "Known cancer genes, which driver lists are scored against."),
    file("mirna_targets", "A table of miRNAs and their target genes."),
)
