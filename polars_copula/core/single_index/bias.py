"""How far the predictors' own distribution pulls the fitted direction away from the true one.

HSIC also rewards an index whose values fall in clusters, so dummies, or predictors that are
curved functions of each other, bias its maximiser. The share of the response's features that a
smooth regression on the index explains has no such bias, and serves as the yardstick.
"""

from functools import partial

import numpy as np
from scipy.special import chdtrc

from polars_copula.core.arrays import Floats
from polars_copula.core.single_index import bumps
from polars_copula.core.single_index.objective import Index, Objective
from polars_copula.core.single_index.search import ROUGH, climb, moment_starts
from polars_copula.core.threads import spread

_LEVEL = 0.005
_RIDGE = 5e-3
_MOST_ROWS = 100_000  # beyond this the noise of the yardstick only widens intervals a little more


def explained(hsic: Objective, directions: Floats) -> tuple[Floats, Floats]:
    """Return tr M C⁻¹ Mᵀ and its gradient at each direction; C is the covariance of the bumps."""

    def run(direction: Floats) -> tuple[float, Floats]:
        index = Index(hsic, direction[None])
        own = Index(Objective(hsic.predictors, bumps.features_of(index.points[0])), direction[None])
        ridge = _RIDGE * np.eye(index.grid.size)
        weights = np.asarray(np.linalg.solve(own.moments + ridge, index.moments.mT), np.float64)
        pulls = index.gather(1, weights.mT) - own.gather(1, weights @ weights.mT)
        return np.sum(weights.mT * index.moments), hsic.predictors @ pulls[0] * (2 / hsic.rows)

    values, gradients = zip(*spread(run, list(directions), threaded=False), strict=True)
    return np.array(values), np.array(gradients)


def _is_pulled(index: Index) -> bool:
    """Test the part of the gradient that t alone explains. It is noise if E[Z | t] is linear."""
    (points,), (pulls,), predictors = index.points, index.pulls, index.objective.predictors
    cells = ((points - points.min()) * 4).astype(np.int64)
    means = np.bincount(cells, pulls)[cells] / np.bincount(cells)[cells]
    means -= means.mean() + points * (points @ means) / (points @ points)
    part, spread = predictors @ means, means @ means
    return bool(spread > 0 and chdtrc(len(predictors) - 1, part @ part / spread) < _LEVEL)


def _is_far_from_normal(predictors: Floats) -> bool:
    """Jarque and Bera's test on the whitened predictors together."""
    terms, rows = predictors.shape
    total = 0.0
    for column in predictors:
        squares = column * column
        total += (squares @ column / rows) ** 2 / 6 + (squares @ squares / rows - 3) ** 2 / 24
    return bool(chdtrc(2 * terms, rows * total) < _LEVEL)


def estimated_bias(index: Index, rng: np.random.Generator) -> Floats:
    """Return the fitted direction less the regression's, or zeros where nothing suggests a bias."""
    objective, (direction,) = index.objective, index.directions
    if not (_is_far_from_normal(objective.predictors) or _is_pulled(index)):
        return np.zeros(len(direction))
    objective = objective.head(_MOST_ROWS)
    # A clustered index can be a peak of the regression too, so other starts compete.
    starts = np.vstack([direction, moment_starts(objective, rng)[:2]])
    other = climb(partial(explained, objective), starts, ROUGH).directions[0]
    return np.asarray(direction - np.copysign(1, direction @ other) * other)
