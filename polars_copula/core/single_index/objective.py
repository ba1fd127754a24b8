"""HSIC between the index t = bᵀZ and the response, in O(n): H = ‖M‖², M = mean G̃_i φ(t_i)ᵀ."""

import numpy as np
from scipy.sparse import csr_array

from polars_copula.core.arrays import Floats
from polars_copula.core.caching import cached_property
from polars_copula.core.single_index import bumps
from polars_copula.core.single_index.bumps import Features, Grid
from polars_copula.core.threads import spread

_BATCH_VALUES = 2**21
_COARSE_ROWS = 1000
_COARSE_WIDTH = 128
_COARSE_LOSS = 0.005
_COARSE_SEEN = 0.8


class Objective:
    """Whitened predictors (predictors, rows) and the features of the response."""

    def __init__(self, predictors: Floats, features: Features) -> None:
        self.predictors = predictors
        self.features = features
        self.rows = predictors.shape[1]
        self.even_weights = np.full((1, self.rows), 1 / self.rows)
        values, starts, width = features
        columns = starts.astype(np.int32)[:, None] + np.arange(values.shape[1], dtype=np.int32)
        bounds = np.arange(0, values.size + 1, values.shape[1])
        bounds = bounds.astype(np.int32) if values.size < 2**31 else bounds
        self.matrix = csr_array((values.ravel(), columns.ravel(), bounds), (self.rows, width))
        self.feature_means: Floats = self.even_weights[0] @ self.matrix

    def head(self, rows: int) -> "Objective":
        """Return the objective on the first rows."""
        values, starts, width = self.features
        return Objective(self.predictors[:, :rows], Features(values[:rows], starts[:rows], width))

    def coarse(self) -> "Objective":
        """Return a cheaper objective to search on, with the leading components of the features."""
        values, _, width = self.features
        if self.rows < _COARSE_ROWS or width > _COARSE_WIDTH:
            return self
        sample = self.matrix[:_COARSE_ROWS].toarray()
        variances, axes = np.linalg.eigh(np.cov(sample.T))
        axes = axes[:, np.cumsum(variances) > _COARSE_LOSS * variances.sum()]
        # The first rows can miss the rare values of a response that is nearly constant.
        total = np.vdot(values, values) / self.rows - self.feature_means @ self.feature_means
        if not 0 < axes.shape[1] < values.shape[1] or variances.sum() < _COARSE_SEEN * total:
            return self
        leading = np.ascontiguousarray(self.matrix @ axes)
        starts = np.zeros(self.rows, np.uint32)
        return Objective(self.predictors, Features(leading, starts, axes.shape[1]))

    def batches(self, count: int, limit: int = _BATCH_VALUES) -> list[slice]:
        """Cut `count` tables into batches that each touch about `limit` values."""
        step = max(1, limit // (self.features.values.size + self.features.width * self._most_bumps))
        return [slice(start, start + step) for start in range(0, count, step)]

    @cached_property
    def _most_bumps(self) -> int:
        reach = np.sqrt(np.einsum("ij,ij->j", self.predictors, self.predictors).max())
        return int(4 * reach) + bumps.WINDOW

    def evaluate(self, directions: Floats) -> tuple[Floats, Floats]:
        """Return H and its gradient at each row of `directions`."""

        def run(batch: slice) -> tuple[Floats, Floats]:
            index = Index(self, directions[batch])
            return index.values, index.gradients

        batches = self.batches(len(directions))
        if len(batches) == 1:
            return run(batches[0])
        values, gradients = zip(*spread(run, batches), strict=True)
        return np.concatenate(values), np.concatenate(gradients)


class Index:
    """The objective at some directions, with the tables behind it."""

    def __init__(self, objective: Objective, directions: Floats) -> None:
        self.objective = objective
        self.directions = directions
        self.points = directions @ objective.predictors
        self.grid = Grid.covering(self.points)
        self.moments, self.bump_means = self.scatter(0, objective.even_weights)
        self.values: Floats = np.einsum("kfa,kfa->k", self.moments, self.moments)

    @cached_property
    def pulls(self) -> Floats:
        """n/2 times the derivative of H in each row's index."""
        return self.gather(1, self.moments)

    @property
    def gradients(self) -> Floats:
        """The gradient of H at each direction."""
        return np.asarray(self.pulls @ self.objective.predictors.T * (2 / self.objective.rows))

    def scatter(self, derivative: int, weights: Floats) -> tuple[Floats, Floats]:
        """Return Σ w_i G̃_i φ(t_i)ᵀ and Σ w_i φ(t_i), or those of a derivative of φ."""
        tables = bumps.scatter(self.points, self.grid, self.objective.features, derivative, weights)
        sums = tables[:, -1]
        return tables[:, :-1] - self.objective.feature_means[:, None] * sums[:, None], sums

    def gather(self, derivative: int, tables: Floats, slopes: Floats | None = None) -> Floats:
        """Return G̃_iᵀ table φ(t_i) for each row; or the same with the `slopes` of G for G̃."""
        features, centring = self.objective.features, -self.objective.feature_means @ tables
        if slopes is not None:
            features, centring = features._replace(values=slopes), np.zeros_like(centring)
        tables = np.concatenate([tables, centring[:, None]], axis=1)
        return bumps.gather(self.points, self.grid, features, derivative, tables)

    def centred(self, tables: Floats) -> Floats:
        """Return the tables that act on φ as these act on φ less its mean."""
        return np.asarray(tables - tables @ self.bump_means[:, :, None] / bumps.TOTAL)
