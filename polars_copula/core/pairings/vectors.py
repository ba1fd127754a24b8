"""Pairings of the vector form, through the cross-moments ΦᵀΨ."""

import numpy as np

from polars_copula.core.arrays import Floats, Indices
from polars_copula.core.forms.vectors import Vectors
from polars_copula.core.pairings.pair import Pair

_CHUNK_VALUES = 2**17


def smaller_gram(matrices: Floats) -> Floats:
    """Return MᵀM or MMᵀ: its eigenvalues are the squared singular values of M."""
    is_tall = matrices.shape[-2] > matrices.shape[-1]
    # A copy of the transpose, because NumPy's special route for MᵀM is slow on small matrices.
    transposed = np.ascontiguousarray(matrices.mT)
    return transposed @ matrices if is_tall else matrices @ transposed


def largest_squares(matrices: Floats) -> Floats:
    """Return the largest squared singular value of each matrix."""
    return np.asarray(np.linalg.eigvalsh(smaller_gram(matrices))[..., -1])


class VectorPair(Pair):
    """S = ‖ΦᵀΨ‖², the sum of the squared singular values."""

    x: Vectors
    y: Vectors

    def moments(self, partners: Indices) -> Floats:
        """Return ΦᵀΨ as (matchings, groups, features of x, features of y)."""
        x, y, groups = self.x, self.y, len(self.sizes)
        out = np.empty((len(partners), groups, x.rank, y.rank))
        step = max(1, _CHUNK_VALUES // (partners.shape[1] * y.rank))
        for start in range(0, len(partners), step):
            chosen = partners[start : start + step].reshape(-1, groups, int(self.sizes[0]))
            np.matmul(x.rows.mT, y.table.take(chosen, axis=0), out=out[start : start + step])
        return out

    def cross(self, partners: Indices) -> Floats:
        return np.asarray((self.moments(partners) ** 2).sum(axis=(2, 3)))

    @property
    def draw_nanoseconds(self) -> float:
        return 100 + float(self.offsets[-1]) * (2 + self.y.rank * (0.5 + 0.1 * self.x.rank))


class LeadingPair(VectorPair):
    """The largest squared singular value takes the place of S."""

    def cross(self, partners: Indices) -> Floats:
        return largest_squares(self.moments(partners))

    @property
    def draw_nanoseconds(self) -> float:
        return super().draw_nanoseconds + 500 + 0.5 * min(self.x.rank, self.y.rank) ** 3
