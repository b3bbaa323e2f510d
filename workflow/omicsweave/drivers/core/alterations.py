"""Which tumours carry each driver, and by what class of alteration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.drivers.core.mutations import KINDS, UNCLASSED

#: The words for a change of copy number: of a whole arm or the like, focal, and high-level.
COPY_CLASSES = {
    "gain": ("gain", "focal gain", "amplification"),
    "loss": ("loss", "focal loss", "deep loss"),
}
METHYLATION_CLASSES = {"hyper": "hypermethylation", "hypo": "hypomethylation"}
MUTATION_CLASSES = {kind: kind if kind == UNCLASSED else f"{kind} mutation" for kind in KINDS[:-1]}
#: Changes too broad to be aimed at one gene.
BROAD = [classes[0] for classes in COPY_CLASSES.values()]


@dataclass(frozen=True)
class Layer:
    """One assay's alterations of some genes."""

    #: Tumours x genes: a class of alteration, "" for none, NaN if not measured.
    classes: pd.DataFrame
    #: The genes that are drivers by this assay; the others' alterations are only shown.
    driving: pd.Index


def mutation_layer(kinds: pd.DataFrame, driving: pd.Index) -> Layer:
    """Put the result of `Mutations.kinds` into words."""
    return Layer(kinds.replace(MUTATION_CLASSES), driving)


def alteration_tables(
    layers: Sequence[Layer], genes: pd.Index, samples: pd.Index
) -> dict[str, pd.DataFrame]:
    """Return ``alterations``, a row for each, and ``altered``: tumours x genes of 0 and 1.

    A tumour is altered if it has a change, other than a broad one, of a kind that makes the gene a
    driver. It is missing if it lacks one of those assays.
    """
    altered, parts = np.zeros((len(samples), len(genes))), []
    for layer in layers:
        classes = layer.classes.reindex(index=samples, columns=genes).to_numpy(dtype=object)
        driving, unknown = genes.isin(layer.driving), pd.isna(classes)
        gene, sample = np.nonzero((~unknown & (classes != "")).T)
        words = classes[sample, gene]
        parts.append({"sample": samples[sample], "gene": genes[gene], "alteration": words})
        counted = driving[gene] & ~np.isin(words, BROAD)
        altered[sample[counted], gene[counted]] += 1
        altered[unknown & driving] = np.nan
    nothing = pd.DataFrame(columns=["sample", "gene", "alteration"], dtype="str")
    table = pd.concat([nothing, *map(pd.DataFrame, parts)], ignore_index=True).astype("str")
    table = table.sort_values("gene", key=genes.get_indexer, kind="stable", ignore_index=True)
    flags = pd.DataFrame(altered.clip(max=1), samples.rename("sample"), genes.rename(None))
    return {"alterations": table, "altered": flags.astype("Int8")}
