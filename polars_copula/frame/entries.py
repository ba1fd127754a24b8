"""The labelled columns and groups of columns that a screen pairs, from selection to ranks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl

from polars_copula.core.arrays import Ints, offsets_of
from polars_copula.frame.dtypes import flatten, is_label
from polars_copula.frame.groups import Groups
from polars_copula.frame.ranks import doubled_ranks, raw_matrix
from polars_copula.frame.selection import ColumnsLike, Selection, spelled_out
from polars_copula.frame.text import TextNotes

if TYPE_CHECKING:
    from polars_copula.core.screening.variables import Variables

EntriesLike: TypeAlias = ColumnsLike | Mapping[str, ColumnsLike]
TextByEntry: TypeAlias = dict[tuple[int, int], str]
"""Notes on String columns, by the number of a label and of a group."""


def _width(dtype: pl.DataType) -> int:
    return len(flatten([pl.Series(dtype=dtype)])) if dtype.is_nested() else 1


@dataclass(frozen=True)
class Entries:
    """For each label, the columns that are tested as one vector."""

    selections: dict[str, Selection]
    """What to pack, by the name of its struct. The entries follow each other through these."""
    schemas: dict[str, dict[str, pl.DataType]]

    @classmethod
    def resolve(
        cls, frame: pl.LazyFrame, columns: EntriesLike, argument: str, keys: Collection[str]
    ) -> "Entries":
        """Resolve a mapping, or columns that are each an entry; selectors skip the `keys`."""

        def select(own: ColumnsLike, name: str) -> Selection:
            return Selection.of_data(frame, spelled_out(frame, own, name, without=keys), name)

        if not isinstance(columns, Mapping):
            selection = select(columns, argument)
            schemas = {name: {name: dtype} for name, dtype in selection.schema.items()}
            return cls({argument: selection}, schemas)
        if not columns:
            raise ValueError(f"{argument} is an empty mapping; give it at least one entry")
        if wrong := [label for label in columns if not isinstance(label, str)]:
            raise TypeError(f"the labels of {argument} must be strings, not {wrong[0]!r}")
        selections = {
            f"{argument}[{index}]": select(own, f"{argument}[{label!r}]")
            for index, (label, own) in enumerate(columns.items())
        }
        return cls(
            selections, dict(zip(columns, (s.schema for s in selections.values()), strict=True))
        )

    @cached_property
    def labels(self) -> pl.Series:
        """The labels in sorted order, by which the core numbers them."""
        return pl.Series(list(self.schemas), dtype=pl.String).sort()

    def ranked(
        self, groups: Groups, names: dict[str, int], *, ranks: bool
    ) -> tuple[list["Variables"], TextByEntry]:
        """Rank the entries, and sort them into kinds. `names` numbers the frame's columns."""
        from scipy.sparse import csr_array

        from polars_copula.core.screening.variables import Variables

        columns = [series for name in self.selections for series in groups.sides[name]]
        schemas, rows = list(self.schemas.values()), int(groups.offsets[-1])
        edges = offsets_of(np.array([sum(map(_width, own.values())) for own in schemas]))
        labels = np.argsort(pl.Series(list(self.schemas)).arg_sort().to_numpy())
        held = [names[name] for own in schemas for name in own]
        starts = offsets_of(np.array([len(own) for own in schemas]))
        sources = csr_array((np.ones(len(held)), held, starts), (len(schemas), len(names)))

        are_labels = np.array([is_label(series.dtype) for series in columns])
        is_faulty, notes = np.zeros((len(schemas), len(groups)), bool), TextByEntry()
        ordered = np.add.reduceat(~are_labels, edges[:-1], dtype=np.int64)
        for entry in np.flatnonzero(ordered < np.diff(edges)):
            text = TextNotes(groups.offsets).check(columns[edges[entry] : edges[entry + 1]])
            is_faulty[entry] = text.is_faulty
            notes |= {(labels[entry], group): "; ".join(own) for group, own in text.notes.items()}

        matrix = doubled_ranks(columns, groups.offsets, may_hold_nan=True)

        def kind(width: int, count: int) -> Variables:
            entries = np.flatnonzero((np.diff(edges) == width) & (ordered == count))
            own: Ints = edges[entries, None] + np.arange(width)
            own = np.take_along_axis(own, np.argsort(are_labels[own], axis=1, kind="stable"), 1)
            raw = None
            if not ranks:
                raw = raw_matrix([columns[index] for index in own[:, :count].flat], rows)
                raw = raw.reshape(len(entries), count, rows)
            is_all = own.size == len(matrix) and width == 1
            return Variables(
                matrix[:, None] if is_all else matrix[own],
                count,
                raw,
                groups.offsets,
                0,
                entries,
                labels[entries],
                sources[entries],
                is_faulty[entries],
            )

        kinds = sorted(set(zip(np.diff(edges).tolist(), ordered.tolist(), strict=True)))
        return [kind(*own) for own in kinds], notes
