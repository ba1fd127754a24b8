"""What the tests share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import polars_copula as copula

ROOT = Path(__file__).parent.parent
METHODS = ["cdcov", "chsic", "ced", "cmmd"]


def read(name):
    """Return one of the real data sets."""
    return pl.read_csv(ROOT / "data" / f"{name}.csv")


def mixed_frame(n, seed=0):
    """Return weakly related columns of every kind that takes its own path through the core."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=n)

    def noisy():
        return 0.15 * shared + rng.normal(size=n)

    def levels(count):
        return noisy().argsort().argsort() ** 2 * count // n**2

    return pl.DataFrame(
        {
            **{name: noisy() for name in "abcd"},
            "five": levels(5),
            "six": levels(6),
            "flag": levels(2) == 1,
            "sparse": np.where(levels(2) == 1, np.abs(noisy()), 0),
            "label": np.array(list("pqrs"))[levels(4)],
            "arm": np.array(list("uv"))[levels(2)],
            "trio": np.array(list("klm"))[levels(3)],
        }
    )


def call(method, frame, x, y, **options):
    """Call any of the four tests; `y` names the samples of `ced` and `cmmd`."""
    if method in ("ced", "cmmd"):
        return getattr(copula, method)(frame, x, sample=y, **options)
    return getattr(copula, method)(frame, x, y, **options)


def row(result):
    """Return the only row of a result, by name."""
    assert result.height == 1
    return result.row(0, named=True)


def numbers(result):
    """Return the statistic, coefficient and p-value of all rows, with NaN for null."""
    return result.select("statistic", "coefficient", "p_value").to_numpy().ravel()


def run_python(*arguments, **options):
    """Return what a fresh interpreter prints."""
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
