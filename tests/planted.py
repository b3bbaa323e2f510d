"""Blocks with a known factor structure, to check that a method finds it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd


def planted_blocks(
    n_samples: int,
    widths: Mapping[str, int],
    structure: Sequence[Collection[str]],
    *,
    noise: float = 1.0,
    density: float = 0.5,
    missing: float = 0.0,
    binary: Collection[str] = (),
    seed: int = 1,
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Return blocks and the true scores; ``structure`` names the blocks of each factor.

    Scores and loadings are standard normal, a share ``density`` of the loadings is not 0, and each
    feature's noise has a deviation of 0.5 to 1.5 times ``noise``. A ``binary`` block is drawn
    from the logistic of its signal, around low base rates.
    """
    rng = np.random.default_rng(seed)
    samples = pd.Index([f"s{i:05d}" for i in range(n_samples)])
    scores = rng.standard_normal((n_samples, len(structure)))
    blocks = {}
    for name, width in widths.items():
        shape = len(structure), width
        active = np.array([name in blocks_of for blocks_of in structure])[:, None]
        values = scores @ (rng.standard_normal(shape) * (rng.random(shape) < density) * active)
        if name in binary:
            logits = values + rng.normal(-1.5, 1, width) + rng.logistic(size=values.shape)
            values = (logits > 0).astype(float)
        else:
            values += rng.standard_normal(values.shape) * noise * rng.uniform(0.5, 1.5, width)
        if missing:
            values[rng.random(values.shape) < missing] = np.nan
        features = [f"{name}{j}" for j in range(width)]
        blocks[name] = pd.DataFrame(values, index=samples, columns=features, copy=False)
    return blocks, pd.DataFrame(scores, index=samples).add_prefix("factor_")
