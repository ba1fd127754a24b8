"""The drift checks as a gate: the batch passes, or the pipeline stops."""

from typing import Any, Literal, TypeVar, cast

import polars as pl

from polars_copula.frame.drift.report import describe_check
from polars_copula.frame.inputs import FrameLike, to_polars
from polars_copula.frame.query import map_frame
from polars_copula.frame.selection import ColumnsLike
from polars_copula.methods.drift import DriftCheck
from polars_copula.methods.options import check_choice

Batch = TypeVar("Batch", bound=FrameLike)

_LISTED = 20


class DriftError(Exception):
    """A batch has drifted from its reference, or a column of it could not be checked.

    Attributes
    ----------
    report
        The whole report, as `drift` gives it.
    """

    def __init__(self, message: str, report: pl.DataFrame) -> None:
        super().__init__(message)
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.report), self.__dict__


def _finding(row: dict[str, Any]) -> str:
    text = describe_check(row)
    if row["p_value"] is not None:
        text += f": coefficient {row['coefficient']:.3f}, adjusted p {row['p_adjusted']:.2g}"
    return text if row["note"] is None else f"{text} ({row['note']})"


def _section(title: str, lines: list[str], count: int) -> list[str]:
    rest = [f"and {count - _LISTED:,} more: see this error's .report"] * (count > _LISTED)
    return [title, *(f"  {line}" for line in [*lines[:_LISTED], *rest])] if count else []


def _message(report: pl.DataFrame, unchecked: list[tuple[str, str]]) -> str:
    drifted = report.filter("drifted")
    lines = _section(
        "the batch has drifted:",
        [_finding(row) for row in drifted.head(_LISTED).iter_rows(named=True)],
        drifted.height,
    )
    lines += _section(
        'some columns could not be checked (on_unchecked="ignore" lets them pass):',
        [f"{name!r}: {fault}" for name, fault in unchecked],
        len(unchecked),
    )
    return "\n".join(lines)


def assert_no_drift(
    frame: Batch,
    reference: FrameLike,
    cols: ColumnsLike | None = None,
    *,
    group_by: ColumnsLike | None = None,
    alpha: float = 0.05,
    min_effect: float = 0.05,
    dependence: bool = True,
    on_unchecked: Literal["raise", "ignore"] = "raise",
    seed: int | None = 0,
    progress: bool | None = None,
) -> Batch:
    """Return the batch if it still looks like the reference, and else raise `DriftError`.

    A LazyFrame is checked each time its query runs: the whole batch is then held in memory, and no
    row goes on to later steps or to a sink before all checks have passed. The other parameters are
    those of `drift`.

    Parameters
    ----------
    on_unchecked
        Whether to raise when the values of a whole column could not be compared, as in a batch of
        three rows or with numbers read as text. Timestamps, row identifiers and columns that are
        empty on both sides never raise.

    Raises
    ------
    DriftError
        Its message lists what drifted, and its `report` is the whole report.

    Examples
    --------
    >>> reference = pl.DataFrame({"shop": ["a", "b"] * 100})
    >>> reference.head(50).copula.assert_no_drift(reference).height
    50
    >>> try:
    ...     pl.DataFrame({"shop": ["a", "b", "c"] * 20}).copula.assert_no_drift(reference)
    ... except copula.DriftError as error:
    ...     print(error.report["note"][0])
    'c' went from 0% to 33.3% of the rows
    """
    check_choice("on_unchecked", on_unchecked, ("raise", "ignore"))
    batch = to_polars(frame)
    check = DriftCheck.make(
        batch,
        reference,
        cols,
        group_by=group_by,
        alpha=alpha,
        min_effect=min_effect,
        dependence=dependence,
        seed=seed,
        progress=progress,
    )

    def gate(rows: pl.DataFrame) -> pl.DataFrame:
        findings = check.run(check.sources.batch.select(rows.lazy()).collect())
        unchecked = findings.unchecked if on_unchecked == "raise" else []
        if message := _message(findings.report, unchecked):
            raise DriftError(message, findings.report)
        return rows

    passed = map_frame(batch, gate, dict(batch.collect_schema()))
    return cast("Batch", passed) if isinstance(passed, pl.LazyFrame) else frame
