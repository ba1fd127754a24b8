"""The groups that cannot be tested, or need no test."""

import numpy as np

from polars_copula.core.arrays import Bools, Ints
from polars_copula.core.columns import Columns
from polars_copula.core.geometry import KernelChoice
from polars_copula.core.outcome import Note, Outcome, Test
from polars_copula.core.settings import Settings

LEAST_ROWS = 4
_LARGEST_VALUE = 1e70
# The null's third moment multiplies six kernel values, and floats end near exp(709).
_LARGEST_EXPONENT = 100


def unusable(columns: Columns, choice: KernelChoice) -> tuple[Bools, Bools]:
    """Tell the groups with infinite raw values, and those that overflow the kernel."""
    largest = columns.largest_values()
    overflows = largest > _LARGEST_VALUE
    if choice.kernel.is_positional and columns.raw is not None:
        exponents = (columns.raw.clip(-_LARGEST_VALUE, _LARGEST_VALUE) ** 2).sum(axis=0)
        largest_exponents = np.maximum.reduceat(exponents, columns.offsets[:-1]) / columns.width
        overflows = largest_exponents > _LARGEST_EXPONENT
    return np.isinf(largest), np.isfinite(largest) & overflows


def note_faults(x: Columns, y: Columns, settings: Settings, out: Outcome) -> Ints:
    """Settle the groups that need no test or cannot have one, and return the others."""
    out.add_note(x.sizes < LEAST_ROWS, Note.FEW_ROWS)
    groups = np.flatnonzero(x.sizes >= LEAST_ROWS)
    if len(groups) == 0:
        return groups
    x, y = x.take(groups), y.take(groups)
    for columns, choice in zip((x, y), settings.kernels[0], strict=True):
        if columns.raw is not None:
            is_infinite, overflows = unusable(columns, choice)
            out.add_note(groups[is_infinite], Note.INFINITE)
            out.add_note(groups[overflows], Note.OVERFLOW)
    is_constant = x.is_constant()
    if settings.compares_samples:
        out.add_note(groups[y.is_constant()], Note.ONE_SAMPLE)
        _fill_equal_samples(groups[is_constant & (out.notes[groups] == 0)], settings, out)
    else:
        out.add_note(groups[is_constant], Note.CONSTANT_X)
        out.add_note(groups[y.is_constant()], Note.CONSTANT_Y)
    return np.asarray(groups[~is_constant & (out.notes[groups] == 0)])


def _fill_equal_samples(groups: Ints, settings: Settings, out: Outcome) -> None:
    out.estimator[groups] = settings.named_estimator
    for column in out.statistic, out.statistic_se, out.coefficient, out.ci_low, out.ci_high:
        column[groups] = 0
    if settings.test is not None:
        test = "permutation" if settings.test == "auto" else settings.test
        out.test[groups], out.p_value[groups] = Test[test.upper()], 1
