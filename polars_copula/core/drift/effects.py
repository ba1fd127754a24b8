"""How far apart two tallied samples are, from 0 to 1, less what chance alone would give."""

import numpy as np

from polars_copula.core.arrays import Floats, Ints
from polars_copula.core.drift.tallies import Tally
from polars_copula.core.jit import compiled
from polars_copula.core.nulls.hypergeometric import overlap_chances

_MANY_ROWS = 100  # expected of a cell in the smaller sample; from here its share is nearly normal


def energy_coefficients(tally: Tally) -> Floats:
    """Return the bias-corrected CeD coefficient of ordered cells, which measures shifts well."""
    m, n = (size[tally.group] for size in tally.sizes)
    p, q = tally.running(tally.reference) / m, tally.running(tally.batch) / n
    energy = tally.sums(tally.gaps * ((p - q) ** 2 - p * (1 - p) / (m - 1) - q * (1 - q) / (n - 1)))
    spread = tally.sums(tally.gaps * (p + q - 2 * p * q))
    return np.sqrt(np.maximum(energy, 0) / np.where(spread > 0, spread, 1))


def share_changes(tally: Tally) -> Floats:
    """Return each cell's (p - q)² / 2(p + q), less its mean under permutation.

    The root of their sum is the effect Δ. Unlike CeD, it sees rare cells that grow manyfold.
    """
    m, n = (size[tally.group] for size in tally.sizes)
    p, q = tally.reference / m, tally.batch / n
    chance = np.empty(len(p))
    _fill_chance_changes(tally.pooled, m, n, chance)
    return np.asarray(((p - q) ** 2 / (p + q) - chance) / 2)


@compiled
def _fill_chance_changes(pooled: Ints, m: Ints, n: Ints, out: Floats) -> None:
    for cell in range(len(pooled)):
        count, rows = pooled[cell], m[cell] + n[cell]
        if count * min(m[cell], n[cell]) > _MANY_ROWS * rows:
            out[cell] = (rows - count) / (rows - 1) * (1 / m[cell] + 1 / n[cell]) / 2
            continue
        chances, mean = overlap_chances(rows, count, n[cell]), 0.0
        for own in range(max(0, count - m[cell]), len(chances)):
            p, q = (count - own) / m[cell], own / n[cell]
            mean += chances[own] * (p - q) ** 2 / (p + q)
        out[cell] = mean
