"""A column of any flat type as whole numbers in the same order, which sort and merge fast."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_copula.core.arrays import Ints
from polars_copula.frame.dtypes import is_label

# Floats this many steps apart are one value: 0.1 + 0.2 is not a change from 0.3.
_FLOAT_SLACK = 4


@dataclass(frozen=True)
class Encoded:
    """The complete values of both sides of a column."""

    keys: tuple[Ints, Ints]
    slack: int = 0
    labels: pl.Series | None = None
    """The label for each key, if the column has no order."""


def _float_keys(series: pl.Series) -> Ints:
    bits = series.cast(pl.Float64).to_numpy().view(np.int64)
    keys = bits >> 63
    keys &= 2**63 - 1
    keys ^= bits
    return keys


def _whole(series: pl.Series) -> Ints:
    return series.to_physical().cast(pl.Int64).to_numpy()


def encode(first: pl.Series, second: pl.Series) -> Encoded:
    """Encode two complete columns of one type."""
    dtype = first.dtype
    if dtype.is_float():
        return Encoded((_float_keys(first), _float_keys(second)), _FLOAT_SLACK)
    if is_label(dtype):
        distinct = [side.unique().cast(pl.String) for side in (first, second)]
        labels = pl.concat(distinct).unique().sort()
        codes = pl.Enum(labels)
        return Encoded((_whole(first.cast(codes)), _whole(second.cast(codes))), labels=labels)
    if dtype.is_decimal() or dtype in (pl.UInt64, pl.Int128, pl.UInt128):  # too wide for Int64
        ranks = _whole(pl.concat([first, second]).rank("dense"))
        return Encoded((ranks[: len(first)], ranks[len(first) :]))
    return Encoded((_whole(first), _whole(second)))
