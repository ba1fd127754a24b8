"""A side against labels: only the pairs of rows that share a label count."""

from abc import abstractmethod

import numpy as np

from polars_copula.core.arrays import Floats, Indices, group_sums, per_row, sizes_of
from polars_copula.core.caching import cached_property
from polars_copula.core.forms.labels import Labels
from polars_copula.core.forms.line import Line
from polars_copula.core.jit import compiled
from polars_copula.core.pairings.pair import Pair


class AgainstLabels(Pair):
    """Any side against a label column, or against the samples."""

    y: Labels

    @abstractmethod
    def within(self, partners: Indices) -> Floats:
        """Return Σ a_ij over the rows i, j of each label, as (matchings, labels)."""

    @cached_property
    def observed_within(self) -> Floats:
        """`within` as observed."""
        return np.asarray(self.within(self.partners[None])[0])

    def _weigh(self, within: Floats) -> Floats:
        return group_sums(within * self.y.self_similarity, self.y.levels.bounds)

    def cross(self, partners: Indices) -> Floats:
        return self._weigh(self.within(partners))

    @cached_property
    def observed(self) -> Floats:
        return self._weigh(self.observed_within)


class _RunningSums(AgainstLabels):
    """One pass through x's sorted rows, with running sums for each label."""

    @abstractmethod
    def _add_within(self, partners: Indices, out: Floats) -> None: ...

    def _within(self, partners: Indices, labels: int) -> Floats:
        out = np.zeros((len(partners), labels))
        self._add_within(partners, out)
        return out

    def within(self, partners: Indices) -> Floats:
        levels = self.y.levels
        within = self._within(partners, len(levels.counts))
        is_dominant = levels.counts > 0.99 * per_row(self.sizes, levels.bounds)
        if is_dominant.any():
            # Its huge terms cancel. As a's rows sum to 0, all other labels merged give the same.
            group = np.repeat(np.arange(len(self.sizes)), sizes_of(levels.bounds))
            merged = (2 * group + is_dominant).astype(np.uint32).take(partners)
            within[:, is_dominant] = self._within(merged, 2 * len(self.sizes))[
                :, 2 * group[is_dominant]
            ]
        return within

    @property
    def draw_nanoseconds(self) -> float:
        return float(3 * self.offsets[-1] + 5 * len(self.y.levels.counts))


@compiled
def _line_within(
    values: Floats, shifts: Floats, sequence: Indices, partners: Indices, out: Floats
) -> None:
    running = np.empty((out.shape[1], 4))  # count, Σ values, Σ shifts, Σ distances
    for matching in range(len(partners)):
        running.fill(0.0)
        for row in range(len(sequence)):
            level, label = sequence[row], partners[matching, row]
            running[label, 3] += running[label, 0] * values[level] - running[label, 1]
            running[label, 0] += 1
            running[label, 1] += values[level]
            running[label, 2] += shifts[level]
        for label in range(len(running)):
            out[matching, label] = -2 * (running[label, 3] + running[label, 0] * running[label, 2])


class LineLabels(_RunningSums):
    """One ordered column against labels, in O(n)."""

    x: Line

    def _add_within(self, partners: Indices, out: Floats) -> None:
        _line_within(self.x.values, self.x.shifts, self.x.levels.sequence, partners, out)


@compiled
def _labels_within(
    weights: Floats, shifts: Floats, sequence: Indices, partners: Indices, out: Floats
) -> None:
    running = np.empty((out.shape[1], 4))  # count, x's last level, rows in that level, Σ shifts
    for matching in range(len(partners)):
        running.fill(0.0)
        for row in range(len(sequence)):
            level, label = sequence[row], partners[matching, row]
            cell = running[label, 2] if running[label, 1] == level else 0.0
            out[matching, label] += weights[level] * (2 * cell + 1)
            running[label, 0] += 1
            running[label, 1], running[label, 2] = level, cell + 1
            running[label, 3] += shifts[level]
        for label in range(len(running)):
            out[matching, label] -= 2 * running[label, 0] * running[label, 3]


class LabelsLabels(_RunningSums):
    """Labels against labels, in O(n): the contingency table is walked, never stored."""

    def _add_within(self, partners: Indices, out: Floats) -> None:
        x = self.x
        _labels_within(x.self_similarity, x.shifts, x.levels.sequence, partners, out)
