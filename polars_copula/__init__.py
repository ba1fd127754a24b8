"""Rank-based (copula) tests of independence and of equal distributions, for Polars.

Importing the package registers `.copula` on DataFrame, LazyFrame and Expr.
"""

from polars_copula import namespaces as _namespaces  # noqa: F401
from polars_copula.methods.independence import cdcov, chsic
from polars_copula.methods.samples import ced, cmmd
from polars_copula.methods.transform import transform

__all__ = ["cdcov", "ced", "chsic", "cmmd", "transform"]
