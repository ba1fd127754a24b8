"""The response against a fitted single index."""

import polars as pl

from polars_copula.frame.dtypes import is_label
from polars_copula.frame.inputs import FrameLike, to_polars
from polars_copula.frame.selection import ColumnsLike, Selection
from polars_copula.methods import fitted_index
from polars_copula.plot.charts import ACCENT, alt

_MOST_POINTS = 4000
_MOST_GROUPS = 24
_MOST_LABELS = 40
_MOST_BINS = 30
_TREND = "#d9480f"
_GOLDEN = 0.6180339887498949


def _rows(
    frame: pl.LazyFrame,
    fit: FrameLike,
    y: Selection,
    x_cols: ColumnsLike | None,
    group_by: ColumnsLike | None,
) -> tuple[pl.DataFrame, list[str]]:
    """Return `index`, `y` and `group`, sorted, so that no user's name is a field of the chart."""
    table, keys = fitted_index.read_fit(fit)
    sources = fitted_index.key_expressions(keys, group_by)
    texts = [source.cast(pl.String).fill_null("null") for source in sources]
    rows = frame.select(
        fitted_index.index(table, x_cols, group_by=group_by),
        y=y.exprs[0],
        group=pl.concat_str(texts, separator=", ") if keys else pl.lit(""),
        **{str(position): source for position, source in enumerate(sources)},
    )
    (dtype,) = y.schema.values()
    if dtype.is_numeric():
        rows = rows.with_columns(pl.col("y").cast(pl.Float64)).filter(pl.col("y").is_finite())
    rows = rows.filter(pl.col("index").is_finite(), pl.col("y").is_not_null())
    order = [*map(str, range(len(keys))), "index", "y"]
    return rows.sort(order).select("index", "y", "group").collect(), keys


def _thinned(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep rows at even steps of the index, with an equal allowance for each group."""
    allowance = _MOST_POINTS // rows["group"].n_unique()
    step = (pl.len() + allowance - 1) // allowance
    return rows.filter((pl.int_range(pl.len()) % step == 0).over("group"))


def _medians(rows: pl.DataFrame) -> pl.DataFrame:
    bins = (pl.len().sqrt() * 0.7).ceil().clip(upper_bound=_MOST_BINS)
    place = ((pl.col("index").rank() - 0.5) * bins / pl.len()).floor().over("group")
    medians = rows.group_by("group", place.alias("bin"), maintain_order=True)
    return medians.agg(pl.col("index", "y").median()).drop("bin")


def _curve(rows: pl.DataFrame, title: str) -> "alt.LayerChart":
    data = pl.concat(
        [_thinned(rows).with_columns(trend=False), _medians(rows).with_columns(trend=True)],
        how="diagonal_relaxed",
    )
    base = alt.Chart().encode(
        x=alt.X("index:Q", title="index").scale(zero=False),
        y=alt.Y("y:T" if rows["y"].dtype.is_temporal() else "y:Q", title=title).scale(zero=False),
    )
    points = base.mark_circle(color=ACCENT, opacity=0.4, size=22).transform_filter("!datum.trend")
    trend = base.mark_line(color=_TREND, strokeWidth=2).transform_filter("datum.trend")
    return alt.LayerChart(layer=[points, trend], data=data)


def _strips(rows: pl.DataFrame, title: str) -> "alt.LayerChart":
    labels = rows["y"].unique().sort().cast(pl.String).to_list()
    if len(labels) > _MOST_LABELS:
        raise ValueError(
            f"{title!r} has {len(labels):,} labels and the chart holds {_MOST_LABELS}; "
            "filter the frame to some of them"
        )
    data = _thinned(rows).with_columns(
        pl.col("y").cast(pl.String), jitter=pl.int_range(pl.len()) * _GOLDEN % 1
    )
    points = alt.Chart().mark_circle(color=ACCENT, opacity=0.4, size=22)
    points = points.encode(
        x=alt.X("index:Q", title="index").scale(zero=False),
        y=alt.Y("y:N", title=title, sort=labels),
        yOffset=alt.YOffset("jitter:Q"),
    )
    return alt.LayerChart(layer=[points], data=data)


def index(
    frame: FrameLike,
    fit: FrameLike,
    y: str | pl.Expr,
    *,
    x_cols: ColumnsLike | None = None,
    group_by: ColumnsLike | None = None,
) -> "alt.LayerChart | alt.FacetChart":
    """Draw a response against the fitted index, with one panel for each group of the fit.

    A line joins the medians in bins of the index, from all rows; at most 4,000 rows are drawn as
    points. Labels, Enums and Booleans are drawn as strips.

    Parameters
    ----------
    frame
        The fitted rows, or new ones.
    fit
        A result of `single_index`.
    y
        One column: a name or an expression.
    x_cols, group_by
        As for `copula.index`, where the fit used expressions.

    Examples
    --------
    >>> df = pl.DataFrame({"a": range(50)}).with_columns(y=pl.col("a") ** 2)
    >>> chart = copula.plot.index(df, df.copula.single_index("a", "y"), "y")
    >>> len(chart.layer)
    2
    """
    lazy = to_polars(frame).lazy()
    response = Selection.of_data(lazy, y, "y")
    dtype, *others = response.schema.values()
    if others or dtype.is_nested():
        raise ValueError("y must be one column; draw one chart for each column of the response")
    if isinstance(dtype, pl.Duration | pl.Time):
        raise TypeError(f"y has type {dtype}, which has no axis; turn it into a number with .dt")
    rows, keys = _rows(lazy, fit, response, x_cols, group_by)
    groups = rows["group"].unique(maintain_order=True).to_list()
    if not groups:
        raise ValueError("no row has both a value of y and an index; check the fit's groups")
    if len(groups) > _MOST_GROUPS:
        raise ValueError(
            f"there are {len(groups):,} groups and the chart holds {_MOST_GROUPS}; "
            "filter the fit to some of them"
        )
    has_strips = is_label(dtype) or isinstance(dtype, pl.Boolean | pl.Enum)
    chart = (_strips if has_strips else _curve)(rows, response.label)
    if not keys:
        return chart.properties(width=440, height=300)
    panels = alt.Facet("group:N", title=", ".join(keys), sort=groups)
    faceted = chart.properties(width=240, height=180).facet(panels, columns=3)
    separate: alt.FacetChart = faceted.resolve_scale(x="independent")
    return separate
