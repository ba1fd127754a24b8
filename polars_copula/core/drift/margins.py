"""Comparing one column between the reference and the batch, in each group."""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Floats, Ints, sizes_of
from polars_copula.core.drift.effects import energy_coefficients, share_changes
from polars_copula.core.drift.significance import p_values
from polars_copula.core.drift.tallies import Tally
from polars_copula.core.settings import Settings


@dataclass(frozen=True)
class Change:
    """How a column changed in each group of a tally."""

    coefficient: Floats
    p_value: Floats
    key: Ints
    """The label or bin whose share changed most."""
    before: Floats
    """Its share of the reference."""
    after: Floats


def compare(cells: Tally, settings: Settings, *, is_ordered: bool) -> Change:
    """Measure and test each group. The coefficient is the larger of Δ and, if ordered, CeD's."""
    bins = cells.binned() if is_ordered else cells
    changes = share_changes(bins)
    coefficient = np.sqrt(bins.sums(changes).clip(0, 1))
    if is_ordered:
        # Two values are two labels, whatever their type.
        shifts = energy_coefficients(cells) * (sizes_of(cells.bounds) > 2)
        coefficient = np.maximum(coefficient, shifts)
    largest = np.maximum.reduceat(changes, bins.bounds[:-1])
    peaks = np.flatnonzero(changes == largest[bins.group])
    peaks = peaks[np.searchsorted(peaks, bins.bounds[:-1])]
    m, n = bins.sizes
    p = p_values(cells, bins, settings, is_ordered=is_ordered)
    return Change(
        coefficient, p, bins.keys[peaks], bins.reference[peaks] / m, bins.batch[peaks] / n
    )


def tally_of_flags(flagged: tuple[Ints, Ints], sizes: tuple[Ints, Ints]) -> Tally:
    """Return the tally of a yes or no, from the rows of each group that say yes on each side."""
    reference, batch = (
        np.stack([size - count, count], axis=1).ravel()
        for count, size in zip(flagged, sizes, strict=True)
    )
    cells = np.flatnonzero(reference + batch)
    bounds = np.searchsorted(cells, 2 * np.arange(len(sizes[0]) + 1))
    return Tally(reference[cells], batch[cells], bounds, cells % 2, np.zeros(len(cells), bool))
