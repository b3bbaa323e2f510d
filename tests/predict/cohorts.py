"""A training cohort and new cohorts drawn from one population, as files."""

import numpy as np
import pandas as pd

from tests.support import write_config

KINDS = {"rna": "expression", "meth": "methylation"}
WIDTHS = {"rna": 50, "meth": 30}


def draw(n, seed, prefix):
    """Return two blocks and a sheet. Three classes shift every feature, and set the hazard."""
    population, rng = np.random.RandomState(0), np.random.RandomState(seed)
    codes, ids = np.arange(n) % 3, pd.Index([f"{prefix}{i:03d}" for i in range(n)], name="sample")
    blocks = {}
    for name, width in WIDTHS.items():
        means, shifts = population.normal(size=width), population.normal(0, 0.8, (3, width))
        x = shifts[codes] + rng.normal(size=(n, width))
        x = 8 + 2 * means + x if name == "rna" else 1 / (1 + np.exp(-means - x / 2))
        blocks[name] = pd.DataFrame(x.round(4), ids, [f"{name}_{j}" for j in range(width)])
    sheet = pd.DataFrame({"class": np.array(["A", "B", "C"])[codes]}, ids)
    sheet["age"] = rng.normal(60, 9, n).round()
    sheet["days"] = np.ceil(1000 * rng.exponential(np.exp(-1.3 * codes)))
    return blocks, sheet.assign(died=(rng.random_sample(n) < 0.85).astype(int))


def cohort_settings(folder, blocks, sheet=None, kinds=KINDS, **keys):
    """Write a cohort's files, and return its part of a config."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"blocks": {}, **keys}
    for name, block in blocks.items():
        block.T.rename_axis("feature").to_csv(folder / f"{name}.tsv", sep="\t")
        settings["blocks"][name] = {"path": f"{name}.tsv", "kind": kinds.get(name, "continuous")}
    if sheet is not None:
        sheet.to_csv(folder / "samples.tsv", sep="\t")
        settings["samples"] = "samples.tsv"
    return settings


def new_config(folder, blocks, sheet=None, **keys):
    return write_config(
        folder, {"cohorts": {"new": cohort_settings(folder, blocks, sheet, **keys)}}
    )


OUTCOMES = {"label": "class", "survival": {"time": "days", "event": "died"}, "covariates": ["age"]}
QUICK = {"folds": 3, "repeats": 1}
METHODS = {
    "ensemble": QUICK,
    "risk_model": QUICK,
    "diablo": QUICK | {"grid": [10], "rule": "vote"},
    "component_models": QUICK | {"trees": 20, "classifier": "forest"},
    "concatenation": {"k": 3},
    "ajive": {"resamples": 50},
}
