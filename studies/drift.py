"""How often drift checks raise false alarms and catch faults: `python -m studies.drift [runs]`."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import polars_copula as copula

DATA = Path(__file__).parent.parent / "data"
KEYS = {
    "penguins": "species",
    "auto_mpg": "origin",
    "breast_cancer": "diagnosis",
    "rand_health": "health",
}
Fault = Callable[[pl.DataFrame, np.random.Generator], pl.Series | pl.Expr]


def _labels(word, numbers):
    return f"{word} " + pl.Series(numbers).cast(pl.String)


def correlated(rng, rows, columns, correlation=0.8):
    """Return normal columns c0, c1, …, of which the first two are correlated."""
    values = rng.normal(size=(columns, rows))
    values[1] = correlation * values[0] + np.sqrt(1 - correlation**2) * values[1]
    return pl.DataFrame({f"c{index}": column for index, column in enumerate(values)})


def clean(rng, rows):
    """Return a table with one column of each kind that the faults strike."""
    return pl.DataFrame(
        {
            "normal": rng.normal(size=rows),
            "amount": rng.lognormal(size=rows),
            "sparse": rng.lognormal(size=rows) * (rng.random(rows) < 0.05),
            "label": _labels("label", rng.integers(50, size=rows)),
        }
    )


def awkward(rng, rows):
    """Return related columns with ties, rare values, labels and missing values."""
    base, other = rng.normal(size=(2, rows))
    near = base + 0.3 * rng.normal(size=rows)
    return pl.DataFrame(
        {
            "base": base,
            "copy": np.exp(base),
            "flag": near > 0,
            "thirds": np.digitize(near, [-0.43, 0.43]),
            "sparse": np.maximum(near - 1.645, 0),
            "rare": other > 2.3,
            "gappy": pl.Series(np.where(other > 1, np.nan, near + other), nan_to_null=True),
            "band": _labels("band", np.round(4 * near).astype(int)),
            "city": _labels("city", rng.zipf(1.5, rows).clip(max=2000)),
        }
    )


def _replace(name, share, value) -> Fault:
    return lambda frame, rng: (
        pl.when(pl.Series(rng.random(frame.height) < share)).then(pl.lit(value)).otherwise(name)
    )


FAULTS: dict[str, tuple[str, Fault]] = {
    "a shift of 0.3 SD": ("normal", lambda *_: pl.col("normal") + 0.3),
    "a doubled spread": ("normal", lambda *_: pl.col("normal") * 2),
    "units × 100": ("amount", lambda *_: pl.col("amount") * 100),
    "units × 100, 95% zeros": ("sparse", lambda *_: pl.col("sparse") * 100),
    "3% become −999": ("normal", _replace("normal", 0.03, -999.0)),
    "3% become 0, the mean": ("normal", _replace("normal", 0.03, 0.0)),
    "a new label in 5%": ("label", _replace("label", 0.05, "new")),
    "nulls from 0 to 5%": ("amount", _replace("amount", 0.05, None)),
}


def alarms(batch, reference, **options):
    return copula.drift(batch, reference, **options).filter("drifted")


def false_alarms_on_halves(name, group_by, runs):
    frame, count = pl.read_csv(DATA / f"{name}.csv"), 0
    for run in range(runs):
        rows = frame.sample(fraction=1, shuffle=True, seed=run)
        count += alarms(rows[::2], rows[1::2], group_by=group_by).height > 0
    return count / runs


def false_alarms_on_large(rows, runs):
    rng, count = np.random.default_rng(0), 0
    for _ in range(runs):
        reference, batch = (pl.DataFrame({"x": rng.normal(mean, size=rows)}) for mean in (0, 0.01))
        count += alarms(batch, reference).height > 0
    return count / runs


def null_p_values(reference_rows, batch_rows, segments):
    """Return the checks of many segments, none of which changed."""
    rng = np.random.default_rng([reference_rows, batch_rows])
    reference, batch = (
        awkward(rng, rows * segments).with_columns(segment=pl.int_range(pl.len()) // rows)
        for rows in (reference_rows, batch_rows)
    )
    return copula.drift(batch, reference, group_by="segment").drop_nulls(["segment", "p_value"])


def detection(fault, reference_rows, batch_rows, runs):
    """Return the share of runs that name the faulty column."""
    (name, spoil), rng, count = FAULTS[fault], np.random.default_rng(1), 0
    for _ in range(runs):
        batch = clean(rng, batch_rows)
        batch = batch.with_columns(spoil(batch, rng).alias(name))
        found = alarms(batch, clean(rng, reference_rows)).filter(pl.col("y").is_null())
        count += name in found["x"]
    return count / runs


def broken_joins(rows, columns, runs):
    """Return the share of runs in which the shuffled pair is the first finding."""
    rng, count = np.random.default_rng(2), 0
    for run in range(runs):
        batch = correlated(rng, rows, columns).with_columns(pl.col("c1").shuffle(run))
        found = alarms(batch, correlated(rng, rows, columns))
        count += found.select("x", "y").rows()[:1] == [("c0", "c1")]
    return count / runs


def _table(header, rows):
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for label, *shares in rows:
        print(f"| {label} | {' | '.join(f'{100 * share:.3g}%' for share in shares)} |", flush=True)
    print()


def main(runs):
    _table(
        [f"False alarms in {4 * runs} random halves", "Ungrouped", "Grouped"],
        (
            [
                f"{name}, by {key}",
                *(false_alarms_on_halves(name, by, 4 * runs) for by in (None, key)),
            ]
            for name, key in KEYS.items()
        ),
    )
    _table(
        [f"False alarms in {runs} runs", "Share"],
        [["1,000,000 rows a side, shifted 0.01 SD", false_alarms_on_large(1_000_000, runs)]],
    )
    levels, rows = (0.05, 0.01, 0.001, 0.0001), []
    for sizes in (10, 10), (100, 100), (1_000, 20):
        report = null_p_values(*sizes, 30 * runs)
        for (check,), own in report.sort("check").group_by("check", maintain_order=True):
            label = f"{check}, {sizes[0]:,} + {sizes[1]:,} rows, {own.height:,} checks"
            rows.append([label, *((own["p_value"] <= level).mean() for level in levels)])
    _table(["No change", *(f"p ≤ {level:g}" for level in levels)], rows)
    sizes = (1_000, 1_000), (100_000, 1_000), (5_000, 5_000)
    _table(
        [f"Caught in {runs} runs", *(f"{m:,} + {n:,} rows" for m, n in sizes)],
        ([fault, *(detection(fault, *size, runs) for size in sizes)] for fault in FAULTS),
    )
    _table(
        [f"A shuffled column of a pair correlated at 0.8, in {runs} runs", "Named first"],
        ([f"20 columns, {n:,} rows a side", broken_joins(n, 20, runs)] for n in (200, 500, 5_000)),
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
