"""How often 95% intervals hold the true coefficient, and `statistic_se` against the jackknife.

Run as `python -m studies.coverage [replications] [family ...]`.
"""

import sys
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

import polars_copula as copula

STRENGTHS = (0.0, 0.15, 0.3, 0.5, 0.7, 0.95, 0.99)
_PAIRS = {"cdcov": copula.cdcov, "chsic": copula.chsic}
_SAMPLES = {"ced": copula.ced, "cmmd": copula.cmmd}


@dataclass(frozen=True)
class Setting:
    """A population, and a call on samples from it."""

    method: str
    width: int = 1
    strength: float = 0.5
    """The correlation of each x with its y, or half the shift of the last sample in SD."""
    ties: str = "none"
    sizes: tuple[int, ...] = (100,)
    """The rows of each sample; a test of independence uses their sum."""
    shape: str = "linear"
    options: dict[str, Any] = field(default_factory=dict)

    def draw(self, groups: int, rng: np.random.Generator) -> pl.DataFrame:
        """Return independent data sets, told apart by the column "group"."""
        n = sum(self.sizes)
        sample = np.tile(np.repeat(np.arange(len(self.sizes)), self.sizes), groups)
        x, noise = rng.normal(size=(2, self.width, groups * n))
        signal = x if self.shape == "linear" else (x * x - 1) / np.sqrt(2)
        y = self.strength * signal + np.sqrt(1 - self.strength**2) * noise
        if self.method in _SAMPLES:
            effect = 2 * self.strength * sample / (len(self.sizes) - 1)
            x = x + effect if self.shape == "linear" else x * (1 + effect)
        columns = {
            f"{side}{index}": self._tied(values)
            for side, rows in (("x", x), ("y", y))
            for index, values in enumerate(rows)
        }
        return pl.DataFrame({"group": np.arange(groups).repeat(n), "sample": sample, **columns})

    def _tied(self, values: np.ndarray) -> pl.Series:
        if self.ties == "none":
            return pl.Series(values)
        if self.ties == "80% zeros":
            return pl.Series(np.maximum(values - 0.84, 0))
        edges = [0.0] if self.ties == "binary" else [-0.84, -0.25, 0.25, 0.84]
        levels = pl.Series(np.digitize(values, edges))
        return pl.Series(list("abcde")).gather(levels) if self.ties == "labels" else levels

    def run(self, frame: pl.DataFrame, **options: Any) -> pl.DataFrame:
        """Return the result for each group."""
        x, y = ([f"{side}{index}" for index in range(self.width)] for side in "xy")
        options = {"group_by": "group", "test": None, **self.options, **options}
        if self.method in _PAIRS:
            return _PAIRS[self.method](frame, x, y, **options)
        return _SAMPLES[self.method](frame, x, sample="sample", **options)

    def truth(self, rows: int) -> float:
        """Return the population's coefficient, from unbiased estimates on `rows` rows in all."""
        if self.strength == 0:
            return 0.0
        scale = max(1, 1000 // sum(self.sizes))
        large = replace(self, sizes=tuple(scale * size for size in self.sizes))
        frame = large.draw(max(1, rows // sum(large.sizes)), np.random.default_rng(1))
        roots = large.run(frame, estimator="unbiased", block_size=None)["coefficient"].to_numpy()
        return float(np.sqrt(max(np.mean(roots * np.abs(roots)), 0)))

    def coverage(self, replications: int, truth_rows: int = 100_000) -> tuple[float, float]:
        """Return the share of intervals that hold the truth, and their mean width."""
        result = self.run(self.draw(replications, np.random.default_rng(2)), confidence=0.95)
        low, high = result["ci_low"].to_numpy(), result["ci_high"].to_numpy()
        truth = self.truth(truth_rows)
        return float(np.mean((low <= truth) & (truth <= high))), float(np.mean(high - low))

    def against_jackknife(self, seed: int = 3) -> float:
        """Return `statistic_se` over the standard error of a jackknife that ranks afresh."""
        frame = self.draw(1, np.random.default_rng(seed))
        left_out = pl.DataFrame({"group": np.arange(len(frame))})
        copies = left_out.join(frame.drop("group").with_row_index(), how="cross")
        values = self.run(copies.filter(pl.col("group") != pl.col("index")))["statistic"].to_numpy()
        sizes = self.sizes if self.method in _SAMPLES else [len(frame)]
        parts = np.split(values, np.cumsum(sizes)[:-1])
        variance = sum((len(part) - 1) * part.var() for part in parts)
        return float(self.run(frame, confidence=0.95)["statistic_se"][0] / np.sqrt(variance))


def _grid(methods: Any, widths: Any = (1, 5), ties: Any = ("none",), **rest: Any) -> list[Setting]:
    rest = {"sizes": (50, 50), **rest}
    cases = product(methods, widths, ties)
    return [Setting(method, width, ties=tied, **rest) for method, width, tied in cases]


def _linear(methods: Any, sizes: tuple[int, ...], block_size: int) -> list[Setting]:
    return _grid(methods, sizes=sizes, options={"estimator": "linear", "block_size": block_size})


_ALL = [*_PAIRS, *_SAMPLES]
FAMILIES = {
    "main": _grid(_ALL, ties=("none", "five levels")),
    "larger": _grid(_ALL, sizes=(200, 200)),
    "ties": _grid(_ALL, [1], ("binary", "80% zeros", "labels")),
    "curved": _grid(_ALL, shape="curved"),
    "wide": _grid(["cdcov", "ced"], [30]),
    "samples": [
        setting
        for sizes in [(20, 80), (10, 190), (20, 30, 50), (10,) * 10]
        for setting in _grid(_SAMPLES, sizes=sizes)
    ],
    "raw": _grid(_ALL, options={"ranks": False}),
    "kernels": [
        setting
        for kernel in ("laplacian", "exponential", "vovk", "linear")
        for setting in _grid(["chsic", "cmmd"], [2], options={"kernel": kernel})
    ],
    "linear": [
        *_linear(_ALL, (50, 50), 32),
        *_linear(_ALL, (150, 150), 16),
    ],
    "linear-samples": [
        *_linear(["ced"], (40, 360), 32),
        *_linear(["ced"], (80, 120, 200), 32),
        *_linear(["ced"], (40,) * 10, 64),
    ],
}


def _describe(setting: Setting) -> str:
    sizes = setting.sizes if setting.method in _SAMPLES else [sum(setting.sizes)]
    options = ", ".join(f"{name}={value}" for name, value in setting.options.items())
    rows = "+".join(map(str, sizes))
    return f"| {setting.method} | {setting.width} | {setting.ties} | {rows} | {options} |"


def _print_header(title: str, columns: list[str]) -> None:
    names = ["method", "columns", "ties", "rows", "options", *columns]
    print(f"\n## {title}\n\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def _print_coverage(family: str, replications: int) -> None:
    _print_header(f"{family}: coverage in % (mean width), by strength", [*map(str, STRENGTHS)])
    for setting in FAMILIES[family]:
        results = [replace(setting, strength=each).coverage(replications) for each in STRENGTHS]
        cells = [f"{100 * covered:.1f} ({width:.2f})" for covered, width in results]
        print(_describe(setting), " | ".join(cells), "|", flush=True)


def _print_jackknife() -> None:
    _print_header("statistic_se / jackknife, in five data sets", ["least", "most"])
    for sizes in (50, 50), (150, 150):
        for setting in _grid(_ALL, ties=("none", "five levels"), sizes=sizes, strength=0.7):
            ratios = [setting.against_jackknife(seed) for seed in range(5)]
            print(_describe(setting), f"{min(ratios):.3f} | {max(ratios):.3f} |", flush=True)


def main(replications: str = "1000", *families: str) -> None:
    """Print the tables of the chosen families, or of all."""
    for family in families or [*FAMILIES, "jackknife"]:
        if family == "jackknife":
            _print_jackknife()
        else:
            _print_coverage(family, int(replications))


if __name__ == "__main__":
    main(*sys.argv[1:])
