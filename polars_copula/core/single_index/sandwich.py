"""The covariance of the fitted direction (Lemma 4 of Zhang and Yin's supplement), in O(n).

It also counts what the lemma takes as known: the scale of the response, and its ranks.
"""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Floats
from polars_copula.core.single_index import bumps
from polars_copula.core.single_index.objective import Index
from polars_copula.core.single_index.response import Response
from polars_copula.core.threads import spread

_BATCH_VALUES = 2**26


def derivatives(index: Index, response: Response) -> tuple[Floats, Floats]:
    """Return the Hessian of H at one direction, and each row's influence on its gradient."""
    objective = index.objective
    predictors, rows = objective.predictors, objective.rows
    hessian = predictors * index.gather(2, index.moments) @ predictors.T
    influence = np.empty_like(predictors)

    def add_terms(terms: slice) -> None:
        own = predictors[terms]
        moved, moved_means = index.scatter(1, own / rows)  # the derivatives of M
        hessian[terms] += index.gather(1, moved) @ predictors.T
        tables = index.centred(moved) - index.moments @ moved_means[:, :, None] / bumps.TOTAL
        influence[terms] = index.gather(0, tables) + own * index.pulls

        def by_scores(column: int) -> Floats:
            slopes = response.slopes(column)
            pulls = index.gather(0, tables, slopes) + own * index.gather(1, index.moments, slopes)
            return response.through_scores(column, pulls)

        for part in spread(by_scores, range(len(response.scores)), threaded=False):
            influence[terms] += part

    batches = objective.batches(len(predictors), _BATCH_VALUES)
    for _ in spread(add_terms, batches, threaded=False):
        pass
    influence -= influence.mean(axis=1, keepdims=True)
    influence *= 2
    return hessian * (2 / rows), influence


@dataclass(frozen=True)
class Sandwich:
    """The uncertainty of a direction, for the whitened predictors."""

    covariance: Floats
    flattest: Floats
    """The way from the direction in which the objective falls most slowly."""

    @classmethod
    def at(cls, index: Index, response: Response) -> "Sandwich | None":
        """Return the sandwich, or None if the direction is not a strict maximum."""
        objective, (direction,) = index.objective, index.directions
        predictors, (points,) = objective.predictors, index.points
        hessian, influence = derivatives(index, response)
        radial = index.gradients[0] @ direction  # -2λ
        hessian -= radial * np.eye(len(direction))
        tangents = np.linalg.svd(direction[None])[2][1:]
        curvatures, axes = np.linalg.eigh(tangents @ hessian @ tangents.T)
        if (curvatures > -1e-9 * index.values[0]).any():
            return None
        axes = tangents.T @ axes
        # The constraint settles the move along the direction, and the gradient that across it.
        along = (1 - points * points) / 2
        influence -= radial * (predictors * points - direction[:, None])
        influence += np.outer(hessian @ direction, along)
        influence = (axes / -curvatures) @ axes.T @ influence
        influence += np.outer(direction, along)
        covariance = influence @ influence.T / (objective.rows * (objective.rows - len(direction)))
        return cls(covariance, axes[:, -1] if len(curvatures) else direction)

    def errors(self, root: Floats) -> Floats:
        """Return the standard errors of `root @ direction`."""
        return np.asarray(np.sqrt(np.diag(root @ self.covariance @ root.T).clip(0)))
