"""Somatic calls, from a MAF or a 0/1 matrix, in the one form that the tests read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.drivers.core.assay import Assay
from omicsweave.errors import DataError, examples

#: What each of a MAF's classes does to the protein. Calls of other classes lie outside it.
CLASSES = {
    **dict.fromkeys(("Nonsense_Mutation", "Frame_Shift_Del", "Frame_Shift_Ins"), "truncating"),
    **dict.fromkeys(("Splice_Site", "Translation_Start_Site", "Nonstop_Mutation"), "truncating"),
    **dict.fromkeys(("In_Frame_Del", "In_Frame_Ins"), "in-frame"),
    "Missense_Mutation": "missense",
    "Silent": "silent",
}
#: A mutation of which a matrix says no more.
UNCLASSED = "mutation"
#: From the most disruptive down.
KINDS = ("truncating", "missense", "in-frame", UNCLASSED, "silent")
MAF_COLUMNS = {
    "tumor_sample_barcode": "sample",
    "hugo_symbol": "gene",
    "start_position": "position",
    "variant_classification": "variant_class",
    "hgvsp_short": "protein_change",
}
#: What stands before the codon in a change of protein, such as ``p.Q209L``.
CHANGE, RESIDUE = r"^(?:\S*p\.)?\(?", "[A-Za-z*]{0,3}"
#: Calls of one tumour within so many bases come of one event.
ONE_EVENT = 10


@dataclass(frozen=True)
class Mutations:
    """The coding mutations of some tumours."""

    #: Sorted, with those that have no call.
    samples: pd.Index
    #: ``sample``, ``gene``, ``kind`` (of `KINDS`), and where known ``chromosome``, ``position``,
    #: ``protein_change`` and ``codon``.
    calls: pd.DataFrame
    #: From a matrix with gaps, samples x genes: whether the gene was sequenced.
    sequenced: pd.DataFrame | None = None

    @cached_property
    def altering(self) -> pd.DataFrame:
        """The calls that change the protein."""
        return self.calls[self.calls["kind"] != "silent"]

    @property
    def burden(self) -> pd.Series:
        """Each tumour's number of those."""
        counts = self.altering["sample"].value_counts().reindex(self.samples, fill_value=0)
        return counts.rename("n_mutations")

    def flags(self, genes: pd.Index) -> pd.DataFrame:
        """Return samples x genes: 1 if the protein is changed, else 0, NaN if not sequenced."""
        flags, calls = np.zeros((len(self.samples), len(genes))), self.altering
        gene = genes.get_indexer(calls["gene"])
        flags[self.samples.get_indexer(calls["sample"])[gene >= 0], gene[gene >= 0]] = 1.0
        return self._where_sequenced(pd.DataFrame(flags, self.samples, genes))

    def kinds(self, genes: pd.Index) -> pd.DataFrame:
        """Return samples x genes: the most disruptive kind, "" for none, NaN if not sequenced."""
        calls = self.altering[self.altering["gene"].isin(genes)].sort_values("kind")
        calls = calls.drop_duplicates(["sample", "gene"])
        kinds = np.full((len(self.samples), len(genes)), "", dtype=object)
        cells = self.samples.get_indexer(calls["sample"]), genes.get_indexer(calls["gene"])
        kinds[cells] = calls["kind"].to_numpy()
        return self._where_sequenced(pd.DataFrame(kinds, self.samples, genes, dtype=object))

    def _where_sequenced(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.sequenced is None:
            return table
        return table.where(self.sequenced.reindex(columns=table.columns, fill_value=True))


def read_mutations(
    table: Any, tumours: pd.Index | None = None, genes: pd.Series | None = None
) -> Mutations:
    """Take a table of calls, or tumours x genes, for these ``tumours`` or else for all."""
    if isinstance(table, Mutations):
        return table
    if isinstance(table, pd.DataFrame) and len(table.columns) < 1000:
        named = table.rename(columns=lambda name: MAF_COLUMNS.get(key := str(name).lower(), key))
        if "sample" in named or "gene" in named:
            return _from_calls(named.loc[:, ~named.columns.duplicated()], tumours)
    assay = Assay(table, "mutations", genes, tumours)
    samples = assay.samples.sort_values()
    values = assay.take(np.arange(len(assay.features)), samples)
    if (values < 0).any():
        raise DataError("Block 'mutations' has negative values. Give 1 for a mutation, else 0.")
    gene, sample = np.nonzero(values > 0)
    calls = pd.DataFrame({"sample": samples[sample], "gene": assay.genes[gene], "kind": UNCLASSED})
    sequenced = None
    if (gaps := np.isnan(values)).any():
        sequenced = pd.DataFrame(~gaps, assay.genes, samples).groupby(level=0).any().T
    return Mutations(samples, _tidy(calls.drop_duplicates()), sequenced)


def _from_calls(table: pd.DataFrame, tumours: pd.Index | None) -> Mutations:
    if lacking := [name for name in ("sample", "gene", "variant_class") if name not in table]:
        raise DataError(
            f"The table of mutations has no column {examples(lacking)}. Give a MAF, with "
            "Tumor_Sample_Barcode, Hugo_Symbol and Variant_Classification."
        )
    samples = (pd.Index(table["sample"].unique()) if tumours is None else tumours).sort_values()
    calls = table.assign(kind=table["variant_class"].map(CLASSES))
    if len(calls) and calls["kind"].isna().all():
        raise DataError(
            f"No mutation has a coding class: found {examples(table['variant_class'].unique())}. "
            "Spell classes as a MAF does, such as Missense_Mutation."
        )
    calls = calls[calls["sample"].isin(samples)].dropna(subset=["gene", "kind"])
    return Mutations(samples, _tidy(calls))


def _tidy(calls: pd.DataFrame) -> pd.DataFrame:
    """Sort the calls, find their codons, and keep one call of each event."""
    columns = ["sample", "gene", "kind", "chromosome", "position", "protein_change"]
    calls = calls.reindex(columns=columns).astype({"position": float, "protein_change": "str"})
    calls["kind"] = pd.Categorical(calls["kind"], KINDS, ordered=True)
    which, changes = pd.factorize(calls["protein_change"])
    codons = changes.str.extract(rf"{CHANGE}{RESIDUE}(\d+)", expand=False).astype(float)
    calls["codon"] = np.append(codons, np.nan)[which]
    gene, sample = (pd.factorize(calls[name], sort=True)[0] for name in ("gene", "sample"))
    kind, position = calls["kind"].cat.codes.to_numpy(), calls["position"].to_numpy()
    order = np.lexsort((position, kind, sample, gene))
    alike = (np.diff(np.array([gene, sample, kind])[:, order]) == 0).all(axis=0)
    repeated = np.append(False, alike & (np.diff(position[order]) <= ONE_EVENT))[: len(order)]
    return calls.iloc[order[~repeated]].reset_index(drop=True)
