"""The 16 simulated designs of Sathyanarayanan et al. (2020), and how many samples suffice."""

from itertools import product

import pandas as pd

from omicsweave.studies.comparison import PUBLISHED, Value, side_by_side, values

#: By method and samples: scenarios A to D, each without and then with uninformative features.
ACCURACY = {
    ("snf", 60): (0.73, 0.70, 0.73, 0.67, 0.55, 0.45, 0.65, 0.55),
    ("snf", 150): (0.66, 0.61, 0.62, 0.57, 0.58, 0.58, 0.51, 0.56),
    ("bcc", 60): (0.85, 0.77, 0.70, 0.67, 0.35, 0.33, 0.37, 0.43),
    ("bcc", 150): (0.98, 0.98, 0.65, 0.59, 0.64, 0.65, 0.33, 0.45),
    ("icluster", 60): (1.00, 1.00, 0.60, 0.65, 0.60, 0.60, 0.60, 0.60),
    ("icluster", 150): (1.00, 1.00, 1.00, 0.99, 0.63, 0.57, 0.67, 0.67),
    ("diablo", 60): (0.93, 0.73, 0.87, 0.67, 0.47, 0.27, 0.67, 0.47),
    ("diablo", 150): (1.00, 1.00, 0.92, 0.82, 0.66, 0.61, 0.63, 0.71),
}
MEAN_F1 = {
    ("snf", 60): (0.72, 0.68, 0.73, 0.65, 0.53, 0.44, 0.63, 0.54),
    ("snf", 150): (0.65, 0.61, 0.59, 0.55, 0.57, 0.57, 0.51, 0.55),
    ("bcc", 60): (0.84, 0.74, 0.63, 0.60, 0.20, 0.17, 0.24, 0.35),
    ("bcc", 150): (0.98, 0.98, 0.52, 0.47, 0.51, 0.52, 0.17, 0.34),
    ("icluster", 60): (1.00, 1.00, 0.55, 0.59, 0.58, 0.58, 0.58, 0.58),
    ("icluster", 150): (1.00, 1.00, 1.00, 0.99, 0.59, 0.55, 0.66, 0.66),
    ("diablo", 60): (0.92, 0.75, 0.88, 0.67, 0.48, 0.27, 0.67, 0.46),
    ("diablo", 150): (1.00, 1.00, 0.92, 0.81, 0.62, 0.60, 0.57, 0.68),
}
DESIGN = ["scenario", "n_samples", "noisy"]
MEASURES = {"accuracy": "accuracy", "mean_f1": "mean F1", "cpu_seconds": "seconds"}


def published_scores() -> pd.DataFrame:
    """Return the published accuracy and mean F1 of each method on each design."""
    rows = [
        (method, scenario, size, noisy, ACCURACY[method, size][at], MEAN_F1[method, size][at])
        for method, size in ACCURACY
        for at, (scenario, noisy) in enumerate(product("ABCD", (False, True)))
    ]
    return pd.DataFrame(rows, columns=["method", *DESIGN, "accuracy", "mean_f1"])


def with_published(fits: pd.DataFrame) -> pd.DataFrame:
    """Put the published scores of the designs and methods that ran above our fits."""
    ran = fits[["method", *DESIGN]].drop_duplicates()
    published = published_scores().merge(ran).assign(settings=PUBLISHED)
    return pd.concat([published, fits], ignore_index=True)


def compare(fits: pd.DataFrame) -> pd.DataFrame:
    """Set each design's published scores beside our means over the seeds."""
    groups = with_published(fits).groupby([*DESIGN, "method", "settings"], sort=False)
    means = groups[list(MEASURES)].mean().rename(columns=MEASURES)
    cells: list[Value] = []
    for (scenario, size, noisy, method, column), row in means.iterrows():
        task = f"{scenario}, {size} samples{', noisy' if noisy else ''}"
        cells += values(task, method, column, row.dropna().to_dict())
    return side_by_side(cells)


def by_factor(fits: pd.DataFrame) -> pd.DataFrame:
    """Average each measure over all designs, and over those of each scenario, size and noise."""
    scores = with_published(fits).assign(all="designs")
    parts = {
        factor: scores.groupby([scores[factor].astype(str), "method", "settings"], sort=False)[
            list(MEASURES)
        ].mean()
        for factor in ("all", *DESIGN)
    }
    return pd.concat(parts, names=["factor", "level", "method", "settings"]).reset_index()


def samples_needed(fits: pd.DataFrame, target: float) -> pd.DataFrame:
    """Find the fewest samples from which the mean accuracy stays at or above the target.

    A fit that failed counts as no better than chance, a third. ``samples_needed`` is missing where
    the largest size falls short.
    """
    keys = ["scenario", "noisy", "run"]
    accuracy = fits.assign(accuracy=fits["accuracy"].fillna(1 / 3))
    means = accuracy.pivot_table("accuracy", keys, "n_samples", sort=False).sort_index(axis=1)
    holds = (means >= target).iloc[:, ::-1].cummin(axis=1).iloc[:, ::-1]
    needed = holds.idxmax(axis=1).where(holds.any(axis=1)).astype("Int64")
    return means.add_prefix("accuracy_at_").assign(samples_needed=needed).reset_index()
