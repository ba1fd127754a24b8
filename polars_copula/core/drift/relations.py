"""Comparing the relation of every pair of columns between two samples, from their scores."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Bools, Floats
from polars_copula.core.drift.scores import WEIGHTS, Scores
from polars_copula.core.outcome import SMALLEST_P
from polars_copula.core.threads import spread

LEAST_PAIR_ROWS = 20
_BLOCK = 128
_PAIR_WEIGHTS = np.outer(WEIGHTS, WEIGHTS)[:, None, :]
_TIE_NOISE = 3.0
# The columns of what `changed_pairs` returns.
FIRST, SECOND, REFERENCE_ROWS, BATCH_ROWS, COEFFICIENT, P_VALUE = range(6)


@dataclass(frozen=True)
class Scored:
    """One sample of one group."""

    scores: Scores
    """(rows, columns, 3)"""
    is_present: Bools
    """(rows, columns)"""

    def sums(self, xs: slice, ys: slice) -> tuple[Floats, Floats, Floats]:
        """Return each pair's complete rows, Σ fg and Σ (fg)², with the axes (x, k, y, l)."""
        f, g = (self.scores[:, part].reshape(len(self.scores), -1) for part in (xs, ys))
        rows = self.is_present[:, xs].T.astype(np.float32) @ self.is_present[:, ys]
        shape = len(rows), 3, -1, 3
        return (
            rows[:, None, :, None].astype(np.float64),
            (f.T @ g).reshape(shape).astype(np.float64),
            ((f * f).T @ (g * g)).reshape(shape).astype(np.float64),
        )


@dataclass(frozen=True)
class _Spreads:
    """What each column's scores are like, over both samples."""

    reach: Floats
    """(columns, 3): the largest magnitude."""
    lost: Floats
    """(columns, 3): the share of the variance that ties took."""
    norm: Floats
    """The size of the column's relation with itself."""

    @classmethod
    def of(cls, *samples: Scored) -> "_Spreads":
        rows = np.sum([sample.is_present.sum(axis=0) for sample in samples], axis=0).clip(1)
        by_column = [sample.scores.transpose(1, 2, 0) for sample in samples]
        products = np.sum([np.einsum("ckr,clr->ckl", own, own) for own in by_column], axis=0)
        covariances = products / rows[:, None, None]
        return cls(
            np.max([np.abs(sample.scores).max(axis=0) for sample in samples], axis=0),
            (1 - covariances.diagonal(axis1=1, axis2=2)).clip(0),
            np.sqrt(covariances**2 @ WEIGHTS @ WEIGHTS),
        )


def _bennett(change: Floats, variance: Floats, step: Floats) -> Floats:
    """Bound the chance of such a change either way, if no row moves it by more than `step`.

    A normal tail would be far too thin for rare values that meet in a few rows.
    """
    ratio = step * np.abs(change) / variance
    return np.asarray(2 * np.exp((ratio - (1 + ratio) * np.log1p(ratio)) * variance / step**2))


def _compare(reference: Scored, batch: Scored, spreads: _Spreads, xs: slice, ys: slice) -> Floats:
    """Return a row for each pair x < y of these columns that can be compared."""
    (m, before, before_squares), (n, after, after_squares) = (
        sample.sums(xs, ys) for sample in (reference, batch)
    )
    norms = np.outer(spreads.norm[xs], spreads.norm[ys])
    x, y = np.nonzero((np.minimum(m, n)[:, 0, :, 0] >= LEAST_PAIR_ROWS) & (norms > 1e-12))
    is_new = x + xs.start < y + ys.start
    x, y, m, n = x[is_new], y[is_new], m.clip(1), n.clip(1)

    change, mean = after / n - before / m, (before + after) / (m + n)
    squares, scale = (before_squares + after_squares) / (m + n), 1 / m + 1 / n
    own_squares = before_squares / m**2 + after_squares / n**2
    chance = own_squares - before**2 / m**3 - after**2 / n**3
    excess = (_PAIR_WEIGHTS * (change**2 - chance)).sum(axis=(1, 3))
    coefficient = np.sqrt(excess[x, y].clip(0) / norms[x, y]) / 2

    # The scores of a tie move with its sampled size, which adds noise where columns are related.
    noise = spreads.lost[xs, :, None, None] * (mean**2).max(axis=1, keepdims=True)
    noise = noise + spreads.lost[ys] * (mean**2).max(axis=3, keepdims=True)
    reach = np.multiply.outer(spreads.reach[xs], spreads.reach[ys]) + np.abs(mean)
    # A score that ties all but cancel in a large sample need not vanish in a small one.
    variance = np.maximum(scale * squares, own_squares) + _TIE_NOISE * scale * (noise + scale)
    tails = _bennett(change, variance, reach.clip(1) / np.minimum(m, n))
    p = (tails * (_PAIR_WEIGHTS.sum() / _PAIR_WEIGHTS)).min(axis=(1, 3))
    rows = m[x, 0, y, 0], n[x, 0, y, 0]
    return np.stack([x + xs.start, y + ys.start, *rows, coefficient.clip(0, 1), p[x, y]], axis=1)


def _blocks(columns: int) -> Iterator[tuple[slice, slice]]:
    parts = [slice(start, start + _BLOCK) for start in range(0, columns, _BLOCK)]
    return ((xs, ys) for xs in parts for ys in parts if xs.start <= ys.start)


def changed_pairs(reference: Scored, batch: Scored, max_p: float, min_effect: float) -> Floats:
    """Return the pair that changed most, then the others that pass both limits.

    P-values allow for the search over all pairs. No row comes back if no pair can be compared.
    """
    spreads = _Spreads.of(reference, batch)

    def run(block: tuple[slice, slice]) -> tuple[int, Floats]:
        pairs = _compare(reference, batch, spreads, *block)
        return len(pairs), _leading(pairs, max_p, min_effect)

    blocks = list(_blocks(len(spreads.norm)))
    counts, parts = zip(*spread(run, blocks, "pairs" if len(blocks) > 1 else None), strict=True)
    pairs = np.concatenate(parts)
    pairs[:, P_VALUE] = (pairs[:, P_VALUE] * sum(counts)).clip(SMALLEST_P, 1)
    return _leading(pairs, max_p, min_effect)


def _leading(pairs: Floats, max_p: float, min_effect: float) -> Floats:
    pairs = pairs[np.argsort(-pairs[:, COEFFICIENT], kind="stable")]
    is_kept = (pairs[:, P_VALUE] <= max_p) & (pairs[:, COEFFICIENT] >= min_effect)
    is_kept[:1] = True
    return np.asarray(pairs[is_kept])
