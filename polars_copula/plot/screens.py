"""Charts of a screen's result."""

import numpy as np
import polars as pl

from polars_copula.frame.inputs import FrameLike
from polars_copula.methods.options import check_level, check_whole
from polars_copula.plot.charts import ACCENT, MUTED, alt, collected

# Altair takes 5,000 rows, which are 70 × 70 cells.
_MOST_LABELS = 70
_SHOWN = ["x", "y", "coefficient", "spearman", "p_adjusted"]


def _pairs(result: FrameLike, alpha: float) -> pl.DataFrame:
    """Return the tested pairs, strongest first, with their group keys as one text."""
    frame = collected(result, _SHOWN, "screen").drop_nulls("coefficient")
    if frame.is_empty():
        raise ValueError("the result has no tested pair to draw; see its notes, or raise max_p")
    keys = pl.nth(range(frame.get_column_index("x"))).cast(pl.String).fill_null("null")
    group = pl.concat_str(keys, separator=", ") if frame.columns[0] != "x" else pl.lit("")
    is_significant = pl.col("p_adjusted").fill_null(0) <= check_level("alpha", alpha, 0.05)
    frame = frame.select(*_SHOWN, group=group, significant=is_significant)
    return frame.sort("significant", "coefficient", descending=True, maintain_order=True)


def _tooltips() -> list["alt.Tooltip"]:
    formats = {"coefficient": ".3f", "spearman": ".3f", "p_adjusted": ".2g"}
    numbers = [alt.Tooltip(f"{name}:Q", format=form) for name, form in formats.items()]
    return [alt.Tooltip("x:N"), alt.Tooltip("y:N"), *numbers]


def _clustered(cells: pl.DataFrame, axis: str, other: str) -> list[str]:
    """Order the labels of one axis so that those with like coefficients are neighbours."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    labels, rows = np.unique(cells[axis].to_numpy(), return_inverse=True)
    others, columns = np.unique(cells[other].to_numpy(), return_inverse=True)
    profiles = (labels[:, None] == others).astype(float)  # a column depends fully on itself
    np.maximum.at(profiles, (rows, columns), cells["coefficient"].to_numpy())
    if len(labels) > 1:
        labels = labels[leaves_list(linkage(profiles, "average", optimal_ordering=True))]
    return list(labels)


def _strongest(cells: pl.DataFrame, most: int) -> pl.DataFrame:
    is_kept = [
        pl.col(axis).is_in(pl.col(axis).unique(maintain_order=True).head(most).implode())
        for axis in "xy"
    ]
    return cells.filter(is_kept)


def heatmap(result: FrameLike, *, alpha: float = 0.05) -> "alt.Chart | alt.FacetChart":
    """Draw a screen's coefficients as a clustered heat map, with one panel for each group.

    Cells whose `p_adjusted` is above `alpha` are grey. Beyond 5,000 cells only the columns of the
    strongest pairs are drawn, and the title says so.

    Examples
    --------
    >>> df = pl.DataFrame({"a": range(50)}).with_columns(b=pl.col("a") % 25, c=pl.col("a") % 3)
    >>> chart = copula.plot.heatmap(df.copula.screen())
    >>> chart.data.height
    6
    """
    cells = _pairs(result, alpha)
    if cells["x"].is_in(cells["y"].implode()).any():  # pairs within one list: mirror them
        cells = pl.concat([cells, cells.with_columns(x="y", y="x")])
        cells = cells.sort(
            "significant",
            "coefficient",
            "p_adjusted",
            descending=[True, True, False],
            maintain_order=True,
        )
        cells = cells.unique(["group", "x", "y"], keep="first", maintain_order=True)
    groups, everything = cells["group"].n_unique(), cells.height
    if groups > _MOST_LABELS:
        raise ValueError(f"{groups:,} groups are too many panels; filter the result to a few")
    cells = _strongest(cells, int(_MOST_LABELS / groups**0.5))
    title = f"The columns of the strongest pairs: {cells.height:,} of {everything:,} cells"
    colour = alt.Color("coefficient:Q", scale=alt.Scale(scheme="blues", domain=[0, 1]))
    chart = (
        alt.Chart(cells, width=alt.Step(15), height=alt.Step(15))
        .mark_rect(stroke="white", strokeWidth=0.5)
        .encode(
            x=alt.X("y:N", title=None, scale=alt.Scale(domain=_clustered(cells, "y", "x"))),
            y=alt.Y("x:N", title=None, scale=alt.Scale(domain=_clustered(cells, "x", "y"))),
            color=alt.condition(alt.datum.significant, colour, alt.value("#e4e4e4")),
            tooltip=_tooltips(),
        )
    )
    panels = (
        chart.facet(alt.Facet("group:N", title=None), columns=3) if cells["group"][0] else chart
    )
    subtitle = f"Grey: adjusted p-value above {alpha:g}"
    text = title if cells.height < everything else "Dependence between columns"
    return panels.properties(title=alt.Title(text, subtitle=subtitle))  # type: ignore[no-any-return]


def ranking(result: FrameLike, *, top: int = 20, alpha: float = 0.05) -> "alt.LayerChart":
    """Draw the `top` strongest pairs of a screen as bars, significant ones first.

    A tick marks the size of Spearman's correlation: a bar far beyond it is a relation that is not
    monotone. Bars whose `p_adjusted` is above `alpha` are grey.

    Examples
    --------
    >>> df = pl.DataFrame({"a": range(50)}).with_columns(b=pl.col("a") % 25, c=pl.col("a") % 3)
    >>> copula.plot.ranking(df.copula.screen(), top=1).data["pair"].to_list()
    ['a ~ b']
    """
    pairs = _pairs(result, alpha).head(check_whole("top", top, 1))
    prefix = pl.when(pl.col("group") != "").then(pl.col("group") + ": ").otherwise(pl.lit(""))
    pairs = pairs.with_columns(
        pair=prefix + pl.col("x") + " ~ " + pl.col("y"), monotone=pl.col("spearman").abs()
    )
    base = alt.Chart(pairs, width=320).encode(
        y=alt.Y("pair:N", sort=None, title=None, axis=alt.Axis(labelLimit=360)), tooltip=_tooltips()
    )
    bars = base.mark_bar().encode(
        x=alt.X("coefficient:Q", title="coefficient"),
        color=alt.condition(alt.datum.significant, alt.value(ACCENT), alt.value(MUTED)),
    )
    ticks = base.mark_tick(color="#e08214", thickness=3, opacity=1).encode(x="monotone:Q")
    subtitle = f"Orange: |Spearman|. Grey: adjusted p-value above {alpha:g}"
    return alt.layer(bars, ticks, title=alt.Title("The strongest pairs", subtitle=subtitle))  # type: ignore[return-value]
