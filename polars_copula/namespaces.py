"""The `.copula` namespaces of DataFrame, LazyFrame and Expr. They only delegate."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import polars as pl

from polars_copula.frame.inputs import Frame
from polars_copula.frame.query import aggregate
from polars_copula.frame.selection import ColumnsLike, expressions
from polars_copula.methods import (
    association,
    drift,
    gate,
    independence,
    partial,
    samples,
    screening,
    single_index,
    transform,
)
from polars_copula.methods.plan import Plan

_CURES = {
    "group_by": "use it inside group_by(...).agg() or .over()",
    "other": "call it on the frame, or stack the frames and give sample=",
}


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def method(self: "FrameNamespace", *args: Any, **kwargs: Any) -> Any:
        return function(self._frame, *args, **kwargs)

    return method


@pl.api.register_dataframe_namespace("copula")
@pl.api.register_lazyframe_namespace("copula")
class FrameNamespace:
    """`frame.copula.name(...)` is `polars_copula.name(frame, ...)`."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    cdcov = _method(independence.cdcov)
    chsic = _method(independence.chsic)
    ced = _method(samples.ced)
    cmmd = _method(samples.cmmd)
    screen = _method(screening.screen)
    drift = _method(drift.drift)
    assert_no_drift = _method(gate.assert_no_drift)
    single_index = _method(single_index.single_index)
    association = _method(association.association)
    partial = _method(partial.partial)
    transform = _method(transform.transform)


@pl.api.register_expr_namespace("copula")
class ExprNamespace:
    """The tests as aggregations, for `select`, `agg`, `over` and `rolling`.

    Each takes the options of the function of its name, except `group_by` and `other`, and gives
    a struct of the result columns from `n` on, named like the root. `pl.struct("a", "b")` as the
    root is one vector.
    """

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def _test(
        self, function: Callable[..., Any], others: Any, argument: str, options: dict[str, Any]
    ) -> pl.Expr:
        method, parameters = function.__name__, inspect.signature(function).parameters
        known = [
            name
            for name, parameter in parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY
            and name not in ("group_by", "other", "sample")
        ]
        for name in options.keys() - known:
            cure = _CURES.get(name, f"its options are {', '.join(known)}")
            raise TypeError(f"the {method} expression has no option {name!r}; {cure}")
        plan = Plan.make(method, **options)
        return aggregate(self._expr, expressions(others, argument), plan.compute, plan.schema)

    def cdcov(self, y_cols: ColumnsLike, **options: Any) -> pl.Expr:
        """Test whether the root is independent of `y_cols`, by copula distance covariance."""
        return self._test(independence.cdcov, y_cols, "y_cols", options)

    def chsic(self, y_cols: ColumnsLike, **options: Any) -> pl.Expr:
        """Test whether the root is independent of `y_cols`, by copula HSIC."""
        return self._test(independence.chsic, y_cols, "y_cols", options)

    def ced(self, sample: ColumnsLike | None = None, **options: Any) -> pl.Expr:
        """Test whether the root has one distribution in all samples, by copula energy distance."""
        return self._test(samples.ced, sample, "sample", options)

    def cmmd(self, sample: ColumnsLike | None = None, **options: Any) -> pl.Expr:
        """Test whether the root has one distribution in all samples, by copula MMD."""
        return self._test(samples.cmmd, sample, "sample", options)

    def transform(self) -> pl.Expr:
        """Return (mid-rank - ½) / n."""
        return transform.uniform(self._expr)
