"""What the core hands back: one array for each result column, with NaN for null."""

from dataclasses import dataclass, fields
from enum import IntEnum, IntFlag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_copula.core.arrays import Floats, Ints

SMALLEST_P = 1e-300


class Test(IntEnum):
    """The way in which a p-value was reached."""

    NONE = 0
    ASYMPTOTIC = 1
    PERMUTATION = 2
    CONSERVATIVE = 3


class Estimator(IntEnum):
    """The estimator that was used."""

    NONE = 0
    CORRECTED = 1
    CLASSICAL = 2
    UNBIASED = 3
    LINEAR = 4


class Note(IntFlag):
    """Why a value is null or needs care."""

    FEW_ROWS = auto()
    CONSTANT_X = auto()
    CONSTANT_Y = auto()
    ONE_SAMPLE = auto()
    INFINITE = auto()
    OVERFLOW = auto()
    NO_CORRECTION = auto()
    ROUGH_ASYMPTOTIC = auto()
    UPPER_BOUND = auto()


@dataclass(frozen=True)
class Outcome:
    """The results of several tests."""

    n: Ints
    estimator: NDArray[np.uint8]
    test: NDArray[np.uint8]
    notes: NDArray[np.uint16]
    bandwidth: Floats
    statistic: Floats
    statistic_se: Floats
    coefficient: Floats
    ci_low: Floats
    ci_high: Floats
    p_value: Floats
    draw_cost: Floats
    """Where `Settings.most_draws` cut the draws short, the nanoseconds that each further takes."""

    @classmethod
    def empty(cls, n: Ints) -> "Outcome":
        """Return null results for tests with these numbers of rows."""
        codes = np.zeros((2, len(n)), np.uint8)
        notes, numbers = np.zeros(len(n), np.uint16), np.full((8, len(n)), np.nan)
        return cls(n.copy(), codes[0], codes[1], notes, *numbers)

    def put(self, tests: NDArray[Any] | slice, part: "Outcome") -> None:
        """Write the results of some of the tests."""
        for field in fields(self):
            getattr(self, field.name)[tests] = getattr(part, field.name)

    def take(self, tests: NDArray[Any]) -> "Outcome":
        """Return the results of the chosen tests."""
        return Outcome(*(getattr(self, field.name)[tests] for field in fields(self)))

    def finished(self) -> "Outcome":
        """Floor the p-values and explain null coefficients, for tests that were all made."""
        self.add_note(np.isnan(self.coefficient), Note.NO_CORRECTION)
        np.maximum(self.p_value, SMALLEST_P, out=self.p_value)
        return self

    def add_note(self, tests: NDArray[Any] | slice, note: Note) -> None:
        """Add a note to the chosen tests."""
        self.notes[tests] |= np.uint16(note)
