"""Mid-ranks within groups, by Polars expressions, as the matrices that the core takes."""

import math

import numpy as np
import polars as pl

from polars_copula.core.arrays import Floats, Indices, Ints
from polars_copula.core.columns import Columns
from polars_copula.frame.dtypes import as_numbers, is_label
from polars_copula.frame.groups import group_numbers, numbered

_COUNTED_FROM = 50_000
_KEYED_FROM = 5_000
_PROBE_ROWS = 2_000


def _has_few_values(series: pl.Series) -> bool:
    """Guess from a few rows whether counting the values beats sorting the rows."""
    if len(series) < _COUNTED_FROM:
        return False
    probe = series.gather_every(len(series) // _PROBE_ROWS)
    return bool(probe.is_unique().sum() < 0.25 * len(probe))


def _counted(series: pl.Series) -> pl.LazyFrame:
    """Rank the distinct values from their counts, and look each row's up."""
    rows, name = series.to_frame().lazy(), series.name
    order = pl.col(name).cast(pl.String) if is_label(series.dtype) else pl.col(name)
    doubled = (2 * pl.col("len").cum_sum() - pl.col("len")).cast(pl.UInt32).alias("rank")
    table = rows.drop_nulls().group_by(name).len().sort(order).select(name, doubled)
    return rows.join(table, on=name, how="left", maintain_order="left").select(
        pl.col("rank").alias(name)
    )


def _sort_key(floats: pl.Expr) -> pl.Expr:
    """Map floats to whole numbers in the same order, which Polars ranks a third faster."""
    bits = floats.reinterpret(dtype=pl.Int64)
    return pl.when(bits < 0).then(-(2**63) - bits).otherwise(bits).name.keep()


def doubled_ranks(
    columns: list[pl.Series], offsets: Ints, *, may_hold_nan: bool = False
) -> pl.DataFrame:
    """Return twice the mid-rank less 1, within groups; nulls stay null.

    Labels are ranked too, by their text: the core uses that only to tell them apart.
    """
    frame = numbered(columns)
    if may_hold_nan:
        frame = frame.with_columns(
            series.fill_nan(None)
            for series in frame
            if series.dtype.is_float() and math.isnan(series.sum())
        )
    counted = [series for series in frame if _has_few_values(series)]
    parts = []
    if counted:
        parts = pl.collect_all([_counted(series) for series in counted])
        if len(offsets) > 2:  # whole numbers are faster to rank again than text
            frame, parts = frame.with_columns(part.to_series() for part in parts), []
        else:
            frame = frame.drop(series.name for series in counted)
    if frame.height >= _KEYED_FROM:
        frame = frame.with_columns(_sort_key(pl.col(pl.Float64)))
    doubled = (pl.all() * 2 - 1).cast(pl.UInt32)
    if len(offsets) > 2:
        grouped = frame.with_columns(group_numbers(offsets)).lazy()
        lists = grouped.group_by("group", maintain_order=True).agg(pl.all().rank()).drop("group")
        flat = lists.select(pl.all().explode(empty_as_null=False))
        return flat.select(doubled).collect(engine="in-memory")
    ranks = frame.select(pl.all().rank()).select(doubled) if frame.width else frame
    if not parts:
        return ranks
    by_name = {series.name: series for part in (ranks, *parts) for series in part}
    return pl.DataFrame([by_name[str(index)] for index in range(len(columns))])


def as_matrix(ranks: pl.DataFrame) -> Indices:
    """Return doubled ranks as (columns, rows), with 0 for missing."""
    if ranks.height == 0:
        return np.zeros((ranks.width, 0), np.uint32)
    filled = ranks.fill_null(0) if any(series.has_nulls() for series in ranks) else ranks
    return np.require(filled.to_numpy(order="fortran").T, np.uint32, ["C", "W"])


def raw_matrix(columns: list[pl.Series], rows: int) -> Floats:
    """Return ordered columns as (columns, rows) floats."""
    raw = np.empty((len(columns), rows))
    for row, series in zip(raw, columns, strict=True):
        row[:] = as_numbers(series).to_numpy()
    return raw


def to_columns(
    sides: list[list[pl.Series]], offsets: Ints, *, ranks: bool, last_names_samples: bool = False
) -> list[Columns]:
    """Rank the complete columns of several sides in one query."""
    sides = [sorted(side, key=lambda series: is_label(series.dtype)) for side in sides]
    matrix = as_matrix(doubled_ranks([series for side in sides for series in side], offsets))
    converted = []
    for side in sides:
        own, matrix = matrix[: len(side)], matrix[len(side) :]
        ordered = [series for series in side if not is_label(series.dtype)]
        if last_names_samples and side is sides[-1]:
            converted.append(Columns(own, offsets, 0))
        else:
            raw = None if ranks else raw_matrix(ordered, own.shape[1])
            converted.append(Columns(own, offsets, len(ordered), raw))
    return converted
