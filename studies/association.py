"""The level of `association`'s default test: `python -m studies.association`.

Each data set is tested under many shuffles of y, given as groups, beside SciPy's t-test.
"""

import argparse

import numpy as np
import polars as pl
from scipy.stats import pearsonr

import polars_copula as copula

LEVELS = (0.05, 0.01, 0.001)
COLUMNS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "five levels": lambda rng, shape: rng.integers(5, size=shape).astype(float),
    "two clusters": lambda rng, shape: rng.integers(2, size=shape) + rng.normal(0, 0.01, shape),
    "90% zeros": lambda rng, shape: (rng.random(shape) < 0.1) * rng.standard_exponential(shape),
    "exponential": lambda rng, shape: rng.standard_exponential(shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
}
WIDTHS = {"pearson": (1, 1), "spearman": (1, 1), "rv": (3, 2), "cca": (3, 2)}
SIZES = (40, 150)


def shuffled(kind: str, n: int, widths: tuple[int, int], shuffles: int, seed: int) -> pl.DataFrame:
    """Return independent sides; the groups share their margins, and so one permutation null."""
    rng = np.random.default_rng(seed)
    x, y = (COLUMNS[kind](rng, (n, width)) for width in widths)
    orders = rng.permuted(np.tile(np.arange(n), (shuffles, 1)), axis=1).ravel()
    groups = np.repeat(np.arange(shuffles), n)
    sides = {"x": np.tile(x, (shuffles, 1)), "y": y[orders]}
    return pl.DataFrame(
        {"group": groups} | {name: own.squeeze() for name, own in sides.items()},
    )


def p_values(method: str, kind: str, n: int, shuffles: int, seed: int = 0) -> np.ndarray:
    frame = shuffled(kind, n, WIDTHS.get(method, (1, 1)), shuffles, seed)
    if method == "t-test":
        x, y = (frame[name].to_numpy().reshape(shuffles, n) for name in "xy")
        return pearsonr(x, y, axis=1).pvalue
    result = copula.association(frame, "x", "y", method=method, group_by="group", seed=seed)
    return result["p_value"].to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["t-test", *WIDTHS])
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument("--rows", nargs="+", type=int, default=SIZES)
    parser.add_argument("--data-sets", type=int, default=5)
    parser.add_argument("--shuffles", type=int, default=10_000)
    options = parser.parse_args()
    print(f"Share rejected ÷ α at α = {LEVELS}, of {options.data_sets * options.shuffles:,} tests")
    print(f"\n| columns | n | {' | '.join(options.methods)} |")
    print("| --- " * (2 + len(options.methods)) + "|")
    for kind in options.columns:
        for n in options.rows:
            cells = []
            for method in options.methods:
                seeds = range(options.data_sets)
                p = np.array([p_values(method, kind, n, options.shuffles, seed) for seed in seeds])
                cells.append(", ".join(f"{(p <= alpha).mean() / alpha:.2f}" for alpha in LEVELS))
            print(f"| {kind} | {n} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
