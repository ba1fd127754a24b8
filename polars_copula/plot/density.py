"""The shape of one pair's dependence: its binned copula density."""

import numpy as np
import polars as pl

from polars_copula.core.arrays import Floats, Indices
from polars_copula.frame.dtypes import is_label
from polars_copula.frame.groups import Groups
from polars_copula.frame.inputs import FrameLike, to_polars
from polars_copula.frame.query import pack
from polars_copula.frame.ranks import doubled_ranks
from polars_copula.frame.selection import Selection
from polars_copula.frame.text import TextNotes
from polars_copula.methods.options import check_whole
from polars_copula.plot.charts import alt

_MOST_BINS = 35  # ties can double the cuts, and Altair takes 70 × 70 cells


def _cut(ranks: Indices, bins: int) -> tuple[Floats, Indices]:
    """Return edges on [0, 1] that split no tie and set large ties apart, and each row's bin."""
    levels, of_row, counts = np.unique(ranks, return_inverse=True, return_counts=True)
    is_large = counts * bins >= len(ranks)
    steps = levels.astype(np.int64) * bins // (2 * len(ranks))
    is_start = np.append(True, (np.diff(steps) > 0) | is_large[1:] | is_large[:-1])
    edges = np.append((levels - counts)[is_start] / (2 * len(ranks)), 1)
    return edges, (np.cumsum(is_start, dtype=np.uint32) - 1)[of_row]


def _axis(
    series: pl.Series, edges: Floats, bins: Indices
) -> tuple["alt.Axis", list["alt.Parameter"]]:
    """Name the bins of labels, which have no quantiles. The names travel as a parameter's data."""
    if not (is_label(series.dtype) or series.dtype in (pl.Boolean, pl.Enum)):
        return alt.Axis(title=f"{series.name} (quantile)", grid=False, tickCount=5), []
    _, examples = np.unique(bins, return_index=True)
    middles = ((edges[:-1] + edges[1:]) / 2).tolist()
    names = alt.param(value=series.alias("").gather(examples).cast(pl.String).to_list())
    lookup = f"{names.name}[indexof({middles}, datum.value)]"
    axis = alt.Axis(
        title=series.name, values=middles, labelExpr=lookup, grid=False, labelOverlap=True
    )
    return axis, [names]


def pair(
    frame: FrameLike, x: str | pl.Expr, y: str | pl.Expr, *, bins: int | None = None
) -> "alt.Chart":
    """Draw where the ranks of two columns meet more or less often than under independence.

    The colour is the copula density: the rows in a cell, over those that independence would put
    there. Rows missing in either column are left out, and tied values share a wider cell.

    Parameters
    ----------
    bins
        Cells along each axis, at most 35. By default there are about ten rows in each cell.

    Examples
    --------
    >>> df = pl.DataFrame({"x": range(100), "y": range(100)})
    >>> copula.plot.pair(df, "x", "y", bins=2).data["density"].to_list()
    [2.0, 0.0, 0.0, 2.0]
    """
    if bins is not None and check_whole("bins", bins, 2) > _MOST_BINS:
        raise ValueError(f"bins must be at most {_MOST_BINS}, not {bins}")
    table = to_polars(frame).lazy()
    sides = {name: Selection.of_data(table, own, name) for name, own in (("x", x), ("y", y))}
    groups = Groups.of(pack(table, sides, None).lazy().collect()).complete()
    columns, n = [*groups.sides["x"], *groups.sides["y"]], int(groups.offsets[-1])
    if len(columns) > 2:
        raise ValueError("x and y must each be one flat column; pick one element or field")
    if n == 0:
        raise ValueError("no row has both x and y, so there is nothing to draw")
    if (text := TextNotes(groups.offsets).check(columns)).is_faulty[0]:
        raise ValueError(text.series()[0])
    bins = bins or int(np.clip(np.sqrt(n / 10), 3, _MOST_BINS))
    (x_edges, x_bins), (y_edges, y_bins) = (
        _cut(ranks, bins) for ranks in doubled_ranks(columns, groups.offsets)
    )
    shape = len(x_edges) - 1, len(y_edges) - 1
    rows = np.bincount(x_bins * shape[1] + y_bins, minlength=shape[0] * shape[1])
    i, j = np.indices(shape).reshape(2, -1)
    cells = pl.DataFrame(
        {
            "x": x_edges[i],
            "x2": x_edges[i + 1],
            "y": y_edges[j],
            "y2": y_edges[j + 1],
            "rows": rows,
            "density": rows / (n * np.diff(x_edges)[i] * np.diff(y_edges)[j]),
        }
    )
    most = max(2.0, float(np.quantile(cells["density"].to_numpy(), 0.99)))
    colours = alt.Scale(
        domain=[0, 1, most], range=["#7fa6cf", "#f7f7f7", "#b2182b"], interpolate="lab", clamp=True
    )
    unit = alt.Scale(domain=[0, 1], nice=False)
    x_axis, x_names = _axis(columns[0], x_edges, x_bins)
    y_axis, y_names = _axis(columns[1], y_edges, y_bins)
    chart: alt.Chart = (
        alt.Chart(cells, width=280, height=280)
        .mark_rect()
        .encode(
            x=alt.X("x:Q", scale=unit, axis=x_axis),
            y=alt.Y("y:Q", scale=unit, axis=y_axis),
            x2="x2:Q",
            y2="y2:Q",
            color=alt.Color("density:Q", scale=colours, title=["density", "(1: independent)"]),
            tooltip=["rows:Q", alt.Tooltip("density:Q", format=".2f")],
        )
    )
    return chart.add_params(*x_names, *y_names)
