"""What a drift check reads from the reference and from the batch, settled before any data is."""

from dataclasses import dataclass

import polars as pl

from polars_copula.frame.dtypes import check_dtype
from polars_copula.frame.query import resolve_keys
from polars_copula.frame.results import Schema
from polars_copula.frame.selection import ColumnsLike, Selection, listed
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

    @classmethod
    def of(cls, schema: Schema, items: list[str | pl.Expr], keys: Selection | None) -> "Source":
        """Take the items that a frame with this schema can give."""
        if own := [item for item in items if _outputs(schema, item)]:
            selection = Selection.resolve(pl.LazyFrame(schema=schema), own, "cols")
            return cls(selection.exprs, list(selection.schema), keys)
        return cls([], [], keys)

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

        schemas = dict(reference.collect_schema()), dict(batch.collect_schema())
        items, named = list[str | pl.Expr](), set[str]()
        for item in [pl.all()] if cols is None else listed(cols, "cols"):
            is_named = _outputs({}, item) is None  # a selector finds nothing there; a name fails
            for own in _expanded(item, *schemas):
                found = [outputs for schema in schemas if (outputs := _outputs(schema, own))]
                if not found:
                    Selection.resolve(batch, own, "cols")  # raises, and suggests a name
                for outputs in found * is_named:
                    for name, dtype in outputs.items():
                        check_dtype(name, dtype)
                        named.add(name)
                if is_named or not (isinstance(own, str) and own in key_schema):
                    items.append(own)
        if not items and not keys:
            raise ValueError("cols selects no columns; check its selector against the frames")
        first, second = map(Source.of, schemas, (items, items), (reference_keys, keys))
        return cls(first, second, key_schema, frozenset(named))


def _outputs(schema: Schema, item: str | pl.Expr) -> Schema | None:
    """Return the columns that an item gives, or None if the frame lacks one that it needs."""
    if isinstance(item, str):
        return {item: schema[item]} if item in schema else None
    try:
        return dict(pl.LazyFrame(schema=schema).select(item).collect_schema())
    except pl.exceptions.ColumnNotFoundError:
        return None


def _expanded(item: str | pl.Expr, first: Schema, second: Schema) -> list[str | pl.Expr]:
    """Turn a plain selection into the names that it picks from either frame."""
    if isinstance(item, str) or not item.meta.is_column_selection():
        return [item]
    picks = _outputs({**first, **second}, item), _outputs({**second, **first}, item)
    return [item] if picks[0] is None or picks[1] is None else list({**picks[0], **picks[1]})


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
