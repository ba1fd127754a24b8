"""The copula transform: each column as (mid-rank - ½) / n."""

import polars as pl

from polars_copula.frame.dtypes import check_dtype, is_label, is_ordered, leaf_types
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.query import resolve_keys
from polars_copula.frame.selection import ColumnsLike, Selection, listed, names_among, spelled_out


def _check_ordered(name: str, dtype: pl.DataType) -> None:
    check_dtype(name, dtype)
    if any(map(is_label, leaf_types(dtype))):
        raise TypeError(
            f"column {name!r} holds labels ({dtype}), which have no order to rank; cast it to "
            "pl.Enum to give them one, or parse it if it holds numbers or dates"
        )


def _is_ordered(dtype: pl.DataType) -> bool:
    leaves = list(leaf_types(dtype))
    return bool(leaves) and all(is_ordered(leaf) for leaf in leaves)


def _uniform(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if isinstance(dtype, pl.Struct):
        fields = pl.Schema(dtype.to_schema()).items()
        # By number, because a field's own name may read as a pattern.
        numbered = values.struct.rename_fields([str(index) for index in range(len(fields))])
        return pl.struct(
            _uniform(numbered.struct.field(str(index)), inner).alias(name)
            for index, (name, inner) in enumerate(fields)
        )
    if isinstance(dtype, pl.Array):
        inner = pl.Schema({"inner": dtype.inner})["inner"]
        parts = [_uniform(values.arr.get(index), inner) for index in range(dtype.size)]
        joined = pl.concat_arr(parts)
        return joined.reshape((-1, *dtype.shape)) if len(dtype.shape) > 1 else joined
    if dtype == pl.Null:
        return values.cast(pl.Float64)
    present = values.fill_nan(None) if dtype.is_float() else values
    return (present.rank("average") - 0.5) / present.count()


def uniform(expr: pl.Expr) -> pl.Expr:
    """Return the transform of each column that an expression selects, under the same name."""

    def for_dtype(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        name = values.meta.output_name()
        _check_ordered(name, dtype)
        return _uniform(values, dtype).alias(name)

    return expr.pipe_with_dtype(for_dtype)


@frame_function
def transform(
    frame: FrameLike, cols: ColumnsLike | None = None, *, group_by: ColumnsLike | None = None
) -> Frame:
    """Replace columns by (mid-rank - ½) / n, the values that the tests work on.

    Nulls and NaN become null, and n counts the column's other values.

    Parameters
    ----------
    cols
        The columns to replace; by default all that have an order. The default and selectors skip
        the group keys. Arrays and Structs are transformed element by element.
    group_by
        Names or expressions. Ranks are taken within each group; the rows keep their order.

    Examples
    --------
    >>> pl.DataFrame({"a": [10, 30, 30, None, 99]}).copula.transform()["a"].to_list()
    [0.125, 0.5, 0.5, None, 0.875]
    """
    table = to_polars(frame)
    group_by = [] if group_by is None else listed(group_by, "group_by")
    keys = resolve_keys(table, group_by)
    kept = keys.schema if keys else {}
    if cols is None:
        schema = table.collect_schema()
        cols = [name for name, dtype in schema.items() if _is_ordered(dtype) and name not in kept]
        if not cols:
            raise ValueError(
                "the frame has no ordered column to transform; parse or cast one first"
            )
    chosen = Selection.resolve(
        table.lazy(), spelled_out(table.lazy(), cols, "cols", without=kept), "cols"
    )
    for name in names_among(spelled_out(table.lazy(), group_by, "group_by")):
        if name in chosen.schema:
            raise ValueError(f"cols would overwrite the group key {name!r}; leave it out of cols")
    for name, dtype in chosen.schema.items():
        _check_ordered(name, dtype)
    exprs = [uniform(expr) for expr in chosen.exprs]
    return table.with_columns(expr.over(keys.exprs) if keys else expr for expr in exprs)
