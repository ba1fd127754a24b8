"""Fitting one group, whose rows are in random order."""

from typing import NamedTuple

import numpy as np

from polars_copula.core.arrays import Floats
from polars_copula.core.columns import Columns
from polars_copula.core.single_index.bias import estimated_bias
from polars_copula.core.single_index.fits import Fits, Trouble
from polars_copula.core.single_index.objective import Index, Objective
from polars_copula.core.single_index.response import Response
from polars_copula.core.single_index.rivals import has_rival
from polars_copula.core.single_index.sandwich import Sandwich
from polars_copula.core.single_index.search import FINE, Peaks, climb, search
from polars_copula.core.single_index.whitening import Whitened

_HARMLESS_BIAS = 1.0  # standard errors
_FEW_VALUES = 5


class Projected(NamedTuple):
    """What the tests of the whole fit need."""

    fitted: Floats
    scores: Floats
    held_out: Floats
    """The index of the last rows, along a direction that was fitted without them."""


def _has_fault(x: Floats, y: Columns, group: int, out: Fits) -> bool:
    lowest, highest = x.min(axis=1), x.max(axis=1)
    if y.is_constant()[0]:
        out.trouble[group] = Trouble.CONSTANT_Y
    elif np.isinf(y.largest_values()[0]):
        out.trouble[group] = Trouble.INFINITE_Y
    elif not out.blame(group, Trouble.INFINITE_X, np.isinf(lowest) | np.isinf(highest)):
        out.blame(group, Trouble.CONSTANT_X, lowest == highest)
    return bool(out.trouble[group])


def _along(direction: Floats, predictors: Floats) -> Floats:
    # Not a matrix product, whose rounding can tell equal rows apart.
    return np.asarray((direction[:, None] * predictors).sum(axis=0))


def _standard_errors(
    index: Index, response: Response, lower_peaks: Floats, root: Floats, rng: np.random.Generator
) -> tuple[Floats | float, Trouble]:
    """Return the standard errors of the standardised weights, and what is wrong with them."""
    sandwich, has_choice = Sandwich.at(index, response), len(root) > 1
    if sandwich is None or (has_choice and has_rival(index, lower_peaks, sandwich, root)):
        return np.nan, Trouble.RIVALS
    errors = sandwich.errors(root)
    if has_choice:
        bias = root @ estimated_bias(index, rng)
        if (np.abs(bias) > _HARMLESS_BIAS * errors).any():
            return np.hypot(errors, bias), Trouble.BIASED
    return errors, Trouble.NONE


def fit_group(
    x: Floats, y: Columns, rng: np.random.Generator, group: int, out: Fits
) -> Projected | None:
    """Write a group's estimates and standard errors, or its trouble."""
    if _has_fault(x, y, group, out):
        return None
    whitened = Whitened.of(x)
    if out.blame(group, Trouble.COLLINEAR, whitened.is_collinear):
        return None
    response = Response(y)
    objective = Objective(whitened.values, response.features())

    if len(x) == 1:
        best = found = Peaks(np.ones((1, 1)), np.array([True]))
        held_out = whitened.values[0]
    else:
        half, coarse = objective.rows // 2, objective.coarse()
        trained = search(coarse.head(half), rng)
        held_out = _along(trained.directions[0], whitened.values[:, half:])
        found = search(coarse, rng, trained)
        best = climb(objective.evaluate, found.directions[:1], FINE)

    weights = whitened.root @ best.directions[0]
    out.estimate[group] = weights * np.sign(weights[np.abs(weights).argmax()]) * whitened.factors
    if not best.has_converged[0]:
        out.trouble[group] = Trouble.NOT_CONVERGED
    elif len(x) > 1 and all(len(np.unique(column)) <= _FEW_VALUES for column in x):
        out.trouble[group] = Trouble.DISCRETE
    elif not out.blame(group, Trouble.OUTLIERS, whitened.is_dominated):
        errors, out.trouble[group] = _standard_errors(
            Index(objective, best.directions), response, found.directions[1:], whitened.root, rng
        )
        out.std_error[group] = errors * whitened.factors
    return Projected(_along(best.directions[0], whitened.values), response.scores, held_out)
