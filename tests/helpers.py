"""What the tests share."""

from pathlib import Path

import polars as pl

ROOT = Path(__file__).parent.parent


def read(name):
    """Return one of the real data sets."""
    return pl.read_csv(ROOT / "data" / f"{name}.csv")
