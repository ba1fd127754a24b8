"""Finding the objective's highest point on the unit sphere, from several starts at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Bools, Floats
from polars_copula.core.single_index.objective import Objective
from polars_copula.core.threads import spread, tracked

Evaluate = Callable[[Floats], tuple[Floats, Floats]]

RANDOM_STARTS = 5
MOST_STEPS = 300
ROUGH, CONVERGED, FINE = 1e-2, 1e-3, 1e-6
"""Lengths of the gradient of log H at which a climb ends."""
_SKETCHED_FEATURES = 8
_LEAST_PILOT_ROWS, _MOST_PILOT_ROWS = 500, 30_000
_PILOT_PEAKS = 3
_PROMISING_SHARE = 0.25
_LONGEST_STEP = 0.7
_SAME_PEAK = 0.99  # a cosine: 8°
_ROUNDING = 1e-8
_TINY = 1e-30


@dataclass(frozen=True)
class Peaks:
    """The separate ends of the climbs, highest first."""

    directions: Floats
    has_converged: Bools


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None])


def moment_starts(objective: Objective, rng: np.random.Generator) -> Floats:
    """Return the direction whose mean moves most with y, and the two whose spread does."""
    predictors, count = objective.predictors, objective.features.width
    # A few random mixtures of the features have, on average, the sums of squares of them all.
    mixtures = rng.standard_normal((count, _SKETCHED_FEATURES))
    sketch = (objective.matrix @ mixtures - objective.feature_means @ mixtures).T
    means = sketch @ predictors.T
    is_large = objective.rows > _MOST_PILOT_ROWS
    weighted = spread(lambda row: predictors * row @ predictors.T, list(sketch), threaded=is_large)
    spreads = np.stack(list(weighted))
    _, axes = np.linalg.eigh(np.stack([means.T @ means, (spreads @ spreads).sum(axis=0)]))
    return np.vstack([axes[0, :, -1], axes[1, :, -1], axes[1, :, -2]])


def _logarithm(evaluate: Evaluate, directions: Floats) -> tuple[Floats, Floats]:
    """The logarithm of the objective, and its gradient along the sphere."""
    values, gradients = evaluate(directions)
    values = values + _TINY
    gradients -= np.vecdot(gradients, directions)[:, None] * directions
    return np.log(values), gradients / values[:, None]


def _updated(inverses: Floats, moves: Floats, changes: Floats) -> Floats:
    """The BFGS update. Where the objective curves upwards, longer steps are tried instead."""
    curvatures = np.vecdot(moves, changes)[:, None, None]
    is_concave = curvatures > _TINY
    scaled = moves[:, :, None] / np.where(is_concave, curvatures, np.inf)
    images = inverses @ changes[:, :, None]
    weights = (curvatures + changes[:, None] @ images) / 2
    half = (weights * scaled - images) * scaled.mT
    return np.where(is_concave, inverses + half + half.mT, 2 * inverses)


def climb(evaluate: Evaluate, starts: Floats, tolerance: float, label: str | None = None) -> Peaks:
    """Run BFGS from all starts in step, so that they share each call into NumPy.

    A climb that comes close to a higher one is dropped.
    """
    directions = _unit(starts)
    heights, slopes = _logarithm(evaluate, directions)
    inverses = np.tile(np.eye(starts.shape[1]) / 3, (len(starts), 1, 1))
    reaches, is_kept = np.full(len(starts), _LONGEST_STEP), np.ones(len(starts), bool)
    for _ in tracked(range(MOST_STEPS), MOST_STEPS, label):
        is_near = np.abs(directions @ directions.T) > _SAME_PEAK
        is_kept &= ~(is_near & is_kept & (heights > heights[:, None])).any(axis=1)
        is_open = (np.vecdot(slopes, slopes) > tolerance**2) & (reaches > _ROUNDING)
        active = np.flatnonzero(is_kept & is_open)
        if len(active) == 0:
            break
        here, slope = directions[active], slopes[active]
        steps = np.vecdot(inverses[active], slope[:, None])
        steps -= np.vecdot(steps, here)[:, None] * here
        lengths = np.sqrt(np.vecdot(steps, steps)) + _TINY
        allowed = np.minimum(lengths, reaches[active])
        steps *= (allowed / lengths)[:, None]
        there = _unit(here + steps)
        height, new_slope = _logarithm(evaluate, there)
        rises = height - heights[active] > 1e-4 * np.vecdot(steps, slope) - _ROUNDING
        reaches[active] = np.where(rises, _LONGEST_STEP, allowed / 3)
        moved = active[rises]
        inverses[moved] = _updated(inverses[active], there - here, slope - new_slope)[rises]
        directions[moved], slopes[moved] = there[rises], new_slope[rises]
        heights[moved] = height[rises]
    order = np.flatnonzero(is_kept)[np.argsort(-heights[is_kept], kind="stable")]
    has_converged = np.vecdot(slopes, slopes) <= CONVERGED**2
    return Peaks(directions[order], has_converged[order])


def search(objective: Objective, rng: np.random.Generator, pilot: Peaks | None = None) -> Peaks:
    """Climb from three informed and five random starts. The rows must be in random order.

    On many rows the random starts are climbed on some of them first, and only promising starts go
    on to all rows. `pilot` holds the peaks of the first half, if those are known.
    """
    informed = moment_starts(objective, rng)
    others = rng.standard_normal((RANDOM_STARTS, informed.shape[1]))
    is_large = objective.rows > 2 * _MOST_PILOT_ROWS
    if pilot is None and is_large:
        pilot = climb(objective.head(_MOST_PILOT_ROWS).evaluate, others, ROUGH)
    if pilot is None or objective.rows < 2 * _LEAST_PILOT_ROWS:
        return climb(objective.evaluate, np.vstack([informed, others]), ROUGH)
    starts = np.vstack([informed, pilot.directions[: _PILOT_PEAKS if is_large else None]])
    values = objective.evaluate(starts)[0]
    promising = starts[values >= _PROMISING_SHARE * values.max()]
    return climb(objective.evaluate, promising, ROUGH, "search" if is_large else None)
