"""What the estimator hands back: arrays over groups, or groups and terms, with NaN for null."""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from polars_copula.core.arrays import Bools, Floats

LEVEL = 0.05
"""A `fit_p_value` above this leaves the direction unidentified."""


def least_rows(terms: int) -> int:
    """Return how many rows a fit needs."""
    return 4 * terms


class Trouble(IntEnum):
    """Why a fit has no estimates or, from `UNIDENTIFIED` on, no ordinary intervals."""

    NONE = 0
    FEW_ROWS = auto()
    INFINITE_X = auto()
    INFINITE_Y = auto()
    CONSTANT_X = auto()
    CONSTANT_Y = auto()
    COLLINEAR = auto()
    UNIDENTIFIED = auto()
    OUTLIERS = auto()
    NOT_CONVERGED = auto()
    DISCRETE = auto()
    RIVALS = auto()
    BIASED = auto()


@dataclass(frozen=True)
class Fits:
    """The fits of several groups."""

    trouble: NDArray[np.uint8]
    is_blamed: Bools
    """(groups, terms): the predictors that cause the trouble."""
    estimate: Floats
    std_error: Floats
    statistic: Floats
    coefficient: Floats
    fit_p_value: Floats

    @classmethod
    def empty(cls, groups: int, terms: int) -> "Fits":
        """Return null results."""
        estimate, std_error = np.full((2, groups, terms), np.nan)
        whole = np.full((3, groups), np.nan)
        is_blamed = np.zeros((groups, terms), bool)
        return cls(np.zeros(groups, np.uint8), is_blamed, estimate, std_error, *whole)

    def blame(self, group: int, trouble: Trouble, terms: Bools) -> bool:
        """Record a trouble if any of the terms has it, and tell whether one does."""
        if terms.any():
            self.trouble[group], self.is_blamed[group] = trouble, terms
        return bool(terms.any())
