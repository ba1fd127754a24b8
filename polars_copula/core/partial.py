"""Partial distance correlation (Székely and Rizzo 2014), from three U-centred products."""

from itertools import combinations

import numpy as np

from polars_copula.core.arrays import Bools, Ints
from polars_copula.core.blocks import FULL_TEST_ROWS, cut_into_blocks
from polars_copula.core.columns import Columns
from polars_copula.core.estimates import Estimate, signed_root, u_product, u_squares
from polars_copula.core.faults import note_faults
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.side import Side
from polars_copula.core.levels import Levels
from polars_copula.core.outcome import Estimator, Note, Outcome
from polars_copula.core.pairings import pair_up
from polars_copula.core.preparation import batch_form, prepare, with_features
from polars_copula.core.settings import Settings
from polars_copula.core.workload import refuse_days_of_work, run_in_batches

_ROUNDING = 1e-9
_CONSTANT_Z = "z is constant"
_NOTHING_LEFT = (
    "nothing of x or of y is left once z is removed: it repeats z, or varies in too few rows"
)


def _prepared(columns: list[Columns], settings: Settings) -> list[Side]:
    return [prepare(own, settings.kernels[0][0], settings.seed) for own in columns]


def _in_blocks(columns: list[Columns], settings: Settings) -> list[Side]:
    # The shuffle goes by x and y alone, so rows that tie in both need an order by z too.
    offsets = columns[0].offsets
    order = Levels.find(np.vstack([own.ranks for own in columns]), offsets).order
    x, y, z = _prepared([own.take_rows(order, offsets) for own in columns], settings)
    (x, y), (z,) = cut_into_blocks([[x, y], [z]], settings.block_size, settings.seed)
    return [x, y, z]


def _projected(sides: list[Side], settings: Settings) -> Estimate:
    """The product of x's and y's U-centred matrices, each less its projection on z's."""
    pairs = [pair_up(*both) for both in combinations(sides, 2)]
    for pair in pairs:
        if isinstance(pair.x, Dense) or isinstance(pair.y, Dense):
            refuse_days_of_work(pair, settings)
    n = sides[0].sizes.astype(np.float64)
    sums = np.array([*map(u_product, pairs), *map(u_squares, sides), n * (n - 3)])
    if sides[0].geometry.is_blocks:
        sums = sums.sum(axis=1, keepdims=True)
    xy, xz, yz, xx, yy, zz, weight = sums
    zz = np.where(zz > 0, zz, np.inf)  # nothing to project on
    x_left, y_left = xx - xz * xz / zz, yy - yz * yz / zz
    is_left = (x_left > _ROUNDING * xx) & (y_left > _ROUNDING * yy)
    x_left, y_left, value = np.where(is_left, [x_left, y_left, xy - xz * yz / zz], 0)
    return Estimate(value, weight, x_left, y_left)


def _run_batch(columns: list[Columns], settings: Settings) -> Outcome:
    out, is_linear = Outcome.empty(columns[0].sizes), settings.estimator == "linear"
    if not is_linear:
        sides = with_features(*_prepared(columns, settings))
        is_quadratic = any(isinstance(side, Dense) for side in sides)
        is_linear = settings.estimator == "auto" and is_quadratic and out.n[0] > FULL_TEST_ROWS
    if is_linear:
        sides = _in_blocks(columns, settings)
    estimate = _projected(sides, settings)
    magnitude = (sides[0].geometry.magnitude * sides[1].geometry.magnitude)[: len(out.n)]
    out.estimator[:] = Estimator.LINEAR if is_linear else Estimator.UNBIASED
    out.statistic[:], out.coefficient[:] = (
        estimate.statistic * magnitude,
        signed_root(estimate.ratio),
    )
    return out


def partial_groups(
    x: Columns, y: Columns, z: Columns, settings: Settings, skip: Bools
) -> tuple[Outcome, dict[str, Ints]]:
    """Measure each group but those to `skip`. Also return further notes, with their groups."""
    out, of_z = Outcome.empty(x.sizes), Outcome.empty(x.sizes)
    groups = np.intersect1d(note_faults(x, y, settings, out), note_faults(z, z, settings, of_z))
    groups = groups[~skip[groups]]
    out.notes[:] |= of_z.notes & np.uint16(Note.INFINITE | Note.OVERFLOW)

    def run(batch: Ints) -> None:
        out.put(batch, _run_batch([own.take(batch) for own in (x, y, z)], settings))

    is_z_dense = batch_form(z, settings.kernels[0][0]) is Dense
    run_in_batches(run, x, z if is_z_dense else y, groups, settings)
    return out, {
        _CONSTANT_Z: np.flatnonzero(of_z.notes & np.uint16(Note.CONSTANT_X)),
        _NOTHING_LEFT: groups[np.isnan(out.coefficient[groups])],
    }
