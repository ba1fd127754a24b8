"""How a side's values become the scaled points that a kernel sees."""

from dataclasses import dataclass, replace

import numpy as np

from polars_copula.core import simd
from polars_copula.core.arrays import Floats, Ints, per_row
from polars_copula.core.columns import Columns
from polars_copula.core.kernels import DISTANCE_KERNEL, EXTRA_ROWS, Kernel
from polars_copula.core.levels import Levels

_MEDIAN_ROWS = 512


@dataclass(frozen=True)
class KernelChoice:
    """A kernel as the caller asked for it."""

    kernel: Kernel = DISTANCE_KERNEL
    bandwidth: float | None = None
    default_scale: float = 0.7
    """The c of the default bandwidth for ranks, c √(d / 6)."""
    weighs_samples: bool = False
    """The side names samples: its Gram matrix is 1[same sample] / size of the sample."""


@dataclass(frozen=True)
class Geometry:
    """A kernel fitted to each group: points = (values - origin) * factor."""

    choice: KernelChoice
    origin: Floats
    """(ordered, groups)"""
    factor: Floats
    unit: Floats
    """What 1 on the user's scale is in values: 2n for ranks, 1 for raw values."""
    is_ranked: bool
    is_blocks: bool = False
    """The groups are the blocks of one linear-time test, and keep the scale of its whole."""

    @classmethod
    def fit(cls, choice: KernelChoice, columns: Columns, levels: Levels, seed: int) -> "Geometry":
        """Choose each group's scale."""
        kernel, ones = choice.kernel, np.ones(len(columns.sizes))
        origin = np.zeros((columns.ordered, len(ones)))
        if columns.raw is None:
            # Homogeneous kernels keep whole-number ranks, which add up exactly.
            fitted = cls(choice, origin, ones, 2 * ones * columns.sizes, is_ranked=True)
        elif kernel.is_positional:
            fitted = cls(choice, origin, ones, ones, is_ranked=False)
        else:
            # Centred and near 1 in size, so that sixth powers neither cancel nor overflow.
            origin = columns.raw[:, levels.order[columns.offsets[:-1] + columns.sizes // 2]]
            centred = replace(columns, raw=columns.raw - per_row(origin, columns.offsets))
            reach = np.maximum(centred.largest_values(), 0.5 * (columns.ordered < columns.width))
            factor = np.ldexp(1.0, -np.frexp(reach)[1].clip(-1000, None))
            fitted = cls(choice, origin, factor, ones, is_ranked=False)
        if kernel.is_positional:
            return replace(fitted, factor=1 / (fitted.unit * np.sqrt(columns.width)))
        if not kernel.has_bandwidth:
            return fitted
        if choice.bandwidth is not None:
            return replace(fitted, factor=1 / (fitted.unit * choice.bandwidth))
        if fitted.is_ranked:
            bandwidth = choice.default_scale * np.sqrt(columns.width / 6)
            return replace(fitted, factor=1 / (fitted.unit * bandwidth))
        medians = _median_distances(fitted.points(columns, levels), columns, levels, seed)
        return replace(fitted, factor=fitted.factor / medians)

    def take(self, groups: Ints) -> "Geometry":
        """Return the geometry of the chosen groups."""
        return replace(
            self, origin=self.origin[:, groups], factor=self.factor[groups], unit=self.unit[groups]
        )

    @property
    def stretch(self) -> Floats:
        """What 1 on the user's scale is in points."""
        return self.factor * self.unit

    @property
    def magnitude(self) -> Floats:
        """What turns a kernel value between points into one on the user's scale."""
        degree = 0 if self.choice.weighs_samples else self.choice.kernel.degree
        return self.stretch ** float(-degree)

    def coordinates(self, columns: Columns, levels: Levels) -> Floats:
        """Return the ordered coordinates of each level."""
        if columns.raw is not None:
            scaled = columns.raw.take(levels.examples, axis=1)
        elif columns.width == columns.ordered == 1:
            scaled = levels.single_ranks()[None]
        else:
            scaled = columns.ranks[: columns.ordered].take(levels.examples, axis=1).astype(float)
        if not self.is_ranked:
            scaled -= per_row(self.origin, levels.bounds)
        if not self.is_ranked or not self.choice.kernel.degree:
            scaled *= per_row(self.factor, levels.bounds)
        return scaled

    def points(self, columns: Columns, levels: Levels) -> Floats:
        """Return each level as a point of a cloud (see `kernels.Cloud`)."""
        ordered, width, count = columns.ordered, columns.width, len(levels.counts)
        padded = np.zeros((width + EXTRA_ROWS, count + simd.PADDING))
        points = padded[:, :count]
        points[:ordered] = self.coordinates(columns, levels)
        if ordered < width:
            points[ordered:width] = columns.ranks[ordered:].take(levels.examples, axis=1)
            points[-1] = per_row((self.stretch / 2) ** 2, levels.bounds)
        if self.choice.kernel.is_positional:
            # A label is a one-hot vector whose squared length is half that between two labels.
            points[-2] = (
                (points[:ordered] ** 2).sum(axis=0) + (width - ordered) * points[-1] / 2
            ) / 2
        return padded


def _median_distances(points: Floats, columns: Columns, levels: Levels, seed: int) -> Floats:
    """The median non-zero distance in each group, on a seeded subsample of a large one."""
    from scipy.spatial.distance import pdist

    ordered, width = columns.ordered, columns.width
    medians = np.ones(len(columns.sizes))
    for group in np.flatnonzero(levels.per_group > 1):
        chosen = levels.sequence[columns.offsets[group] : columns.offsets[group + 1]]
        if len(chosen) > _MEDIAN_ROWS:
            sample = np.random.default_rng(seed).choice(chosen, _MEDIAN_ROWS, replace=False)
            chosen = np.append(sample, chosen[[0, -1]])  # these two differ
        squared = pdist(points[:ordered, chosen].T, "sqeuclidean") if ordered else 0.0
        if ordered < width:
            differing = pdist(points[ordered:width, chosen].T, "hamming") * (width - ordered)
            squared = squared + differing * points[-1, chosen[0]]
        distances = np.sqrt(np.extract(np.greater(squared, 0), squared))
        if len(distances):
            medians[group] = np.median(distances)
    return medians
