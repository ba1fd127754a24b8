"""Turning what users write for columns into expressions, with errors that name the cure."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from polars_copula.frame.dtypes import check_dtype

ColumnsLike: TypeAlias = str | pl.Expr | Iterable[str | pl.Expr]


def column(name: str) -> pl.Expr:
    """Select a column by its exact name, even one that `pl.col` would read as a pattern."""
    if name != "*" and not (name.startswith("^") and name.endswith("$")):
        return pl.col(name)
    escaped = "".join(f"\\x{{{ord(character):x}}}" for character in name)
    return pl.col(f"^{escaped}$")


def listed(columns: ColumnsLike, argument: str) -> list[str | pl.Expr]:
    """Return names and expressions as a list."""
    is_single = isinstance(columns, str | pl.Expr | pl.Series | pl.DataFrame | dict)
    items = list(columns) if isinstance(columns, Iterable) and not is_single else [columns]
    checked = [item for item in items if isinstance(item, str | pl.Expr)]
    if len(checked) < len(items):
        wrong = next(item for item in items if not isinstance(item, str | pl.Expr))
        raise TypeError(
            f"{argument} takes a column name, a selector, an expression or a list of these, "
            f"not {type(wrong).__name__}"
        )
    return checked


def expressions(columns: ColumnsLike, argument: str) -> list[pl.Expr]:
    """Return names and expressions as expressions."""
    items = listed(columns, argument)
    if not items:
        raise ValueError(f"{argument} selects no columns; name at least one, or check its selector")
    return [column(item) if isinstance(item, str) else item for item in items]


def spelled_out(
    frame: pl.LazyFrame, columns: ColumnsLike, argument: str, *, without: Collection[str] = ()
) -> list[str | pl.Expr]:
    """Return the columns with plain selections as names.

    Selectors and patterns skip the names in `without`, as they skip the keys in Polars' `agg`.
    """
    items: list[str | pl.Expr] = []
    for item in listed(columns, argument):
        if isinstance(item, str) or not item.meta.is_column_selection():
            items.append(item)
        elif (name := item.meta.output_name(raise_if_undetermined=False)) is not None:
            items.append(name)
        else:
            items += [name for name in frame.select(item).collect_schema() if name not in without]
    return items


def names_among(items: Iterable[str | pl.Expr]) -> list[str]:
    """Return the items that are names; `in` cannot search a list that holds expressions."""
    return [item for item in items if isinstance(item, str)]


def _unknown_column(name: str, known: list[str], argument: str) -> Exception:
    folded = {other.casefold(): other for other in known}
    close = [folded[match] for match in difflib.get_close_matches(name.casefold(), folded, n=1)]
    merged = [other for other in known if name in map(str.strip, re.split("[;,|\t]", other))]
    if merged and merged[0].strip() != name:
        cure = f"the frame has a column {merged[0]!r}: read the file with the right separator="
    elif close or merged:
        cure = f"did you mean {(merged or close)[0]!r}?"
    else:
        cure = f"the frame has {', '.join(map(repr, known[:12]))}{', …' * (len(known) > 12)}"
    return pl.exceptions.ColumnNotFoundError(f"{argument}: there is no column {name!r}; {cure}")


@dataclass(frozen=True)
class Selection:
    """Columns resolved against a frame."""

    exprs: list[pl.Expr]
    schema: dict[str, pl.DataType]

    @classmethod
    def resolve(cls, frame: pl.LazyFrame, columns: ColumnsLike, argument: str) -> "Selection":
        """Resolve names, selectors and expressions without reading any data."""
        items, known = listed(columns, argument), frame.collect_schema()
        names = names_among(items)
        for name in names:
            if name not in known:
                raise _unknown_column(name, known.names(), argument)
        exprs = expressions(items, argument)
        if len(set(names)) == len(items):
            return cls(exprs, {name: known[name] for name in names})
        try:
            schema = frame.select(exprs).collect_schema()
        except pl.exceptions.DuplicateError as error:
            cause = str(error).partition(". It's possible")[0]
            raise ValueError(
                f"{argument} has the same name twice; drop one or give it an alias ({cause})"
            ) from None
        if not schema:
            raise ValueError(f"{argument} selects no columns; check its selector against the frame")
        return cls(exprs, dict(schema))

    @classmethod
    def of_data(cls, frame: pl.LazyFrame, columns: ColumnsLike, argument: str) -> "Selection":
        """Resolve columns that are to be ranked, and check their types."""
        selection = cls.resolve(frame, columns, argument)
        for name, dtype in selection.schema.items():
            check_dtype(name, dtype)
        return selection

    @property
    def label(self) -> str:
        """The names, as result frames show them."""
        return ", ".join(self.schema)

    def packed(self, alias: str) -> pl.Expr:
        """Return the columns as one struct, in which their names cannot clash with others."""
        return pl.struct(self.exprs).alias(alias)
