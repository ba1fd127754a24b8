"""The result frame of a screen."""

from typing import TYPE_CHECKING

import polars as pl

from polars_copula.core.arrays import Floats, Ints
from polars_copula.frame.entries import TextByEntry
from polars_copula.frame.groups import KEYS
from polars_copula.frame.results import Schema, labelled_schema, result_frame

if TYPE_CHECKING:
    from polars_copula.core.screening.findings import Rows

_SHARED = (
    "x and y share a column, so they depend on each other by construction: leave it out of one"
)


def screen_schema(schema: Schema) -> Schema:
    """Return a test's schema with the columns that a screen adds."""
    added = {"statistic": "spearman", "note": "p_adjusted"}
    widened: Schema = {}
    for name, dtype in schema.items():
        widened |= {added[name]: pl.Float64(), name: dtype} if name in added else {name: dtype}
    return labelled_schema(widened)


def _looked_up(notes: TextByEntry, labels: Ints, groups: Ints) -> pl.Expr:
    if not notes:
        return pl.lit(None, pl.String)
    texts = {int(label) << 32 | group: text for (label, group), text in notes.items()}
    return pl.lit(pl.Series(labels << 32 | groups)).replace_strict(texts, default=None)


def _notes(rows: "Rows", x: TextByEntry, y: TextByEntry) -> pl.Series | None:
    if not (x or y or rows.shares_column.any()):
        return None
    notes = pl.concat_str(
        pl.when(pl.Series(rows.shares_column)).then(pl.lit(_SHARED)),
        _looked_up(x, rows.x, rows.groups),
        _looked_up(y, rows.y, rows.groups),
        separator="; ",
        ignore_nulls=True,
    )
    return pl.select(notes.replace("", None)).to_series()


def screen_frame(
    rows: "Rows",
    adjusted: Floats,
    method: str,
    schema: Schema,
    labels: tuple[pl.Series, pl.Series],
    notes: tuple[TextByEntry, TextByEntry],
) -> pl.DataFrame:
    """Return the rows in order, each with the number of its group."""
    frame = result_frame(rows.outcome, method, schema, _notes(rows, *notes)).with_columns(
        pl.Series(KEYS, rows.groups),
        pl.Series("x", rows.x),
        pl.Series("y", rows.y),
        pl.Series("spearman", rows.spearman, nan_to_null=True),
        pl.Series("p_adjusted", adjusted, nan_to_null=True),
    )
    keys = [*[KEYS] * bool(rows.groups.any()), "p_value", "coefficient", "x", "y"]
    frame = frame.sort(keys, descending=[key == "coefficient" for key in keys], nulls_last=True)
    named = (own.gather(frame[name]).alias(name) for own, name in zip(labels, "xy", strict=True))
    return frame.with_columns(named).select(KEYS, *schema)
