"""Pairing the columns of the two frames by name, in one type."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from polars_copula.frame.dtypes import check_dtype, flatten, is_label, missing
from polars_copula.frame.groups import numbered
from polars_copula.frame.stacking import common_type

_Path = tuple[str, ...]


@dataclass(frozen=True)
class Matched:
    """A column that both frames have."""

    name: str
    sides: tuple[pl.Series, pl.Series]
    """The reference's, then the batch's."""
    is_named: bool

    @property
    def dtype(self) -> pl.DataType:
        """The type of both sides."""
        return self.sides[0].dtype

    @property
    def type_fault(self) -> str | None:
        """Why values of this type cannot be compared, if they cannot."""
        try:
            check_dtype(self.name, self.dtype)
        except TypeError as error:
            return str(error)
        return None


def missing_rows(series: pl.Series) -> pl.Series | None:
    """Return where a column, or any element of an Array, is missing; None if nowhere."""
    masks = [mask for part in flatten([series]) if (mask := missing(part)) is not None]
    if len(masks) < 2:
        return masks[0] if masks else None
    return numbered(masks).select(pl.any_horizontal(pl.all())).to_series()


def _fields(columns: Iterable[pl.Series], above: _Path = ()) -> Iterator[tuple[_Path, pl.Series]]:
    for series in columns:
        # Methods of a Series read a name such as "^a.*$" as a pattern.
        path, unnamed = (*above, series.name), series.alias("value")
        if isinstance(series.dtype, pl.Struct) and series.dtype.fields:
            yield from _fields(unnamed.struct.unnest(), path)
        else:
            yield path, unnamed


def _is_blank(series: pl.Series) -> bool:
    mask = missing(series)
    return mask is not None and mask.all()


def _in_one_type(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    if first.dtype == second.dtype:
        return first, second
    # Readers guess the type of a column without values, so that type says nothing.
    if _is_blank(second):
        return first, first.clear(len(second))
    if _is_blank(first):
        return second.clear(len(first)), second
    dtype = common_type(first.dtype, second.dtype)
    if dtype is None:
        return None
    if is_label(dtype):  # an Enum cannot be cast to another's categories directly
        first, second = first.cast(pl.String), second.cast(pl.String)
    return first.cast(dtype, strict=False), second.cast(dtype, strict=False)


def match(
    reference: list[pl.Series], batch: list[pl.Series], named: frozenset[str]
) -> tuple[list[Matched], list[tuple[str, str]]]:
    """Return the columns that can be compared, and the name and fault of each other one.

    The fields of a Struct are columns of their own.
    """
    before, after = dict(_fields(reference)), dict(_fields(batch))
    matched, faults = [], []
    for path in {**before, **after}:
        name = ".".join(path)
        if path not in before or path not in after:
            lacking = "batch" if path in before else "reference"
            faults.append((name, f"the {lacking} has no such column"))
        elif sides := _in_one_type(before[path], after[path]):
            matched.append(Matched(name, sides, path[0] in named))
        else:
            types = f"{before[path].dtype} in the reference but {after[path].dtype} in the batch"
            faults.append((name, f"it is {types}, which cannot be compared: cast or parse one"))
    return matched, faults
