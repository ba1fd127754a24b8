"""P-values of tallied samples: CeD for broad changes, and exact tests of shares for narrow ones."""

import numpy as np

from polars_copula.core.arrays import Floats, Ints, offsets_of, sizes_of
from polars_copula.core.columns import Columns
from polars_copula.core.drift.tallies import Tally
from polars_copula.core.engine import run_groups
from polars_copula.core.forms.side import Side
from polars_copula.core.geometry import KernelChoice
from polars_copula.core.levels import Levels
from polars_copula.core.nulls.asymptotic import Asymptotic
from polars_copula.core.nulls.hypergeometric import two_by_two_p_values
from polars_copula.core.outcome import SMALLEST_P
from polars_copula.core.preparation import prepare
from polars_copula.core.settings import Settings

_TAILS = np.array([0.001, 0.005, 0.02, 0.06, 0.2])[:, None]
_REACHABLE_P = 0.01
_DECISIVE_P, _HOPELESS_P = 1e-4, 0.25  # after the adjustment
_CHEAP_ROWS = 10_000


def p_values(cells: Tally, bins: Tally, settings: Settings, *, is_ordered: bool) -> Floats:
    """Return twice the smaller p-value of the two tests; two cells need only one exact test."""
    counts, p = sizes_of(cells.bounds), np.ones(len(cells.bounds) - 1)
    if len(groups := np.flatnonzero(counts == 2)):
        first = cells.bounds[groups]
        p[groups] = _exact_p_values(cells, groups, cells.pooled[first], cells.batch[first])
    if len(groups := np.flatnonzero(counts > 2)):
        cells = cells.take(groups)
        narrow = _share_p_values(cells, bins.take(groups), is_ordered=is_ordered)
        broad = _energy_p_values(cells, narrow, settings, is_ordered=is_ordered)
        p[groups] = 2 * np.minimum(narrow, broad)
    return p.clip(SMALLEST_P, 1)


def _exact_p_values(tally: Tally, groups: Ints, pooled: Ints, in_batch: Ints) -> Floats:
    m, n = tally.sizes
    return two_by_two_p_values((m + n)[groups], pooled, n[groups], in_batch)


def _share_p_values(cells: Tally, bins: Tally, *, is_ordered: bool) -> Floats:
    """Test the share of each bin, each tail and each pair of tails, with Bonferroni's bound."""
    m, n = cells.sizes
    sets = [np.stack([bins.group, bins.pooled, bins.batch])]
    if is_ordered:
        low, high = cells.positions <= _TAILS, cells.positions >= 1 - _TAILS
        for tail in *low, *high, *(low | high):
            counts = cells.sums(tail * np.stack([cells.pooled, cells.batch])).astype(np.int64)
            sets.append(np.vstack([np.arange(len(m)), counts]))
    groups, pooled, in_batch = np.hstack(sets)
    # A set too small to be significant whatever its rows is not counted (Tarone 1990).
    least = np.log(_REACHABLE_P) / np.log(np.minimum(m, n) / (m + n))
    is_tested = np.minimum(pooled, (m + n)[groups] - pooled) >= least[groups]
    groups, smallest = groups[is_tested], np.ones(len(m))
    exact = _exact_p_values(cells, groups, pooled[is_tested], in_batch[is_tested])
    np.minimum.at(smallest, groups, exact)
    return np.asarray(smallest * np.bincount(groups, minlength=len(m)).clip(1))


def _counted_side(counts: Ints, bounds: Ints, ordered: int, choice: KernelChoice) -> Side:
    """Return a side without its rows: its `sums` need only the count of each level."""
    offsets, none = offsets_of(counts)[bounds], np.empty(0, np.uint32)
    levels = Levels(offsets, none, none, none, counts.astype(np.float64), none, bounds)
    return prepare(Columns(none[None], offsets, ordered), choice, 0, levels)


def _energy_p_values(
    tally: Tally, rival: Floats, settings: Settings, *, is_ordered: bool
) -> Floats:
    """Return CeD's p-values; or a bound on them, where `rival` or the bound settles the check."""
    (m, n), (distance, samples) = tally.sizes, settings.kernels[0]
    x = _counted_side(tally.pooled, tally.bounds, int(is_ordered), distance)
    y = _counted_side(np.stack([m, n], axis=1).ravel(), 2 * np.arange(len(m) + 1), 0, samples)
    share = (n / (m + n))[tally.group]
    if is_ordered:
        excess = tally.running(tally.batch) - share * tally.running(tally.pooled)
        within = 2 * tally.gaps * excess**2
    else:
        within = x.self_similarity * (tally.batch - share * tally.pooled) ** 2
    observed = tally.sums(within) * (1 / m + 1 / n)
    fit = Asymptotic.fit(x.sums, y.sums, is_ranked=True)
    fitted = fit.p_values(observed)
    p = np.where(fit.is_trusted, fitted, fit.bounds(observed))
    # Permutations are drawn only where they might change the verdict; elsewhere the bound stands.
    is_hopeless = (p >= 0.5) | (m + n > _CHEAP_ROWS) & (fitted * settings.tests > _HOPELESS_P)
    is_settled = np.minimum(p, rival) * settings.tests <= _DECISIVE_P
    is_open = ~(fit.is_trusted | is_hopeless | is_settled)
    if len(groups := np.flatnonzero(is_open)):
        p[groups] = run_groups(*_as_rows(tally.take(groups), int(is_ordered)), settings).p_value
    return p


def _as_rows(tally: Tally, ordered: int) -> tuple[Columns, Columns]:
    m, n = (size[tally.group] for size in tally.sizes)
    counts = np.stack([tally.reference, tally.batch], axis=1).ravel()
    x = np.repeat(tally.ranks.astype(np.uint32), tally.pooled)
    y = np.repeat(np.stack([m, 2 * m + n], axis=1).ravel().astype(np.uint32), counts)
    offsets = offsets_of(np.add(*tally.sizes))
    return Columns(x[None], offsets, ordered), Columns(y[None], offsets, 0)
