"""Lists of known cancer genes, and tables of miRNA targets."""

from collections.abc import Iterable, Mapping
from typing import cast

import pandas as pd

from omicsweave.config.annotation import Annotation, CancerGenes, MirnaTargets
from omicsweave.config.blocks import TableFile
from omicsweave.errors import InputError, examples
from omicsweave.io.gene_sets import load_gene_sets
from omicsweave.io.genes import across_species, to_symbols
from omicsweave.io.shipped import Species, cancer_genes, mirna_names
from omicsweave.io.tables import Table, open_table

#: Headings, in lower case and without punctuation, best first.
GENE_COLUMNS = ("targetgene", "hugosymbol", "genesymbol", "symbol", "genename", "gene", "target")
MIRNA_COLUMNS = (
    "mirna",
    "representativemirna",
    "maturemirnaid",
    "mirnaid",
    "microrna",
    "mirfamily",
)
SPECIES_COLUMNS = ("speciesid", "speciestargetgene", "species")
HUMAN = ("9606", "hsa", "human", "homo sapiens")
MIRNA_NAME = r"(?i)([a-z]{3}[-._])?(mir|let)[-._]?\d|MIMAT\d"


def check_annotation(annotation: Annotation) -> None:
    """Read every file that results will be interpreted against, so that a fault shows early."""
    settings = annotation["enrichment"]
    if settings["min_size"] > settings["max_size"]:
        raise InputError(
            f"enrichment: min_size ({settings['min_size']}) is above max_size "
            f"({settings['max_size']}), so no set could be tested. Change one."
        )
    load_gene_sets(annotation)
    read_cancer_genes(annotation["cancer_genes"])
    read_mirna_targets(annotation)


def _first_rows(table: Table) -> pd.DataFrame:
    return pd.DataFrame([table.header, *table.head], dtype="str").iloc[:, : len(table.header)]


def _gene_position(table: Table, named: str | None, key: str) -> int:
    """Find the column of genes: as the config says, by its heading, or else by its content."""
    if named:
        return table.column(named, key)
    if (position := table.find(*GENE_COLUMNS)) is not None:
        return position
    cells = _first_rows(table)
    if cells.shape[1] > 1:  # Counts and ranks would pass for Entrez ids.
        cells = cells.mask(cells.apply(lambda column: column.str.isdigit()))
    known = cells.apply(lambda column: to_symbols(column.dropna()).notna().sum())
    if not known.any():
        raise InputError(
            f"{table.label} has no column of human genes; it starts with "
            f"{examples(table.header)}. Give symbols, Entrez ids or Ensembl ids, or set `{key}`."
        )
    position = int(known.argmax())
    if to_symbols([table.header[position]]).notna().all():
        table.unread_header([f"column {number + 1}" for number in range(len(table.header))])
    return position


def _current(ids: pd.Series) -> pd.Series:
    """Rename genes as a block's features are; an unknown id stays as it is."""
    return ids.map(to_symbols(ids.unique()).dropna()).fillna(ids)


def read_cancer_genes(spec: CancerGenes | None) -> pd.Index:
    """Return the symbols in a list or table of genes; none if ``spec`` is None.

    If the table has a ``citations`` column, as CancerMine's has, a gene needs ``min_citations``
    over all its rows.
    """
    if spec is None:
        return pd.Index([], dtype="str", name="gene")
    with open_table(spec) as table:
        if spec.get("column") or (position := table.find("genenormalized")) is None:
            position = _gene_position(table, spec.get("column"), "column")
        citations = table.find("citations", "citationcount")
        frame = table.frame([position] if citations is None else [position, citations])
    genes = _current(frame.iloc[:, 0])
    if citations is not None:
        totals = pd.to_numeric(frame.iloc[:, 1], errors="coerce").groupby(genes).transform("sum")
        genes = genes[totals >= spec.get("min_citations", 5)]
    found = pd.Index(sorted(set(genes) - {""}), dtype="str", name="gene")
    if to_symbols(found).isna().all():
        raise InputError(
            f"{table.label} yields no human gene (found {examples(found) or 'nothing'}). Check "
            "`column` and `min_citations`."
        )
    return found


def known_cancer_genes(spec: CancerGenes | None, species: Species = "human") -> pd.Series:
    """Return the ``role`` of each shipped cancer gene, and ``unknown`` for those a user adds."""
    own = read_cancer_genes(spec)
    if species != "human" and len(own):
        own = pd.Index(across_species(own, species)["gene"])
    roles = cancer_genes(species)["role"]
    return roles.reindex(roles.index.union(own.unique()), fill_value="unknown").rename_axis("gene")


def _human_rows(table: Table, columns: Mapping[str, int | None]) -> pd.DataFrame:
    """Read the columns that are present, under new names, for human rows only."""
    wanted = {**columns, "species": table.find(*SPECIES_COLUMNS)}
    present = {name: position for name, position in wanted.items() if position is not None}
    frame = table.frame(list(present.values())).set_axis(list(present), axis=1)
    return frame[frame["species"].str.lower().isin(HUMAN)] if "species" in frame else frame


def read_mirna_targets(annotation: Annotation) -> pd.DataFrame:
    """Return ``mirna`` and ``gene`` of each human interaction; no rows if no table is configured.

    With ``mirna_families``, a TargetScan family's targets are listed under each of its members.
    """
    spec = annotation.get("mirna_targets")
    if spec is None:
        return pd.DataFrame(columns=["mirna", "gene"], dtype="str")
    with open_table(spec) as table:
        columns = {
            "mirna": _mirna_position(table, spec),
            "family": table.find("mirnafamily", "mirfamily"),
            "support": table.find("supporttype"),
            "gene": _gene_position(table, spec.get("gene_column"), "gene_column"),
        }
        pairs = _human_rows(table, columns)
    if "support" in pairs:  # miRTarBase also lists interactions that were refuted.
        pairs = pairs[~pairs["support"].str.startswith("Non-")]
    pairs = pairs[(pairs["mirna"] != "") & (pairs["gene"] != "")]
    if pairs.empty:
        raise InputError(f"{table.label} holds no human miRNA with a target. Check the file.")
    pairs = pairs.assign(gene=_current(pairs["gene"]))
    if families := annotation.get("mirna_families"):
        pairs = _with_families(pairs, cast(TableFile, families))
    return pairs[["mirna", "gene"]].drop_duplicates(ignore_index=True)


def _mirna_position(table: Table, spec: MirnaTargets) -> int:
    if column := spec.get("mirna_column"):
        return table.column(column, "mirna_column")
    if (position := table.find(*MIRNA_COLUMNS)) is not None:
        return position
    named = _first_rows(table).apply(lambda column: column.str.match(MIRNA_NAME).sum())
    if not named.any():
        raise InputError(
            f"{table.label} has no column of miRNA names; it starts with {examples(table.header)}. "
            "Set `mirna_column`."
        )
    return int(named.argmax())


def _with_families(pairs: pd.DataFrame, spec: TableFile) -> pd.DataFrame:
    with open_table(spec) as table:
        columns = {
            "mirna": table.column("MiRBase ID", "mirna_families"),
            "name": table.find("mirfamily"),
            "seed": table.find("seedm8"),
        }
        members = _human_rows(table, columns)
    parts = [pairs]
    if "family" in pairs:
        # TargetScan's tables call a family by its seed or by its name.
        for key in {"name", "seed"} & set(members.columns):
            parts.append(pairs[["family", "gene"]].merge(members, left_on="family", right_on=key))
    return pd.concat(parts)[["mirna", "gene"]].sort_values(["mirna", "gene"])


def _mirna_keys(names: pd.Series) -> pd.Series:
    """Spell ``hsa-miR-101-3p.1``, ``hsa.mir.101.3p`` and its accession alike."""
    if names.str.startswith("MIMAT").any():
        names = names.map(mirna_names()).fillna(names)
    keys = names.str.lower().str.replace(r"([35]p)\.\d$", r"\1", regex=True)
    keys = keys.str.replace(r"[._]", "-", regex=True).str.replace(r"^hsa-", "", regex=True)
    return keys.str.replace(r"^(mir|let)(\d)", r"\1-\2", regex=True)


def targets_of(targets: pd.DataFrame, mirnas: Iterable[str]) -> dict[str, pd.Index]:
    """Return the target genes of each of ``mirnas`` that the table knows.

    A name without an arm, such as the precursor ``hsa-mir-16-1``, takes the targets of both arms.
    One with an arm never takes those of the other.
    """
    names = pd.Series(list(mirnas), dtype="str")
    arm_or_copy = r"^((?:mir|let)-\d+[a-z]*)(?:-\d)?(?:-[35]p)?$"
    keys, wanted = _mirna_keys(targets["mirna"]), _mirna_keys(names)
    stems, wanted_stems = (k.str.replace(arm_or_copy, r"\1", regex=True) for k in (keys, wanted))
    exact, by_stem = (k.groupby(k).indices for k in (keys, stems))
    found = {}
    for name, key, stem in zip(names, wanted, wanted_stems, strict=True):
        rows = exact.get(key, exact.get(stem)) if key.endswith("p") else by_stem.get(stem)
        if rows is not None:
            found[name] = pd.Index(targets["gene"].iloc[rows].unique(), dtype="str").sort_values()
    return found
