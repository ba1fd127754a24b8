"""Result frames: their schemas, and the words for what the core reports."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_copula.core.outcome import Estimator, Note, Outcome, Test

Schema = dict[str, pl.DataType]

_NOTES = {
    Note.FEW_ROWS: "fewer than 4 complete rows",
    Note.CONSTANT_X: "x is constant",
    Note.CONSTANT_Y: "y is constant",
    Note.ONE_SAMPLE: "fewer than two samples have complete rows",
    Note.INFINITE: "infinite values have no distance: use ranks=True, or filter them out",
    Note.OVERFLOW: "the raw values are too large for this kernel: use ranks=True, or rescale them",
    Note.NO_CORRECTION: (
        "the bias correction is undefined, as a sample has one row, a side varies in too few rows "
        'or the bandwidth is far too small: estimator="classical" gives the uncorrected coefficient'
    ),
    Note.ROUGH_ASYMPTOTIC: (
        "the asymptotic p-value is unreliable with so few rows, so many ties or such outliers: "
        'use test="auto"'
    ),
    Note.UPPER_BOUND: "p_value is an upper bound: the true one is beyond the permutations drawn",
}


def result_schema(*, has_bandwidth: bool = False, has_interval: bool = False) -> Schema:
    """Return the result columns from `n` on."""
    numbers = [
        *["bandwidth"] * has_bandwidth, "statistic", *["statistic_se"] * has_interval,
        "coefficient", *["ci_low", "ci_high"] * has_interval, "p_value",
    ]  # fmt: skip
    return {
        "n": pl.Int64(),
        **dict.fromkeys(["method", "estimator", "test"], pl.String()),
        **dict.fromkeys(numbers, pl.Float64()),
        "note": pl.String(),
    }


def labelled_schema(schema: Schema) -> Schema:
    """Return the schema with the `x` and `y` columns in front."""
    return {"x": pl.String(), "y": pl.String(), **schema}


def check_keys(keys: Iterable[str], schema: Schema) -> None:
    """Refuse a group key that is named like a result column."""
    for name in keys:
        if name in schema:
            raise ValueError(
                f"the group key {name!r} has the name of a result column; "
                f'use group_by=pl.col("{name}").alias("{name}_key")'
            )


def repeated(name: str, text: str | None, count: int) -> pl.Series:
    """Return a String column of one value."""
    return pl.Series(name, [text], pl.String).new_from_index(0, count)


def decoded(name: str, codes: NDArray[Any], words: Mapping[int, str | None]) -> pl.Series:
    """Return the words for small whole numbers."""
    table = [words.get(code) for code in range(max(words, default=0) + 1)]
    return pl.Series(name, table, pl.String).gather(codes.astype(np.uint32))


def note_texts(flags: NDArray[np.uint16], earlier: pl.Series | None = None) -> pl.Series:
    """Return the core's notes in words, after any `earlier` ones."""
    words = {
        int(combined): "; ".join(text for note, text in _NOTES.items() if note & int(combined))
        for combined in np.unique(flags[flags > 0])
    }
    texts = decoded("note", flags, words)
    if earlier is None or earlier.null_count() == len(earlier):
        return texts
    both = pl.concat_str(earlier, texts, separator="; ", ignore_nulls=True)
    return pl.select(both.replace("", None).alias("note")).to_series()


def result_frame(
    outcome: Outcome, method: str, schema: Schema, notes: pl.Series | None = None
) -> pl.DataFrame:
    """Return the columns of `schema` that the core's outcome holds."""
    columns = {
        "n": pl.Series("n", outcome.n, pl.Int64),
        "method": repeated("method", method, len(outcome.n)),
        "note": note_texts(outcome.notes, notes),
    }
    for name, kind in ("estimator", Estimator), ("test", Test):
        words = {code.value: code.name.lower() for code in kind if code}
        columns[name] = decoded(name, getattr(outcome, name), words)
    for name in schema:
        if name not in columns and hasattr(outcome, name):
            columns[name] = pl.Series(name, getattr(outcome, name), nan_to_null=True)
    return pl.DataFrame([columns[name] for name in schema if name in columns])


def with_labels(results: pl.DataFrame, x: str, y: str) -> pl.DataFrame:
    """Put the `x` and `y` columns in front."""
    return pl.DataFrame(
        [repeated("x", x, results.height), repeated("y", y, results.height), *results]
    )
