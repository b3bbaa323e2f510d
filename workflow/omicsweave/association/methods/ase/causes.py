"""What a gene's allelic imbalance goes with: a phenotype, nearby variants or methylation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from omicsweave.association.core.outcome import plain_test
from omicsweave.numerics.design import design_matrix, term_columns
from omicsweave.numerics.fdr import benjamini_hochberg
from omicsweave.numerics.ranks import normal_scores

#: Fewest patients in a test, and fewest that differ from the commonest value.
LEAST_PATIENTS, LEAST_MINORITY = 10, 3
COLUMNS = ["gene", "kind", "predictor", "n_samples", "direction", "p_value", "q_value"]


@dataclass(frozen=True)
class Predictors:
    """A block of candidate causes, and for each gene the positions of its own columns."""

    kind: str
    block: pd.DataFrame
    of_gene: Mapping[str, np.ndarray]

    @cached_property
    def _stored(self) -> np.ndarray:
        """Features x samples. A table held column by column is copied at every conversion."""
        return self.block.to_numpy().T

    def read(self, gene: str, samples: pd.Index) -> tuple[pd.Index, np.ndarray]:
        """Return the gene's usable predictors, as names and as samples x predictors."""
        columns, rows = self.of_gene[gene], self.block.index.get_indexer(samples)
        values = self._stored[columns].take(rows, axis=1).T.astype(float)
        values[rows < 0] = np.nan
        seen = (~np.isnan(values)).sum(axis=0)
        usable = seen >= LEAST_PATIENTS
        if self.kind == "variant":
            # A regulatory variant sets the two copies apart only where it is heterozygous.
            values = np.where(np.isnan(values), np.nan, np.rint(values) == 1)
            carriers = np.nansum(values, axis=0)
            usable &= np.minimum(carriers, seen - carriers) >= LEAST_MINORITY
        return self.block.columns[columns[usable]].astype("str"), values[:, usable]


def associate(
    genes: pd.DataFrame,
    phenotype: pd.Series | None,
    predictors: list[Predictors],
    covariates: pd.DataFrame | None,
) -> pd.DataFrame:
    """Test each gene's imbalance, from one row per gene and patient, against each candidate.

    Imbalance is the normal score of the distance from the balanced share. Shallow counts lie
    further from it by chance alone, and depth follows expression, so the expected noise is a
    covariate. False discovery rates are kept apart for each kind of candidate.
    """
    samples = pd.Index(genes["sample"].unique())
    design = design_matrix(covariates, samples).to_numpy()
    terms = None if phenotype is None else term_columns(phenotype).reindex(samples).to_numpy()
    at = samples.get_indexer(pd.Index(genes["sample"]))
    found: list[tuple] = []
    size, noise = genes["gap"].abs().to_numpy(), genes["noise"].to_numpy()
    for gene, rows in genes.groupby("gene").indices.items():
        if len(rows) < LEAST_PATIENTS:
            continue
        scores = normal_scores(size[rows, None])
        held = np.column_stack([design[at[rows]], noise[rows], noise[rows] ** 2])
        if phenotype is not None and terms is not None:
            found += _phenotype_test(gene, str(phenotype.name), scores, terms[at[rows]], held)
        for source in (source for source in predictors if gene in source.of_gene):
            names, values = source.read(gene, samples[at[rows]])
            tests = names, (~np.isnan(values)).sum(axis=0), *plain_test(values, scores, held)
            found += [(gene, source.kind, *row) for row in zip(*tests, strict=True)]
    table = pd.DataFrame(found, columns=COLUMNS[:-1]).dropna(subset="p_value")
    table["direction"] = np.sign(table["direction"].astype(float)).map({1: "up", -1: "down"})
    table["q_value"] = table.groupby("kind")["p_value"].transform(benjamini_hochberg)
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def _phenotype_test(
    gene: str, name: str, scores: np.ndarray, terms: np.ndarray, held: np.ndarray
) -> Iterator[tuple]:
    known = ~np.isnan(terms).any(axis=1)
    if known.sum() >= LEAST_PATIENTS:
        effect, p = plain_test(scores[known], terms[known], held[known])
        yield gene, "phenotype", name, known.sum(), effect[0] if terms.shape[1] == 1 else 0, p[0]
