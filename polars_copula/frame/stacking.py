"""Stacking two frames into one, with their columns matched by name and brought to one type."""

import polars as pl

from polars_copula.frame.dtypes import is_label
from polars_copula.frame.groups import KEYS
from polars_copula.frame.inputs import Frame
from polars_copula.frame.selection import Selection

IS_OTHER = "y"
_DECIMAL_DIGITS = 38


def _digits(dtype: pl.DataType) -> tuple[int, int]:
    """Return the most digits before and after the point of a Decimal or integer type."""
    if isinstance(dtype, pl.Decimal):
        return (dtype.precision or _DECIMAL_DIGITS) - dtype.scale, dtype.scale
    return len(str(pl.select(dtype.max()).item())), 0  # type: ignore[attr-defined]


def _common_number(first: pl.DataType, second: pl.DataType) -> pl.DataType:
    both = first, second
    # The narrowest float: widening would make the same tied values differ.
    for kind in pl.Float16, pl.Float32, pl.Float64:
        if kind in both:
            return kind()
    if first.is_decimal() or second.is_decimal():
        if pl.Boolean in both:
            return pl.Float64()
        whole, scale = map(max, zip(*map(_digits, both), strict=True))
        return (
            pl.Decimal(whole + scale, scale) if whole + scale <= _DECIMAL_DIGITS else pl.Float64()
        )
    if pl.UInt128 in both and any(dtype.is_signed_integer() for dtype in both):
        return pl.Float64()  # no integer type holds both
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
    if kinds == {pl.Date, pl.Datetime}:
        # In microseconds, as nanoseconds end before dates such as 9999-12-31.
        return common_type(*(pl.Datetime("us") if dtype == pl.Date else dtype for dtype in both))
    if kinds == {pl.Duration}:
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
        # Text stays text, so that it is checked for stray spaces and markers of missing values.
        schema[name] = pl.String() if pl.String in (dtype, theirs.schema[name]) else common
    return schema


def stack(
    frames: tuple[Frame, Frame], selections: dict[str, tuple[Selection, Selection]]
) -> tuple[Frame, Selection | None]:
    """Return both frames packed and stacked, and their keys. Side `IS_OTHER` tells them apart.

    The result is lazy if the first frame is.
    """
    schemas = {name: _common_schema(*both) for name, both in selections.items()}
    # Only a lax cast matches fields by name. It loses nothing: the common types hold every value.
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
