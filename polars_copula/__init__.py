"""Rank-based (copula) tests of independence and of equal distributions, for Polars.

Importing the package registers `.copula` on DataFrame, LazyFrame and Expr.
"""

from polars_copula import namespaces as _namespaces  # noqa: F401
from polars_copula import plot
from polars_copula.methods.association import association
from polars_copula.methods.drift import drift
from polars_copula.methods.gate import DriftError, assert_no_drift
from polars_copula.methods.independence import cdcov, chsic
from polars_copula.methods.partial import partial
from polars_copula.methods.samples import ced, cmmd
from polars_copula.methods.screening import screen
from polars_copula.methods.single_index import index, single_index
from polars_copula.methods.transform import transform

__all__ = [
    "DriftError",
    "assert_no_drift",
    "association",
    "cdcov",
    "ced",
    "chsic",
    "cmmd",
    "drift",
    "index",
    "partial",
    "plot",
    "screen",
    "single_index",
    "transform",
]
