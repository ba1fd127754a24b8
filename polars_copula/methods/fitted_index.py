"""A fitted single index as an expression."""

import polars as pl

from polars_copula.frame.dtypes import is_label
from polars_copula.frame.groups import numbered
from polars_copula.frame.inputs import FrameLike, to_polars
from polars_copula.frame.selection import ColumnsLike, column, expressions
from polars_copula.frame.terms import weighted_sum


def read_fit(fit: FrameLike) -> tuple[pl.DataFrame, list[str]]:
    """Return the result of `single_index` as a DataFrame, and the names of its group keys."""
    lazy = to_polars(fit, "fit").lazy()
    names = lazy.collect_schema().names()
    for name in "term", "estimate":
        if name not in names:
            raise ValueError(f"fit must be a result of single_index; it has no {name!r} column")
    table = lazy.collect()
    if table["estimate"].null_count() == table.height:
        notes = table["note"].drop_nulls().to_list() if "note" in names else []
        raise ValueError("the fit has no estimates" + (f": {notes[0]}" if notes else ""))
    return table, [name for name in names[: names.index("term")] if name != "estimate"]


def key_expressions(keys: list[str], group_by: ColumnsLike | None) -> list[pl.Expr]:
    """Return what gives each of a fit's group keys in new data."""
    if group_by is None:
        return [column(name) for name in keys]
    given = expressions(group_by, "group_by")
    if len(given) != len(keys):
        raise ValueError(
            f"group_by must give one name or expression for each of the fit's keys, {keys}"
        )
    return given


def _number_groups(keys: list[pl.Series], sources: list[pl.Expr]) -> tuple[pl.Series, pl.Expr]:
    """Number the groups in the fit's rows, and in new data, where an unseen one is null."""

    def places(values: pl.Series, source: pl.Expr) -> tuple[pl.Series, pl.Expr]:
        distinct = values.unique(maintain_order=True)
        new = pl.int_range(len(distinct), eager=True)
        return values.replace_strict(distinct, new), source.replace_strict(
            distinct, new, default=None
        )

    numbers = None
    for key, source in zip(keys, sources, strict=True):
        if is_label(key.dtype) or key.dtype == pl.Enum:
            key, source = key.cast(pl.String), source.cast(pl.String)
        own = places(key, source)
        if numbers is not None:
            own = places(numbers[0] * len(key) + own[0], numbers[1] * len(key) + own[1])
        numbers = own
    assert numbers is not None
    return numbers


def index(
    fit: FrameLike, x_cols: ColumnsLike | None = None, *, group_by: ColumnsLike | None = None
) -> pl.Expr:
    """Return a fitted single index, Σ estimate · term, as an expression named `index`.

    It is null where a predictor is missing, and in groups that the fit lacks or could not estimate.

    Parameters
    ----------
    fit
        A result of `single_index`. A lazy one is collected here.
    x_cols
        The fit's `x_cols`, if they were expressions. By default each term is the column, Array
        element or Struct field of its name.
    group_by
        The fit's `group_by`, if it held expressions. By default each key is the column of its name.

    Examples
    --------
    >>> df = pl.DataFrame({"a": [i % 7 for i in range(77)], "b": [i % 11 for i in range(77)]})
    >>> fit = df.with_columns(y=(pl.col("a") + pl.col("b")) ** 3).copula.single_index(
    ...     ["a", "b"], "y"
    ... )
    >>> round(df.select(copula.index(fit))["index"].std(), 6)
    1.0
    """
    table, keys = read_fit(fit)
    sources = key_expressions(keys, group_by)
    if numbered(table[name] for name in [*keys, "term"]).is_duplicated().any():
        raise ValueError("the fit has a term twice; keep its group keys, in front of 'term'")
    terms = table["term"].unique(maintain_order=True).to_list()
    weights = [pl.lit(estimate, pl.Float64) for estimate in table["estimate"][: len(terms)]]
    if keys:
        numbers, number = _number_groups([table[name] for name in keys], sources)
        rows = pl.DataFrame([numbers.alias("group"), table["term"], table["estimate"]])
        weights = [
            number.replace_strict(own["group"], own["estimate"], default=None)
            for own in rows.partition_by("term", maintain_order=True)
        ]
    predictors = None if x_cols is None else expressions(x_cols, "x_cols")
    return weighted_sum(terms, weights, predictors).alias("index")
