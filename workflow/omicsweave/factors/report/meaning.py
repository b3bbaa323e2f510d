"""Say in words what a run's leading factors track."""

import numpy as np
import pandas as pd

from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.factors.report.run import FactorRun
from omicsweave.interpret.clinical import TECHNICAL
from omicsweave.interpret.enrichment import CONTENT, plain_name
from omicsweave.interpret.report.clinical import SIGNIFICANT, ties_in_words
from omicsweave.io.shipped import cancer_genes
from omicsweave.numerics.design import is_numeric
from omicsweave.report.section import Section
from omicsweave.wording import series

#: The most factors that get a sentence each, and the most marks in it.
DESCRIBED, MOST_MARKS = 3, 3
ALTERATIONS = {*COPY_NUMBER, "mutation"}
#: A factor this strongly tied to a batch or to having an assay is called possibly technical.
TECHNICAL_STRENGTH = 0.3
#: From this correlation a factor is named after a score, and after a chromosome arm.
NAMED, NAMED_ARM = 0.6, 0.4
#: A second feature is named if its loading is this share of the first's.
SECOND = 0.5
#: The fewest samples in a level that is named.
MIN_LEVEL = 5


def marks(run: FactorRun, factor: str, side: int = 1, *, brief: bool = False) -> list[str]:
    """Say what marks the samples at one ``side`` of a factor, in each of its blocks.

    A ``brief`` list has the blocks of alterations, and the strongest other; one with known cancer
    genes, if there is any, says more than miRNAs or metabolites do.
    """
    active = run.shares.loc[factor][run.active.loc[factor]].sort_values(ascending=False).index
    if brief:
        others = [block for block in active if run.job.cohort.kinds[block] not in ALTERATIONS]
        active = active.drop(sorted(others, key=lambda block: not _known(run, block))[1:])
    return [f"{_block_marks(run, factor, block, side)} ({block})" for block in active]


def _known(run: FactorRun, block: str) -> bool:
    cohort = run.job.cohort
    genes = cohort.blocks[block].features["gene"]
    return bool((cancer_genes(cohort.species).index.get_indexer(genes) >= 0).any())


def _highest(run: FactorRun, factor: str, ties: pd.DataFrame, side: int) -> pd.DataFrame:
    """Name each grouping with the level in which this side of the factor is commonest."""
    sheet, scores = run.job.cohort.samples, side * run.scores[factor]

    def named(variable: str) -> str:
        if variable not in sheet or is_numeric(sheet[variable]):
            return variable
        groups = scores.groupby(sheet[variable])
        sizes = groups.count()
        return f"{variable} {groups.median()[sizes >= min(MIN_LEVEL, sizes.max())].idxmax()}"

    return ties.assign(variable=ties["variable"].map(named))


def _arms(run: FactorRun, factor: str) -> pd.Series:
    """Return the one or two arms that a factor of copy number follows."""
    if run.kinds(factor).isdisjoint(COPY_NUMBER):
        return pd.Series(dtype=float)
    sizes = run.arms[factor].abs().nlargest(2)
    return run.arms.loc[sizes.index[sizes >= max(NAMED_ARM, 0.7 * sizes.max())], factor]


def _block_marks(run: FactorRun, factor: str, name: str, side: int) -> str:
    block, loadings = run.job.cohort.blocks[name], side * run.loadings[name][factor]
    if block.kind in COPY_NUMBER and len(arms := _arms(run, factor)):
        return series("no " * (side * r < 0) + str(arm) for arm, r in arms.items())
    if block.kind == "mutation" and abs(rho := run.burden(name, factor)) >= NAMED:
        return f"{'many' if side * rho > 0 else 'few'} mutated genes"
    order = np.argsort(-(sizes := np.abs(loadings.to_numpy())), kind="stable")[:2]
    heaviest = loadings.iloc[order[sizes[order] >= SECOND * sizes.max()]]
    if block.kind == "mutation":
        heaviest = heaviest.sort_values(ascending=False)
    down, up = ("wild-type", "mutated") if block.kind == "mutation" else ("low", "high")
    signed = zip(run.labels(name, heaviest.index), heaviest, strict=True)
    return series(dict.fromkeys(f"{up if weight > 0 else down} {what}" for what, weight in signed))


def state_meaning(
    run: FactorRun,
    section: Section,
    associations: pd.DataFrame,
    gene_sets: pd.DataFrame | None,
    links: pd.DataFrame,
) -> None:
    """Describe the leading factors, name what the others add, and flag technical ones."""
    found = associations[associations["q_value"] < SIGNIFICANT]
    found = found.sort_values("p_value", kind="stable")
    technical = found["role"].isin(TECHNICAL)
    suspect = found[technical & (found["strength"] >= TECHNICAL_STRENGTH)].drop_duplicates("score")
    clinical = found[~technical]
    tracked = links.loc[links["strength"] >= NAMED, "score"]
    known = {*clinical["score"], *tracked} - {*suspect["score"], *run.job.summary["offset_factors"]}
    telling = [f for f in run.main if f in known or _alters(run, f)]
    leading = telling[:DESCRIBED] or run.ranked[:1]
    for factor in leading:
        _describe(run, section, factor, clinical[clinical["score"] == factor], links)
    if rest := _beyond(run, leading, clinical, associations):
        section.finding(rest, "headline", evidence="associations")
    if len(suspect):
        tied = (
            f"{series(rows['score'])} with {variable} (strength up to {rows['strength'].max():.2f})"
            for variable, rows in suspect.groupby("variable", sort=False)
        )
        section.finding(
            f"Some {run.title} factors may be technical, as they go with a batch or with having "
            f"an assay: {'; '.join(tied)}.",
            "warning",
            evidence="associations",
        )
    subjects = found["endpoint"].fillna(found["variable"])
    table = run.factors.loc[run.ranked, ["main", "blocks", "largest_share", "recurrence"]].assign(
        high_means=["; ".join(marks(run, factor)) for factor in run.ranked],
        pathway=[_score(f, links) or _gene_set(f, gene_sets) for f in run.ranked],
        goes_with=subjects.groupby(found["score"]).agg(lambda names: series(names.unique(), 4)),
    )
    section.heading("The factors in words")
    section.table(
        "factor_summary",
        table.fillna({"goes_with": ""}),
        "What each factor is",
        "Main factors first. Recurrence is the correlation of the factor as found in each "
        "half of the patients. Pathway is the score that the factor follows most, or else "
        "the gene set most enriched in its loadings.",
    )


def _alters(run: FactorRun, factor: str) -> bool:
    """Say whether a factor ties an alteration to another assay."""
    return run.parts[factor] != "individual" and not run.kinds(factor).isdisjoint(ALTERATIONS)


def _describe(
    run: FactorRun, section: Section, factor: str, ties: pd.DataFrame, links: pd.DataFrame
) -> None:
    """Describe a factor's high end, or its low one if that is where its arms are altered."""
    side, cohort = -1 if (_arms(run, factor).head(1) < 0).any() else 1, run.job.cohort
    if not (named := marks(run, factor, side, brief=True)):
        return
    if len(named) < MOST_MARKS and (score := _score(factor, links, side)):
        named.insert(0, score)
    survival = ties["role"] == "survival"
    endpoint = ties["endpoint"].isin(ties.loc[survival, "endpoint"].head(1))
    # A column that restates one of the factor's own events is no evidence for a headline.
    apart = ties[~survival & ties["restates"].isna()]
    first = pd.concat([_highest(run, factor, apart.head(1), side), ties[endpoint]])
    turned = (side * first["effect"]).mask(first["role"] == "survival", first["effect"] ** side)
    words = ties_in_words(first.assign(effect=turned), cohort, ratios=False)
    section.finding(
        f"A {'high' if side > 0 else 'low'} {factor} means {', '.join(named)}"
        f"{f', and goes with {words}' * bool(words)}.",
        "headline",
        evidence="factor_summary",
    )
    if survival.any() or len(ties) > len(apart.head(1)):
        others = _highest(run, factor, ties[~survival], 1)
        words = ties_in_words(pd.concat([ties[survival], others]), cohort, limit=6)
        section.finding(f"A high {factor} goes with {words}.", evidence="associations")


def _score(factor: str, links: pd.DataFrame, side: int = 1) -> str:
    """Name the estimated score that a factor follows; purity or content, if nearly the best."""
    own = links[(links["score"] == factor) & (links["strength"] >= NAMED)]
    if own.empty:
        return ""
    best = own.loc[(own["strength"] + 0.1 * own["variable"].isin(CONTENT)).idxmax()]
    return f"{'high' if side * best['effect'] > 0 else 'low'} {plain_name(best['variable'])}"


def _gene_set(factor: str, gene_sets: pd.DataFrame | None) -> str:
    if gene_sets is None or (own := gene_sets[gene_sets["list"] == factor]).empty:
        return ""
    best = own.loc[own["p_value"].idxmin()]
    return f"{plain_name(best['name'])} {best['direction']}"


def _beyond(run: FactorRun, leading: list[str], clinical: pd.DataFrame, tests: pd.DataFrame) -> str:
    """Name the variables that only other factors go with, and say so if none goes with any."""
    endpoints = list(tests["endpoint"].dropna().unique())
    if tests["role"].isin(TECHNICAL).all():
        return ""
    if clinical.empty:
        what = " or ".join(["a clinical variable"] * tests["endpoint"].hasnans + endpoints)
        return f"No {run.title} factor goes with {what} (q < {SIGNIFICANT})."
    subjects = clinical["endpoint"].fillna(clinical["variable"])
    new = ~subjects.isin(subjects[clinical["score"].isin(leading)])
    first = clinical.groupby(subjects)["score"].transform("first")
    best = clinical[new & (clinical["score"] == first) & clinical["restates"].isna()]
    sentences = []
    if len(best):
        groups = best.groupby("score", sort=False)
        ties = (
            f"{factor} goes with {ties_in_words(rows, run.job.cohort)}" for factor, rows in groups
        )
        sentences.append(f"Of the other factors, {series(ties, limit=4)}.")
    if without := [name for name in endpoints if name not in set(subjects)]:
        sentences.append(
            f"No {run.title} factor goes with {' or '.join(without)} (q < {SIGNIFICANT})."
        )
    return " ".join(sentences)
