"""The kernel principal components of one side of one group, for COCO and kernel CCA."""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Floats
from polars_copula.core.clouds import gather
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.features import Basis, Features, factorise, find_basis
from polars_copula.core.forms.vectors import Vectors
from polars_copula.core.preparation import SMALL_GROUP
from polars_copula.core.threads import spread

EXACT_LEVELS = 1024
LANDMARKS = 512
_TESTED_COMPONENTS = 32
_NEGLIGIBLE = 1e-6


def _features(dense: Dense) -> tuple[Features, bool]:
    """Return features, and whether they fall short of the kernel."""
    levels = dense.levels
    basis = find_basis(dense) if dense.sizes[0] > SMALL_GROUP else None
    if basis is not None:
        return Features(dense, basis), False
    if len(levels.counts) <= EXACT_LEVELS:
        return Features(dense, factorise(dense.cloud)), False
    # Nyström's method, on the first pivots among rows spread evenly through their sorted order.
    candidates = np.linspace(0, len(levels.counts) - 1, EXACT_LEVELS).astype(np.int64)
    pivots, weights = factorise(gather(dense.cloud, candidates))
    return Features(dense, Basis(pivots[:, :LANDMARKS], weights[:LANDMARKS, : LANDMARKS - 1])), True


@dataclass(frozen=True)
class Components:
    """The components are `features @ rotation`, the largest first."""

    features: Features
    rotation: Floats
    variances: Floats
    is_approximate: bool

    @classmethod
    def of(cls, dense: Dense, ridge: float | None) -> "Components":
        """Find the components; a ridge shrinks each variance λ to λ / (λ + ridge)."""
        features, is_approximate = _features(dense)
        spectrum, axes = np.linalg.eigh(features.scatter / dense.sizes[0])
        spectrum, axes = np.maximum(spectrum[::-1], 0), axes[:, ::-1]
        magnitude = dense.geometry.magnitude[0]
        scales = magnitude / (1 if ridge is None else spectrum * magnitude + ridge)
        return cls(features, axes * np.sqrt(scales), spectrum * scales, is_approximate)

    def leading(self) -> Vectors:
        """Return the components that a test permutes, with the largest of variance 1.

        They are chosen without a look at the other side, so leaving the rest out keeps it exact.
        """
        side, top = self.features, self.variances[0]
        count = min(_TESTED_COMPONENTS, np.count_nonzero(self.variances > _NEGLIGIBLE * top))
        rotation = self.rotation[:, :count] / np.sqrt(top)
        chunks = side.chunks(len(side.levels.counts))
        table = np.concatenate(list(spread(lambda at: side.rows(at) @ rotation, chunks)))
        return Vectors(side.columns, side.levels, side.geometry, table)
