"""Settle the genome build of each block's positions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import GERMLINE
from omicsweave.config.cohort import BlockSettings, CohortSettings
from omicsweave.io.genes import locate, plain_chromosomes
from omicsweave.io.genome import GENOMES, Genome, chromosomes, genome_named
from omicsweave.io.matrix import Matrix
from omicsweave.io.probe_map import placed_genes, read_probe_map
from omicsweave.prepare.draft import Draft
from omicsweave.prepare.links import at_genes

#: So many rows are compared with their genes, at least and at most.
FEWEST, MOST = 10, 2000
SAYS_SO = "as its file says"


@dataclass(frozen=True)
class Evidence:
    """A build, and what says so."""

    genome: Genome
    reason: str


def settle_genomes(blocks: list[Draft], settings: CohortSettings) -> None:
    """Set each matrix's ``genome``: from the config, else its own files, else the cohort's.

    It stays None where nothing shows it. That stops the run if the block needs it.
    """
    segmented = [block for block in blocks if block.matrix.layout == "segments"]
    if settings["species"] != "human":
        for block in segmented:
            if not block.spec["gene_positions"]:
                raise block.fault(
                    f"positions of {settings['species']} genes do not ship. Give "
                    "`gene_positions` to map the segments to genes."
                )
        return
    own = {block.name: _in_data(block.matrix, block.spec) for block in blocks}
    shown = {name: found.genome for name, found in own.items() if found}
    shown |= {b.name: named for b in blocks if (named := genome_named(b.spec["genome"]))}
    shared = None
    if stated := genome_named(settings["genome"]):
        shared = Evidence(stated, "as the config says")
    elif len(set(shown.values())) == 1:
        name, genome = next(iter(shown.items()))
        shared = Evidence(genome, f"like block '{name}'")
    for block in blocks:
        matrix, spec, found = block.matrix, block.spec, own[block.name]
        named = genome_named(spec["genome"])
        _check_statement(block, found, named, stated)
        if named:
            found = Evidence(named, "as the config says")
        found = found or _in_maps(spec) or shared
        matrix.genome = found.genome if found else None
        if found and not spec["simulate"] and _has_positions(block):
            block.record("genome", {"genome": found.genome, "reason": found.reason})
            if found.genome != (named or stated):
                block.note(f"{block} is taken to be on {_called(found)}.")
            if not spec["gene_positions"] and _overruns(_places(matrix))[found.genome]:
                block.warn(
                    f"{block} has positions beyond the ends of {found.genome}'s "
                    "chromosomes. For another build, such as hg18, give `gene_positions`."
                )
    _check_variants(blocks)
    for block in segmented:
        require_genome(block, "to map its segments to genes")


def cohort_genome(blocks: list[Draft]) -> Genome | None:
    """Return the build of the cohort's segments, else of its calls, else of its first block."""
    matrices = (block.matrix for block in blocks)
    ranked = sorted(matrices, key=lambda m: (m.layout != "segments", m.records is None))
    return next((genome_named(matrix.genome) for matrix in ranked if matrix.genome), None)


def require_genome(block: Draft, purpose: str) -> None:
    """Stop and ask, unless the block's genes can be placed."""
    if block.matrix.genome is None and not block.spec["gene_positions"]:
        why = (
            "its positions fit neither GRCh37 nor GRCh38. Give `gene_positions` of its build."
            if all(_overruns(_places(block.matrix)).values())
            else "its files do not show it. Add `genome: GRCh37` (hg19) or `genome: GRCh38` "
            "(hg38) to the cohort, or to the block if blocks differ."
        )
        raise block.fault(f"the genome build is needed {purpose}, and {why}")


def _called(found: Evidence) -> str:
    return f"{found.genome} ({'hg19' if found.genome == 'GRCh37' else 'hg38'}), {found.reason}"


def _check_statement(
    block: Draft, found: Evidence | None, own: Genome | None, cohorts: Genome | None
) -> None:
    """A block's own `genome` overrules its file's label; nothing overrules the positions."""
    stated = own or cohorts
    if found and stated and stated != found.genome and not (own and found.reason == SAYS_SO):
        raise block.fault(
            f"`genome` is {stated}, but the block is on {_called(found)}. Correct "
            f"`genome`, or give this block its own: `genome: {found.genome}`."
        )


def _has_positions(block: Draft) -> bool:
    return len(_places(block.matrix)) > 0 or bool(block.spec["positions"])


def _places(matrix: Matrix) -> pd.DataFrame:
    """Return the ``chromosome``, ``start``, ``end`` and ``gene`` that the file itself gives."""
    rows = matrix.annotation if matrix.records is None else matrix.records
    if "position" in rows:
        rows = rows.rename(columns={"position": "start"})
    elif "start" not in rows and matrix.features[:100].str.match(r"chr\w+?[:._-]\d").any():
        rows = regions_in(pd.Series(matrix.features))
    elif "start" in rows and "gene" not in rows and matrix.records is None:
        rows = rows.assign(gene=matrix.features.array)
    if "start" not in rows:
        rows = rows.iloc[:0]
    return rows.reindex(columns=["chromosome", "start", "end", "gene"]).dropna(subset="start")


def regions_in(ids: pd.Series) -> pd.DataFrame:
    """Return ``chromosome``, ``start`` and ``end`` of the ids that read like ``chr8:1200-1700``."""
    regions = ids[ids.str.match(r"chr\w+?[:._-]\d")]
    parts = regions.str.extract(r"^chr(\w+?)[:._-](\d+)(?:[-_:](\d+))?(?:[:_]\D.*)?$")
    parts = parts.set_axis(["chromosome", "start", "end"], axis="columns")
    return parts.astype({"start": float, "end": float})


def _in_data(matrix: Matrix, spec: BlockSettings) -> Evidence | None:
    if spec["simulate"]:
        return Evidence("GRCh38", "as every simulation is")
    if spec["gene_positions"]:
        genes = placed_genes(spec)
        found = _by_genes(genes.assign(gene=genes.index.array))
        return Evidence(found.genome, "like its `gene_positions`") if found else None
    if found := _in_places(_places(matrix)):
        return found
    genome = genome_named(matrix.build)
    return Evidence(genome, SAYS_SO) if genome else None


def _in_maps(spec: BlockSettings) -> Evidence | None:
    """A map speaks for its own block only: arrays are often annotated on a newer build."""
    for key, file in (("positions", spec["positions"]), ("probe_map", spec["probe_map"])):
        if file and "start" in (table := read_probe_map(file)):
            genes = table.get("gene", table.index)
            places = table[["chromosome", "start", "end"]].assign(gene=genes.array)
            if found := _in_places(places.dropna(subset="start")):
                return Evidence(found.genome, f"like its `{key}`")
    return None


def _in_places(places: pd.DataFrame) -> Evidence | None:
    if found := _by_genes(places):
        return found
    over = _overruns(places)
    fitting = [genome for genome in GENOMES if not over[genome]]
    if len(fitting) != 1:
        return None
    other = next(genome for genome in GENOMES if over[genome])
    reason = f"since it runs past the end of {other}'s chromosome {over[other][0]}"
    return Evidence(fitting[0], reason)


def _overruns(places: pd.DataFrame) -> dict[Genome, list[str]]:
    """Name, for each build, the chromosomes that are too short for these places."""
    if places.empty:
        return {genome: [] for genome in GENOMES}
    ends = places["end"].astype(float).fillna(places["start"])
    # Programs that work in bins let the last bin overhang.
    slack = np.gcd.reduce(ends.to_numpy(dtype=np.int64)) if ends.nunique() > FEWEST else 1
    last = ends.groupby(places["chromosome"].to_numpy()).max()
    last.index = plain_chromosomes(last.index.to_series())
    return {
        genome: list(last.index[last > chromosomes(genome)["length"].reindex(last.index) + slack])
        for genome in GENOMES
    }


def _by_genes(places: pd.DataFrame) -> Evidence | None:
    """Find the build on which features lie at the genes that they name."""
    named = places.dropna(subset="gene")
    named = named.iloc[:: len(named) // MOST + 1].reset_index(drop=True)
    if len(named) < FEWEST:
        return None
    ids = named["gene"].astype("str").str.replace(r"[;,].*", "", regex=True)
    named["chromosome"] = plain_chromosomes(named["chromosome"])
    near, known = {}, pd.Series(True, named.index)
    for genome in GENOMES:
        genes = locate(ids, genome).reset_index(drop=True)
        near[genome] = at_genes(named, genes)
        known &= genes["start"].notna()
    best, other = sorted(GENOMES, key=lambda genome: -near[genome][known].sum())
    hits, misses = (int(near[genome][known].sum()) for genome in (best, other))
    if hits - misses >= FEWEST and hits >= 0.7 * known.sum() and misses <= 0.6 * hits:
        return Evidence(best, "where its positions lie at their genes")
    return None


def _check_variants(blocks: list[Draft]) -> None:
    """Variants are paired with the genes near them, so both must be on one known build."""
    by_gene = [
        block
        for block in blocks
        if block.kind in ("counts", "expression") and not block.spec["gene_positions"]
        if not _has_positions(block) and not block.spec["probe_map"]
    ]
    for block in blocks:
        if block.kind == "allele_counts" and "gene" not in block.matrix.annotation:
            require_genome(block, "to find the genes of its sites")
        for other in by_gene if block.kind in GERMLINE and _has_positions(block) else ():
            if locate(other.matrix.features[:MOST])["start"].notna().any():
                require_genome(block, f"to find the genes of '{other.name}' near it")
                if not other.spec["genome"]:
                    other.matrix.genome = block.matrix.genome
