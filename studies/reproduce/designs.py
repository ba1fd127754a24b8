"""The dissertation's experiments: how each draws its data, and which tests it runs on them."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import polars.selectors as cs
from scipy.linalg import sqrtm

import polars_copula as copula

DISTRIBUTIONS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "exponential": lambda rng, shape: rng.standard_exponential(shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "t2": lambda rng, shape: rng.standard_t(2, shape),
}
SAMPLE_SIZES = (25, 30, 35, 40, 45, 50, 60, 70, 80, 90, 100)
INDEPENDENCE_SIZES = (*SAMPLE_SIZES, 125, 150, 175, 200)


@dataclass(frozen=True)
class Setting:
    distribution: str
    rho: float
    n: int


Draw = Callable[[np.random.Generator, Setting, int], pl.DataFrame]


@dataclass(frozen=True)
class Design:
    title: str
    draw: Draw
    """Gives all replications of a setting as one frame, with a `replication` column."""
    tests: dict[str, Callable[..., pl.DataFrame]]
    settings: list[Setting]
    replications: int


def _numbered(columns: dict[str, np.ndarray], replications: int) -> pl.DataFrame:
    frame = pl.DataFrame(columns)
    return frame.with_columns(replication=pl.int_range(pl.len()) // (frame.height // replications))


def _mixed(
    rng: np.random.Generator, distribution: str, rho: float, shape: tuple[int, ...]
) -> np.ndarray:
    """Independent components along the last axis, times the symmetric root of Σ."""
    sigma = (1 - rho) * np.eye(shape[-1]) + rho
    return DISTRIBUTIONS[distribution](rng, shape) @ sqrtm(sigma)


def circle(rng: np.random.Generator, setting: Setting, replications: int) -> pl.DataFrame:
    angle = rng.uniform(0, 2 * np.pi, setting.n * replications)
    return _numbered({"x": np.cos(angle), "y": np.sin(angle)}, replications)


def vectors(rng: np.random.Generator, setting: Setting, replications: int) -> pl.DataFrame:
    values = _mixed(rng, setting.distribution, setting.rho, (setting.n * replications, 10))
    names = [*(f"x{i}" for i in range(6)), *(f"y{i}" for i in range(4))]
    return _numbered(dict(zip(names, values.T, strict=True)), replications)


def two_samples(rng: np.random.Generator, setting: Setting, replications: int) -> pl.DataFrame:
    """One sample of n rows with ρ = 0.1, and one of 2n rows with the ρ of the setting."""
    first = _mixed(rng, setting.distribution, 0.1, (replications, setting.n, 5))
    second = _mixed(rng, setting.distribution, setting.rho, (replications, 2 * setting.n, 5))
    values = np.concatenate([first, second], axis=1).reshape(-1, 5)
    columns = {f"x{i}": column for i, column in enumerate(values.T)}
    sample = np.tile(np.arange(3 * setting.n) >= setting.n, replications)
    return _numbered({**columns, "sample": sample}, replications)


def classical(
    method: Callable[..., pl.DataFrame], frame: pl.DataFrame, **options: object
) -> pl.DataFrame:
    """Test raw values as the default test does, but with 199 permutations where it permutes.

    The default draws up to 100,000 to resolve small p-values. A decision at 0.05 needs far fewer.
    """
    run = partial(method, ranks=False, **options)
    results = run(frame, test="asymptotic")
    unreliable = frame.join(results.drop_nulls("note"), on="replication", how="semi")
    permuted = run(unreliable, test="permutation", permutations=199)
    return results.update(permuted, on="replication", include_nulls=True)


def _grid(distributions, rhos, sizes) -> list[Setting]:
    return [Setting(*values) for values in itertools.product(distributions, rhos, sizes)]


_SIDES = {"x_cols": cs.starts_with("x"), "y_cols": cs.starts_with("y")}
_SAMPLES = {"cols": cs.starts_with("x"), "sample": "sample"}
INDEPENDENCE_TESTS = {
    "dCov": partial(classical, copula.cdcov, **_SIDES),
    "CdCov": partial(copula.cdcov, **_SIDES),
    "HSIC": partial(classical, copula.chsic, **_SIDES),
    "CHSIC": partial(copula.chsic, **_SIDES),
}
SAMPLE_TESTS = {
    "eD": partial(classical, copula.ced, **_SAMPLES),
    "CeD": partial(copula.ced, **_SAMPLES),
    "MMD": partial(classical, copula.cmmd, **_SAMPLES),
    "CMMD": partial(copula.cmmd, **_SAMPLES),
}
CIRCLE_TESTS = {
    "Pearson": partial(copula.association, **_SIDES, method="pearson"),
    "Spearman": partial(copula.association, **_SIDES, method="spearman"),
    "HSIC": partial(copula.chsic, **_SIDES, ranks=False),
    "dCov": partial(copula.cdcov, **_SIDES, ranks=False),
    "CHSIC": INDEPENDENCE_TESTS["CHSIC"],
    "CdCov": INDEPENDENCE_TESTS["CdCov"],
}
KERNEL_TESTS = {
    kernel: partial(copula.chsic, **_SIDES, kernel=kernel)
    for kernel in ("gaussian", "exponential", "vovk")
}

DESIGNS = {
    "simulation1": Design(
        "Simulation 1: level of the independence tests",
        vectors,
        INDEPENDENCE_TESTS,
        _grid(DISTRIBUTIONS, [0.0], INDEPENDENCE_SIZES),
        2000,
    ),
    "simulation2": Design(
        "Simulation 2: power of the independence tests",
        vectors,
        INDEPENDENCE_TESTS,
        _grid(DISTRIBUTIONS, [0.05, 0.1], INDEPENDENCE_SIZES),
        2000,
    ),
    "simulation3": Design(
        "Simulation 3: power of CHSIC by kernel",
        vectors,
        KERNEL_TESTS,
        _grid(["exponential"], [0.05], [10, 20, 40, 80, 160, 320]),
        1000,
    ),
    "simulation4": Design(
        "Simulation 4: level of the two-sample tests",
        two_samples,
        SAMPLE_TESTS,
        _grid(DISTRIBUTIONS, [0.1], SAMPLE_SIZES),
        1000,
    ),
    "simulation5": Design(
        "Simulation 5: power of the two-sample tests",
        two_samples,
        SAMPLE_TESTS,
        _grid(DISTRIBUTIONS, [0.5, 0.9], SAMPLE_SIZES),
        1000,
    ),
    # The dissertation prints one draw for each size; the median of many can be compared with it.
    "table": Design(
        "Table 1.1: median p-value on a circle",
        circle,
        CIRCLE_TESTS,
        _grid(["circle"], [0.0], [25, 50, 75, 100]),
        1000,
    ),
}
