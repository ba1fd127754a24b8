"""The response as features G, with GGᵀ its Gaussian Gram matrix up to a constant.

Ordered columns are standardised. Two different labels are 2 apart, as the values of a balanced
Boolean then are. On d columns the bandwidth is √d.
"""

import math

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from polars_copula.core.arrays import Floats, Ints
from polars_copula.core.caching import cached_property
from polars_copula.core.columns import Columns
from polars_copula.core.single_index.bumps import Features, features_of, windows
from polars_copula.core.single_index.whitening import standardised
from polars_copula.core.threads import run_all

LABEL_GAP = 2.0
_CANDIDATES = 1024
_MOST_PIVOTS = 128
_LEAST_PIVOTS = 32
_TABLE_VALUES = 2**25
_CHUNK_ROWS = 4096


class Response:
    """The response of one group."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.rows = int(columns.sizes[0])
        self.scores, _ = standardised(self._normal() if columns.raw is None else columns.raw)

    def _normal(self) -> Floats:
        return np.asarray(ndtri(self.columns.ranks[: self.columns.ordered] / (2.0 * self.rows)))

    def features(self) -> Features:
        """Return G: exact for one column, and on at most 128 pivot rows for several."""
        if self.columns.width > 1:
            return self._on_pivots(None)
        if self.columns.ordered:
            return features_of(self.scores[0])
        labels, codes = np.unique(self.columns.ranks[0], return_inverse=True)
        height = math.sqrt(-math.expm1(-(LABEL_GAP**2) / 2))
        return Features(np.full((self.rows, 1), height), codes.astype(np.uint32), len(labels))

    def slopes(self, column: int) -> Floats:
        """Return the derivative of the features' values in one column's score."""
        if self.columns.width > 1:
            return self._on_pivots(column).values
        return windows(self.scores[0], 1)

    def through_scores(self, column: int, slopes: Floats) -> Floats:
        """Return each row's influence on statistics by way of all rows' scores in a column.

        `slopes[k, i]` is n times the derivative of statistic k in the score of row i.
        """
        scores = self.scores[column]
        stretch = (slopes @ scores / self.rows)[:, None]
        influence = stretch * ((1 - scores * scores) / 2)
        if self.columns.raw is None and scores.any():
            ranks = self.columns.ranks[column]
            normal = ndtri(ranks / (2.0 * self.rows))
            density = np.exp(-normal * normal / 2) / math.sqrt(2 * math.pi)
            per_rank = 1 / (density * normal.std() * self.rows)
            places = ranks >> 1
            for own, slope, scale in zip(influence, slopes, stretch, strict=True):
                # A row raises the ranks of the rows above it, and by half those tied with it.
                mass = np.bincount(places, (slope - scale * scores) * per_rank)
                own += (mass / 2 - np.cumsum(mass))[places]
        return np.asarray(influence)

    def _gram(self, rows: slice, others: Ints) -> Floats:
        own, other = self.scores[:, rows], self.scores[:, others]
        squared = (own * own).sum(axis=0)[:, None] + (other * other).sum(axis=0) - 2 * own.T @ other
        for labels in self.columns.ranks[self.columns.ordered :]:
            squared += LABEL_GAP**2 * (labels[rows, None] != labels[others])
        return np.asarray(np.exp(squared / (-2 * self.columns.width)))

    @cached_property
    def _basis(self) -> tuple[Ints, Floats]:
        """Pivots among the first rows, which are in random order, and the map to features."""
        count = min(self.rows, _CANDIDATES)
        factor, order, rank, _ = lapack.dpstrf(self._gram(slice(count), np.arange(count)), tol=1e-9)
        rank = min(rank, _MOST_PIVOTS, max(_LEAST_PIVOTS, _TABLE_VALUES // self.rows))
        return order[:rank].astype(np.int64) - 1, lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]

    def _on_pivots(self, slope_in: int | None) -> Features:
        pivots, weights = self._basis
        values = np.empty((self.rows, len(pivots)))

        def fill(start: int) -> None:
            rows = slice(start, start + _CHUNK_ROWS)
            gram = self._gram(rows, pivots)
            if slope_in is not None:
                scores = self.scores[slope_in]
                gram *= (scores[pivots] - scores[rows, None]) / self.columns.width
            values[rows] = gram @ weights

        run_all(fill, range(0, self.rows, _CHUNK_ROWS))
        return Features(values, np.zeros(self.rows, np.uint32), len(pivots))
