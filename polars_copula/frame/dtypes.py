"""How each column type is treated."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

import polars as pl

_CURES = {
    pl.List: "lists of one length become an Array with .list.to_array(width)",
    pl.Binary: "cast it to String or Categorical if it holds labels",
    pl.Object: "convert it to a Polars type",
    pl.BaseExtension: "take its plain values with .ext.storage()",
}


def is_label(dtype: pl.DataType) -> bool:
    """Tell the types whose values have no order."""
    return isinstance(dtype, pl.String | pl.Categorical)


def is_ordered(dtype: pl.DataType) -> bool:
    """Tell the flat types whose values are ranked."""
    is_plain = isinstance(dtype, pl.Boolean | pl.Enum | pl.Null)
    return dtype.is_numeric() or dtype.is_temporal() or is_plain


def leaf_types(dtype: pl.DataType) -> Iterator[pl.DataType]:
    """Yield the types inside Arrays and Structs, or the type itself."""
    if isinstance(dtype, pl.Struct):
        for inner in pl.Schema(dtype.to_schema()).values():
            yield from leaf_types(inner)
    elif isinstance(dtype, pl.Array):
        if dtype.size:
            yield from leaf_types(dtype.inner() if isinstance(dtype.inner, type) else dtype.inner)
    else:
        yield dtype


def check_dtype(name: str, dtype: pl.DataType) -> None:
    """Refuse a column that cannot be ranked."""
    leaves = list(leaf_types(dtype))
    if not leaves:
        raise TypeError(f"column {name!r} has type {dtype}, which holds no values; leave it out")
    for leaf in leaves:
        if not (is_ordered(leaf) or is_label(leaf)):
            cure = next(
                (cure for kind, cure in _CURES.items() if isinstance(leaf, kind)), "leave it out"
            )
            raise TypeError(f"column {name!r} has type {dtype}, which cannot be ranked; {cure}")


def _unnamed(series: pl.Series) -> pl.Series:
    """Most Series methods select the column by its name, which may read as a pattern."""
    return series.alias("")


def flatten(columns: Iterable[pl.Series]) -> list[pl.Series]:
    """Return one column for each element of an Array and each field of a Struct."""
    flat = []
    for series in columns:
        name, dtype = series.name, series.dtype
        if isinstance(dtype, pl.Struct):
            flat += flatten(part.alias(f"{name}.{part.name}") for part in series.struct.unnest())
        elif isinstance(dtype, pl.Array):
            elements = _unnamed(series).arr
            flat += flatten(elements.get(i).alias(f"{name}[{i}]") for i in range(dtype.size))
        else:
            flat.append(series.cast(pl.Boolean) if dtype == pl.Null else series)
    return flat


def missing(series: pl.Series) -> pl.Series | None:
    """Return where a flat column is null or NaN, or None if it is complete."""
    series = _unnamed(series)
    if series.dtype.is_float():
        mask = series.is_nan().fill_null(value=True) if series.has_nulls() else series.is_nan()
        return mask if mask.any() else None
    return series.is_null() if series.has_nulls() else None


def as_numbers(series: pl.Series) -> pl.Series:
    """Return an ordered column as Float64: dates in days, times in their unit, Enums by place."""
    values = _unnamed(series) if series.dtype.is_numeric() else _unnamed(series).to_physical()
    lowest = None if values.dtype.is_float() else values.min()
    if isinstance(lowest, int | Decimal) and not -(2**52) <= lowest <= 2**52:
        # Floats would merge neighbours here; no distance changes under a shift.
        exact = pl.first().cast(pl.Int128) if values.dtype.is_signed_integer() else pl.first()
        values = values.to_frame().select(exact - exact.min()).to_series()
    return values.cast(pl.Float64).alias(series.name)
