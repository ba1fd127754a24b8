"""How often default p-values fall below α when there is nothing to find.

`python -m studies.calibration [--scale S] [part …]` prints a table, and fails if any setting is
beyond its limits by more than Monte Carlo error.
"""

import argparse
import math
import sys
import zlib
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import polars as pl
from scipy.stats import binom
from tqdm import tqdm

import polars_copula as copula

LEVELS = np.array([0.05, 0.01, 1e-3, 1e-4])
MOST, LEAST = 1.3, 0.6
_MOST_TESTS = 400_000
_NANOSECONDS = 4e9  # of one core, for each setting
_VALUES_AT_ONCE = 8_000_000

DATA = {
    "continuous": lambda rng, shape: rng.normal(size=shape),
    "five levels": lambda rng, shape: rng.integers(0, 5, shape),
    "binary": lambda rng, shape: rng.integers(0, 2, shape),
    "80% zeros": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) > 0.8),
    "95% zeros": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) > 0.95),
    "raw lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "raw t₂": lambda rng, shape: rng.standard_t(2, shape),
    "raw Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
}


@dataclass(frozen=True)
class Setting:
    method: str
    data: str
    sizes: tuple[int, ...]
    """The number of rows, or that of each sample."""
    widths: tuple[int, ...]
    options: dict = field(default_factory=dict)

    @property
    def n(self):
        return sum(self.sizes)

    @property
    def is_screened(self):
        """Pairs of independent columns give pairwise independent tests, far faster than groups."""
        return len(self.sizes) == 1 and not self.options

    @property
    def has_lower_limit(self):
        return self.data == "continuous" and self.n >= 100 and min(self.sizes) >= 20

    def tests(self, scale):
        """Return how many tests fit in the time for one setting."""
        n, is_line = self.n, self.widths[0] == 1 and self.method in ("cdcov", "ced")
        is_rough = min(self.sizes) < 20 or "zeros" in self.data or "raw" in self.data
        if self.is_screened:
            cost = 8 * n if self.widths[0] == 1 else 0.06 * n * n
        else:
            cost = (
                2e6 if self.options else 150 * n + (0 if is_line else n * n * min(5 + n / 20, 15))
            )
        cost += is_rough * ((1e5 if self.is_screened else 5e5) + 100 * n)
        if "raw" in self.data and self.widths[0] > 1:
            cost += 400 * n * min(self.sizes)  # permutations of vectors
        return math.ceil(scale * np.clip(_NANOSECONDS / cost, 400, _MOST_TESTS))


def _columns(setting, rng, rows, prefix, count):
    values = DATA[setting.data](rng, (count, rows))
    return pl.DataFrame({f"{prefix}{index}": column for index, column in enumerate(values)})


def _screened(setting, rng, tests, ranks):
    count = math.ceil(min(math.sqrt(tests), _VALUES_AT_ONCE / setting.n / sum(setting.widths)))
    x, y = (
        _columns(setting, rng, setting.n, name, count * width)
        for name, width in zip("xy", setting.widths, strict=True)
    )
    entries = [
        {names[0]: list(names) for names in np.reshape(side.columns, (count, -1)).tolist()}
        for side in (x, y)
    ]
    return copula.screen(x.hstack(y), *entries, method=setting.method, ranks=ranks, progress=False)


def _grouped(setting, rng, tests, ranks):
    groups = max(1, min(tests, _VALUES_AT_ONCE // (setting.n * (sum(setting.widths) + 2))))
    rows, test = groups * setting.n, getattr(copula, setting.method)
    options = {"group_by": "run", "ranks": ranks, "progress": False, **setting.options}
    x = _columns(setting, rng, rows, "x", setting.widths[0])
    frame = x.with_columns(run=np.arange(rows) // setting.n)
    if len(setting.sizes) > 1:
        samples = np.tile(np.repeat(np.arange(len(setting.sizes)), setting.sizes), groups)
        frame = frame.with_columns(sample=samples).sort("run", "x0")
        return test(frame, x.columns, sample="sample", **options)
    y = _columns(setting, rng, rows, "y", setting.widths[1])
    frame = frame.hstack(y).sort("run", pl.col("x0") + pl.col("y0"))  # the worst order for blocks
    return test(frame, x.columns, y.columns, **options)


def rejections(setting, tests):
    """Return the number of p-values drawn, and how many are at most each of `LEVELS`."""
    rng = np.random.default_rng(zlib.crc32(repr(setting).encode()))
    drawn, made, counts = 0, 0, np.zeros(len(LEVELS), int)
    while drawn < tests:
        run = _screened if setting.is_screened else _grouped
        result = run(setting, rng, tests - drawn, ranks="raw" not in setting.data)
        p = result["p_value"].drop_nulls().to_numpy()
        drawn, made = drawn + result.height, made + len(p)
        counts += (p[:, None] <= LEVELS).sum(axis=0)
    return made, counts


def is_within_limits(setting, made, counts):
    """Allow for Monte Carlo error at 1 in 10,000 for each count."""
    is_valid = (counts <= binom.isf(1e-4, made, MOST * LEVELS)).all()
    has_power = (counts >= binom.ppf(1e-4, made, LEAST * LEVELS)).all()
    return bool(is_valid and (has_power or not setting.has_lower_limit))


def _independence(data, sizes, widths):
    return [
        Setting(method, own, (n,), widths)
        for method, own, n in product(("cdcov", "chsic"), data, sizes)
    ]


def _samples(data, designs, width):
    return [
        Setting(method, own, sizes, (width,))
        for method, own, sizes in product(("ced", "cmmd"), data, designs)
    ]


_RANKED, _RAW = list(DATA)[:5], list(DATA)[5:]
_DESIGNS = [(4, 4), (10, 10), (50, 50), (5, 200), (20, 1000), (20,) * 10]
_BLOCKS = [{"estimator": "linear", "block_size": size} for size in (4, 32)]
PARTS = {
    "1×1": _independence(_RANKED, (8, 12, 20, 50, 100, 1000, 10_000, 100_000), (1, 1)),
    "6×4": _independence(_RANKED, (8, 12, 20, 50, 100, 1000), (6, 4)),
    "raw 1×1": _independence(_RAW, (8, 20, 100, 1000), (1, 1)),
    "raw 6×4": _independence(_RAW, (8, 20, 100), (6, 4)),
    "samples, 1 column": _samples([*_RANKED, "raw t₂"], [*_DESIGNS, (5, 20_000)], 1),
    "samples, 6 columns": _samples([*_RANKED, "raw t₂"], _DESIGNS, 6),
    "linear, sorted rows": [
        Setting(method, data, sizes, (2, 2)[: 3 - len(sizes)], options)
        for method, sizes in (
            ("cdcov", (256,)),
            ("chsic", (256,)),
            ("ced", (56, 200)),
            ("cmmd", (56, 200)),
        )
        for data, options in product(("continuous", "80% zeros"), _BLOCKS)
    ],
    "6×4, large": [
        *_independence(("continuous", "95% zeros"), (10_000,), (6, 4)),
        *_independence(("binary",), (100_000,), (6, 4)),
    ],
}


def _highest(made, counts):
    """The largest share ÷ α among the settings that expect 30 rejections or more."""
    expected = made[:, None] * LEVELS
    ratios = np.where(expected >= 30, counts / np.maximum(expected, 1e-9), -1).max(axis=0)
    return [f"{ratio:.2f}" if ratio >= 0 else "–" for ratio in ratios]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {list(PARTS)}")
    parser.add_argument("--scale", type=float, default=1.0, help="times as many tests")
    arguments = parser.parse_args()
    print("Share of p-values at most α, over α: all of a part's tests (its highest setting)\n")
    print(
        f"| Part | Settings | Tests | {' | '.join(f'α = {a:g}' for a in LEVELS)} | Beyond limits |"
    )
    print("|---" * (len(LEVELS) + 4) + "|")
    failures = []
    for part in arguments.parts:
        settings = PARTS[part]
        results = [
            rejections(own, own.tests(arguments.scale))
            for own in tqdm(settings, part, leave=False, disable=None)
        ]
        failed = [
            (own, *result)
            for own, result in zip(settings, results, strict=True)
            if not is_within_limits(own, *result)
        ]
        made, counts = map(np.array, zip(*results, strict=True))
        pooled = counts.sum(axis=0) / (made.sum() * LEVELS)
        cells = (
            f"{ratio:.2f} ({most})"
            for ratio, most in zip(pooled, _highest(made, counts), strict=True)
        )
        print(
            f"| {part} | {len(settings)} | {made.sum():,} | {' | '.join(cells)} | {len(failed)} |",
            flush=True,
        )
        failures += failed
    for setting, made, counts in failures:
        print(f"{setting}: {(counts / made / LEVELS).round(2)} times α in {made:,} tests")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
