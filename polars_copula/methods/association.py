"""The classical measures of association."""

import math
from typing import Literal, TypeAlias, get_args

from polars_copula.core.arrays import Bools
from polars_copula.core.columns import Columns
from polars_copula.frame.dtypes import is_label
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.measures import Measured, measure_groups
from polars_copula.frame.selection import ColumnsLike, Selection
from polars_copula.methods.options import KernelName, at_work, check_choice, check_number, is_list
from polars_copula.methods.plan import Plan

MeasureName: TypeAlias = Literal["pearson", "spearman", "rv", "cca", "coco", "kcca"]
MeasureTest: TypeAlias = Literal["auto", "asymptotic", "permutation"]

_DEFAULT_RIDGE = 0.01
_LEAST_RIDGE = 1e-8


def _check_options(method: str, test: str | None, kernel_options: dict[str, object]) -> None:
    check_choice("method", method, get_args(MeasureName))
    check_choice("test", test, (*get_args(MeasureTest), None))
    if test == "asymptotic" and method in ("cca", "coco", "kcca"):
        raise ValueError(f'{method} has no asymptotic test; use test="auto" or "permutation"')
    for option, value in kernel_options.items():
        if value is not None and method not in ("coco", "kcca"):
            raise ValueError(f'{option} needs method="coco" or "kcca", not {method!r}')
    if is_list(kernel_options["bandwidth"]):  # type: ignore[arg-type]
        raise TypeError("bandwidth takes one number here; chsic combines a list of them")


def _checked_ridge(method: str, ridge: float | None) -> float | None:
    if ridge is None:
        return _DEFAULT_RIDGE if method == "kcca" else None
    if method != "kcca":
        raise ValueError(f'ridge needs method="kcca", not {method!r}')
    if not _LEAST_RIDGE <= check_number("ridge", ridge) < math.inf:
        raise ValueError(f"ridge must be finite and at least {_LEAST_RIDGE}, not {ridge!r}")
    return float(ridge)


def _check_one_ordered_column(method: str, side: Selection, argument: str) -> None:
    (name, dtype), *others = side.schema.items()
    if others or dtype.is_nested():
        raise ValueError(
            f"{method} takes one plain column as {argument}, not the vector {side.label!r}: use "
            'method="rv" or "cca" for vectors, or screen for each pair of columns'
        )
    if is_label(dtype):
        raise TypeError(
            f"{method} needs ordered values, but column {name!r} has type {dtype}: if it holds "
            "numbers or dates as text, parse it or read the file with null_values= or "
            'decimal_comma=True; cast ordered labels to pl.Enum; for other labels use method="cca"'
        )


@frame_function
def association(
    frame: FrameLike,
    x_cols: ColumnsLike,
    y_cols: ColumnsLike,
    *,
    method: MeasureName = "pearson",
    ranks: bool = False,
    group_by: ColumnsLike | None = None,
    test: MeasureTest | None = "auto",
    permutations: int = 999,
    seed: int | None = 0,
    kernel: KernelName | None = None,
    bandwidth: float | None = None,
    y_kernel: KernelName | None = None,
    y_bandwidth: float | None = None,
    ridge: float | None = None,
    progress: bool | None = None,
) -> Frame:
    """Compute a classical measure of association, with a p-value that assumes no distribution.

    The p-value is for the hypothesis that x and y are independent. The other parameters and the
    result columns are those of `cdcov`.

    Parameters
    ----------
    method
        `"pearson"` and `"spearman"` take one ordered column a side, keep their sign and are tested
        two-sided. For any columns: `"rv"`, the RV coefficient; `"cca"`, the first canonical
        correlation; `"coco"`, the constrained covariance; `"kcca"`, the regularised kernel
        canonical correlation.
    ranks
        True computes the measure on ranks. Spearman's always is.
    test
        `"auto"`, `"permutation"`, `"asymptotic"` (Pearson, Spearman and RV only), or None.
    kernel, bandwidth, y_kernel, y_bandwidth
        For `"coco"` and `"kcca"`, as in `chsic`: Gaussian by default. One bandwidth, not a list.
    ridge
        For `"kcca"`: what is added to the variance of each kernel principal component; 0.01 by
        default. A smaller one follows finer shapes, and noise too.

    Returns
    -------
    One row for each group. `statistic` is the measure. So is `coefficient`, except that COCO is
    divided by the largest value that the two sides allow.

    Examples
    --------
    >>> df = pl.DataFrame({"x": range(-20, 21)}).with_columns(y=pl.col("x") ** 2)
    >>> both = pl.concat(df.copula.association("x", "y", method=m) for m in ("pearson", "kcca"))
    >>> both.select("method", pl.col("coefficient").abs().round(1), pl.col("p_value") < 0.01).rows()
    [('pearson', 0.0, False), ('kcca', 0.9, True)]
    """
    kernel_options: dict[str, object] = {
        "kernel": kernel,
        "bandwidth": bandwidth,
        "y_kernel": y_kernel,
        "y_bandwidth": y_bandwidth,
    }
    _check_options(method, test, kernel_options)
    check_choice("ranks", ranks, (True, False))
    ridge, ranks = _checked_ridge(method, ridge), ranks or method == "spearman"
    if not ranks and "exponential" in (kernel, y_kernel):
        raise ValueError(f"{method} takes the exponential kernel on ranks only; use ranks=True")
    plan = Plan.make(
        "chsic",
        test=test,
        ranks=ranks,
        permutations=permutations,
        seed=seed,
        progress=progress,
        kernel="gaussian" if kernel is None else kernel,
        bandwidth=bandwidth,
        y_kernel=y_kernel,
        y_bandwidth=y_bandwidth,
    )
    table = to_polars(frame)
    sides = {
        name: Selection.of_data(table.lazy(), columns, f"{name}_cols")
        for name, columns in {"x": x_cols, "y": y_cols}.items()
    }
    if method in ("pearson", "spearman"):
        for name, side in sides.items():
            _check_one_ordered_column(method, side, f"{name}_cols")

    def measure(columns: list[Columns], skip: Bools) -> Measured:
        from polars_copula.core.association import Measure

        x, y = columns
        with at_work(progress):
            return Measure(method, plan.settings, ridge).run(x, y, skip)

    used = "spearman" if method == "pearson" and ranks else method
    return measure_groups(table, sides, group_by, measure, method=used, ranks=ranks)
