"""Tests of whether two or more samples share a distribution."""

from polars_copula.frame.groups import KEYS
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.query import pack, resolve_keys
from polars_copula.frame.selection import ColumnsLike, Selection, listed
from polars_copula.frame.stacking import stack
from polars_copula.methods.options import Bandwidth, EstimatorName, KernelName, TestName
from polars_copula.methods.plan import Plan


def _run(
    plan: Plan,
    table: FrameLike,
    cols: ColumnsLike,
    sample: ColumnsLike | None,
    other: FrameLike | None,
    group_by: ColumnsLike | None,
) -> Frame:
    if (sample is None) == (other is None):
        raise ValueError(
            "give exactly one of sample= (the column that says which sample a row is in) and "
            "other= (a second frame)"
        )
    frame, cols = to_polars(table), listed(cols, "cols")
    x, keys = Selection.of_data(frame.lazy(), cols, "cols"), resolve_keys(frame, group_by)
    if other is None:
        assert sample is not None
        y = Selection.of_data(frame.lazy(), sample, "sample")
        if shared := [
            name for name in y.schema if name in x.schema and name in listed(sample, "sample")
        ]:
            raise ValueError(
                f"cols includes the sample column {shared[0]!r}, which differs between samples by "
                "definition; leave it out of cols"
            )
        return plan.on_frame(pack(frame, {"x": x, "y": y}, keys), keys, x.label, y.label)
    second = to_polars(other, "other")
    selections = {"x": (x, Selection.of_data(second.lazy(), cols, "cols, in other"))}
    if keys is not None and group_by is not None:
        selections[KEYS] = keys, Selection.resolve(second.lazy(), group_by, "group_by, in other")
    return plan.on_frame(*stack((frame, second), selections), x.label, "other")


@frame_function
def ced(
    frame: FrameLike,
    cols: ColumnsLike,
    *,
    sample: ColumnsLike | None = None,
    other: FrameLike | None = None,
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
    """Test whether two or more samples share a distribution, by copula energy distance.

    Ranks are taken over the pooled rows. With more than two samples the statistic is the average
    over pairs of samples, weighted by the products of their sizes. The other parameters and the
    result are those of `cdcov`; `y` is the sample column's name, or `"other"`.

    Parameters
    ----------
    cols
        The columns to compare, as one vector.
    sample
        The column that says which sample each row is in.
    other
        In place of `sample`: a second frame, eager or lazy. Its columns and group keys are
        matched by name, and compatible types are compared in a common one.

    Examples
    --------
    >>> df = pl.DataFrame({"value": [1] * 5 + [2] * 5, "arm": ["a"] * 5 + ["b"] * 5})
    >>> result = df.copula.ced("value", sample="arm")
    >>> result.select(pl.col("coefficient", "p_value").round(4)).row(0)
    (1.0, 0.0079)
    """
    plan = Plan.make(
        "ced",
        test=test,
        estimator=estimator,
        ranks=ranks,
        permutations=permutations,
        seed=seed,
        confidence=confidence,
        block_size=block_size,
        progress=progress,
    )
    return _run(plan, frame, cols, sample, other, group_by)


@frame_function
def cmmd(
    frame: FrameLike,
    cols: ColumnsLike,
    *,
    sample: ColumnsLike | None = None,
    other: FrameLike | None = None,
    kernel: KernelName = "gaussian",
    bandwidth: Bandwidth = None,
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
    """Test whether two or more samples share a distribution, by copula MMD.

    It sees changes of spread and of the relation between columns better than `ced`. `kernel` and
    `bandwidth` are those of `chsic`, but the default bandwidth on ranks is 0.5 √(d/6). The other
    parameters and the result are those of `ced`.

    Examples
    --------
    >>> narrow = pl.DataFrame({"value": range(-30, 31)})
    >>> wide = narrow.select(pl.col("value") * 4)
    >>> result = narrow.copula.cmmd("value", other=wide)
    >>> result.select("x", "y", "n", pl.col("p_value") < 0.01).row(0)
    ('value', 'other', 122, True)
    """
    plan = Plan.make(
        "cmmd",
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
    )
    return _run(plan, frame, cols, sample, other, group_by)
