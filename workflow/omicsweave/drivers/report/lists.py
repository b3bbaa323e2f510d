"""What a driver list holds: known cancer genes, gene sets, and the drivers that were planted."""

from functools import partial

import pandas as pd

from omicsweave.drivers.cancer_genes import list_overlap, overlap_curve
from omicsweave.drivers.inputs import WITHOUT_EXPRESSION
from omicsweave.drivers.report.figures.genes import overlap_curves
from omicsweave.drivers.result import driver_list
from omicsweave.interpret.report.enrichment import add_overrepresentation
from omicsweave.io.annotation import read_cancer_genes
from omicsweave.io.genes import to_symbols
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished
from omicsweave.wording import count, p_text

TOP = 100
CURVE_CAPTION = (
    "Known cancer genes among the first n of the ranking, over the number that a random list of "
    "tested genes would hold. The dashed line is chance, and filled points have p < 0.05."
)


def cancer_overlaps(genes: pd.DataFrame, known: pd.Index) -> pd.DataFrame:
    """Score a run's list (``listed``) and the first n of its ranking (``top``)."""
    ranked = genes.loc[genes["p_value"].notna(), "gene"].drop_duplicates().tolist()
    current = to_symbols(ranked)
    hits = set(current.index[current.isin(known) | current.index.isin(known)])
    own = pd.DataFrame([list_overlap(driver_list(genes), ranked, hits)])
    parts = {"listed": own, "top": overlap_curve(ranked, hits).astype(own.dtypes)}
    return pd.concat(parts, names=["list"]).reset_index("list").reset_index(drop=True)


def add_cancer_genes(job: Finished, section: Section, tested: pd.DataFrame) -> None:
    """Add the overlap with the config's cancer genes, over a range of list lengths."""
    known = read_cancer_genes(job.annotation["cancer_genes"])
    if known.empty:
        return
    table = cancer_overlaps(tested, known)
    own, curve = table.iloc[0], table.iloc[1:].dropna(subset="fold")
    if own["expected"] > 0:
        section.finding(
            f"The {count(own['n'], 'gene')} listed by {job.name} "
            f"include {count(own['observed'], 'known cancer gene')}, {_against_chance(own)}."
            + "".join(
                f" Its top {TOP} hold {row['observed']:.0f}, {_against_chance(row)}."
                for _, row in curve[(curve["n"] == TOP) & (own["n"] != TOP)].iterrows()
            )
        )
    if len(curve) and not job.compared:
        figure = partial(overlap_curves, curve.assign(run=""))
        title = "Known cancer genes by list length"
        section.figure("cancer_genes", figure, title, CURVE_CAPTION, "cancer_genes")
    section.table(
        "cancer_genes",
        table,
        "Known cancer genes",
        "For the list, and for the top n of the ranking: the cancer genes observed, those expected "
        "in a random list of tested genes, their ratio, and the hypergeometric p-value.",
    )
    section.methods(
        f"Driver lists were compared with {len(known):,} known cancer genes by the one-sided "
        "hypergeometric test, against the genes tested."
    )


def _against_chance(row: pd.Series) -> str:
    verdict = "more than" if row["p_value"] < 0.05 else "not clearly more than"
    test = f"{row['fold']:.2f}-fold, {p_text(row['p_value'])}"
    return f"{verdict} the {row['expected']:.1f} of chance ({test})"


def list_names(genes: pd.DataFrame) -> pd.Series:
    """Name each row's list after its direction, or its block where the direction says nothing."""
    names = genes["direction"].where(genes["direction"] != "any", genes["block"])
    if genes.groupby(names)["block"].nunique().max() > 1:
        combined = genes["block"].str.contains("+", regex=False)
        names = names.mask(combined, names + " with methylation")
    return names


def add_enrichment(job: Finished, section: Section, tested: pd.DataFrame) -> None:
    """Test the whole list, and each direction's part of it, against the genes tested for it."""
    # The methods that need no expression test genes that it lacks.
    by_gene = job.method.name in WITHOUT_EXPRESSION
    whole, names = "the whole list", list_names(tested)
    features = tested["gene" if by_gene else "expression_feature"]
    lists, backgrounds = {whole: features[tested["listed"]].unique()}, {whole: features.unique()}
    parts = list(features[tested["listed"]].groupby(names))
    # These and MethylMix find a gene's direction, so it must not narrow the background.
    by_direction = not (by_gene or job.has_table("regression"))
    for name, listed in parts if len(parts) > 1 else ():
        lists[str(name)] = listed.unique()
        backgrounds[str(name)] = features[(names == name) | (not by_direction)].unique()
    add_overrepresentation(
        job,
        section,
        lists,
        backgrounds,
        block=None if by_gene else job.summary["expression"],
        figure=job.leading,
        subject="the driver lists",
    )


def add_truth(job: Finished, section: Section, genes: pd.DataFrame) -> None:
    """On a simulated cohort, score the run against the drivers and passengers that were planted."""
    truth = job.truth("drivers")
    if truth is None:
        return
    kinds = {block.kind.removesuffix("_calls") for block in job.blocks.values()}
    # Mutations are planted in the simulated MAF, and only these methods test them.
    classed = any(b.kind == "mutation" and b.records is not None for b in job.blocks.values())
    if not (classed and job.method.name in WITHOUT_EXPRESSION):
        kinds.discard("mutation")
    listed = pd.Index(driver_list(genes))
    planted = truth[truth["kind"].isin(kinds) & (truth["role"] != "passenger")]
    scores = {}
    if len(planted):
        scores["share of planted drivers listed"] = planted["gene"].isin(listed).mean()
    kinds &= set(truth["kind"])
    causes = [name for name, b in job.blocks.items() if b.kind.removesuffix("_calls") in kinds]
    if len(caused := pd.Index(driver_list(genes[genes["block"].isin(causes)]))):
        false = ~caused.isin(truth["gene"])
        scores["share of listed genes with no planted effect"] = false.mean()
    focal = genes[genes["gene"].isin(planted.loc[planted["role"] == "focal_driver", "gene"])]
    if "lead" in genes and len(focal):
        scores["share of focal drivers that lead their locus"] = focal["lead"].mean()
        scores[f"worst rank of the {len(focal)} focal drivers"] = focal["rank"].max()
    section.fact("truth", scores)
