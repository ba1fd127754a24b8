"""Screens: which of many pairs of columns are dependent."""

from concurrent.futures import Executor
from typing import Literal, TypeAlias, get_args

import polars as pl

from polars_copula.frame.entries import Entries, EntriesLike
from polars_copula.frame.groups import Groups
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.query import map_groups, pack, resolve_keys
from polars_copula.frame.screens import screen_frame, screen_schema
from polars_copula.frame.selection import ColumnsLike, Selection
from polars_copula.methods.options import (
    Bandwidth,
    EstimatorName,
    KernelName,
    TestName,
    at_work,
    check_choice,
    check_number,
    check_whole,
)
from polars_copula.methods.plan import Plan

MethodName: TypeAlias = Literal["cdcov", "chsic"]
AdjustName: TypeAlias = Literal["bh", "by", "holm", "bonferroni"]


def _check_max_p(max_p: float | None, test: TestName | None) -> float | None:
    if max_p is None:
        return None
    if not 0 < check_number("max_p", max_p) <= 1:
        raise ValueError(f"max_p must lie above 0 and at most at 1, such as 0.05, not {max_p!r}")
    if test is None:
        raise ValueError("max_p needs p-values; leave test=None out, or use top=")
    return float(max_p)


def _resolve(
    frame: Frame, x_cols: EntriesLike | None, y_cols: EntriesLike | None, keys: Selection | None
) -> list[Entries]:
    skipped = keys.schema if keys else {}
    sides = [
        Entries.resolve(frame.lazy(), pl.all() if x_cols is None else x_cols, "x_cols", skipped)
    ]
    if y_cols is not None:
        sides.append(Entries.resolve(frame.lazy(), y_cols, "y_cols", skipped))
    if len({frozenset(own) for side in sides for own in side.schemas.values()}) < 2:
        raise ValueError(
            f"a screen needs two different columns to pair, but has only {sides[0].labels[0]!r}; "
            "select more, and if a file was read as one column, give its separator="
        )
    return sides


@frame_function
def screen(
    frame: FrameLike,
    x_cols: EntriesLike | None = None,
    y_cols: EntriesLike | None = None,
    *,
    method: MethodName = "cdcov",
    adjust: AdjustName | None = "bh",
    top: int | None = None,
    max_p: float | None = None,
    executor: Executor | None = None,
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
    """Test many pairs of columns for independence, with false discoveries controlled.

    Each row is the test of one pair on the rows that are complete in both. The other parameters
    are those of `cdcov` and `chsic`.

    Parameters
    ----------
    x_cols
        The columns to pair; by default all but the group keys. A mapping from a label to columns
        tests each entry as one vector.
    y_cols
        If given, each of `x_cols` is tested against each of these, but never against itself.
        Otherwise all unordered pairs of `x_cols` are tested.
    method
        `"cdcov"` or `"chsic"`.
    adjust
        `"bh"` (Benjamini and Hochberg) and `"by"` (Benjamini and Yekutieli) control the false
        discovery rate; `"holm"` and `"bonferroni"` the chance of any false discovery. With None,
        `p_adjusted` is `p_value`. The adjustment is over all tests of the call, in all groups.
    top
        Keep only the first rows of each group.
    max_p
        Keep only the rows whose `p_adjusted` is at most this.
    executor
        A `concurrent.futures.Executor` that runs blocks of pairs on other processes or machines.

    Returns
    -------
    The columns of `cdcov`, with `spearman` and `p_adjusted`; sorted by group, then by `p_value`,
    then by largest `coefficient`. A pair that cannot be tested has a `note` and is not counted.

    Examples
    --------
    >>> df = pl.DataFrame({"a": range(-50, 51)})
    >>> df = df.with_columns(b=pl.col("a") ** 2, c=pl.col("a") * 37 % 101)
    >>> df.copula.screen(max_p=0.05).select("x", "y", "spearman").rows()
    [('a', 'b', 0.0)]
    """
    from polars_copula.core.screening.driver import count_pairs, run_screen
    from polars_copula.core.screening.findings import Cut

    check_choice("method", method, get_args(MethodName))
    check_choice("adjust", adjust, (*get_args(AdjustName), None))
    has_kernel = kernel != "gaussian" or any(
        o is not None for o in (bandwidth, y_kernel, y_bandwidth)
    )
    if method == "cdcov" and has_kernel:
        raise ValueError('kernels and bandwidths belong to method="chsic"; cdcov uses the distance')
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "for Dask, pass client.get_executor()"
        )
    cut = Cut(
        adjust, None if top is None else check_whole("top", top, 1), _check_max_p(max_p, test)
    )
    plan = Plan.make(
        method,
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
    table = to_polars(frame)
    keys, schema = resolve_keys(table, group_by), screen_schema(plan.schema)
    sides = _resolve(table, x_cols, y_cols, keys)
    pairs = count_pairs([len(side.schemas) for side in sides])
    cut.check_memory(pairs, 1)

    def compute(groups: Groups) -> pl.DataFrame:
        cut.check_memory(pairs * len(groups), len(groups))
        used = {name for side in sides for own in side.schemas.values() for name in own}
        names = {name: index for index, name in enumerate(used)}
        vectors, notes = zip(
            *(side.ranked(groups, names, ranks=ranks) for side in sides), strict=True
        )
        with at_work(progress):
            rows, adjusted = run_screen(vectors, plan.settings, cut, executor)
        labels = sides[0].labels, sides[-1].labels
        return screen_frame(rows, adjusted, plan.method, schema, labels, (notes[0], notes[-1]))

    selections = {name: own for side in sides for name, own in side.selections.items()}
    return map_groups(pack(table, selections, keys), keys, compute, schema)
