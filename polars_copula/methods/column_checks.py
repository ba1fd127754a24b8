"""The drift checks of single columns: their values, their missing values, the segments' shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_copula.core.arrays import Ints, count_true, offsets_of, sizes_of
from polars_copula.core.drift.margins import compare, tally_of_flags
from polars_copula.core.drift.tallies import Sample, Tally
from polars_copula.core.faults import LEAST_ROWS
from polars_copula.frame.drift.encoding import encode
from polars_copula.frame.drift.exemptions import Verdict, judge
from polars_copula.frame.drift.matching import Matched, missing_rows
from polars_copula.frame.drift.report import Rows
from polars_copula.frame.drift.segments import Layout, Segments, show
from polars_copula.frame.dtypes import flatten
from polars_copula.frame.groups import Groups
from polars_copula.methods.plan import Plan

_ARRAY_ROWS = 5_000


@dataclass(frozen=True)
class ColumnResult:
    """What the checks of one column gave."""

    rows: list[Rows]
    is_compared: bool
    """Its values were compared, in at least one segment."""
    fault: str | None
    """Why not, if they should have been."""


@dataclass(frozen=True)
class ColumnChecks:
    """Checks of columns within the same segments."""

    segments: Segments
    ced: Plan
    cmmd: Plan
    alpha: float

    def run(self, column: Matched) -> ColumnResult:
        """Check a column's values and its missing values."""
        verdict, complete, layouts = judge(column), [], []
        for series, layout in zip(column.sides, self.segments.layouts, strict=True):
            if series.dtype == pl.Object:  # only where its nulls are matters
                series = series.is_not_null().replace(False, None)
            series, offsets = layout.arrange(series), layout.offsets
            if (mask := missing_rows(series)) is not None:
                series = series.filter(~mask)
                offsets = offsets_of(layout.sizes - count_true(mask.to_numpy(), offsets))
            complete.append(series)
            layouts.append(Layout(offsets))
        m, n = sizes = layouts[0].sizes, layouts[1].sizes
        if not m.any() and not n.any():
            verdict = Verdict("it has no values on either side", is_exempt=True)
        missing = self._missing(column.name, sizes)
        if verdict.is_exempt or verdict.is_fault:
            row = Rows.of_whole("values", column.name, (m.sum(), n.sum()))
            fault = verdict.note if verdict.is_fault else None
            return ColumnResult([row.add_note([0], verdict.note), *missing], False, fault)

        rows = Rows.of_column("values", column.name, sizes)
        tested = self._testable(rows)
        if len(tested):
            fill = self._fill_array if isinstance(column.dtype, pl.Array) else self._fill_flat
            fill(rows, tested, complete, layouts)
            rows.add_note(tested, verdict.note)
        is_compared = bool(np.isfinite(rows.p_value).any())
        return ColumnResult([rows, *missing], is_compared, None if is_compared else rows.notes[0])

    def shares(self, name: str) -> Rows:
        """Check the segments as the labels of one column."""
        m, n = self.segments.sizes
        rows, cells = Rows.of_whole("values", name, (m.sum(), n.sum())), np.arange(len(m))
        tally = Tally(m, n, np.array([0, len(m)]), cells, np.zeros(len(m), bool))
        self._fill(rows, np.array([0]), tally, lambda key: f"segment {self.segments.describe(key)}")
        return rows

    def _testable(self, rows: Rows) -> Ints:
        """Return the segments with enough values, and note the others."""
        for side, values, all_rows in zip(
            ("reference", "batch"), rows.sizes, self.segments.sizes, strict=True
        ):
            rows.add_note(all_rows == 0, f"the {side} has no rows in this segment")
            is_short = (values < LEAST_ROWS) & (np.minimum(*self.segments.sizes) > 0)
            rows.add_note(is_short, f"fewer than {LEAST_ROWS} values in the {side}")
        return np.flatnonzero(np.minimum(*rows.sizes) >= LEAST_ROWS)

    def _missing(self, name: str, present: tuple[Ints, Ints]) -> list[Rows]:
        m, n = self.segments.sizes
        segments = np.flatnonzero((present[0] + present[1] < m + n) & (np.minimum(m, n) > 0))
        if len(segments) == 0:
            return []
        rows = Rows("missing", [name] * len(segments), segments, (m[segments], n[segments]))
        counts = (m - present[0])[segments], (n - present[1])[segments]
        change = compare(tally_of_flags(counts, rows.sizes), self.ced.settings, is_ordered=False)
        rows.coefficient, rows.p_value = change.coefficient, change.p_value
        for row in np.flatnonzero(change.p_value <= self.alpha):
            before, after = (counts[side][row] / rows.sizes[side][row] for side in (0, 1))
            rows.add_note([row], _went("missing values", before, after))
        return [rows]

    def _fill(
        self, rows: Rows, tested: Ints, tally: Tally, describe: Callable[[int], str] | None
    ) -> None:
        """Compare ordered cells, or labels, which `describe` turns from keys into words."""
        change = compare(tally, self.ced.settings, is_ordered=describe is None)
        rows.coefficient[tested], rows.p_value[tested] = change.coefficient, change.p_value
        if describe is not None:
            for at in np.flatnonzero(change.p_value <= self.alpha):
                note = _went(describe(int(change.key[at])), change.before[at], change.after[at])
                rows.add_note([tested[at]], note)

    def _fill_flat(
        self, rows: Rows, tested: Ints, sides: list[pl.Series], layouts: list[Layout]
    ) -> None:
        encoded = encode(*sides)
        first, second = map(Sample, encoded.keys, (layout.offsets for layout in layouts))
        labels = encoded.labels
        tally = Tally.of(first, second, tested, is_ordered=labels is None, slack=encoded.slack)
        self._fill(rows, tested, tally, None if labels is None else lambda key: show(labels[key]))

    def _fill_array(
        self, rows: Rows, tested: Ints, sides: list[pl.Series], layouts: list[Layout]
    ) -> None:
        """Compare vectors by CMMD, on few enough rows that its O(n²) time stays short."""
        is_tested, parts = np.isin(np.arange(len(self.segments)), tested), []
        for is_batch, (series, layout) in enumerate(zip(sides, layouts, strict=True)):
            most = layout.sizes.clip(max=_ARRAY_ROWS) * is_tested
            chosen, _ = layout.thinned(flatten([series]), most)
            segment = np.repeat(np.arange(len(most)), most)
            part = {"x": series.gather(chosen), "segment": segment}
            parts.append(pl.DataFrame(part).with_columns(y=bool(is_batch)))
        both = pl.concat(parts).sort("segment")
        offsets = offsets_of(np.bincount(both["segment"])[tested])
        result = self.cmmd.compute(Groups({"x": flatten([both["x"]]), "y": [both["y"]]}, offsets))
        rows.coefficient[tested] = result["coefficient"].to_numpy()
        rows.p_value[tested] = result["p_value"].to_numpy()
        rows.notes[tested] = result["note"].to_list()
        is_thinned = sizes_of(offsets) < np.add(*rows.sizes)[tested]
        rows.add_note(tested[is_thinned], f"compared on at most {_ARRAY_ROWS:,} rows a side")


def _went(what: str, before: float, after: float) -> str:
    return f"{what} went from {100 * before:.3g}% to {100 * after:.3g}% of the rows"


def adjusted_over(plan: Plan, tests: int) -> Plan:
    """Return a plan whose p-values can go low enough to survive an adjustment over `tests`."""
    return replace(plan, settings=replace(plan.settings, tests=tests))
