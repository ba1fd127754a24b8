"""One side of a test, prepared for each of several groups.

With k the side's kernel, its centred Gram matrix is a_ij = k_ij - shift_i - shift_j. A form is a
way to get a's diagonal and sums without building a.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.special import gammaln

from polars_copula.core.arrays import Floats, Hashes, Ints, group_sums
from polars_copula.core.caching import cached_property
from polars_copula.core.clouds import gram_diagonal
from polars_copula.core.columns import Columns
from polars_copula.core.geometry import Geometry
from polars_copula.core.kernels import Cloud
from polars_copula.core.levels import Levels
from polars_copula.core.random import hash_groups

# The columns of `Side.sums`; d is the diagonal of a.
(
    ROWS,
    LEVELS,
    COUNT_SQUARES,  # Σ (rows in a level)²
    TRACE,  # Σ d
    SQUARES,  # Σ a²
    DIAGONAL_SQUARES,  # Σ d²
    DIAGONAL_CUBES,  # Σ d³
    ROW_SQUARES,  # Σ_i d_i Σ_j a_ij²
    DIAGONAL_FORM,  # dᵀ a d
    CUBES,  # Σ a³
    CYCLES,  # tr a³
    TOP_EIGENVALUE,
    SUM_COUNT,
) = range(13)


class Side(ABC):
    """Columns under a kernel. Whatever is costly is computed on first use."""

    def __init__(self, columns: Columns, levels: Levels, geometry: Geometry) -> None:
        self.columns = columns
        self.levels = levels
        self.geometry = geometry
        self.offsets = columns.offsets
        self.sizes = columns.sizes

    @property
    @abstractmethod
    def diagonal(self) -> Floats:
        """The diagonal of a, for each level."""

    @property
    @abstractmethod
    def squares(self) -> Floats:
        """Σ a² for each group."""

    @property
    @abstractmethod
    def sums(self) -> Floats:
        """(groups, SUM_COUNT): all that the null distribution needs of this side."""

    def take(self, groups: Ints) -> Self:
        """Return the chosen groups as a side of their own."""
        if len(groups) == len(self.sizes) == 1:
            return self
        columns = self.columns.take(groups)
        levels = Levels.find(columns.ranks, columns.offsets)
        return type(self)(columns, levels, self.geometry.take(groups))

    def level_sums(self, values: Floats) -> Floats:
        """Sum a value given for each level over the rows of each group."""
        has_ties = len(self.levels.counts) < self.offsets[-1]
        return group_sums(values * self.levels.counts if has_ties else values, self.levels.bounds)

    @cached_property
    def cloud(self) -> Cloud:
        """The levels as points."""
        points = self.geometry.points(self.columns, self.levels)
        return points, self.columns.ordered, self.geometry.choice.kernel.code

    @cached_property
    def self_similarity(self) -> Floats:
        """k(u, u) for each level."""
        if self.geometry.choice.kernel.is_positional:
            return gram_diagonal(self.cloud)
        return np.zeros(len(self.levels.counts))

    @cached_property
    def shifts(self) -> Floats:
        """What centring takes from each level's row and column."""
        return (self.self_similarity - self.diagonal) / 2

    @cached_property
    def diagonal_sums(self) -> tuple[Floats, Floats]:
        """Σ d and Σ d² for each group."""
        return self.level_sums(self.diagonal), self.level_sums(self.diagonal**2)

    @cached_property
    def fingerprints(self) -> Hashes:
        """Equal for groups that hold the same rows in any order: they share a null distribution."""
        hashes = hash_groups(self.levels.bounds, self.cloud[0], self.levels.counts)
        return hashes + np.uint64(self.cloud[2])

    @cached_property
    def log_arrangements(self) -> Floats:
        """The logarithm of the number of distinct orders of each group's rows."""
        ties = group_sums(gammaln(self.levels.counts + 1), self.levels.bounds)
        return np.asarray(gammaln(self.sizes + 1.0) - ties)

    def _sums_of_diagonal(self) -> Floats:
        """Start `sums` with the columns that need no more than the diagonal and `squares`."""
        sums = np.empty((len(self.sizes), SUM_COUNT))
        sums[:, ROWS] = self.sizes
        sums[:, LEVELS] = self.levels.per_group
        sums[:, COUNT_SQUARES] = self.level_sums(self.levels.counts)
        sums[:, TRACE], sums[:, DIAGONAL_SQUARES] = self.diagonal_sums
        sums[:, SQUARES] = self.squares
        sums[:, DIAGONAL_CUBES] = self.level_sums(self.diagonal**2 * self.diagonal)
        return sums
