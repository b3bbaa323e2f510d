"""Cross-validation folds that are stratified and keep each group of samples whole."""

import numpy as np


def stratified_folds(
    strata: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each sample's fold, from 0; there are fewer folds if there are fewer groups.

    ``strata`` and ``groups`` are integer codes. Groups are dealt out like cards, in random order
    within their rarest stratum. scikit-learn's splitter costs a second to import, and gives the
    same folds for many seeds when groups differ in size.
    """
    _, groups = np.unique(groups, return_inverse=True)
    n_groups = int(groups.max()) + 1
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(n_groups, len(rarity))
    np.minimum.at(rarest, groups, rarity[strata])
    order = np.lexsort((rng.random(n_groups), rarest))
    fold_of_group = np.empty(n_groups, dtype=int)
    fold_of_group[order] = np.arange(n_groups) % n_folds
    return fold_of_group[groups]


def splits(folds: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the positions of each fold's training samples and of its held-out samples."""
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]
