"""Run a driver method on the tumours of a cohort."""

from typing import Any

import pandas as pd

from omicsweave.blocks import has
from omicsweave.drivers.core.assay import Assay, pair_each
from omicsweave.drivers.core.positions import UNPLACED
from omicsweave.drivers.inputs import WITHOUT_EXPRESSION, DriverInputs
from omicsweave.drivers.result import Drivers
from omicsweave.errors import NotApplicable, examples, warn
from omicsweave.runs.job import Job, Output
from omicsweave.wording import series

#: How the methods text names each kind of evidence in the consensus.
EVIDENCE = {
    "mutation": "the significance of their mutations",
    "copy_number": "focal peaks of copy number",
    "methylation": "recurrent methylation that their expression follows",
}


def run(job: Job) -> Output:
    """Hand the method its data and settings, and name the blocks in its tables."""
    inputs, name = DriverInputs(job), job.method.name
    _require_genes(inputs)
    arguments = inputs.data.arguments(name)
    if name == "plrs":
        arguments["probabilities"] = inputs.probabilities()
    elif name == "driver_consensus":
        arguments["evidence"] = inputs.evidence()
    elif name == "trans_effects":
        arguments["consensus"] = next(iter(inputs.evidence().values()), None)
    result = job.method.function(**arguments, **job.settings)
    _warn_of_unused(inputs)

    names = {} if name == "cis_correlation" else {r: b.name for r, b in inputs.roles.items()}
    if methylation := names.get("methylation"):
        names |= {f"{role}+methylation": f"{own}+{methylation}" for role, own in names.items()}
    tables = {"genes": result.genes, **result.details}
    return Output({key: _renamed(t, names) for key, t in tables.items()}, _summary(inputs, result))


def vet(job: Job) -> None:
    """Raise what `run` would, as far as that shows without a test being made."""
    inputs = DriverInputs(job)
    _require_genes(inputs)
    data = inputs.data
    if job.method.name == "copy_number_peaks" and data.segments is None:
        block = inputs.roles.get("copy_number") or inputs.roles["calls"]
        if block.features["start"].notna().mean() < 0.5:
            raise NotApplicable(UNPLACED)
    if job.method.name not in WITHOUT_EXPRESSION or inputs.roles.keys() == {"methylation"}:
        if data.expression is None:
            raise NotApplicable("Methylation counts only beside the expression of its genes.")
        others = [Assay(table, name, data.genes) for name, table in data.blocks.items()]
        pair_each(Assay(data.expression, "expression", data.genes), others)


def _summary(inputs: DriverInputs, result: Drivers) -> dict[str, Any]:
    genes, expression = result.genes, inputs.expression
    if "tumours" in result.details:
        n_samples = len(result.details["tumours"])
    else:
        assert expression is not None
        others = inputs.have(inputs.others.values(), inputs.tumours)
        n_samples = int((has(expression.values.index, inputs.tumours) & others).sum())
    own = inputs.others if inputs.job.method.name == "cis_correlation" else inputs.roles
    used = [block.name for block in (expression, *own.values()) if block]
    summary = {
        "expression": expression and expression.name,
        "blocks_used": [name for name in inputs.blocks if name in used],
        "n_samples": n_samples,
        "genes_tested": genes["gene"][genes["p_value"].notna()].nunique(),
        "genes_listed": genes["gene"][genes["listed"]].nunique(),
        **result.facts,
    }
    if "adjust" in inputs.job.parameters:
        columns = [] if inputs.covariates is None else list(inputs.covariates)
        summary["adjusted_for"] = ", ".join(columns) or "no covariates"
        summary["adjusted"] = f" (adjusted for {series(columns, limit=20)})" if columns else ""
    if inputs.composition is not None:
        summary["cell_mixture_by"] = list(inputs.composition)
    if "evidence" in summary:
        summary["ranked_by"] = series(EVIDENCE[kind] for kind in summary["evidence"])
    return summary


def _require_genes(inputs: DriverInputs) -> None:
    """Skip the method if it lacks a block once the unmapped ones are set aside, or else warn."""
    job, kinds = inputs.job, {name: block.kind for name, block in inputs.blocks.items()}
    for name in sorted(job.blocks.keys() - kinds.keys()):
        message = (
            f"Block '{name}' has no feature that stands for a gene: it begins with "
            f"{examples(job.blocks[name].values.columns[:3])}. Give it a `probe_map` to use it."
        )
        if job.method.obstacle(kinds, {}):
            raise NotApplicable(message)
        warn(message)


def _warn_of_unused(inputs: DriverInputs) -> None:
    job = inputs.job
    if repeats := len(inputs.measured) - len(inputs.tumours):
        warn(f"{repeats} further tumour samples of the same patients were left out.")
    used = {block.kind: block.name for block in inputs.roles.values()}
    for name, block in inputs.blocks.items():
        if job.method.name != "cis_correlation" and used.get(block.kind, name) != name:
            warn(
                f"Of the {block.kind} blocks, '{used[block.kind]}' was used and '{name}' was not. "
                "Choose with `blocks`."
            )


def _renamed(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    if "block" not in table or not names:
        return table
    codes, blocks = pd.factorize(table["block"].astype("str"))
    own = pd.array([names.get(block, block) for block in blocks], dtype="str")
    return table.assign(block=own.take(codes, allow_fill=True))
