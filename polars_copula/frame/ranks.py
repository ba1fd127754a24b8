"""Mid-ranks within groups, by Polars expressions, as the matrices that the core takes."""

import math

import numpy as np
import polars as pl

from polars_copula.core.arrays import Floats, Indices, Ints, offsets_of
from polars_copula.core.columns import Columns
from polars_copula.frame.dtypes import as_numbers, is_label
from polars_copula.frame.groups import group_numbers, numbered

_COUNTED_FROM = 50_000
_KEYED_FROM = 5_000
_PROBE_ROWS = 2_000
_MANY_COLUMNS = 64
_VALUES_AT_ONCE = 2**20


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


def _without_nan(series: pl.Series) -> pl.Series:
    may_have_nan = series.dtype.is_float() and math.isnan(series.sum())
    return series.fill_nan(None) if may_have_nan else series


def _ranked(frame: pl.DataFrame, offsets: Ints) -> list[pl.Series]:
    """Return the doubled ranks of numbered columns, in any order."""
    is_grouped = len(offsets) > 2
    counted = [s for s in frame if (is_label(s.dtype) or not is_grouped) and _has_few_values(s)]
    done = [part.to_series() for part in pl.collect_all(map(_counted, counted))] if counted else []
    rows = frame.lazy()
    if frame.height >= _KEYED_FROM:
        rows = rows.with_columns(_sort_key(pl.col(pl.Float64)))
    doubled = (pl.all() * 2 - 1).cast(pl.UInt32)
    if is_grouped:
        # Whole numbers are faster to rank again than text.
        rows = rows.with_columns(*done, group_numbers(offsets)).set_sorted("group")
        lists = rows.group_by("group", maintain_order=True).agg(pl.all().rank()).drop("group")
        flat = lists.select(pl.all().explode(empty_as_null=False)).select(doubled)
        return flat.collect(
            engine="streaming" if frame.height >= _COUNTED_FROM else "in-memory"
        ).get_columns()
    if len(done) == frame.width:
        return done
    ranks = rows.drop(series.name for series in done).select(pl.all().rank()).select(doubled)
    return [*done, *ranks.collect(engine="in-memory")]


def doubled_ranks(
    columns: list[pl.Series], offsets: Ints, *, may_hold_nan: bool = False
) -> Indices:
    """Return twice the mid-rank less 1, within groups, as (columns, rows); 0 stands for missing.

    Labels are ranked too, by their text: the core uses that only to tell them apart.
    """
    rows = int(offsets[-1])
    matrix = np.empty((len(columns), rows), np.uint32)
    if matrix.size == 0:
        return matrix
    if len(columns) > max(_MANY_COLUMNS, rows // 8):
        # Polars spends more on each column than on each group, so lay short columns end to end.
        by_type: dict[pl.DataType, list[int]] = {}
        for index, series in enumerate(columns):
            by_type.setdefault(series.dtype, []).append(index)
        for indices in by_type.values():
            step = max(1, _VALUES_AT_ONCE // rows)
            for part in (indices[at : at + step] for at in range(0, len(indices), step)):
                long = pl.concat([columns[index] for index in part], rechunk=True)
                long_offsets = offsets_of(np.tile(np.diff(offsets), len(part)))
                ranks = doubled_ranks([long], long_offsets, may_hold_nan=may_hold_nan)
                matrix[part] = ranks.reshape(-1, rows)
        return matrix
    frame = numbered(columns)
    for ranks_of in _ranked(
        pl.DataFrame(map(_without_nan, frame)) if may_hold_nan else frame, offsets
    ):
        matrix[int(ranks_of.name)] = (
            ranks_of.fill_null(0) if ranks_of.has_nulls() else ranks_of
        ).to_numpy()
    return matrix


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
    matrix = doubled_ranks([series for side in sides for series in side], offsets)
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
