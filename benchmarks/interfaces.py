"""Every method through every interface: `python -m benchmarks.interfaces [rows …]`.

It prints milliseconds. Look for a cell far above its neighbours, or one that grows faster than the
rows.
"""

import sys

import numpy as np
import polars as pl

import polars_copula as copula
from benchmarks.harness import seconds

_WINDOW = 50

# Each method, on the columns a and b, the samples s, and the reference frame.
METHODS = {
    "cdcov": lambda frame, **options: copula.cdcov(frame, "a", "b", **options),
    "chsic": lambda frame, **options: copula.chsic(frame, "a", "b", **options),
    "ced": lambda frame, **options: copula.ced(frame, "a", sample="s", **options),
    "cmmd": lambda frame, **options: copula.cmmd(frame, "a", sample="s", **options),
    "transform": lambda frame, **options: copula.transform(frame, ["a", "c"], **options),
    "screen": lambda frame, **options: copula.screen(frame, ["a", "b", "c"], **options),
    "drift": lambda frame, **options: copula.drift(frame, frame, ["a", "b", "c"], **options),
    "single_index": lambda frame, **options: copula.single_index(frame, ["a", "c"], "b", **options),
    "association": lambda frame, **options: copula.association(
        frame, ["a", "c"], "b", method="rv", **options
    ),
    "partial": lambda frame, **options: copula.partial(frame, "a", "b", "c", **options),
}
EXPRESSIONS = {
    "cdcov": pl.col("a").copula.cdcov("b"),
    "chsic": pl.col("a").copula.chsic("b"),
    "ced": pl.col("a").copula.ced(sample="s"),
    "cmmd": pl.col("a").copula.cmmd(sample="s"),
    "transform": pl.col("a").copula.transform(),
}


def _frame(rows):
    rng = np.random.default_rng(rows)
    a, c = rng.gamma(2, size=rows), rng.standard_t(3, rows)
    keys = {
        "s": rng.integers(0, 3, rows),
        "key": rng.permutation(rows) // 100,
        "time": np.arange(rows),
    }
    return pl.DataFrame({"a": a, "b": np.sin(a) + 3 * rng.normal(size=rows), "c": c, **keys})


def _calls(name, frame):
    """Return the call for each way of use, or None where the method has no such way."""
    method, expression = METHODS[name], EXPRESSIONS.get(name)
    tied = frame.with_columns(pl.col("a", "b", "c").round())
    missing = frame.with_columns(pl.when(pl.col("time") % 20 > 0).then("a"))
    labels = frame.with_columns(b=pl.format("label {}", pl.col("b").round().clip(-3, 3).abs()))
    pandas = frame.to_pandas()
    windows = frame.head(len(frame) // _WINDOW + 100).rolling("time", period=f"{_WINDOW}i")
    has_expression = expression is not None
    has_intervals = name in ("cdcov", "chsic", "ced", "cmmd", "screen")
    return {
        "eager": lambda: method(frame),
        "lazy": lambda: method(frame.lazy()).collect(),
        "pandas": lambda: method(pandas),
        "ties": lambda: method(tied),
        "missing": lambda: method(missing),
        "labels": lambda: method(labels),
        "confidence": has_intervals and (lambda: method(frame, confidence=0.95)),
        "groups of 100": lambda: method(frame, group_by="key"),
        "agg": has_expression and (lambda: frame.group_by("key").agg(expression)),
        "over": has_expression and (lambda: frame.select(expression.over("key"))),
        "rolling": has_expression and (lambda: windows.agg(expression)),
    }


def main(sizes, names):
    for rows in sizes:
        frame = _frame(rows)
        ways = list(_calls("cdcov", frame))
        print(f"\n| {rows:,} rows | {' | '.join(ways)} |\n{'|---' * (len(ways) + 1)}|")
        for name in names:
            calls = _calls(name, frame).values()
            cells = (f"{1000 * seconds(call, budget=0.1):,.1f}" if call else "" for call in calls)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    main(
        sizes or [100, 10_000, 1_000_000],
        [word for word in sys.argv[1:] if word in METHODS] or METHODS,
    )
