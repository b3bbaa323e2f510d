"""Gather the numbers behind a driver run's figures."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln

from omicsweave.catalog.kinds import COPY_NUMBER
from omicsweave.drivers.core.alterations import (
    METHYLATION_CLASSES,
    Layer,
    alteration_tables,
    mutation_layer,
)
from omicsweave.drivers.core.calls import call_copy_number
from omicsweave.drivers.inputs import DriverInputs, symbols
from omicsweave.drivers.methods.driver_consensus.methylation import ABERRANT_BETA
from omicsweave.drivers.report.figures.genes import (
    CALL_NAMES,
    gene_panels,
    genome_plot,
    mixture_panels,
)
from omicsweave.drivers.report.landscape import ONCOPRINT_GENES
from omicsweave.drivers.report.lists import list_names
from omicsweave.report.section import Section
from omicsweave.runs.job import Finished, Job

PANELS, LEAN_PANELS = 12, 4
SEGMENT = ["panel", "x0", "y0", "x1", "y1"]


def add_genome(job: Finished, section: Section, tested: pd.DataFrame) -> None:
    """Draw each gene's evidence at its place, with what lowers expression below the axis."""
    if "score" in tested:
        label, evidence = "Score (square root)", np.sqrt(tested["score"].clip(lower=0))
    elif "z" in tested:
        label, evidence = "Z", tested["z"].abs().where(tested["concordant"], 0.0)
    else:
        smallest = tested["p_value"].where(tested["p_value"] > 0).min()
        label, evidence = "-log10 p", -np.log10(tested["p_value"].clip(lower=smallest) + 1e-300)
    lowers = tested["direction"].isin(["loss", "hyper"])
    if "start" not in tested:
        places = DriverInputs(job).atlas.place(tested["gene"].unique())
        tested = tested.join(places[["chromosome", "start"]], on="gene")
    table = tested.assign(group=list_names(tested), evidence=evidence.mask(lowers, -evidence))
    table = table[["gene", "listed", "group", "evidence", "chromosome", "start"]].dropna()
    if table.empty:
        section.text("No tested gene has a known position, so the genome is not drawn.")
        return
    sides = " Losses and hypermethylation point down." if lowers.any() else ""
    section.figure(
        "genome",
        partial(genome_plot, table, label),
        "Evidence along the genome",
        f"One point per gene and test; listed genes are coloured.{sides}",
        table,
        live=("start", "evidence", "group") if job.leading else None,
    )


def _strongest(job: Job, tested: pd.DataFrame, limit: int) -> pd.DataFrame:
    """Return the best row of the first listed genes, or of the first genes if none is listed."""
    rows = tested[tested["block"].isin(job.block_names)]
    rows = rows[rows["listed"]] if rows["listed"].any() else rows
    return rows.drop_duplicates("gene").head(limit)


def _column(inputs: DriverInputs, role: str, gene: str, feature: str) -> pd.Series | None:
    """Return a block's values of this feature, or else of the gene's first."""
    block = inputs.roles.get(role)
    if block is None:
        return None
    if feature in block.values.columns:
        return block.values[feature]
    own = np.flatnonzero(symbols(block) == gene)
    return block.values.iloc[:, own[0]] if len(own) else None


def _calls(inputs: DriverInputs, gene: str, feature: str) -> pd.Series:
    """Return each tumour's call of one gene; missing where there is none."""
    calls = _column(inputs, "calls", gene, feature)
    ratios = _column(inputs, "copy_number", gene, feature)
    if calls is None and ratios is not None:
        given = inputs.job.parameters
        limits = {key: given[key] for key in ("call_threshold", "high_threshold") if key in given}
        calls = call_copy_number(ratios.to_frame(), **limits).iloc[:, 0]
    calls = pd.Series(dtype=float) if calls is None else calls
    return calls.reindex(inputs.tumours)


def add_panels(job: Finished, section: Section, tested: pd.DataFrame) -> None:
    """Draw the top genes' expression against their alteration, with the method's fit."""
    inputs = DriverInputs(job)
    if "expression_feature" not in tested:
        return
    # The consensus shows the genes whose expression is part of the evidence.
    paired = tested["expression_feature"].notna() & (tested["direction"] != "mutation")
    if job.has_table("loci"):
        paired &= tested["listed"]
    top = _strongest(job, tested[paired], PANELS if job.leading else LEAN_PANELS)
    top = top.loc[[r.Index for r in top.itertuples() if r.feature in job.blocks[r.block].values]]
    if top.empty:
        return
    fits = job.table("fits") if job.has_table("fits") else None
    classes = job.table("classes").set_index("feature") if job.has_table("classes") else None
    points, lines = [], []
    for row in top.itertuples():
        points.append(_points(inputs, row, classes))
        lines += _fit(points[-1].dropna(), row, job, fits)
    table = pd.concat(points).rename_axis("sample").reset_index()
    which = "listed genes" if top["listed"].any() else "genes, none of them listed"
    fit = "the constrained spline" if fits is not None else "the least-squares line"
    section.figure(
        "top_genes",
        partial(gene_panels, table.dropna(), pd.DataFrame(lines, columns=SEGMENT)),
        f"Expression of the strongest {which}",
        f"Each point is a sample. In black, {fit}, or for calls the centre of each group; it is "
        "not adjusted for covariates. Trust a gene less if a few points carry its fit.",
        table,
    )
    if classes is not None:
        _add_mixtures(job, section, top, table)


def _points(inputs: DriverInputs, row: Any, classes: pd.DataFrame | None) -> pd.DataFrame:
    block = inputs.job.blocks[row.block]
    assert inputs.expression is not None
    state = pd.Series("tumour", inputs.tumours, dtype=object)
    if block.kind.startswith("copy_number"):
        state = _calls(inputs, row.gene, row.feature).map(CALL_NAMES).astype(object).fillna(state)
    elif classes is not None and row.feature in classes.index:
        numbers = classes.loc[row.feature].dropna()
        state = numbers.map("state {:.0f}".format).reindex(state.index).astype(object).fillna(state)
    if block.kind == "methylation":
        state = pd.concat([state, pd.Series("normal", inputs.job.cohort.normals, dtype=object)])
    columns = {
        "panel": row.gene if row.direction == "any" else f"{row.gene} ({row.direction})",
        "block": row.block,
        "value": block.values[row.feature],
        "expression": inputs.expression.values[row.expression_feature],
        "state": state,
    }
    return pd.DataFrame(columns, index=state.index).dropna(subset="value")


def _fit(points: pd.DataFrame, row: Any, job: Finished, fits: pd.DataFrame | None) -> list[tuple]:
    """Return the straight pieces of one gene's fit."""
    tumours = points[points["state"] != "normal"]
    x, y, panel = tumours["value"], tumours["expression"], tumours["panel"].iloc[0]
    if job.blocks[row.block].kind in ("copy_number_calls", "mutation"):
        centres = y.groupby(x).agg("median" if hasattr(row, "z_tumour") else "mean")
        return [(panel, call - 0.35, level, call + 0.35, level) for call, level in centres.items()]
    if fits is None:
        slope = x.cov(y) / (x.var() or 1.0)
        lines, edges = [(y.mean() - slope * x.mean(), slope)], [x.min(), x.max()]
    else:
        own = fits[fits["feature"] == row.feature]
        lines = list(zip(own["intercept"], own["slope"], strict=True))
        edges = [x.min(), *own["knot"].dropna(), x.max()]
    return [
        (panel, left, level + slope * left, right, level + slope * right)
        for (level, slope), left, right in zip(lines, edges, edges[1:], strict=False)
    ]


def _add_mixtures(job: Finished, section: Section, top: pd.DataFrame, points: pd.DataFrame) -> None:
    panels = dict(zip(top["feature"], points["panel"].unique(), strict=True))
    components = job.table("components")
    components = components.assign(panel=components["feature"].map(panels)).dropna(subset="panel")
    if components.empty:
        return
    grid = pd.DataFrame({"beta": np.linspace(0.005, 0.995, 100)})
    curves = pd.DataFrame({"panel": list(panels.values())}).merge(components).merge(grid, "cross")
    a, b, beta = curves["a"], curves["b"], curves["beta"]
    log_density = (a - 1) * np.log(beta) + (b - 1) * np.log1p(-beta) - betaln(a, b)
    curves = curves[["panel", "beta"]].assign(
        state="state " + curves["component"].astype(str),
        density=curves["weight"] * np.exp(log_density),
    )
    reference = (
        "Black ticks are normal samples: a state away from them is hyper- or hypomethylated."
        if points["state"].eq("normal").any()
        else "Without normal samples, no state can be called hyper- or hypomethylated."
    )
    section.figure(
        "mixtures",
        partial(mixture_panels, points, curves),
        "Methylation states of the strongest genes",
        "The tumours' beta values in grey, with one curve per fitted state. " + reference,
        curves,
    )


def dosage_alterations(inputs: DriverInputs, tested: pd.DataFrame) -> pd.DataFrame:
    """Return the ``alteration`` of each ``sample`` in the first genes of a test of expression."""
    kinds = {name: block.kind for name, block in inputs.job.blocks.items()}
    drawable = tested["block"].map(kinds).isin([*COPY_NUMBER, "methylation"])
    top = _strongest(inputs.job, tested[drawable], ONCOPRINT_GENES)
    genes = pd.Index(top["gene"])
    classes = pd.DataFrame({row.gene: _classes(inputs, row) for row in top.itertuples()})
    layers = [Layer(classes, genes)]
    if inputs.mutations is not None:
        layers.append(mutation_layer(inputs.mutations.kinds(genes), genes))
    return alteration_tables(layers, genes, inputs.tumours)["alterations"]


def _classes(inputs: DriverInputs, row: Any) -> pd.Series:
    """Name each tumour's change in the row's direction, or else in the commoner one."""
    block = inputs.job.blocks[row.block]
    if block.kind == "methylation":
        beta = block.values[row.feature]
        normal = beta.reindex(inputs.job.cohort.normals).dropna()
        beta = beta.reindex(inputs.tumours)
        shift = beta - (normal if len(normal) else beta).median()
        steps = np.sign(shift) * (shift.abs() > ABERRANT_BETA)
        words = {1: METHYLATION_CLASSES["hyper"], -1: METHYLATION_CLASSES["hypo"]}
    else:
        steps, words = _calls(inputs, row.gene, row.feature), CALL_NAMES
    signs = {"gain": 1, "hyper": 1, "loss": -1, "hypo": -1}
    sign = signs.get(row.direction, np.sign(steps.sum() + 0.5))
    return steps.where(sign * steps > 0).map(words).astype(object).fillna("").where(steps.notna())
