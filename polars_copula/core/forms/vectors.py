"""The vector form: a = ΦΦᵀ with Φ held in full, for many groups of one size at once."""

import numpy as np

from polars_copula.core.arrays import Floats, Hashes, Ints, offsets_of, per_row, select_groups
from polars_copula.core.caching import cached_property
from polars_copula.core.clouds import padded
from polars_copula.core.columns import Columns
from polars_copula.core.forms import side
from polars_copula.core.forms.side import Side
from polars_copula.core.geometry import Geometry, KernelChoice
from polars_copula.core.kernels import EXTRA_ROWS, KERNELS, LINEAR, Cloud
from polars_copula.core.levels import Levels
from polars_copula.core.random import hash_groups

LINEAR_KERNEL = KernelChoice(KERNELS["linear"])
_COLLINEAR = 1e-7
_CUBED_ROWS = 512
_CELL_DEVIATIONS = 0.25


def label_codes(columns: Columns) -> list[Ints]:
    """Number the labels of each label column from 0 within each group. No group may be empty."""
    found = [
        Levels.find(ranks[None], columns.offsets) for ranks in columns.ranks[columns.ordered :]
    ]
    return [levels.of_row - per_row(levels.bounds[:-1], columns.offsets) for levels in found]


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=-1, keepdims=True))


def _whitened(rows: Floats) -> Floats:
    """Return an orthonormal basis of each group's features; collinear ones leave zeros."""
    reach = np.abs(rows).max(axis=-1, keepdims=True)
    _, lengths, basis = np.linalg.svd(rows / np.where(reach > 0, reach, 1), full_matrices=False)
    return _centred(basis * (lengths > _COLLINEAR * lengths[:, :1])[..., None])


class Vectors(Side):
    """A side under the linear kernel on `table`, the centred features of each level."""

    def __init__(self, columns: Columns, levels: Levels, geometry: Geometry, table: Floats) -> None:
        super().__init__(columns, levels, geometry)
        self.table = np.ascontiguousarray(table)
        self.rank: int = table.shape[1]

    @classmethod
    def of(cls, columns: Columns, *, whiten: bool) -> "Vectors":
        """Take the columns themselves as features, with a one-hot vector for each label."""
        levels = Levels.find(columns.ranks, columns.offsets)
        geometry = Geometry.fit(LINEAR_KERNEL, columns, levels, seed=0)
        parts = [geometry.coordinates(columns, levels)]
        for codes in label_codes(columns):
            is_label = codes.take(levels.examples) == np.arange(codes.max() + 1)[:, None]
            parts.append(is_label * per_row(geometry.stretch / np.sqrt(8), levels.bounds))
        values = np.vstack(parts).take(levels.sequence, axis=1)
        rows = _centred(values.reshape(len(values), len(columns.sizes), -1)).swapaxes(0, 1)
        if whiten:
            rows = _whitened(rows)
        elif rows.shape[1] > rows.shape[2]:  # n features give the same Gram matrix
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
        first_rows = offsets_of(levels.counts.astype(np.int64))[:-1]
        table = rows.swapaxes(1, 2).reshape(-1, rows.shape[1]).take(first_rows, axis=0)
        return cls(columns, levels, geometry, table)

    def take(self, groups: Ints) -> "Vectors":
        if len(groups) == len(self.sizes) == 1:
            return self
        columns, (own, _) = self.columns.take(groups), select_groups(self.levels.bounds, groups)
        levels = Levels.find(columns.ranks, columns.offsets)
        return Vectors(columns, levels, self.geometry.take(groups), self.table[own])

    @cached_property
    def rows(self) -> Floats:
        """Φ as (groups, sorted rows, features)."""
        has_ties = len(self.table) < self.offsets[-1]
        rows = self.table.take(self.levels.sequence, axis=0) if has_ties else self.table
        return rows.reshape(len(self.sizes), -1, self.rank)

    @cached_property
    def scatter(self) -> Floats:
        """ΦᵀΦ of each group, which has the spectrum of a."""
        return np.asarray(self.rows.mT @ self.rows)

    @cached_property
    def cloud(self) -> Cloud:
        points = np.vstack([self.table.T, np.zeros((EXTRA_ROWS, len(self.table)))])
        return padded(points), self.rank, LINEAR

    @cached_property
    def self_similarity(self) -> Floats:
        return np.zeros(len(self.table))

    @cached_property
    def fingerprints(self) -> Hashes:
        return hash_groups(self.levels.bounds, self.table.T, self.levels.counts)

    @cached_property
    def diagonal(self) -> Floats:
        return np.asarray(np.vecdot(self.table, self.table))

    @cached_property
    def squares(self) -> Floats:
        return np.asarray((self.scatter**2).sum(axis=(1, 2)))

    def cells(self) -> Floats:
        """Count each group's distinct rows as 1 / Σ share², taking nearby rows for the same."""
        groups, n, _ = self.rows.shape
        width = _CELL_DEVIATIONS * np.sqrt(self.sums[:, side.TOP_EIGENVALUE] / n)
        scaled, mixer = self.rows / width[:, None, None], np.exp(np.linspace(0, 1, self.rank))
        matches = []
        for shift in 0, 0.5:  # a tight cluster may lie on an edge of one grid, but not of both
            keys = np.sort(np.vecdot(np.floor(scaled + shift), mixer), axis=1)
            starts = np.flatnonzero(np.diff(keys, axis=1, prepend=-np.inf))
            counts = np.diff(starts, append=keys.size).astype(np.float64)
            matches.append(np.bincount(starts // n, counts * counts, groups))
        return np.asarray(n * n / np.maximum(*matches))

    @cached_property
    def sums(self) -> Floats:
        sums, rows = self._sums_of_diagonal(), self.rows
        diagonal = self.diagonal.take(self.levels.sequence).reshape(len(rows), -1, 1)
        weighted, spectrum = rows * diagonal, np.linalg.eigvalsh(self.scatter)
        sums[:, side.ROW_SQUARES] = (weighted.mT @ rows * self.scatter).sum(axis=(1, 2))
        sums[:, side.DIAGONAL_FORM] = ((rows.mT @ diagonal) ** 2).sum(axis=(1, 2))
        sums[:, side.CYCLES] = (spectrum**3).sum(axis=1)
        sums[:, side.TOP_EIGENVALUE] = spectrum[:, -1]
        sums[:, side.CUBES] = self._cubes(sums[:, side.DIAGONAL_CUBES])
        return sums

    def _cubes(self, diagonal_cubes: Floats) -> Floats:
        """Σ a³: from the third moments of few features, or else from the products of rows."""
        rows, n = self.rows, self.rows.shape[1]
        if self.rank**2 <= min(n, _CUBED_ROWS):
            moments = ((rows * rows[..., [feature]]).mT @ rows for feature in range(self.rank))
            return np.asarray(sum((third**2).sum(axis=(1, 2)) for third in moments))
        # It is a small correction to the skewness, so beyond a few hundred rows a sample serves.
        sample = rows[:, :: -(-n // _CUBED_ROWS)]
        count = sample.shape[1]
        products = sample @ sample.mT * (1 - np.eye(count))
        between = (products * products * products).sum(axis=(1, 2))
        return np.asarray(diagonal_cubes + between * (n * (n - 1) / (count * (count - 1))))
