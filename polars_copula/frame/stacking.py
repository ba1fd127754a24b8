"""Stacking two frames into one, with their columns matched by name and brought to one type."""

import polars as pl

from polars_copula.frame.dtypes import is_label
from polars_copula.frame.groups import KEYS
from polars_copula.frame.inputs import Frame
from polars_copula.frame.selection import Selection

IS_OTHER = "y"


def _common_number(first: pl.DataType, second: pl.DataType) -> pl.DataType | None:
    if first.is_float() and second.is_float():
        # The narrower type: widening would make the same tied values differ.
        return next(
            kind() for kind in (pl.Float16, pl.Float32, pl.Float64) if kind in (first, second)
        )
    if first.is_float() or second.is_float():
        floating, other = (first, second) if first.is_float() else (second, first)
        return floating if other.is_decimal() else pl.Float64()
    return _supertype(first, second)


def _supertype(first: pl.DataType, second: pl.DataType) -> pl.DataType:
    frames = [pl.LazyFrame(schema={"value": dtype}) for dtype in (first, second)]
    return pl.concat(frames, how="vertical_relaxed").collect_schema()["value"]


def _common_nested(first: pl.DataType, second: pl.DataType) -> pl.DataType | None:
    if isinstance(first, pl.Array) and isinstance(second, pl.Array) and first.size == second.size:
        inner = common_type(*pl.Schema({"a": first.inner, "b": second.inner}).values())
        return None if inner is None else pl.Array(inner, first.size)
    if isinstance(first, pl.Struct) and isinstance(second, pl.Struct):
        ours, theirs = pl.Schema(first.to_schema()), pl.Schema(second.to_schema())
        if set(ours) == set(theirs):
            fields = {name: common_type(dtype, theirs[name]) for name, dtype in ours.items()}
            known = {name: dtype for name, dtype in fields.items() if dtype is not None}
            return pl.Struct(known) if len(known) == len(fields) else None
    return None


def common_type(first: pl.DataType, second: pl.DataType) -> pl.DataType | None:
    """Return the type in which two columns are compared, or None if they cannot be."""
    both = first, second
    if first == second or second == pl.Null:
        return first
    if first == pl.Null:
        return second
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in both):
        return _common_number(first, second)
    if all(is_label(dtype) or isinstance(dtype, pl.Enum) for dtype in both):
        return pl.Categorical()  # either side may have values that the other's Enum lacks
    if isinstance(first, pl.Datetime) and isinstance(second, pl.Datetime):
        if (first.time_zone is None) != (second.time_zone is None):
            return None
        coarser = min(first.time_unit, second.time_unit, key=("ms", "us", "ns").index)
        return pl.Datetime(coarser, first.time_zone)
    kinds = {dtype.base_type() for dtype in both}
    if kinds in ({pl.Duration}, {pl.Date, pl.Datetime}):
        return _supertype(first, second)
    return _common_nested(first, second)


def _common_schema(ours: Selection, theirs: Selection) -> dict[str, pl.DataType]:
    if lacking := [name for name in ours.schema if name not in theirs.schema]:
        raise pl.exceptions.ColumnNotFoundError(
            f"other has no column {lacking[0]!r} of that selection; name the columns that both have"
        )
    schema = {}
    for name, dtype in ours.schema.items():
        common = common_type(dtype, theirs.schema[name])
        if common is None:
            raise TypeError(
                f"column {name!r} is {dtype} here but {theirs.schema[name]} in other, which cannot "
                "be compared; cast or parse one of them"
            )
        schema[name] = common
    return schema


def stack(
    frames: tuple[Frame, Frame], selections: dict[str, tuple[Selection, Selection]]
) -> tuple[Frame, Selection | None]:
    """Return both frames packed and stacked, and their keys. Side `IS_OTHER` tells them apart.

    The result is lazy if the first frame is.
    """
    schemas = {name: _common_schema(*both) for name, both in selections.items()}
    parts = [
        frame.lazy().select(
            *(
                both[which].packed(name).cast(pl.Struct(schemas[name]), strict=False)
                for name, both in selections.items()
            ),
            pl.struct(pl.lit(bool(which)).alias("other")).alias(IS_OTHER),
        )
        for which, frame in enumerate(frames)
    ]
    stacked = pl.concat(parts)
    keys = Selection(selections[KEYS][0].exprs, schemas[KEYS]) if KEYS in selections else None
    return stacked.collect() if isinstance(frames[0], pl.DataFrame) else stacked, keys
