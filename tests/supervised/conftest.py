"""Small cohorts with a planted class and hazard."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.supervised import component_models, diablo, ensemble

QUICK = {
    ensemble: {},
    diablo: {"grid": (5, 15)},
    component_models: {"trees": 50, "ranks": 3, "joint_rank": 2},
}


@pytest.fixture(params=QUICK, ids=lambda method: method.__name__)
def classifier(request):
    """Each classifier, with settings that keep it quick."""

    def run(blocks, labels, **options):
        return request.param(blocks, labels, **QUICK[request.param] | {"repeats": 1} | options)

    return run


@pytest.fixture
def planted():
    """Make blocks in which the first ten features follow the class, and a sheet."""

    def make(sizes=(20, 20, 20), signal=1.5, seed=0, widths=(40, 25)):
        rng = np.random.default_rng(seed)
        codes = np.repeat(np.arange(len(sizes)), sizes)
        ids = pd.Index([f"s{i:03d}" for i in range(len(codes))])
        blocks = {}
        for name, width in zip("abc", widths, strict=False):
            x = rng.normal(size=(len(codes), width))
            x[:, :10] += signal * (codes[:, None] == np.arange(min(width, 10)) % len(sizes))
            blocks[name] = pd.DataFrame(x + 5, ids, [f"{name}{j}" for j in range(width)])
        sheet = pd.DataFrame({"label": [f"K{c}" for c in codes]}, ids)
        sheet["age"], sheet["sex"] = rng.normal(60, 9, len(ids)), rng.choice(["f", "m"], len(ids))
        sheet["time"] = rng.exponential(np.exp(-signal * codes))
        return blocks, sheet.assign(event=(rng.random(len(ids)) < 0.8).astype(int))

    return make
