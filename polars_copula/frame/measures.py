"""The way from groups to the core and back, for measures that word some notes themselves."""

from collections.abc import Callable, Mapping

import polars as pl

from polars_copula.core.arrays import Bools, Ints
from polars_copula.core.columns import Columns
from polars_copula.core.outcome import Outcome
from polars_copula.frame.groups import Groups
from polars_copula.frame.inputs import Frame
from polars_copula.frame.query import map_groups, pack, resolve_keys
from polars_copula.frame.ranks import to_columns
from polars_copula.frame.results import repeated, result_frame, result_schema
from polars_copula.frame.selection import ColumnsLike, Selection
from polars_copula.frame.text import TextNotes

Measured = tuple[Outcome, dict[str, Ints]]
"""The results, and further notes with the groups that they apply to."""


def measure_groups(
    frame: Frame,
    sides: Mapping[str, Selection],
    group_by: ColumnsLike | None,
    measure: Callable[[list[Columns], Bools], Measured],
    *,
    method: str,
    ranks: bool,
) -> Frame:
    """Return one row for each group; `measure` takes the sides' columns and the groups to skip."""
    keys, schema = resolve_keys(frame, group_by), result_schema()

    def compute(groups: Groups) -> pl.DataFrame:
        groups = groups.complete()
        columns = [groups.sides[name] for name in sides]
        text = TextNotes(groups.offsets).check([series for side in columns for series in side])
        outcome, notes = measure(to_columns(columns, groups.offsets, ranks=ranks), text.is_faulty)
        for note, noted in notes.items():
            for group in noted.tolist():
                text.notes.setdefault(group, []).append(note)
        labels = [repeated(name, side.label, len(groups)) for name, side in sides.items()]
        return pl.DataFrame([*labels, *result_frame(outcome, method, schema, text.series())])

    labelled = {**dict.fromkeys(sides, pl.String()), **schema}
    return map_groups(pack(frame, sides, keys), keys, compute, labelled)
