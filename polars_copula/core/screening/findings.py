"""The rows of a screen's result, and keeping only those that can make the cut."""

from array import array
from dataclasses import dataclass, fields

import numpy as np
import psutil

from polars_copula.core.adjustment import adjust_among
from polars_copula.core.arrays import Bools, Floats, Ints
from polars_copula.core.outcome import Outcome

# Measured at the peak: a row is held as arrays and as a frame, and each is sorted.
_ROW_BYTES = 450
_POOL_BYTES = 16


@dataclass(frozen=True)
class Rows:
    """Tests, named by their group and by the labels of their two variables."""

    groups: Ints
    x: Ints
    y: Ints
    shares_column: Bools
    spearman: Floats
    outcome: Outcome

    def __len__(self) -> int:
        return len(self.x)

    def _arrays(self) -> tuple[Ints, Ints, Ints, Bools, Floats]:
        return self.groups, self.x, self.y, self.shares_column, self.spearman

    def take(self, chosen: Ints) -> "Rows":
        """Return the chosen rows, which are distinct and in order."""
        if len(chosen) == len(self):
            return self
        return Rows(*(own[chosen] for own in self._arrays()), self.outcome.take(chosen))  # type: ignore[call-arg,arg-type]

    @classmethod
    def join(cls, parts: list["Rows"]) -> "Rows":
        """Return all the rows of at least one part."""
        arrays = map(np.concatenate, zip(*(part._arrays() for part in parts), strict=True))
        outcome = Outcome(
            *(
                np.concatenate([getattr(part.outcome, field.name) for part in parts])
                for field in fields(Outcome)
            )
        )
        return cls(*arrays, outcome)  # type: ignore[call-arg,arg-type]

    @classmethod
    def none(cls) -> "Rows":
        """Return no rows."""
        none = np.zeros(0, np.int64)
        return cls(none, none, none, none > 0, np.zeros(0), Outcome.empty(none))


@dataclass(frozen=True)
class Cut:
    """Which rows the caller wants, and how their p-values are adjusted."""

    adjust: str | None
    top: int | None
    max_p: float | None

    @property
    def needs_pool(self) -> bool:
        """Whether a row's adjusted p-value depends on the p-values of other rows."""
        return self.adjust in ("bh", "by", "holm")

    @property
    def is_family_wise(self) -> bool:
        """Whether each test that misses the cut makes it harder for the others."""
        return self.adjust in ("holm", "bonferroni")

    def candidates(self, rows: Rows, chosen: Ints) -> Ints:
        """Return those of the chosen rows that other rows alone can push out of the result."""
        p = rows.outcome.p_value
        if self.max_p is not None:
            chosen = chosen[p[chosen] <= self.max_p]
        if self.top is None or len(chosen) <= self.top:
            return chosen
        if np.ptp(rows.groups) == 0:
            chosen = chosen[~(p[chosen] > np.partition(p[chosen], self.top - 1)[self.top - 1])]
        keys = rows.y, rows.x, -rows.outcome.coefficient, p, rows.groups
        chosen = chosen[np.lexsort([key[chosen] for key in keys])]
        groups = rows.groups[chosen]
        return np.sort(chosen[np.arange(len(groups)) - np.searchsorted(groups, groups) < self.top])

    def check_memory(self, pairs: int, groups: int) -> None:
        """Refuse a screen whose result, on independent columns, would not fit in memory."""
        share = 1.0 if self.max_p is None else 0.0 if self.is_family_wise else self.max_p
        rows = min(pairs * share, np.inf if self.top is None else self.top * groups)
        _check_room(rows, pairs * share * self.needs_pool, pairs)


def _check_room(rows: float, pool: float, pairs: int) -> None:
    needed, available = rows * _ROW_BYTES + pool * _POOL_BYTES, psutil.virtual_memory().available
    if needed > available:
        raise MemoryError(
            f"screening {pairs:,} pairs needs about {needed / 1e9:,.1f} GB for its result, and "
            f"{available / 1e9:,.1f} GB are free; keep fewer rows with top= or max_p= (max_p= with "
            'adjust="holm" needs the least)'
        )


@dataclass(frozen=True)
class Findings:
    """What a block sends back."""

    rows: Rows
    """The candidates for the result."""
    unsettled: Rows
    """The tests that need more permutations."""
    pool: Floats
    """The p-values of the settled tests that can matter to the adjustment."""
    tests: int
    misses: int
    """How many of the settled tests are beyond `max_p` even before adjustment."""

    @classmethod
    def of(cls, rows: Rows, kept: Ints, unsettled: Ints, cut: Cut) -> "Findings":
        """Summarise all rows of a block, of which `kept` are the candidates."""
        p = np.delete(rows.outcome.p_value, unsettled)
        p = p[~np.isnan(p)]
        small = p if cut.max_p is None else p[p <= cut.max_p]
        pool = small if cut.needs_pool else small[:0]
        return cls(rows.take(kept), rows.take(unsettled), pool, len(p), len(p) - len(small))


class Collector:
    """Gathers the findings of all blocks, in memory that follows the size of the result."""

    def __init__(self, cut: Cut, pairs: int) -> None:
        self.cut, self.pairs = cut, pairs
        self.parts, self.unsettled, self.pool = [Rows.none()], [Rows.none()], array("d")
        self.tests = self.misses = self.held = self.thinned = 0

    def add(self, findings: Findings) -> None:
        """Take in one block."""
        self.parts.append(findings.rows)
        self.unsettled.append(findings.unsettled)
        self.pool.frombytes(findings.pool.tobytes())
        self.tests, self.misses = self.tests + findings.tests, self.misses + findings.misses
        self.held += len(findings.rows)
        is_cut = self.cut.top is not None or self.cut.max_p is not None
        if is_cut and max(self.held, len(self.pool) * self._tightens) > 2 * self.thinned + 100_000:
            self._thin()
            _check_room(2 * self.held, len(self.pool), self.pairs)

    @property
    def _tightens(self) -> bool:
        return self.cut.is_family_wise and self.cut.max_p is not None

    def _thin(self) -> Rows:
        rows = Rows.join(self.parts)
        chosen = np.arange(len(rows))
        if self.cut.max_p is not None and self._tightens:
            level, pool = self.cut.max_p / max(self.misses, 1), np.frombuffer(self.pool)
            chosen = chosen[rows.outcome.p_value <= level]
            self.pool = array("d", pool[pool <= level].tobytes())
        self.parts = [rows.take(self.cut.candidates(rows, chosen))]
        self.held = len(self.parts[0])
        self.thinned = max(self.held, len(self.pool) * self._tightens)
        return self.parts[0]

    def take_unsettled(self) -> Rows:
        """Hand over the tests that need more permutations."""
        rows, self.unsettled = Rows.join(self.unsettled), [Rows.none()]
        return rows

    def result(self) -> tuple[Rows, Floats]:
        """Return the rows that make the cut, and their adjusted p-values."""
        rows, cut = self._thin(), self.cut
        adjusted = rows.outcome.p_value
        if cut.adjust is not None:
            adjusted = adjust_among(adjusted, np.frombuffer(self.pool), self.tests, cut.adjust)
        if cut.max_p is None:
            return rows, adjusted
        kept = np.flatnonzero(adjusted <= cut.max_p)
        return rows.take(kept), adjusted[kept]
