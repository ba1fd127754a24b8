"""The one home of `map_batches`: eager, lazy and expression calls all end in the same function."""

from collections.abc import Callable, Mapping, Sequence

import polars as pl

from polars_copula.core.arrays import offsets_of
from polars_copula.frame.dtypes import check_dtype
from polars_copula.frame.groups import KEYS, Groups
from polars_copula.frame.inputs import Frame
from polars_copula.frame.results import Schema, check_keys
from polars_copula.frame.selection import ColumnsLike, Selection


def resolve_keys(frame: Frame, group_by: ColumnsLike | None) -> Selection | None:
    """Resolve `group_by`; None or an empty list means one group."""
    if group_by is None or (isinstance(group_by, list | tuple) and not group_by):
        return None
    return Selection.resolve(frame.lazy(), group_by, "group_by")


def pack(frame: Frame, sides: Mapping[str, Selection], keys: Selection | None) -> Frame:
    """Select only what a call needs: one struct for each side, and one for the keys."""
    selections = {**sides, **({KEYS: keys} if keys else {})}
    return frame.select(selection.packed(name) for name, selection in selections.items())


def map_frame(
    frame: Frame, compute: Callable[[pl.DataFrame], pl.DataFrame], schema: Schema
) -> Frame:
    """Apply a function to a whole frame: now, or when a lazy one is collected."""
    if isinstance(frame, pl.DataFrame):
        return compute(frame)
    # Every pushdown stays off: a later filter or slice must not change the rows that are tested.
    return frame.map_batches(compute, schema=schema)


def map_groups(
    packed: Frame, keys: Selection | None, compute: Callable[[Groups], pl.DataFrame], schema: Schema
) -> Frame:
    """Apply a function to all groups of a packed frame, and put the keys before its result.

    `compute` gives one row for each group, or else a `KEYS` column with each row's group number.
    """
    key_schema = keys.schema if keys else {}
    check_keys(key_schema, schema)

    def run(frame: pl.DataFrame) -> pl.DataFrame:
        groups = Groups.of(frame)
        if len(groups) == 0:
            return pl.DataFrame(schema={**key_schema, **schema})
        results, own_keys = compute(groups), groups.keys
        if KEYS in results.columns:
            own_keys = None if own_keys is None else own_keys.gather(results[KEYS])
            results = results.drop(KEYS)
        return results if own_keys is None else own_keys.hstack(results)

    return map_frame(packed, run, {**key_schema, **schema})


def _fields(dtype: pl.DataType) -> pl.Schema:
    assert isinstance(dtype, pl.Struct)
    return pl.Schema(dtype.to_schema())


def aggregate(
    root: pl.Expr,
    others: Sequence[pl.Expr],
    compute: Callable[[Groups], pl.DataFrame],
    schema: Schema,
) -> pl.Expr:
    """Return an aggregation of `root` as side "x" and `others` as side "y", named like `root`.

    Each group is imploded into one list, so that Polars hands over many groups in one call.
    """
    dtype = pl.Struct(schema)

    def run(batch: Sequence[pl.Series]) -> pl.Series:
        lists = batch[0]
        if lists.is_empty():
            return pl.Series(lists.name, [], dtype)
        rows = lists.explode(empty_as_null=False, keep_nulls=False).struct.unnest()
        offsets = offsets_of(lists.list.len().fill_null(0).to_numpy())
        return compute(Groups.of(rows, offsets)).to_struct(lists.name)

    def with_types(sides: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        (x, x_dtype), (y, y_dtype) = sides
        roots = _fields(x_dtype)
        if len(roots) > 1:
            raise ValueError(
                "a test takes one root column, but this expression selects several: wrap them in "
                "pl.struct(...) to test them as one vector, or use screen to test each of them"
            )
        for name, inner in (*roots.items(), *_fields(y_dtype).items()):
            check_dtype(name, inner)
        packed = pl.struct(x.alias("x"), y.alias("y")).implode()
        result = pl.map_batches([packed], run, dtype, is_elementwise=True).first()
        return result.alias(roots.names()[0])

    result = pl.pipe_with_dtype([pl.struct(root), pl.struct(others)], with_types)
    name = root.meta.output_name(raise_if_undetermined=False)
    return result if name is None else result.alias(name)
