"""Rows laid out group after group, the shape in which the core takes them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_copula.core.arrays import Ints, count_true, offsets_of
from polars_copula.frame.dtypes import flatten, missing

KEYS = "keys"


def numbered(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Return the columns named "0", "1", …, so that no user's name reaches an expression."""
    return pl.DataFrame([series.alias(str(index)) for index, series in enumerate(columns)])


@dataclass(frozen=True)
class Groups:
    """Named sets of flat columns, whose rows `offsets[g]:offsets[g + 1]` are group g."""

    sides: dict[str, list[pl.Series]]
    offsets: Ints
    keys: pl.DataFrame | None = None
    rows: pl.Series | None = None
    """Where each row was in the frame, if the rows were moved."""

    @classmethod
    def of(cls, packed: pl.DataFrame, offsets: Ints | None = None) -> "Groups":
        """Split a frame of structs; a struct named `KEYS` holds the keys to group and sort by."""
        keys = rows = None
        if KEYS in packed.columns:
            keys, rows, offsets = _group_rows(packed[KEYS].struct.unnest())
            packed = packed.drop(KEYS).gather(rows)
        sides = {side.name: flatten(side.struct.unnest()) for side in packed}
        return cls(sides, np.array([0, packed.height]) if offsets is None else offsets, keys, rows)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def complete(self) -> "Groups":
        """Leave out the rows that are missing in any column."""
        columns = [series for side in self.sides.values() for series in side]
        masks = [mask for series in columns if (mask := missing(series)) is not None]
        if not masks:
            return self
        keep = numbered(masks).select(~pl.any_horizontal(pl.all())).to_series()
        sides = {
            name: [series.filter(keep) for series in side] for name, side in self.sides.items()
        }
        offsets = offsets_of(count_true(keep.to_numpy(), self.offsets))
        return Groups(
            sides, offsets, self.keys, None if self.rows is None else self.rows.filter(keep)
        )


def group_numbers(offsets: Ints) -> pl.Series:
    """Return the group of each row."""
    numbers = np.repeat(np.arange(len(offsets) - 1, dtype=np.uint32), np.diff(offsets))
    return pl.Series("group", numbers).set_sorted()


def _group_rows(keys: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series, Ints]:
    own = numbered(keys)
    grouped = (
        own.lazy()
        .with_row_index("rows")
        .group_by(own.columns)
        .agg("rows")
        .sort(own.columns)
        .collect(engine="in-memory")
    )
    rows = grouped["rows"]
    distinct = grouped.drop("rows")
    distinct.columns = keys.columns
    flat = rows.explode(empty_as_null=False, keep_nulls=False)
    return distinct, flat, offsets_of(rows.list.len().to_numpy())
