"""Partial distance correlation."""

from typing import Literal, TypeAlias, get_args

from polars_copula.core.arrays import Bools
from polars_copula.core.columns import Columns
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.measures import Measured, measure_groups
from polars_copula.frame.selection import ColumnsLike, Selection
from polars_copula.methods.options import at_work, check_choice
from polars_copula.methods.plan import Plan

PartialEstimator: TypeAlias = Literal["auto", "unbiased", "linear"]


@frame_function
def partial(
    frame: FrameLike,
    x_cols: ColumnsLike,
    y_cols: ColumnsLike,
    z_cols: ColumnsLike,
    *,
    group_by: ColumnsLike | None = None,
    estimator: PartialEstimator = "auto",
    ranks: bool = True,
    seed: int | None = 0,
    block_size: int | None = None,
    progress: bool | None = None,
) -> Frame:
    """Measure the distance correlation of x and y that is left once z's part is removed.

    It is a measure and tests nothing: 0 neither implies nor follows from independence of x and y
    given z. The other parameters are those of `cdcov`.

    Parameters
    ----------
    z_cols
        The columns to remove, as one vector.
    estimator
        `"unbiased"` uses all pairs of rows, and `"linear"` those within random blocks. `"auto"` is
        unbiased, but linear above 100,000 rows where only an O(n²) algorithm applies.

    Returns
    -------
    The columns of `cdcov`, with `z` after `y`; `test` and `p_value` are null. `statistic` is the
    partial distance covariance and `coefficient` the signed root of the partial distance
    correlation. Both can be negative.

    Examples
    --------
    >>> cars = pl.read_csv("data/auto_mpg.csv")
    >>> result = cars.copula.partial("horsepower", "mpg", ["weight", "year"])
    >>> result.select("z", "n", pl.col("coefficient").round(2)).row(0)
    ('weight, year', 392, 0.69)
    """
    check_choice("estimator", estimator, get_args(PartialEstimator))
    plan = Plan.make(
        "cdcov",
        test=None,
        estimator=estimator,
        ranks=ranks,
        seed=seed,
        block_size=block_size,
        progress=progress,
    )
    table = to_polars(frame)
    sides = {
        name: Selection.of_data(table.lazy(), columns, f"{name}_cols")
        for name, columns in {"x": x_cols, "y": y_cols, "z": z_cols}.items()
    }

    def measure(columns: list[Columns], skip: Bools) -> Measured:
        from polars_copula.core.partial import partial_groups

        x, y, z = columns
        with at_work(progress):
            return partial_groups(x, y, z, plan.settings, skip)

    method = "pcdcov" if ranks else "pdcov"
    return measure_groups(table, sides, group_by, measure, method=method, ranks=ranks)
