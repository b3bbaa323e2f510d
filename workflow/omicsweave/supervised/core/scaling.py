"""Tell a new platform from a new mix of tumours, and bring a block to the training scale.

A cohort of one subtype moves the feature means along the axes on which training tumours differ,
and loses variance along them. A platform moves all features alike, or each its own way.
"""

from dataclasses import dataclass, field

import numpy as np

from omicsweave.catalog.kinds import DISCRETE
from omicsweave.errors import DataError, warn
from omicsweave.numerics.scaling import centre_and_scale
from omicsweave.prepare.recipe import FittedRecipe

#: Patients needed to estimate a new platform's own means and spreads.
COHORT_SIZE = 15
#: Shifts of the means, in training deviations: one common to all features that is worth undoing;
#: what a mix of tumours leaves off the axes; and what only a platform does.
COMMON_SHIFT, MIX_SHIFT, PLATFORM_SHIFT = 0.15, 0.22, 0.5
#: The chi-square that a common shift needs.
COMMON_EVIDENCE = 20.0
#: A change in the features' spreads, as a log ratio, that no mix of tumours explains.
PLATFORM_SPREAD = 0.3
#: The share of an axis's variance that even a noisy platform keeps.
KEPT_VARIANCE = 0.6
#: The prior variance of a cohort's position on an axis: the least, and per share of variance lost.
LEAST_PRIOR, PRIOR_PER_LOSS = 0.05, 4.0
#: The error in the means, in training deviations, from which a centred cohort's calls are checked.
NOTABLE_ERROR = 0.2
DRAWS = 20


@dataclass(frozen=True)
class Rescaled:
    """A block's values on the training scale."""

    values: np.ndarray
    #: ``training``, ``shift``, ``cohort`` or ``sample``.
    scaling: str
    #: Draws x features, in training deviations: other means that the cohort may truly have.
    errors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    #: Whether the block is on another platform, with too few patients to mend that.
    unmended: bool = False


def distances(x: np.ndarray, recipe: FittedRecipe) -> np.ndarray:
    """Return each sample's root mean square z-score."""
    z = x - recipe.means
    z /= recipe.scales
    z[gaps := np.isnan(z)] = 0.0
    return np.sqrt(np.einsum("ij,ij->i", z, z) / np.maximum(z.shape[1] - gaps.sum(axis=1), 1))


def rescale(
    name: str, x: np.ndarray, recipe: FittedRecipe, usual: np.ndarray, n_patients: int, how: str
) -> Rescaled:
    """Apply a scaling, or for ``auto`` choose one. ``usual`` is the range of `distances`."""
    if recipe.kind in (*DISCRETE, "counts"):
        return Rescaled(x, "training")
    if how == "cohort" and n_patients < 3:
        raise DataError(f"Block '{name}' has {n_patients} patient(s): too few for cohort scaling.")
    if how == "auto":
        made = _choose(x, recipe, usual, n_patients)
    elif how == "cohort":
        means, scales = centre_and_scale(x)
        made = Rescaled((x - means) / scales * recipe.scales + recipe.means, how)
    else:
        made = Rescaled(_scale_samples(x, recipe) if how == "sample" else x, how)
    done = {
        "shift": "one shift and stretch, common to all its features, was undone",
        "cohort": "each feature was standardised within the new cohort",
        "sample": "each sample was shifted and stretched to match",
    }
    if made.scaling in done:
        warn(f"Block '{name}' was brought to the training scale: {done[made.scaling]}.")
    return made


def _choose(x: np.ndarray, recipe: FittedRecipe, usual: np.ndarray, n_patients: int) -> Rescaled:
    def is_usual(values: np.ndarray) -> bool:
        return bool(usual[0] <= np.median(distances(values, recipe)) <= usual[1])

    made, shift = Rescaled(x, "training"), _Shift(x, recipe, n_patients)
    if shift.is_common:
        made = Rescaled((x - shift.offset) / shift.stretch, "shift")
    # The sampling error of the means is allowed for.
    moved = shift.residual > PLATFORM_SHIFT**2 + 2 / n_patients
    if n_patients >= COHORT_SIZE:
        foreign = moved or not is_usual(made.values) or spreads_differ(made.values, recipe)
        if not foreign and not shift.centred:
            return made
        by_feature = _by_feature(x, recipe, n_patients)
        return by_feature if foreign or by_feature.errors.std() > NOTABLE_ERROR else made
    if not is_usual(made.values) and is_usual(mended := _scale_samples(x, recipe)):
        made = Rescaled(mended, "sample")
        moved = _Shift(mended, recipe, n_patients).residual > PLATFORM_SHIFT**2 + 2 / n_patients
    return Rescaled(made.values, made.scaling, unmended=bool(moved))


class _Shift:
    """The cohort's means, parted into a common shift and stretch, the mix, and a residual.

    In units of ``spreads``, the means are ``offset + stretch * training means``, plus the axes
    times the cohort's ``position`` on them, plus independent noise. ``prior`` is the variance of
    each position, as a share of the training tumours' own.
    """

    def __init__(
        self,
        x: np.ndarray,
        recipe: FittedRecipe,
        n_patients: int,
        spreads: np.ndarray | None = None,
        prior: np.ndarray | float = 1.0,
    ) -> None:
        self.measured = seen = ~np.isnan(x).all(axis=0)
        unit, trained = (recipe.scales if spreads is None else spreads)[seen], recipe.means[seen]
        gap = (centre_and_scale(x)[0][seen] - trained) / unit
        # Where training features were centred, their means say nothing of a stretch.
        stretches = spreads is not None or trained.std() > np.median(unit)
        common = np.column_stack([np.ones(len(unit)), trained][: 1 + stretches]) / unit[:, None]
        axes, k = _axes(recipe)[seen], common.shape[1]
        design = np.hstack([common, axes * np.sqrt(prior)])
        left = gap - design @ np.linalg.lstsq(design, gap)[0]
        spare = len(gap) - design.shape[1]
        self.residual = float(left @ left / spare) if spare > 2 else 0.0
        #: Means that vary less than sampling allows were centred, and say nothing of the mix.
        self.centred = self.residual < 0.02 / n_patients
        noise = 1 / n_patients if self.centred else self.residual
        ridge = np.r_[np.full(k, 1e-9), np.ones(axes.shape[1])]
        covariance = np.linalg.inv(design.T @ design / noise + np.diag(ridge))
        fitted = covariance @ (design.T @ gap) / noise
        self.offset, self.stretch = fitted[0], 1 + fitted[1:k].sum()
        self.is_common = bool(
            spare > 2
            and self.stretch > 0.1
            and np.mean((common @ fitted[:k]) ** 2) > COMMON_SHIFT**2
            and fitted[:k] @ np.linalg.solve(covariance[:k, :k], fitted[:k]) > COMMON_EVIDENCE
        )
        self.axes, self.position, self.left = design[:, k:], fitted[k:], gap - design @ fitted
        self.covariance = np.eye(axes.shape[1]) if self.centred else covariance[k:, k:]


def _axes(recipe: FittedRecipe) -> np.ndarray:
    """Return features x axes: the z-scores of a tumour one deviation along each axis."""
    return recipe.basis / np.sqrt(1 + np.sum(recipe.basis**2) / len(recipe.basis))


def _log_spreads(x: np.ndarray, recipe: FittedRecipe) -> tuple[np.ndarray, float, float]:
    """Return each feature's log ratio of spreads, their middle, and their true scatter."""
    ratios = np.log(centre_and_scale(x)[1] / recipe.scales)
    varies = np.nanmax(x, axis=0, initial=-np.inf) > np.nanmin(x, axis=0, initial=np.inf)
    low, middle, high = np.quantile(ratios[varies] if varies.any() else 0.0, [0.16, 0.5, 0.84])
    scatter = np.sqrt(max((high - low) ** 2 / 4 - 0.5 / len(x), 0.0))
    return np.where(varies, ratios, middle), float(middle), float(scatter)


def spreads_differ(x: np.ndarray, recipe: FittedRecipe) -> bool:
    """Say whether the features' spreads show another platform.

    A subtype narrows some features, but only a platform widens as many, or changes them all.
    """
    if recipe.kind == "copy_number":  # Quiet and unstable genomes differ in just this way.
        return False
    _, middle, scatter = _log_spreads(x, recipe)
    uneven = scatter > PLATFORM_SPREAD and middle + scatter > PLATFORM_SPREAD / 2
    return uneven or abs(middle) > 2 * PLATFORM_SPREAD


def _by_feature(x: np.ndarray, recipe: FittedRecipe, n_patients: int) -> Rescaled:
    """Standardise each feature, and give the cohort back the means that its mix explains."""
    ratios, middle, scatter = _log_spreads(x, recipe)
    trust = scatter**2 / (scatter**2 + 0.5 / n_patients)
    spreads = recipe.scales * np.exp(middle + trust * (ratios - middle))
    z = (x - centre_and_scale(x)[0]) / spreads
    # A part of a population that has lost variance along an axis lies off its centre by as much.
    axes = _axes(recipe) * ~np.isnan(x).all(axis=0)[:, None]
    lengths = np.maximum(np.sum(axes**2, axis=0), 1e-12)
    kept = (np.nan_to_num(z) @ axes).var(axis=0, ddof=1) / (lengths * (lengths + 1))
    expected = np.clip(np.median(kept), KEPT_VARIANCE, 1) if len(kept) else 1.0
    lost = np.maximum(1 - kept / expected * (1 + np.sqrt(1 / n_patients)), 0)
    prior = PRIOR_PER_LOSS * lost + LEAST_PRIOR + 1 / n_patients
    shift = _Shift(x, recipe, n_patients, spreads, prior)
    own = min((MIX_SHIFT**2 + 1 / n_patients) / max(shift.residual, 1e-12), 1.0)
    z[:, shift.measured] += shift.axes @ shift.position + own * shift.left
    draws = np.random.default_rng(0).standard_normal((DRAWS // 2, len(lengths)))
    errors = np.zeros((DRAWS, x.shape[1]))
    errors[:, shift.measured] = (
        np.vstack([draws, -draws]) @ np.linalg.cholesky(shift.covariance).T @ shift.axes.T
    )
    return Rescaled(z * recipe.scales + recipe.means, "cohort", errors)


def _scale_samples(x: np.ndarray, recipe: FittedRecipe) -> np.ndarray:
    """Give each sample the mean and spread, across its features, of a typical training sample."""
    seen = ~np.isnan(x)
    count = seen.sum(axis=1)
    mean = seen @ recipe.means / count
    spread = np.sqrt(seen @ (recipe.means**2 + recipe.scales**2) / count - mean**2)
    own_mean, own_spread = centre_and_scale(x.T)
    return (x - own_mean[:, None]) * (spread / own_spread)[:, None] + mean[:, None]
