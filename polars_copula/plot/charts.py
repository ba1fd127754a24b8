"""What the charts share."""

from typing import TYPE_CHECKING

import polars as pl

from polars_copula.frame.inputs import FrameLike, to_polars

if TYPE_CHECKING:
    import altair as alt
else:

    class _Altair:
        """Imports Altair on first use: it is an extra, and slow to load."""

        def __getattr__(self, name: str) -> object:
            try:
                import altair
            except ModuleNotFoundError as error:
                error.add_note("charts need the plot extra: pip install altair vl-convert-python")
                raise
            return getattr(altair, name)

    alt = _Altair()

__all__ = ["ACCENT", "MUTED", "alt", "collected"]

ACCENT, MUTED = "#1f5fa8", "#c4c8cc"


def collected(table: FrameLike, needs: list[str], maker: str) -> pl.DataFrame:
    """Return a result as a DataFrame, if it has the columns that `maker` gives it."""
    frame = to_polars(table).lazy()
    if lacking := [name for name in needs if name not in frame.collect_schema()]:
        raise ValueError(
            f"this chart takes the result of {maker}; there is no {lacking[0]!r} column"
        )
    return frame.collect()
