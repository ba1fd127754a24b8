"""A checked test, ready to run on the groups of a frame or of an expression."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from polars_copula.frame.groups import Groups, numbered
from polars_copula.frame.inputs import Frame
from polars_copula.frame.query import map_groups
from polars_copula.frame.ranks import to_columns
from polars_copula.frame.results import (
    Schema,
    labelled_schema,
    result_frame,
    result_schema,
    with_labels,
)
from polars_copula.frame.selection import Selection
from polars_copula.frame.text import TextNotes
from polars_copula.methods.options import (
    Bandwidth,
    EstimatorName,
    TestName,
    at_work,
    check_choice,
    check_flags,
    is_list,
    kernel_choices,
    make_settings,
)

if TYPE_CHECKING:
    from polars_copula.core.geometry import KernelChoice
    from polars_copula.core.settings import Settings

_CLASSICAL_NAMES = {"cdcov": "dcov", "chsic": "hsic", "ced": "ed", "cmmd": "mmd"}


def _kernels(
    method: str,
    kernel: str,
    bandwidth: Bandwidth,
    y_kernel: str | None,
    y_bandwidth: Bandwidth,
    *,
    ranks: bool,
) -> list[tuple["KernelChoice", "KernelChoice"]]:
    from polars_copula.core.geometry import KernelChoice
    from polars_copula.core.kernels import KERNELS

    distance, samples = KernelChoice(), KernelChoice(weighs_samples=True)
    if method in ("cdcov", "ced"):
        return [(distance, samples if method == "ced" else distance)]
    if method == "cmmd":
        return [(x, samples) for x in kernel_choices(kernel, bandwidth, ranks=ranks, scale=0.5)]
    xs = kernel_choices(kernel, bandwidth, ranks=ranks, scale=0.7)
    if is_list(y_bandwidth):
        raise TypeError("y_bandwidth takes one number; give a list as bandwidth")
    y_kernel = kernel if y_kernel is None else y_kernel
    check_choice("y_kernel", y_kernel, KERNELS)
    if y_bandwidth is None and KERNELS[y_kernel].has_bandwidth:
        y_bandwidth = bandwidth
    ys = kernel_choices(y_kernel, y_bandwidth, ranks=ranks, scale=0.7, prefix="y_")
    return list(zip(xs, ys * len(xs), strict=False))


@dataclass(frozen=True)
class Plan:
    """One of the four tests, with its options."""

    method: str
    settings: "Settings"
    ranks: bool
    progress: bool | None
    schema: Schema
    """The result columns from `n` on."""
    known_labels: frozenset[str] = frozenset()
    """String columns of x that hold labels for certain, as another frame's type for them says."""

    @classmethod
    def make(
        cls,
        method: str,
        *,
        test: TestName | None = "auto",
        estimator: EstimatorName = "auto",
        ranks: bool = True,
        permutations: int = 999,
        seed: int | None = 0,
        confidence: float | None = None,
        block_size: int | None = None,
        progress: bool | None = None,
        kernel: str = "gaussian",
        bandwidth: Bandwidth = None,
        y_kernel: str | None = None,
        y_bandwidth: float | None = None,
    ) -> "Plan":
        """Check the options of `"cdcov"`, `"chsic"`, `"ced"` or `"cmmd"`."""
        check_flags(ranks=ranks, progress=progress)
        settings = make_settings(
            _kernels(method, kernel, bandwidth, y_kernel, y_bandwidth, ranks=ranks),
            test=test,
            estimator=estimator,
            permutations=permutations,
            seed=seed,
            confidence=confidence,
            block_size=block_size,
        )
        schema = result_schema(
            has_bandwidth=is_list(bandwidth), has_interval=confidence is not None
        )
        return cls(method if ranks else _CLASSICAL_NAMES[method], settings, ranks, progress, schema)

    def compute(self, groups: Groups) -> pl.DataFrame:
        """Test side "x" against side "y" in each group."""
        from polars_copula.core.engine import run_groups

        groups, are_samples = groups.complete(), self.settings.compares_samples
        x, y = groups.sides["x"], groups.sides["y"]
        text = TextNotes(groups.offsets)
        for series in x:
            text.check([series], are_labels=series.name in self.known_labels)
        text.check(y, are_labels=are_samples)
        if are_samples and len(y) > 1:
            y = [numbered(y).select(pl.struct(pl.all()).rank("dense")).to_series()]
        columns = to_columns(
            [x, y], groups.offsets, ranks=self.ranks, last_names_samples=are_samples
        )
        with at_work(self.progress):
            outcome = run_groups(columns[0], columns[1], self.settings, skip=text.is_faulty)
        return result_frame(outcome, self.method, self.schema, text.series())

    def on_frame(self, packed: Frame, keys: Selection | None, x: str, y: str) -> Frame:
        """Run on a packed frame, whose sides the result calls `x` and `y`."""
        return map_groups(
            packed,
            keys,
            lambda groups: with_labels(self.compute(groups), x, y),
            labelled_schema(self.schema),
        )
