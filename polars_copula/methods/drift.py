"""Whether a batch has changed from a reference, where, and by how much."""

from dataclasses import dataclass

import polars as pl

from polars_copula.frame.drift.matching import Matched, match
from polars_copula.frame.drift.report import SCHEMA, Rows, assemble
from polars_copula.frame.drift.segments import Segments
from polars_copula.frame.drift.sources import Sources
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.query import map_frame
from polars_copula.frame.results import check_keys
from polars_copula.frame.selection import ColumnsLike
from polars_copula.methods.options import (
    at_work,
    check_choice,
    check_flags,
    check_level,
    check_number,
    check_seed,
)
from polars_copula.methods.plan import Plan

_THREADED_ROWS = 20_000


@dataclass(frozen=True)
class Findings:
    """A report, and why each column whose values should have been compared was not."""

    report: pl.DataFrame
    unchecked: list[tuple[str, str]]


@dataclass(frozen=True)
class DriftCheck:
    """A reference and checked options, ready for the rows of the batch."""

    reference: pl.LazyFrame
    sources: Sources
    alpha: float
    min_effect: float
    dependence: bool
    seed: int
    progress: bool | None

    @classmethod
    def make(
        cls,
        batch: Frame,
        reference: FrameLike,
        cols: ColumnsLike | None,
        *,
        group_by: ColumnsLike | None,
        alpha: float,
        min_effect: float,
        dependence: bool,
        seed: int | None,
        progress: bool | None,
    ) -> "DriftCheck":
        """Check the call, without reading any data."""
        check_flags(ranks=True, progress=progress)
        check_choice("dependence", dependence, (True, False))
        alpha, min_effect = (
            check_level("alpha", alpha, 0.05),
            check_number("min_effect", min_effect),
        )
        if not 0 <= min_effect <= 1:
            raise ValueError(f"min_effect must be from 0 to 1, such as 0.05, not {min_effect!r}")
        lazy = to_polars(reference, "reference").lazy()
        sources = Sources.resolve(lazy, batch.lazy(), cols, group_by)
        check_keys(sources.key_schema, SCHEMA)
        selected = sources.reference.select(lazy)
        return cls(selected, sources, alpha, min_effect, dependence, check_seed(seed), progress)

    def run(self, selected: pl.DataFrame) -> Findings:
        """Check a batch, given as `sources.batch` selects it."""
        sources = self.sources
        reference = sources.reference.read(self.reference.collect())
        batch = sources.batch.read(selected)
        heights = reference.height, batch.height
        columns, faults = match(reference.columns, batch.columns, sources.named)
        parts = [
            Rows.of_whole("schema", name, heights).add_note([0], note) for name, note in faults
        ]
        segments = Segments.of(reference, batch, sources.key_schema)
        unchecked: list[tuple[str, str]] = []
        if all(heights):
            with at_work(self.progress):
                tests, unchecked = self._test(columns, segments)
            parts += tests
        for side, table in ("batch", batch), ("reference", reference):
            if table.height == 0 and (table.columns or table.keys):
                parts.append(Rows.of_whole("schema", None, heights))
                parts[-1].add_note([0], f"the {side} is empty")
        return Findings(assemble(parts, segments.keys, self.alpha, self.min_effect), unchecked)

    def _test(
        self, columns: list[Matched], segments: Segments
    ) -> tuple[list[Rows], list[tuple[str, str]]]:
        from polars_copula.core.threads import spread
        from polars_copula.methods.column_checks import ColumnChecks, adjusted_over
        from polars_copula.methods.pair_checks import check_pairs

        most_tests = 2 * len(segments) * (len(columns) + 1)
        ced, cmmd = (
            adjusted_over(Plan.make(method, seed=self.seed, progress=False), most_tests)
            for method in ("ced", "cmmd")
        )
        checks = ColumnChecks(segments, ced, cmmd, self.alpha)
        threaded = sum(sizes.sum() for sizes in segments.sizes) > _THREADED_ROWS
        results = list(spread(checks.run, columns, "columns", threaded=threaded))
        parts = [rows for result in results for rows in result.rows]
        if segments.keys is not None:
            parts.append(checks.shares(", ".join(segments.keys.columns)))
        outcomes = list(zip(columns, results, strict=True))
        flat = [c for c, result in outcomes if result.is_compared and not c.dtype.is_nested()]
        if self.dependence and len(flat) > 1:
            parts += check_pairs(flat, segments, self.alpha, self.min_effect)
        return parts, [(column.name, result.fault) for column, result in outcomes if result.fault]


@frame_function
def drift(
    frame: FrameLike,
    reference: FrameLike,
    cols: ColumnsLike | None = None,
    *,
    group_by: ColumnsLike | None = None,
    alpha: float = 0.05,
    min_effect: float = 0.05,
    dependence: bool = True,
    seed: int | None = 0,
    progress: bool | None = None,
) -> Frame:
    """Report whether a batch still looks like a reference, where it does not, and by how much.

    Parameters
    ----------
    frame
        The batch. A LazyFrame gives a LazyFrame, and then neither frame is read before `collect`.
    reference
        The rows that the batch should resemble, eager or lazy. Columns are matched by name.
    cols
        The columns to check; by default all but the group keys. The values of timestamps and row
        identifiers are compared only if they are named here.
    group_by
        Check within each segment, and check the segments' shares of the rows.
    alpha
        The largest chance of any false alarm in the whole report.
    min_effect
        The smallest `coefficient` that counts as drift. 0.05 is about a shift of a tenth of a
        standard deviation, or a new label in 0.5% of the rows.
    dependence
        Also check the relation between each pair of columns, which a broken join changes.
    seed
        For the permutations that small or sparse samples need. None draws a fresh one.
    progress
        Force the progress bar on or off; by default it shows for long work in a terminal.

    Returns
    -------
    DataFrame or LazyFrame
        One row for each check, drifted ones first, largest effect first: the group keys; `x`, the
        column; `y`, the other column of a pair; `check`, one of `"values"`, `"missing"`,
        `"dependence"` and `"schema"`; `n_reference` and `n`, the rows of each side; `coefficient`,
        the size of the change from 0 to 1; `p_value`; `p_adjusted`, by Holm's method; `drifted`,
        which is never null; and `note`.

    See Also
    --------
    assert_no_drift : The same checks as a gate in a pipeline.

    Examples
    --------
    >>> reference = pl.DataFrame({"price": [1.5, 2.0, 2.5, 4.0] * 50, "shop": ["a", "b"] * 100})
    >>> batch = reference.with_columns(pl.col("price") * 100)
    >>> batch.copula.drift(reference).filter("drifted").select("x", "check").rows()
    [('price', 'values')]
    """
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
    selected = check.sources.batch.select(batch.lazy())
    return map_frame(
        selected if isinstance(batch, pl.LazyFrame) else selected.collect(),
        lambda rows: check.run(rows).report,
        {**check.sources.key_schema, **SCHEMA},
    )
