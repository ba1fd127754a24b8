"""Columns whose values are not compared: they differ in every batch, or they cannot be."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_copula.frame.drift.matching import Matched
from polars_copula.frame.text import TextNotes

_ID_NAME = re.compile(r"(?i:(^|[_. ])(id|uuid|guid|key))$|[a-z](Id|ID)$")
_TIME_NAME = re.compile(r"(?i:(^|[_. ])(ts|time|timestamp|epoch|at)(_[mun]?s)?)$|[a-z](At|Time)$")
_EPOCHS = [(1e9 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # the years 2001 to 2096
_LEAST_NEIGHBOURS = 20
_NOT_COMPARED = "differ in every batch, so they are not compared: name it in cols to compare them"


@dataclass(frozen=True)
class Verdict:
    """Whether a column's values are compared."""

    note: str | None = None
    is_exempt: bool = False
    """They are left out, as is right for this column."""
    is_fault: bool = False
    """They ought to be compared but cannot be."""


_TIMESTAMP = Verdict(f"timestamps {_NOT_COMPARED}", is_exempt=True)
_IDENTIFIER = Verdict(f"row identifiers {_NOT_COMPARED}", is_exempt=True)


def _are_distinct(sides: list[pl.Series], share: float) -> bool:
    return len(sides[0]) >= 4 and all(side.n_unique() > share * len(side) for side in sides)


def _is_counter(sides: list[pl.Series]) -> bool:
    """Tell whole numbers that avoid repeats, from ones that have few because they are spread out.

    Measured values repeat about half as often as they lie next to each other. A counter has many
    such neighbours and no repeats, whatever the order of its rows and whichever were filtered out.
    """
    neighbours, is_unbroken = 0, len(sides[0]) >= 8
    for side in sides:
        values = side.cast(pl.Int64, wrap_numerical=True).to_numpy()
        if int(values.max()) - int(values.min()) + 1 < 0.95 * len(values):
            return False
        gaps = np.diff(np.sort(values))
        repeats = np.count_nonzero(gaps == 0)
        own = np.count_nonzero(gaps == max(np.gcd.reduce(gaps), 1))
        if repeats * _LEAST_NEIGHBOURS > own:
            return False
        neighbours, is_unbroken = neighbours + int(own), is_unbroken and bool(own == len(gaps))
    return neighbours >= _LEAST_NEIGHBOURS or is_unbroken


def _are_epochs(sides: list[pl.Series]) -> bool:
    return any(all(side.is_between(*span).all() for side in sides) for span in _EPOCHS)


def _text_verdict(column: Matched, sides: list[pl.Series]) -> Verdict:
    checks = [
        TextNotes(np.array([0, len(side)])).check([side.alias(column.name)]) for side in sides
    ]
    notes = [check.series()[0] for check in checks if "identifier" not in check.kinds]
    # If only one side looks like this, the labels changed, and comparing them shows it.
    if all("number" in check.kinds for check in checks):
        return Verdict(notes[-1], is_fault=True)
    if all("date" in check.kinds for check in checks):
        return Verdict(notes[-1], is_fault=True) if column.is_named else _TIMESTAMP
    if not column.is_named and _are_distinct(sides, 0.95):
        return _IDENTIFIER
    return Verdict(next(filter(None, notes), None))


def judge(column: Matched) -> Verdict:
    """Decide from all rows, in any order, whether to compare a column's values."""
    if fault := column.type_fault:
        return Verdict(fault, is_fault=True)
    dtype, is_optional = column.dtype, not column.is_named
    if is_optional and isinstance(dtype, pl.Date | pl.Datetime):
        return _TIMESTAMP
    if dtype != pl.String and not dtype.is_integer():
        return Verdict()
    sides = [side.drop_nulls() for side in column.sides if side.null_count() < len(side)]
    if not sides:
        return Verdict()
    if is_optional and _ID_NAME.search(column.name) and _are_distinct(sides, 0.5):
        return _IDENTIFIER
    if dtype == pl.String:
        return _text_verdict(column, sides)
    if is_optional and _TIME_NAME.search(column.name) and _are_epochs(sides):
        return _TIMESTAMP
    return _IDENTIFIER if is_optional and _is_counter(sides) else Verdict()
