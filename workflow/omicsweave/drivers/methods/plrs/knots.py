"""The copy-number states of each gene, and the knots between them.

States are numbered 0 (loss), 1 (neutral), 2 (gain) and 3 (amplification); -1 is an unused sample.
"""

import numpy as np

N_STATES, NEUTRAL, GAIN, AMPLIFIED, UNUSED = 4, 1, 2, 3, -1
CUTS = 1000


def states_and_knots(
    x: np.ndarray, calls: np.ndarray, min_obs: int, merge: bool, chances: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's state (genes x samples), and the knot below each state (genes x 4).

    A state that is absent, or the lowest, has NaN for its knot. ``chances`` holds the call
    probabilities, 4 x genes x samples.
    """
    state = np.where(np.isnan(x + calls), UNUSED, np.maximum(calls, -1) + 1).astype(np.int8)
    sizes = state_sizes(state)
    lone = (sizes[:, GAIN] == 0) | (merge & (sizes[:, AMPLIFIED] < min_obs))
    state[lone[:, None] & (state == AMPLIFIED)] = GAIN
    state = _without_rare(state, min_obs, merge)
    knots = _knots(x, state, chances)

    relabelled = segments(x, state, knots, inclusive=True)
    sizes = state_sizes(relabelled)
    again = ((sizes > 0) & (sizes < min_obs)).any(axis=1)
    if again.any():
        state[again] = _without_rare(relabelled[again], min_obs, merge)
        own = None if chances is None else chances[:, again]
        knots[again] = _knots(x[again], state[again], own)
    return state, knots


def state_sizes(state: np.ndarray) -> np.ndarray:
    """Count each gene's samples in each state."""
    return np.column_stack([np.count_nonzero(state == s, axis=1) for s in range(N_STATES)])


def segments(
    x: np.ndarray, state: np.ndarray, knots: np.ndarray, *, inclusive: bool = False
) -> np.ndarray:
    """Give each used sample the state of the stretch between knots in which it lies."""
    lowest = (state_sizes(state) > 0).argmax(axis=1)
    segment = np.repeat(lowest.astype(np.int8)[:, None], x.shape[1], axis=1)
    above = np.greater_equal if inclusive else np.greater
    for upper in range(1, N_STATES):
        np.maximum(segment, above(x, knots[:, [upper]]) * np.int8(upper), out=segment)
    segment[state == UNUSED] = UNUSED
    return segment


def _without_rare(state: np.ndarray, min_obs: int, merge: bool) -> np.ndarray:
    """Discard the samples of rare states, or move them to the nearest state that is not rare."""
    common, levels = state_sizes(state) >= min_obs, np.arange(N_STATES)
    target = np.full((len(state), N_STATES + 1), UNUSED, dtype=np.int8)
    target[:, :N_STATES] = np.where(common, levels, UNUSED)
    if merge:
        distance = np.abs(levels[:, None] - levels) + 0.1 * np.abs(levels - NEUTRAL)
        nearest = np.where(common[:, None, :], distance, np.inf).argmin(axis=2)
        target[:, :N_STATES] = np.where(common.any(axis=1, keepdims=True), nearest, UNUSED)
    return np.take_along_axis(target, state, axis=1)


def _knots(x: np.ndarray, state: np.ndarray, chances: np.ndarray | None) -> np.ndarray:
    knots = np.full((len(x), N_STATES), np.nan)
    lower, lower_top = np.zeros(len(x), dtype=int), np.full(len(x), np.nan)
    for upper in range(N_STATES):
        member = state == upper
        values = np.where(member, x, np.nan)
        knots[:, upper] = (lower_top + np.fmin.reduce(values, axis=1)) / 2
        if chances is not None:
            for g in np.flatnonzero(~np.isnan(knots[:, upper])):
                pair = [lower[g], upper]
                knots[g, upper] = _likeliest_knot(x[g], state[g], pair, chances[pair, g])
        present = member.any(axis=1)
        lower[present], lower_top[present] = upper, np.fmax.reduce(values, axis=1)[present]
    return knots


def _likeliest_knot(
    x: np.ndarray, state: np.ndarray, pair: list[int], chances: np.ndarray
) -> float:
    """Find the cut that best agrees with the two states' call probabilities."""
    used = np.flatnonzero(state != UNUSED)
    used = used[np.argsort(x[used], kind="stable")]
    ordered = x[used]
    cuts = np.linspace(x[state == pair[0]].min(), x[state == pair[1]].max(), CUTS)
    gains = np.append(0.0, np.cumsum(np.nan_to_num(chances[0, used] - chances[1, used])))
    below = np.searchsorted(ordered, cuts, side="right")
    best = below[np.argmax(gains[below] > gains[below].max() - 1e-12)]
    return ordered[np.clip([best - 1, best], 0, len(ordered) - 1)].mean()
