"""The groups of the reference and of the batch, numbered alike."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_copula.core.arrays import Ints, count_true, offsets_of, sizes_of
from polars_copula.frame.drift.sources import Table
from polars_copula.frame.groups import KEYS, Groups, group_numbers, numbered
from polars_copula.frame.results import Schema


@dataclass(frozen=True)
class Layout:
    """Where the segments are in one frame."""

    offsets: Ints
    rows: pl.Series | None = None
    """The rows, segment after segment, if they must move."""

    @property
    def sizes(self) -> Ints:
        """The rows of each segment."""
        return sizes_of(self.offsets)

    def arrange(self, series: pl.Series) -> pl.Series:
        """Return a column with its rows segment after segment."""
        return series if self.rows is None else series.gather(self.rows)

    def thinned(self, columns: list[pl.Series], most: Ints) -> tuple[Ints, Ints]:
        """Choose `most` rows of each segment of arranged columns; return them and their offsets.

        The choice looks random, but the values decide it, and not the order of the rows.
        """
        hashes = numbered(columns).hash_rows()
        keys = numbered([group_numbers(self.offsets), hashes])
        order = keys.select(pl.arg_sort_by(keys.columns)).to_series()
        offsets, groups = offsets_of(most), np.repeat(np.arange(len(most)), most)
        places = (np.arange(offsets[-1]) - offsets[groups]) * self.sizes[groups] // most[groups]
        return order.to_numpy()[self.offsets[groups] + places].astype(np.int64), offsets


@dataclass(frozen=True)
class Segments:
    """Every key that either frame has. Without keys, all rows are one segment."""

    keys: pl.DataFrame | None
    layouts: tuple[Layout, Layout]
    """The reference's, then the batch's."""

    @classmethod
    def of(cls, reference: Table, batch: Table, schema: Schema) -> "Segments":
        """Group both frames by their keys, which are brought to the types of `schema`."""
        if not schema:
            return cls(
                None, (Layout(np.array([0, reference.height])), Layout(np.array([0, batch.height])))
            )
        keys = pl.concat(
            pl.DataFrame(
                {key.name: key.cast(schema[key.name], strict=False) for key in table.keys}
            ).to_struct(KEYS)
            for table in (reference, batch)
        )
        is_batch = pl.int_range(len(keys), eager=True) >= reference.height
        groups = Groups.of(pl.DataFrame([keys, is_batch.to_frame().to_struct("side")]))
        assert groups.rows is not None
        is_batch = groups.sides["side"][0]
        first, second = (
            Layout(
                offsets_of(count_true(is_own.to_numpy(), groups.offsets)),
                groups.rows.filter(is_own) - start,
            )
            for is_own, start in ((~is_batch, 0), (is_batch, reference.height))
        )
        return cls(groups.keys, (first, second))

    def __len__(self) -> int:
        return len(self.layouts[0].sizes)

    @property
    def sizes(self) -> tuple[Ints, Ints]:
        """The rows of each segment in the reference, and in the batch."""
        return self.layouts[0].sizes, self.layouts[1].sizes

    def describe(self, segment: int) -> str:
        """Return a segment's keys as text."""
        assert self.keys is not None
        return ", ".join(map(show, self.keys.row(segment)))


def show(value: object) -> str:
    """Return a label or a key as messages show it."""
    return "null" if value is None else repr(value) if isinstance(value, str) else str(value)
