"""Tests of whether two sets of columns are independent."""

from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.query import pack, resolve_keys
from polars_copula.frame.selection import ColumnsLike, Selection, spelled_out
from polars_copula.methods.options import Bandwidth, EstimatorName, KernelName, TestName
from polars_copula.methods.plan import Plan


def _run(
    plan: Plan,
    table: FrameLike,
    x_cols: ColumnsLike,
    y_cols: ColumnsLike,
    group_by: ColumnsLike | None,
) -> Frame:
    frame = to_polars(table)
    lazy, keys = frame.lazy(), resolve_keys(frame, group_by)
    kept = keys.schema if keys else {}
    x, y = (
        Selection.of_data(lazy, spelled_out(lazy, columns, argument, without=kept), argument)
        for columns, argument in ((x_cols, "x_cols"), (y_cols, "y_cols"))
    )
    return plan.on_frame(pack(frame, {"x": x, "y": y}, keys), keys, x.label, y.label)


@frame_function
def cdcov(
    frame: FrameLike,
    x_cols: ColumnsLike,
    y_cols: ColumnsLike,
    *,
    group_by: ColumnsLike | None = None,
    test: TestName | None = "auto",
    estimator: EstimatorName = "auto",
    ranks: bool = True,
    permutations: int = 999,
    seed: int | None = 0,
    confidence: float | None = None,
    block_size: int | None = None,
    progress: bool | None = None,
) -> Frame:
    """Test whether two sets of columns are independent, by copula distance covariance.

    It detects dependence of any shape, and no increasing transformation of a column changes it.
    The rows must be independent of each other.

    Parameters
    ----------
    frame
        A Polars DataFrame or LazyFrame, a pandas DataFrame or an Arrow table.
    x_cols, y_cols
        A name, a selector, an expression, or a list of these. Each side is tested as one vector.
    group_by
        Names or expressions. Ranks and tests are computed within each group. Selectors among the
        other columns skip these keys.
    test
        `"asymptotic"`, `"permutation"`, `"conservative"` (the dissertation's bound), or None for no
        p-value. `"auto"` is asymptotic where that is accurate, and permutation elsewhere.
    estimator
        `"corrected"`: the V-statistic, with a bias-corrected coefficient floored at 0.
        `"classical"`: both from V-statistics. `"unbiased"`: the U-statistic, and a signed
        coefficient. `"linear"`: from random blocks of rows. `"auto"` is corrected, but linear
        above 100,000 rows where only an O(n²) algorithm applies.
    ranks
        False uses the raw values, which gives the classical statistic.
    permutations
        The number of draws for `test="permutation"`. If there are no more distinct arrangements
        than this, all are enumerated and the p-value is exact.
    seed
        The same rows and seed give the same result in any row order. None draws a fresh seed.
    confidence
        A level such as 0.95 adds `statistic_se`, and `ci_low` and `ci_high` for the coefficient.
    block_size
        Rows in each block of the linear estimator; by default 10¹⁰ / n, and at least 32.
    progress
        True or False forces a bar on stderr on or off. By default a terminal or notebook shows
        one after 2 seconds.

    Returns
    -------
    One row for each group, lazy if `frame` is: the keys, `x`, `y`, `n`, `method`, `estimator`,
    `test`, `statistic`, `coefficient`, `p_value` and `note`.

    Examples
    --------
    >>> df = pl.DataFrame({"x": range(-20, 21)}).with_columns(y=pl.col("x") ** 2)
    >>> result = df.copula.cdcov("x", "y")
    >>> result.select("n", pl.col("coefficient").round(2), pl.col("p_value") < 0.01).row(0)
    (41, 0.45, True)
    """
    plan = Plan.make(
        "cdcov",
        test=test,
        estimator=estimator,
        ranks=ranks,
        permutations=permutations,
        seed=seed,
        confidence=confidence,
        block_size=block_size,
        progress=progress,
    )
    return _run(plan, frame, x_cols, y_cols, group_by)


@frame_function
def chsic(
    frame: FrameLike,
    x_cols: ColumnsLike,
    y_cols: ColumnsLike,
    *,
    kernel: KernelName = "gaussian",
    bandwidth: Bandwidth = None,
    y_kernel: KernelName | None = None,
    y_bandwidth: float | None = None,
    group_by: ColumnsLike | None = None,
    test: TestName | None = "auto",
    estimator: EstimatorName = "auto",
    ranks: bool = True,
    permutations: int = 999,
    seed: int | None = 0,
    confidence: float | None = None,
    block_size: int | None = None,
    progress: bool | None = None,
) -> Frame:
    """Test whether two sets of columns are independent, by copula HSIC.

    The other parameters and the result are those of `cdcov`.

    Parameters
    ----------
    kernel
        `"gaussian"`, `"laplacian"`, `"exponential"`, `"vovk"` (on ranks only) or `"linear"`.
    bandwidth
        σ of the Gaussian or Laplacian kernel. The default is 0.7 √(d/6) on d ranked columns, and
        the median distance on raw values. A list gives one test that adapts to the scale of the
        dependence, and a `bandwidth` column with the one whose statistic the row reports.
    y_kernel, y_bandwidth
        For y, where it is to differ from x.

    Examples
    --------
    >>> df = pl.DataFrame({"x": range(600)}).with_columns(y=(pl.col("x") / 18).sin())
    >>> result = df.copula.chsic("x", "y", bandwidth=[0.05, 0.3])
    >>> result.select("bandwidth", pl.col("p_value") < 0.01).row(0)
    (0.05, True)
    """
    plan = Plan.make(
        "chsic",
        test=test,
        estimator=estimator,
        ranks=ranks,
        permutations=permutations,
        seed=seed,
        confidence=confidence,
        block_size=block_size,
        progress=progress,
        kernel=kernel,
        bandwidth=bandwidth,
        y_kernel=y_kernel,
        y_bandwidth=y_bandwidth,
    )
    return _run(plan, frame, x_cols, y_cols, group_by)
