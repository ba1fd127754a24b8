"""Pairings with the feature form, in O(n): S = Σ over features φ of φᵀ b φ."""

import numpy as np

from polars_copula.core.arrays import Floats, Indices
from polars_copula.core.forms.features import Features
from polars_copula.core.forms.line import Line
from polars_copula.core.jit import compiled
from polars_copula.core.pairings.labels import AgainstLabels
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.threads import spread

_CACHED_VALUES = 2**18


class FeaturePair(Pair):
    """Features against features: S = ‖ΦᵀΨ‖²."""

    x: Features
    y: Features

    @property
    def _cells(self) -> int:
        return len(self.x.levels.counts) * len(self.y.levels.counts)

    def moments(self, partners: Indices) -> Floats:
        """Return ΦᵀΨ for each matching."""
        x, y, sequence = self.x, self.y, self.x.levels.sequence
        x.diagonal, y.diagonal  # noqa: B018  (prepared here, not by each thread below)
        if self._cells <= 2 * len(sequence):
            shape = len(partners), len(x.levels.counts), len(y.levels.counts)
            cells = partners + (np.arange(shape[0])[:, None] * self._cells + sequence * shape[2])
            table = np.bincount(cells.ravel(), minlength=shape[0] * self._cells).reshape(shape)
            return np.asarray(x.rows(slice(0, shape[1])).T @ table @ y.rows(slice(0, shape[2])))

        def run(chunk: slice) -> Floats:
            own = x.rows(sequence[chunk] if len(x.levels.counts) < len(sequence) else chunk).T
            step = max(1, _CACHED_VALUES // (own.shape[1] * (y.rank + 1)))
            # Several matchings side by side make one product, which is far faster than thin ones.
            products = [
                own
                @ y.rows(partners[first : first + step, chunk].T.ravel()).reshape(own.shape[1], -1)
                for first in range(0, len(partners), step)
            ]
            return np.hstack(products).reshape(x.rank, -1, y.rank).swapaxes(0, 1)

        moments = np.zeros((len(partners), x.rank, y.rank))
        for part in spread(run, max(x, y, key=lambda side: side.rank).chunks(len(sequence))):
            moments += part
        return moments

    def cross(self, partners: Indices) -> Floats:
        return np.asarray((self.moments(partners) ** 2).sum(axis=(1, 2))[:, None])

    @property
    def draw_nanoseconds(self) -> float:
        rows = int(self.offsets[-1])
        if self._cells <= 2 * rows:
            return 5 * rows + 0.1 * self._cells * (self.x.rank + self.y.rank)
        return 3000 + rows * (self.y.rank + 0.1 * self.x.rank * self.y.rank)


@compiled
def _line_energy(
    values: Floats, sequence: Indices, table: Floats, partners: Indices, out: Floats
) -> None:
    """Add 2 Σ gap · ‖sum of the features below the gap‖² for each matching."""
    running = np.empty(table.shape[1])
    energies = np.empty(table.shape[1])
    for matching in range(len(partners)):
        running.fill(0.0)
        energies.fill(0.0)
        for row in range(len(sequence) - 1):
            gap, level = values[sequence[row + 1]] - values[sequence[row]], partners[matching, row]
            for feature in range(len(running)):
                running[feature] += table[level, feature]
                energies[feature] += gap * running[feature] * running[feature]
        for feature in range(len(running)):
            out[matching] += 2 * energies[feature]


class LineFeatures(Pair):
    """One ordered column against features."""

    x: Line
    y: Features

    def cross(self, partners: Indices) -> Floats:
        out = np.zeros(len(partners))
        for _, table in self.y.blocks():
            _line_energy(self.x.values, self.x.levels.sequence, table, partners, out)
        return out[:, None]

    @property
    def draw_nanoseconds(self) -> float:
        return float(self.offsets[-1] * (3 + 0.5 * self.y.rank))


@compiled
def _features_within(table: Floats, sequence: Indices, partners: Indices, out: Floats) -> None:
    sums = np.empty((out.shape[1], table.shape[1]))
    for matching in range(len(partners)):
        sums.fill(0.0)
        for row in range(len(sequence)):
            level, label = sequence[row], partners[matching, row]
            for feature in range(table.shape[1]):
                sums[label, feature] += table[level, feature]
        for label in range(len(sums)):
            for feature in range(table.shape[1]):
                out[matching, label] += sums[label, feature] * sums[label, feature]


class FeaturesLabels(AgainstLabels):
    """Features against labels."""

    x: Features

    def within(self, partners: Indices) -> Floats:
        out = np.zeros((len(partners), len(self.y.levels.counts)))
        for _, table in self.x.blocks():
            _features_within(table, self.x.levels.sequence, partners, out)
        return out

    @property
    def draw_nanoseconds(self) -> float:
        return float((self.offsets[-1] + len(self.y.levels.counts)) * (3 + 0.5 * self.x.rank))
