"""A chart of a drift report."""

import polars as pl

from polars_copula.frame.drift.report import SCHEMA, describe_check
from polars_copula.frame.inputs import FrameLike
from polars_copula.methods.options import check_whole
from polars_copula.plot.charts import ACCENT, MUTED, alt, collected

_COLOURS = {"drifted": ACCENT, "schema fault": "#b3402a", "no drift found": MUTED}
_MOST_BARS = 5_000


def drift(report: FrameLike, *, top: int = 25) -> "alt.Chart":
    """Draw the coefficient of each check in a drift report, drifted checks first.

    A schema fault has no coefficient and fills its row. Checks that were not made are left out.

    Parameters
    ----------
    report
        The result of `drift`, or the `report` of a `DriftError`.
    top
        The most checks to draw.

    Examples
    --------
    >>> reference = pl.DataFrame({"shop": ["a", "b"] * 100})
    >>> report = pl.DataFrame({"shop": ["a", "c"] * 100}).copula.drift(reference)
    >>> copula.plot.drift(report).title["text"]
    '1 of 1 checks drifted'
    """
    rows = collected(report, list(SCHEMA), "drift")
    if check_whole("top", top, 1) > _MOST_BARS:
        raise ValueError(f"top must be at most {_MOST_BARS:,}, not {top!r}")
    is_schema = pl.col("check") == "schema"
    made = rows.filter(is_schema | pl.col("coefficient").is_not_null())
    shown = made.sort("drifted", is_schema, "coefficient", descending=True, maintain_order=True)
    shown = shown.head(top)
    bars = shown.select(
        "p_adjusted",
        "note",
        pl.col("coefficient").fill_null(1.0),
        check=pl.Series(
            [describe_check(row) for row in shown.iter_rows(named=True)], dtype=pl.String
        ),
        verdict=pl.when(is_schema)
        .then(pl.lit("schema fault"))
        .when("drifted")
        .then(pl.lit("drifted"))
        .otherwise(pl.lit("no drift found")),
    )
    colours = {name: colour for name, colour in _COLOURS.items() if name in bars["verdict"]}
    title = alt.Title(
        f"{made['drifted'].sum():,} of {made.height:,} checks drifted",
        subtitle=[f"the first {top:,} are shown"] * (made.height > top),
        anchor="start",
    )
    chart: alt.Chart = (
        alt.Chart(bars, title=title, width=360)
        .mark_bar()
        .encode(
            x=alt.X("coefficient:Q", title="size of the change (coefficient)"),
            y=alt.Y("check:N", sort=None, title=None, axis=alt.Axis(labelLimit=420)),
            color=alt.Color(
                "verdict:N",
                scale=alt.Scale(domain=list(colours), range=list(colours.values())),
                legend=alt.Legend(title=None, orient="bottom"),
            ),
            tooltip=["check:N", "coefficient:Q", "p_adjusted:Q", "note:N"],
        )
    )
    return chart
