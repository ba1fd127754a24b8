"""Fitting every group: shuffle its rows, fit it, and test the whole fit with the usual core."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtr, stdtrit

from polars_copula.core.arrays import Bools, Floats, Indices, Ints, offsets_of
from polars_copula.core.columns import Columns
from polars_copula.core.engine import run_groups
from polars_copula.core.geometry import KernelChoice
from polars_copula.core.kernels import KERNELS
from polars_copula.core.levels import Levels
from polars_copula.core.outcome import SMALLEST_P, Outcome
from polars_copula.core.random import hash_groups
from polars_copula.core.ranking import ranks_within
from polars_copula.core.settings import Settings
from polars_copula.core.single_index.fits import LEVEL, Fits, Trouble, least_rows
from polars_copula.core.single_index.group import Projected, fit_group
from polars_copula.core.single_index.response import LABEL_GAP
from polars_copula.core.threads import spread

_BLOCK_ROWS = 2_000
# Smaller groups spend their time in the interpreter, where threads only queue.
_THREADED_ROWS = 1_000


def _index_columns(indices: list[Floats]) -> Columns:
    values, offsets = np.concatenate(indices), offsets_of(np.array([len(own) for own in indices]))
    places = np.unique(values, return_inverse=True)[1].astype(np.uint32)
    return Columns(ranks_within(places[None], offsets), offsets, 1, values[None])


def _hsic(
    x: Columns, y: Columns, bandwidths: tuple[float, float] | None, test: str | None, seed: int
) -> Outcome:
    for_x, for_y = (KernelChoice(KERNELS["gaussian"], own) for own in bandwidths or (None, None))
    return run_groups(x, y, Settings(((for_x, for_y),), test, "auto", 999, seed, None, _BLOCK_ROWS))


def _measure(projected: list[Projected], ranks: list[Indices], ordered: int, seed: int) -> Outcome:
    """The objective at the fitted directions, and its coefficient."""
    index = _index_columns([own.fitted for own in projected])
    unit = 0.5 / LABEL_GAP  # the core puts labels ½ apart
    scores = np.hstack([own.scores for own in projected]) * unit
    y = Columns(np.hstack(ranks), index.offsets, ordered, scores)
    return _hsic(index, y, (1.0, unit * math.sqrt(y.width)), None, seed)


def _test(projected: list[Projected], ranks: list[Indices], ordered: int, seed: int) -> Floats:
    """The p-values of copula HSIC on the rows that took no part in choosing the direction."""
    index = replace(_index_columns([own.held_out for own in projected]), raw=None)
    last = np.hstack([own[:, -size:] for own, size in zip(ranks, index.sizes, strict=True)])
    y = Columns(ranks_within(last, index.offsets), index.offsets, ordered)
    # A half in which a side is constant is no evidence.
    return np.nan_to_num(_hsic(index, y, None, "auto", seed).p_value, nan=1.0)


def fit_groups(x: Columns, y: Columns, seed: int, skip: Bools) -> Fits:
    """Fit y on the raw values of x in each group, but for the groups to `skip`."""
    out, raw = Fits.empty(len(x.sizes), x.width), x.raw
    assert raw is not None
    out.trouble[x.sizes < least_rows(x.width)] = Trouble.FEW_ROWS
    groups = np.flatnonzero((out.trouble == Trouble.NONE) & ~skip)

    def run(group: int) -> tuple[Projected | None, Indices]:
        own_x, own_y = x.take(np.array([group])), y.take(np.array([group]))
        order = Levels.find(np.vstack([own_x.ranks, own_y.ranks]), own_x.offsets).order
        # The data enter the seed: where x is tied, the sort puts y in order, and one fixed
        # shuffle would then bias the halves of every data set in the same way.
        key = hash_groups(own_y.offsets, own_y.ranks[:, order].astype(np.float64))
        rng = np.random.default_rng([seed, int(key[0])])
        rows = rng.permutation(order)
        own_y = own_y.take_rows(rows, own_y.offsets)
        predictors = raw[:, x.offsets[group] : x.offsets[group + 1]].take(rows, axis=1)
        return fit_group(predictors, own_y, rng, group, out), own_y.ranks

    label = "groups" if len(groups) > 1 else None
    threaded = bool(x.sizes[groups].sum() > _THREADED_ROWS * len(groups))
    results = list(spread(run, groups.tolist(), label, threaded=threaded))
    projected = [own for own, _ in results if own is not None]
    if not projected:
        return out
    ranks = [own_ranks for own, own_ranks in results if own is not None]
    fitted = groups[[own is not None for own, _ in results]]
    measured = _measure(projected, ranks, y.ordered, seed)
    out.statistic[fitted], out.coefficient[fitted] = measured.statistic, measured.coefficient
    out.fit_p_value[fitted] = _test(projected, ranks, y.ordered, seed)
    is_unidentified = out.fit_p_value > LEVEL
    out.trouble[is_unidentified], out.std_error[is_unidentified] = Trouble.UNIDENTIFIED, np.nan
    return out


def _freedom(fits: Fits, n: Ints) -> Floats:
    return np.asarray(np.maximum(n - fits.estimate.shape[1], 1.0)[:, None])


def term_margins(fits: Fits, n: Ints, confidence: float) -> Floats:
    """Return the half-width of each term's interval, from Student's t."""
    return np.asarray(stdtrit(_freedom(fits, n), (1 + confidence) / 2) * fits.std_error)


def term_p_values(fits: Fits, n: Ints) -> Floats:
    """Return the p-value of each term against a weight of 0."""
    if fits.estimate.shape[1] == 1:  # an only predictor matters just if the fit does
        return np.where(np.isnan(fits.std_error), np.nan, fits.fit_p_value[:, None])
    ratios = np.abs(fits.estimate) / fits.std_error
    return np.maximum(2 * stdtr(_freedom(fits, n), -ratios), SMALLEST_P)
