"""Pair the features of an assay with the expression of their genes, without copying either."""

from typing import Any

import numpy as np
import pandas as pd

from omicsweave.blocks import as_frame, has
from omicsweave.blocks import rows as rows_of
from omicsweave.errors import DataError, examples, warn
from omicsweave.numerics.chunks import pieces
from omicsweave.numerics.scaling import column_moments
from omicsweave.wording import count

#: ``GENE---suffix`` names one of several features of a gene.
SUFFIX = "---"
#: Cells handled at once: few enough to stay in the processor's cache.
CHUNK_CELLS = 200_000
MIN_SAMPLES = 3


class Assay:
    """A table of samples x features, read a few features at a time.

    ``genes`` maps features to symbols. A feature that it lacks stands for the gene of its own name.
    """

    def __init__(
        self, table: Any, name: str, genes: pd.Series | None = None, samples: pd.Index | None = None
    ) -> None:
        frame = as_frame(table, name)
        if samples is not None:
            frame = rows_of(frame, samples)
        self.name = name
        self.samples = frame.index
        self.features = frame.columns.astype(str)
        if self.features.has_duplicates:
            repeated = examples(self.features[self.features.duplicated()].unique())
            raise DataError(f"Block '{name}' repeats the features {repeated}. Name each once.")
        # A large block may be stored in single precision, and is then widened a piece at a time.
        values = frame.to_numpy()
        self.values = (values if values.dtype == np.float32 else frame.to_numpy(dtype=float)).T
        self.genes = self.features
        if self.features.str.contains(SUFFIX, regex=False).any():
            self.genes = self.features.str.replace(f"{SUFFIX}.*", "", regex=True)
        if genes is not None:
            known = pd.Index(genes[~genes.index.duplicated()].reindex(self.features).astype("str"))
            self.genes = self.genes.where(known.isna(), known)

    @property
    def means(self) -> pd.Series:
        """Each gene's mean; of several features, the highest."""
        means = pd.Series(column_moments(self.values.T)[0], self.genes)
        return means.groupby(level=0).max() if self.genes.has_duplicates else means

    @np.errstate(invalid="ignore")
    def take(self, features: np.ndarray, samples: pd.Index) -> np.ndarray:
        """Return features (by position) x samples, NaN at a position of -1 or an unknown sample."""
        columns = self.samples.get_indexer(samples)
        if not self.values.size:
            return np.full((len(features), len(samples)), np.nan)
        block = self.values[features]
        if not np.array_equal(columns, np.arange(block.shape[1])):
            block = block.take(columns, axis=1)
        block = block.astype(float, copy=False)
        block[features < 0] = np.nan
        block[:, columns < 0] = np.nan
        if not np.isfinite(block.sum()):
            block[np.isinf(block)] = np.nan
        return block

    def named(self, features: pd.Index) -> np.ndarray:
        """Return features (by id) x all samples, NaN for one that is not here."""
        return self.take(self.features.get_indexer(features), self.samples)

    def locate(self, features: Any, genes: Any) -> np.ndarray:
        """Find each feature by its id or else by its gene; -1 where neither is here.

        Of several features of a gene, the one with the highest mean stands for it.
        """
        if self.features.equals(features):
            return np.arange(len(features))
        found = self.features.get_indexer(features)
        if (found >= 0).all():
            return found
        chosen = np.arange(len(self.genes))
        if self.genes.has_duplicates:
            chosen = self.best_per_gene(column_moments(self.values.T)[0])
        by_gene = np.append(chosen, -1)[self.genes[chosen].get_indexer(genes)]
        return np.where(found >= 0, found, by_gene)

    def best_per_gene(self, merit: np.ndarray) -> np.ndarray:
        """Return the position of each gene's feature of most merit; ties go to the first name."""
        by_name = self.features.argsort()
        order = by_name[np.argsort(-merit[by_name], kind="stable")]
        return np.sort(order[~self.genes[order].duplicated()])


class Pairs:
    """The features of an assay whose gene has expression, in the samples that have both.

    Samples are sorted by id, so that permutations do not depend on the order of the input. With
    ``one_per_gene`` a gene keeps only its most variable feature.
    """

    def __init__(
        self, expression: Assay, other: Assay, *, one_per_gene: bool = False, quiet: bool = False
    ) -> None:
        self.expression, self.other = expression, other
        self.samples = common_samples(expression, other, quiet=quiet)
        candidates = np.arange(len(other.features))
        if one_per_gene and other.genes.has_duplicates:
            rows = other.samples.get_indexer(self.samples)
            candidates = other.best_per_gene(column_moments(other.values.T, rows)[1])
        partners = expression.locate(other.features[candidates], other.genes[candidates])
        if not (partners >= 0).any():
            raise no_shared_gene(expression, other)
        self.in_other, self.in_expression = candidates[partners >= 0], partners[partners >= 0]

    def __len__(self) -> int:
        return len(self.in_other)

    @property
    def names(self) -> pd.DataFrame:
        """``gene``, ``block``, ``feature`` and ``expression_feature`` of each pair."""
        columns = {
            "gene": self.expression.genes[self.in_expression],
            "block": self.other.name,
            "feature": self.other.features[self.in_other],
            "expression_feature": self.expression.features[self.in_expression],
        }
        return pd.DataFrame(columns)

    def read(self, which: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Return expression and the other assay, as pairs x samples. A gap in one is in both."""
        y = self.expression.take(self.in_expression[which], self.samples)
        x = self.other.take(self.in_other[which], self.samples)
        gaps = np.isnan(x) | np.isnan(y)
        x[gaps] = y[gaps] = np.nan
        return y, x

    def beside(self, third: Assay) -> np.ndarray:
        """Return the position of each pair in a third assay, or -1."""
        return third.locate(self.other.features[self.in_other], self.other.genes[self.in_other])

    def chunks(self) -> list[slice]:
        """Cut the pairs into pieces of a handy size."""
        return chunks(len(self), len(self.samples))


def no_shared_gene(first: Assay, second: Assay) -> DataError:
    """Return the error that shows some ids of both."""
    return DataError(
        f"Blocks '{first.name}' and '{second.name}' share no gene: the first has "
        f"{examples(first.genes, 3)}, the second {examples(second.genes, 3)}. Name the features "
        "of both by gene symbol, or map the probes to genes."
    )


def pair_each(expression: Assay, others: list[Assay], *, needed: bool = True) -> list[Pairs]:
    """Pair each assay with expression, or warn; but raise if one is ``needed`` and none pairs."""
    paired, errors = [], []
    for other in others:
        try:
            paired.append(Pairs(expression, other))
        except DataError as error:
            errors.append(error)
    if needed and not paired:
        raise errors[0]
    for problem in errors:
        warn(f"A block was not compared with expression. {problem}")
    return paired


def chunks(n_rows: int, width: int, cells: int = CHUNK_CELLS) -> list[slice]:
    """Cut ``n_rows`` rows of ``width`` cells into pieces of about ``cells``."""
    return pieces(n_rows, cells // max(width, 1))


def common_samples(expression: Assay, other: Assay, *, quiet: bool = False) -> pd.Index:
    """Return the sorted samples that both assays have, and warn of expression left unused."""
    shared = expression.samples[has(other.samples, expression.samples)].sort_values()
    if len(shared) < MIN_SAMPLES:
        raise DataError(
            f"Blocks '{expression.name}' and '{other.name}' share {len(shared)} tumours, and at "
            f"least {MIN_SAMPLES} are needed: the first has {examples(expression.samples, 3)}, "
            f"the second {examples(other.samples, 3)}."
        )
    if not quiet and (lost := len(expression.samples) - len(shared)):
        tumours = count(lost, "tumour with expression lacks", "tumours with expression lack")
        warn(f"{tumours} '{other.name}'; {len(shared)} have both.")
    return shared


def stack(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Join the columns that were computed chunk by chunk."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
