"""Tests of whether two or more samples share a distribution."""

from dataclasses import replace

import polars as pl

from polars_copula.frame.groups import KEYS
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.query import pack, resolve_keys
from polars_copula.frame.selection import ColumnsLike, Selection, listed, names_among, spelled_out
from polars_copula.frame.stacking import stack
from polars_copula.methods.options import Bandwidth, EstimatorName, KernelName, TestName
from polars_copula.methods.plan import Plan


def _by_sample(
    plan: Plan, frame: Frame, cols: ColumnsLike, sample: ColumnsLike, keys: Selection | None
) -> Frame:
    lazy, kept = frame.lazy(), list(keys.schema) if keys else []
    sample = spelled_out(lazy, sample, "sample", without=kept)
    cols = spelled_out(lazy, cols, "cols", without=[*kept, *names_among(sample)])
    x, y = Selection.of_data(lazy, cols, "cols"), Selection.of_data(lazy, sample, "sample")
    if shared := [name for name in names_among(sample) if name in names_among(cols)]:
        raise ValueError(
            f"cols includes the sample column {shared[0]!r}, which differs between samples by "
            "definition; leave it out of cols"
        )
    return plan.on_frame(pack(frame, {"x": x, "y": y}, keys), keys, x.label, y.label)


def _against_other(
    plan: Plan, frame: Frame, cols: ColumnsLike, other: Frame, group_by: ColumnsLike | None
) -> Frame:
    # Selectors are resolved in the first frame alone: the types in the other may differ.
    lazy, other_lazy = frame.lazy(), other.lazy()
    group_by = [] if group_by is None else listed(group_by, "group_by")
    keys = resolve_keys(frame, group_by)
    cols = spelled_out(lazy, cols, "cols", without=keys.schema if keys else ())
    x = Selection.of_data(lazy, cols, "cols")
    other_x = Selection.of_data(other_lazy, cols, "cols, in other")
    selections = {"x": (x, other_x)}
    if keys:
        group_by = spelled_out(lazy, group_by, "group_by")
        selections[KEYS] = keys, Selection.resolve(other_lazy, group_by, "group_by, in other")
    both = [*x.schema.items(), *other_x.schema.items()]
    labels = frozenset(name for name, dtype in both if isinstance(dtype, pl.Enum | pl.Categorical))
    plan = replace(plan, known_labels=labels)
    return plan.on_frame(*stack((frame, other), selections), x.label, "other")


def _run(
    plan: Plan,
    table: FrameLike,
    cols: ColumnsLike,
    sample: ColumnsLike | None,
    other: FrameLike | None,
    group_by: ColumnsLike | None,
) -> Frame:
    frame = to_polars(table)
    if sample is not None and other is None:
        return _by_sample(plan, frame, cols, sample, resolve_keys(frame, group_by))
    if other is not None and sample is None:
        return _against_other(plan, frame, cols, to_polars(other, "other"), group_by)
    raise ValueError(
        "give exactly one of sample= (the column that says which sample a row is in) and "
        "other= (a second frame)"
    )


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
        The columns to compare, as one vector. Selectors skip the sample column and the group keys.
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
