"""Take a cohort's files to a prepared cohort."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.cohort import Block, Cohort
from omicsweave.io.genes import locate
from omicsweave.numerics.tmm import log_cpm


def prepare_cohort(name: str, settings: Mapping[str, Any]) -> Cohort:
    """Read, match and normalise a cohort."""
    blocks = {}
    for block, spec in settings["blocks"].items():
        frame = pd.read_csv(spec["path"], sep="\t", index_col=0, dtype={0: str}).T
        layers, facts = {}, {}
        if spec["kind"] == "categorical":
            levels = sorted(frame.stack().dropna().astype(str).unique())
            codes = {level: i for i, level in enumerate(levels)}
            frame, facts = frame.map(lambda v, c=codes: c.get(str(v), np.nan)), {"levels": levels}
        frame = frame.astype(float).rename_axis(index="sample", columns="feature")
        if spec["kind"] == "counts":
            layers = {"counts": frame}
            frame = pd.DataFrame(log_cpm(frame.to_numpy()), frame.index, frame.columns)
        if spec["kind"] == "intensity":
            frame = np.log2(frame.where(frame > 0))
            frame = frame.sub(frame.median(axis=1), axis=0)
        features = locate(frame.columns)[["gene", "chromosome", "start", "end"]]
        blocks[block] = Block(
            block, spec["kind"], frame, features, layers, spec["filter"], spec["batch"], facts
        )
    ids = dict.fromkeys(sample for block in blocks.values() for sample in block.values.index)
    index = pd.Index(list(ids), name="sample")
    sheet = pd.DataFrame(index=index)
    if settings["samples"]:
        sheet = pd.read_csv(settings["samples"]["path"], sep="\t", index_col=0, dtype={0: str})
        sheet = sheet.astype(dict.fromkeys(sheet.select_dtypes("number"), float)).reindex(index)
    survival = settings["survival"] or {}
    design = pd.DataFrame(index=index)
    design["patient"] = sheet[settings["patient"]].astype(str) if settings["patient"] else index
    tissue = sheet.get("tissue")
    design["normal"] = False if tissue is None else tissue == "normal"
    for column in ("time", "event"):
        design[column] = sheet[survival[column]].mask(design["normal"]) if survival else np.nan
    roles = {settings["patient"], *survival.values()}
    return Cohort(
        name,
        blocks,
        sheet,
        design,
        settings["label"],
        settings["split"],
        tuple(settings["covariates"]),
        tuple(column for column in sheet if column not in roles),
        {
            "inputs": [],
            "flow": [],
            "findings": [],
            "simulated": any(spec["simulate"] for spec in settings["blocks"].values()),
        },
    )
