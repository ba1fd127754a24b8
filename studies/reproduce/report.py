"""Tables and figures from the saved p-values."""

from pathlib import Path

import altair as alt
import polars as pl

from studies.reproduce.designs import DESIGNS, DISTRIBUTIONS

ALPHA = 0.05
_SETTING = ["distribution", "rho", "n"]
# Each classical test is a lighter shade of its copula version.
_PAIRED_COLOURS = ["#8fbbe8", "#1f5fa8", "#f5b880", "#c85a00"]
_KERNEL_COLOURS = ["#c85a00", "#1f5fa8", "#2e8b57"]


def summarise(part: str, p_values: pl.DataFrame) -> pl.DataFrame:
    """Give the median p-value for the table, and the percentage rejected for a simulation."""
    p = pl.col("p_value")
    value = p.median() if part == "table" else 100 * (p <= ALPHA).mean()
    return p_values.group_by(*_SETTING, "method", maintain_order=True).agg(
        value=value, replications=p.count()
    )


def markdown(summary: pl.DataFrame) -> str:
    wide = summary.pivot("method", index=_SETTING, values="value")
    lines = [wide.columns, ["---"] * wide.width]
    lines += [[str(row[0]), *(f"{value:.3g}" for value in row[1:])] for row in wide.iter_rows()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def figure(summary: pl.DataFrame, title: str) -> alt.FacetChart:
    methods = summary["method"].unique(maintain_order=True).to_list()
    colours = _PAIRED_COLOURS if len(methods) == len(_PAIRED_COLOURS) else _KERNEL_COLOURS
    lines = (
        alt.Chart()
        .mark_line(point=alt.OverlayMarkDef(size=12), strokeWidth=1.5)
        .encode(
            alt.X("n:Q", title="sample size").scale(zero=False),
            alt.Y("value:Q", title="rejected, %"),
            alt.Color("method:N", title=None).scale(domain=methods, range=colours),
        )
    )
    level = alt.Chart().mark_rule(strokeDash=[3, 3], color="grey").encode(y=alt.datum(100 * ALPHA))
    return (
        alt.layer(level, lines, data=summary)
        .properties(width=180, height=140)
        .facet(
            column=alt.Column("distribution:N", title=None, sort=list(DISTRIBUTIONS)),
            row=alt.Row("rho:N", title=None).header(labelExpr="'ρ = ' + datum.value"),
            title=title,
        )
    )


def write_report(part: str, p_values: pl.DataFrame, folder: Path) -> str:
    """Write a part's table and figure, and return the table."""
    summary = summarise(part, p_values)
    title = f"{DESIGNS[part].title} ({summary['replications'].min():,} replications)"
    text = f"## {title}\n\n{markdown(summary)}"
    (folder / f"{part}.md").write_text(text, encoding="utf-8")
    if part != "table":
        figure(summary, title).save(folder / f"{part}.png")
    return text
