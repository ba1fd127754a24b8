"""What a drift check reads from the reference and from the batch, settled before any data is."""

from dataclasses import dataclass

import polars as pl

from polars_copula.frame.dtypes import check_dtype
from polars_copula.frame.query import resolve_keys
from polars_copula.frame.results import Schema
from polars_copula.frame.selection import ColumnsLike, Selection, column, expressions, listed
from polars_copula.frame.stacking import common_type


@dataclass(frozen=True)
class Table:
    """What was read of one frame."""

    columns: list[pl.Series]
    keys: list[pl.Series]
    height: int


@dataclass(frozen=True)
class Source:
    """The columns to check that one frame has, and its group keys."""

    exprs: list[pl.Expr]
    names: list[str]
    keys: Selection | None

    def select(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Keep only what is needed, in a frame that `read` takes."""
        # Keys go in one struct under an unused name, as they may be among the columns too.
        unused = "_" + max(self.names, key=len, default="")
        return frame.select(*self.exprs, *([self.keys.packed(unused)] if self.keys else []))

    def read(self, selected: pl.DataFrame) -> Table:
        """Take apart the collected result of `select`."""
        columns = selected.get_columns()
        keys = columns.pop().struct.unnest().get_columns() if self.keys else []
        return Table(columns, keys, selected.height)


@dataclass(frozen=True)
class Sources:
    """Both frames' columns; one that only one frame has is a finding, not an error."""

    reference: Source
    batch: Source
    key_schema: Schema
    named: frozenset[str]
    """The columns that `cols` picks by name, not by a selector."""

    @classmethod
    def resolve(
        cls,
        reference: pl.LazyFrame,
        batch: pl.LazyFrame,
        cols: ColumnsLike | None,
        group_by: ColumnsLike | None,
    ) -> "Sources":
        """Resolve `cols` and `group_by` against both frames."""
        group_by = None if group_by is None else listed(group_by, "group_by")
        keys, key_schema = resolve_keys(batch, group_by), {}
        reference_keys = None
        if keys and group_by:
            reference_keys = Selection.resolve(reference, group_by, "group_by, in the reference")
            key_schema = _key_schema(reference_keys.schema, keys.schema)

        items = [pl.all()] if cols is None else listed(cols, "cols")
        frames, named = (reference, batch), set[str]()
        chosen: list[list[pl.Expr]] = [[], []]
        schemas = [frame.collect_schema() for frame in frames]
        for item, expr in zip(items, expressions(items, "cols"), strict=True):
            found = [
                _outputs(frame, schema, item) for frame, schema in zip(frames, schemas, strict=True)
            ]
            if all(outputs is None for outputs in found):
                Selection.resolve(batch, item, "cols")  # raises, and suggests a name
            is_named = _picks_by_name(item)
            for exprs, outputs in zip(chosen, found, strict=True):
                if is_named:
                    for name, dtype in (outputs or {}).items():
                        check_dtype(name, dtype)
                        named.add(name)
                if outputs and not is_named and expr.meta.is_column_selection():
                    exprs += [column(name) for name in outputs if name not in key_schema]
                elif outputs:
                    exprs.append(expr)
        if not any(chosen) and not keys:
            raise ValueError("cols selects no columns; check its selector against the frames")
        sources = [
            Source(
                exprs, list(Selection.resolve(frame, exprs, "cols").schema) if exprs else [], own
            )
            for frame, exprs, own in zip(frames, chosen, (reference_keys, keys), strict=True)
        ]
        return cls(sources[0], sources[1], key_schema, frozenset(named))


def _picks_by_name(item: str | pl.Expr) -> bool:
    """A name or `pl.col("a", "b")` fails on a frame without columns; a selector finds nothing."""
    return _outputs(pl.LazyFrame(), pl.Schema(), item) is None


def _outputs(frame: pl.LazyFrame, schema: pl.Schema, item: str | pl.Expr) -> Schema | None:
    """Return the columns that an item gives, or None if the frame lacks one that it needs."""
    if isinstance(item, str):
        return {item: schema[item]} if item in schema else None
    try:
        return dict(frame.select(item).collect_schema())
    except pl.exceptions.ColumnNotFoundError:
        return None


def _key_schema(reference: Schema, batch: Schema) -> Schema:
    if list(reference) != list(batch):
        raise ValueError(
            f"group_by gives {list(batch)} in the batch but {list(reference)} in the reference; "
            "name the keys"
        )
    schema = {}
    for name, dtype in batch.items():
        common = common_type(dtype, reference[name])
        if common is None:
            raise TypeError(
                f"the group key {name!r} is {dtype} in the batch but {reference[name]} in the "
                "reference; cast one of them"
            )
        schema[name] = common
    return schema
