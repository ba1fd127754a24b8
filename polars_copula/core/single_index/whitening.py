"""Turning the predictors into uncorrelated columns of variance 1."""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Bools, Floats

_SINGULAR = 1e-11
_LOADING = 1e-4
_DOMINANT_SHARE = 0.25
_ORDINARY_SQUARE = 25.0


def standardised(values: Floats) -> tuple[Floats, Floats]:
    """Return finite rows with mean 0 and variance 1, and the factors that scaled them."""
    # A power of two first, so that squares neither overflow nor vanish.
    factors = np.ldexp(1.0, -np.frexp(np.abs(values).max(axis=1))[1].clip(-1000, None))
    scaled = values * factors[:, None]
    scaled -= scaled[:, :1].copy()  # exact for values that are close, unlike taking the mean away
    scaled -= scaled.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.einsum("ij,ij->i", scaled, scaled) / (values.shape[1] - 1))
    deviations[deviations == 0] = 1
    scaled /= deviations[:, None]
    return scaled, factors / deviations


@dataclass(frozen=True)
class Whitened:
    """Predictors Z, whose direction b is `root @ b` for the standardised predictors."""

    values: Floats
    """(predictors, rows)"""
    root: Floats
    factors: Floats
    """What turns standardised weights into the predictors' own units."""
    is_collinear: Bools
    is_dominated: Bools
    """The predictors that owe much of their variance to one row."""

    @classmethod
    def of(cls, predictors: Floats) -> "Whitened":
        """Whiten finite predictors. Collinear ones are marked, and leave the rest meaningless."""
        scaled, factors = standardised(predictors)
        rows = scaled.shape[1]
        variances, axes = np.linalg.eigh(scaled @ scaled.T / (rows - 1))
        is_flat = variances < _SINGULAR * variances[-1]
        is_collinear = np.linalg.norm(axes[:, is_flat], axis=1) > _LOADING
        root = axes / np.sqrt(np.where(is_flat, 1, variances)) @ axes.T
        largest = np.maximum(scaled.max(axis=1), -scaled.min(axis=1))
        is_dominated = largest**2 > max(_DOMINANT_SHARE * rows, _ORDINARY_SQUARE)
        return cls(root @ scaled, root, factors, is_collinear, is_dominated)
