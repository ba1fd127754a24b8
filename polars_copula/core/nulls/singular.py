"""Permutations of the largest singular value of the cross-moments."""

import numpy as np

from polars_copula.core.arrays import Floats, Indices
from polars_copula.core.caching import cached_property
from polars_copula.core.nulls.permutation import PermutationNull
from polars_copula.core.pairings.vectors import LeadingPair, smaller_gram

_CHUNK_VALUES = 2**18


class LeadingNull(PermutationNull):
    """The permutation distribution of the largest squared singular value."""

    pair: LeadingPair

    @cached_property
    def nanoseconds(self) -> float:
        return self.shuffle_nanoseconds  # the shortcut for sparse sides gives only sums of squares

    def values(self, partners: Indices, near: Floats) -> Floats:
        step = max(1, _CHUNK_VALUES // (self.pair.x.rank * self.pair.y.rank))
        starts = range(0, len(partners), step)
        return np.concatenate([self._values(partners[at : at + step], near) for at in starts])

    def _values(self, partners: Indices, near: Floats) -> Floats:
        """Bracket the top eigenvalue by √(Σλ⁴/Σλ²) and (Σλ⁴)^¼; solve only if `near` is inside."""
        gram = smaller_gram(self.pair.moments(partners)[:, 0])
        squared = (gram @ gram).reshape(len(gram), -1)
        fourth = np.vecdot(squared, squared)
        second = squared[:, :: gram.shape[1] + 1].sum(axis=1)
        values = np.sqrt(np.sqrt(fourth))
        lower = np.sqrt(fourth / np.where(second > 0, second, 1))
        unclear = np.searchsorted(near, lower) < np.searchsorted(near, values, "right")
        values[unclear] = np.linalg.eigvalsh(gram[unclear])[:, -1]
        return np.asarray(values)
