"""Altair charts of results. They need the `plot` extra."""

from polars_copula.plot.density import pair
from polars_copula.plot.indices import index
from polars_copula.plot.reports import drift
from polars_copula.plot.screens import heatmap, ranking

__all__ = ["drift", "heatmap", "index", "pair", "ranking"]
