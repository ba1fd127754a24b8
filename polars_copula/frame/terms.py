"""The terms of a single index: their names in a fit, and finding them again in new data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl
import polars.selectors as cs

from polars_copula.frame.dtypes import flatten
from polars_copula.frame.selection import Selection


def _computed(name: str) -> str:
    return f"f({name})"


def _check_predictor(name: str, dtype: pl.DataType) -> None:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return
    cure = "encode labels with to_dummies(drop_first=True)"
    if dtype.is_temporal():
        cure = f"turn times into numbers with .to_physical(), or {cure}"
    elif dtype == pl.String:
        cure += ", or parse numbers that were read as text with .cast(pl.Float64)"
    raise TypeError(f"the predictor {name!r} has type {dtype}, not a number or Boolean; {cure}")


def term_names(frame: pl.LazyFrame, predictors: Selection) -> list[str]:
    """Check the predictors' types, and return a name for each of their flat columns.

    An expression that keeps the name of a column becomes "f(name)", so that nothing later takes
    the column itself for it.
    """
    changed = [expr for expr in predictors.exprs if not expr.meta.is_column_selection()]
    shadowed = set(frame.select(changed).collect_schema()) & set(frame.collect_schema())
    columns = flatten(
        pl.Series(_computed(name) if name in shadowed else name, dtype=dtype)
        for name, dtype in predictors.schema.items()
    )
    for series in columns:
        _check_predictor(series.name, series.dtype)
    names = [series.name for series in columns]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"x_cols has two terms named {name!r}; give one an alias")
    return names


def _fields(expr: pl.Expr, dtype: pl.DataType) -> Iterator[tuple[str, pl.Expr, pl.DataType]]:
    assert isinstance(dtype, pl.Struct)
    # Renamed first, as Polars reads some field names as patterns.
    renamed = expr.struct.rename_fields([str(position) for position in range(len(dtype.fields))])
    for position, (name, inner) in enumerate(pl.Schema(dtype.to_schema()).items()):
        yield name, renamed.struct.field(str(position)), inner


def _leaves(name: str, expr: pl.Expr, dtype: pl.DataType) -> dict[str, tuple[pl.Expr, pl.DataType]]:
    """What `flatten` makes of a column, as expressions."""
    if isinstance(dtype, pl.Struct):
        parts = [(f"{name}.{field}", part, inner) for field, part, inner in _fields(expr, dtype)]
    elif isinstance(dtype, pl.Array):
        inner = dtype.inner() if isinstance(dtype.inner, type) else dtype.inner
        parts = [(f"{name}[{i}]", expr.arr.get(i), inner) for i in range(dtype.size)]
    else:
        return {name: (expr, dtype)}
    return {leaf: found for part in parts for leaf, found in _leaves(*part).items()}


def _sources(terms: Sequence[str]) -> pl.Expr:
    """Select the columns that are, or could hold, these terms."""
    stems = {term[: cut.start()] for term in terms for cut in re.finditer(r"[.\[]|\Z", term)}
    escaped = ("".join(f"\\x{{{ord(letter):x}}}" for letter in stem) for stem in sorted(stems))
    return cs.matches(f"^({'|'.join(escaped)})$").as_expr()


def weighted_sum(
    terms: Sequence[str], weights: Sequence[pl.Expr], predictors: list[pl.Expr] | None
) -> pl.Expr:
    """Return Σ weight · term. The terms are found, once the schema is known, in `predictors`.

    Without `predictors` they are found among the frame's columns.
    """

    def build(packed: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        found: dict[str, tuple[pl.Expr, pl.DataType]] = {}
        for name, expr, inner in _fields(packed, dtype):
            for alias in [name] if predictors is None else [_computed(name), name]:
                found |= _leaves(alias, expr, inner)
        for term in terms:
            if term not in found:
                raise pl.exceptions.ColumnNotFoundError(
                    f"there is no column for the term {term!r}; if the fit's predictors were "
                    "expressions, give the same ones as x_cols"
                )
            _check_predictor(term, found[term][1])
        products = (
            found[term][0].cast(pl.Float64) * weight
            for term, weight in zip(terms, weights, strict=True)
        )
        return pl.sum_horizontal(products, ignore_nulls=False).fill_nan(None)

    # One more field, named like no term, lets `build` report a frame that has none of them.
    spare = pl.lit(0).alias("_" + max(terms, key=len))
    return pl.struct(*(predictors or [_sources(terms)]), spare).pipe_with_dtype(build)
