"""Whom to cite for a downloaded file."""

from collections.abc import Mapping
from typing import Any

TARGETSCAN = (
    "McGeary SE et al. (2019). The biochemical basis of microRNA targeting efficacy. "
    "Science 366:eaav1741."
)
INFINIUM = (
    "Zhou W, Laird PW, Shen H (2017). Comprehensive characterization, annotation and innovative "
    "use of Infinium DNA methylation BeadChip probes. Nucleic Acids Research 45:e22."
)
#: By service, or by the name of a resource.
CITATIONS = {
    "xena": "Goldman MJ et al. (2020). Visualizing and interpreting cancer genomics data via the "
    "Xena platform. Nature Biotechnology 38:675-678.",
    "geo": "Barrett T et al. (2013). NCBI GEO: archive for functional genomics data sets - update. "
    "Nucleic Acids Research 41:D991-D995.",
    "firehose": "Broad Institute TCGA Genome Data Analysis Center (2016). Firehose run of "
    "2016-01-28. Broad Institute of MIT and Harvard.",
    "cbioportal": "Cerami E et al. (2012). The cBio cancer genomics portal: an open platform for "
    "exploring multidimensional cancer genomics data. Cancer Discovery 2:401-404.",
    "reactome": "Milacic M et al. (2024). The Reactome Pathway Knowledgebase 2024. "
    "Nucleic Acids Research 52:D672-D678.",
    "cancermine": "Lever J et al. (2019). CancerMine: a literature-mined resource for drivers, "
    "oncogenes and tumor suppressors in cancer. Nature Methods 16:505-507.",
    "intogen": "Martinez-Jimenez F et al. (2020). A compendium of mutational cancer driver genes. "
    "Nature Reviews Cancer 20:555-572.",
    "mirtarbase": "Cui S et al. (2025). miRTarBase 2025: updates to the collection of "
    "experimentally validated microRNA-target interactions. Nucleic Acids Research 53:D147-D156.",
    "targetscan": TARGETSCAN,
    "targetscan_families": TARGETSCAN,
    "mixomics_breast": "Singh A et al. (2019). DIABLO: an integrative approach for identifying key "
    "molecular drivers from multi-omics assays. Bioinformatics 35:3055-3062.",
    **{f"illumina_{array}": INFINIUM for array in ("27k", "450k", "epic", "epic_v2")},
}


def citation_of(source: Mapping[str, Any]) -> str | None:
    """Return the reference for a source's service or resource; a plain address has none."""
    keys = (source.get("resource"), *source)
    return next((CITATIONS[key] for key in keys if key in CITATIONS), None)
