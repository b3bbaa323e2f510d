"""Link the families: drivers and factors against subtypes, and genes that analyses agree on."""

import pandas as pd

from omicsweave.blocks import rows
from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.interpret.links import against_groups, agreement_by_chance, genes_in_common
from omicsweave.io.genes import to_symbols
from omicsweave.io.output import read_table
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.section import Section
from omicsweave.report.wording import count, p_text, series
from omicsweave.steps.job import Job
from omicsweave.steps.report.results import Results

DRIVERS, FACTORS, LIST_LENGTH, FDR = 20, 20, 100, 0.05
CIRCULAR = (
    "The subtypes were found in the same data, so these q-values rank the links and do not show "
    "that the subtypes are real."
)


def top_drivers(job: Job, limit: int, *, leads_only: bool = True) -> pd.DataFrame:
    """Return the head of a run's driver list, each gene once; only locus leads, if it has them."""
    genes = job.table("genes")
    keep = genes["listed"].eq(True)
    if leads_only and "lead" in genes:
        keep &= genes["lead"].eq(True)
    top = genes[keep].sort_values("rank").drop_duplicates("gene").head(limit)
    # Other runs and cohorts may know a gene by a newer symbol than this expression file does.
    current = to_symbols(top["gene"]).reindex(top["gene"]).set_axis(top.index)
    return top.assign(gene=current.fillna(top["gene"])).drop_duplicates("gene")


def link_families(results: Results, section: Section) -> None:
    """Add whichever links the leading runs allow."""
    if subtypes := results.lead("subtypes"):
        clusters = subtypes.table("clusters").set_index("sample")["cluster"]
        # Without stable subtypes, a link to them is no news.
        stable = subtypes.summary.get("stable", True)
        if drivers := results.lead("drivers"):
            _link_to_subtypes(_alterations(drivers), "driver", clusters, stable, drivers, section)
        if factors := results.lead("factors"):
            scores = factors.table("scores").set_index("sample").iloc[:, :FACTORS]
            _link_to_subtypes(scores, "factor", clusters, stable, factors, section)
    _agreed_genes(results, section)


def _alterations(job: Job) -> pd.DataFrame:
    """Return each top driver's copy number or methylation, signed so that more is more altered."""
    columns = {}
    for driver in top_drivers(job, DRIVERS).itertuples():
        block = job.cohort.blocks.get(driver.block)
        if block is None:
            continue
        named = getattr(driver, "feature", None)
        features = block.features.index[block.features["gene"].eq(driver.gene).fillna(False)]
        features = [named] if named in block.values else features
        sign = -1 if driver.direction in ("loss", "hypo") else 1
        what = driver.direction
        if what == "any":
            what = "copy number" if block.kind in COPY_NUMBER else block.name
        values = rows(block.values[list(features)], job.cohort.tumours)
        columns[f"{driver.gene} {what}"] = sign * values.mean(axis=1)
    return pd.DataFrame(columns)


def _link_to_subtypes(
    scores: pd.DataFrame, noun: str, clusters: pd.Series, stable: bool, job: Job, section: Section
) -> None:
    table, means = against_groups(scores, clusters, job.cohort.design["patient"], seed=job.seed)
    if table.empty:
        return
    linked = table[(table["q_value"] < FDR) & (table["strength"] >= 0.3)]
    if linked.empty:
        sentence = f"None of the {len(table)} leading {noun}s differs clearly between the subtypes."
    else:
        pairs = series(
            (
                f"{row.score} ({'high' if row.higher else 'low'} in {row.group})"
                for row in linked.itertuples()
            ),
            limit=4,
        )
        verb = "mark a subtype" if noun == "driver" else "separate the subtypes"
        sentence = f"{len(linked)} of the {len(table)} leading {noun}s {verb}: {pairs}."
    section.finding(sentence, "headline" if stable else "result")
    name = f"{noun}s_by_subtype"
    section.heading(f"{noun.capitalize()}s and subtypes")
    more = " Red means more altered." if noun == "driver" else ""
    section.figure(
        name,
        matrix_heatmap(means, "mean, in standard deviations", diverging=True, text=True),
        f"Each {noun} of {job.name} in each subtype",
        f"The subtype's mean, measured from the cohort's.{more} A row with one strong cell marks "
        "that subtype; the clearest rows come first.",
        means.rename_axis(noun),
    )
    section.table(
        name,
        table.rename(columns={"score": noun, "group": "subtype"}),
        f"{noun.capitalize()}s against the subtypes",
        "A Kruskal-Wallis test. Strength runs from 0 to 1, and the subtype is the one furthest "
        f"from the rest. A link counts as clear at q < {FDR} and a strength of 0.3. {CIRCULAR}",
    )


def _agreed_genes(results: Results, section: Section) -> None:
    lists = {job.name: genes for job in results.leading if len(genes := _leading_genes(job))}
    if len(lists) < 2:
        return
    table = genes_in_common(lists)
    measured = [block.features["gene"].dropna() for block in results.cohort.blocks.values()]
    pairs = agreement_by_chance(lists, pd.concat(measured).nunique())
    if table.empty:
        sentence = f"No gene is among the leading {LIST_LENGTH} of more than one analysis."
    else:
        most = table["analyses"].max()
        best = series(table.index[table["analyses"] == most])
        beyond = pairs[pairs["q_value"] < FDR]
        sentence = (
            f"{count(len(table), 'gene leads', 'genes lead')} in more than one analysis, against "
            f"{pairs['expected'].sum():.0f} chance overlaps; {best} in {most} of {len(lists)}."
        )
        if beyond.empty:
            least = p_text(pairs["q_value"].min(), "q")
            sentence += f" No two analyses agree beyond chance (at best {least})."
    section.finding(sentence, "headline")
    section.heading("Genes that several analyses agree on")
    section.table(
        "agreed_genes",
        table,
        "Genes that lead in more than one analysis",
        f"A gene's place among each run's leading {LIST_LENGTH} genes: listed drivers, subtype "
        "markers, the heaviest loadings, predictors chosen in most folds, or significant "
        "associations. The analyses share their data, so agreement is support, not replication.",
    )
    section.table(
        "agreement_of_lists",
        pairs,
        "Overlap of each two lists",
        "Expected is the overlap of random lists of measured genes. Variable genes and neighbours "
        "on a chromosome overlap more than that, so read the p-values as optimistic.",
    )


def _leading_genes(job: Job) -> list[str]:
    """Return a run's leading genes, best first."""
    family, markers = job.method.family, job.folder / "markers.tsv"
    if family == "drivers":
        return top_drivers(job, LIST_LENGTH, leads_only=False)["gene"].tolist()
    if family == "subtypes" and markers.is_file():
        table = read_table(markers, ["block", "feature", "gene"]).sort_values("p_value")
    elif family == "factors":
        table = job.table("loadings")
        weight = table["loading"].abs()
        weight /= (table["loading"] ** 2).groupby(table["block"]).transform("mean") ** 0.5
        table = table.loc[weight[weight > 0].sort_values(ascending=False).index]
    elif family == "supervised":
        table = job.table("features").query("stability >= 0.5")
        table = table.sort_values("importance", ascending=False)
    elif family == "association" and job.has_table("features"):
        table = job.table("features")
        if not {"gene", "q_value"} <= set(table):
            return []
        table = table[table["q_value"] < FDR]
    else:
        return []
    if "gene" not in table:
        genes = pd.concat({name: block.features["gene"] for name, block in job.blocks.items()})
        keys = pd.MultiIndex.from_frame(table[["block", "feature"]])
        table = table.assign(gene=genes.reindex(keys).to_numpy())
    return table["gene"].dropna().drop_duplicates().head(LIST_LENGTH).tolist()
