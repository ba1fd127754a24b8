"""The options that the methods share, and their checks."""

import math
import numbers
import secrets
import sys
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import polars as pl

if TYPE_CHECKING:
    from polars_copula.core.geometry import KernelChoice
    from polars_copula.core.settings import Settings

TestName: TypeAlias = Literal["auto", "asymptotic", "permutation", "conservative"]
EstimatorName: TypeAlias = Literal["auto", "corrected", "classical", "unbiased", "linear"]
KernelName: TypeAlias = Literal["gaussian", "laplacian", "exponential", "vovk", "linear"]
Bandwidth: TypeAlias = float | Sequence[float] | None

_PROGRESS_DELAY = 2.0


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of the choices."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{option} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_whole(option: str, value: object, least: int) -> int:
    """Return a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{option} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{option} must be at least {least}, not {value!r}")
    return int(value)


def check_number(option: str, value: object) -> float:
    """Return a real number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{option} must be a number, not {value!r}")
    return float(value)


def check_level(option: str, value: object, example: float) -> float:
    """Return a number strictly between 0 and 1."""
    level = check_number(option, value)
    if not 0 < level < 1:
        raise ValueError(f"{option} must lie between 0 and 1, such as {example}, not {value!r}")
    return level


def check_seed(seed: int | None) -> int:
    """Return the seed, or a fresh one for None."""
    return secrets.randbits(63) if seed is None else check_whole("seed", seed, 0)


def check_bandwidths(option: str, bandwidth: Bandwidth) -> list[float | None]:
    """Return the bandwidths to try, in increasing order; `[None]` stands for the default."""
    if bandwidth is None:
        return [None]
    given = list(bandwidth) if is_list(bandwidth) else [bandwidth]  # type: ignore[arg-type]
    values = sorted({check_number(option, value) for value in given})
    if not values or not all(1e-100 < value < math.inf for value in values):
        raise ValueError(f"{option} must be a positive number or a list of them, not {bandwidth!r}")
    return list(values)


def is_list(bandwidth: Bandwidth) -> bool:
    """Tell a list of bandwidths, which adds a `bandwidth` column, from a single one."""
    return isinstance(bandwidth, Collection) and not isinstance(bandwidth, str)


def kernel_choices(
    kernel: str, bandwidth: Bandwidth, *, ranks: bool, scale: float, prefix: str = ""
) -> list["KernelChoice"]:
    """Return the kernel at each bandwidth; `prefix` is that of the options' names."""
    from polars_copula.core.geometry import KernelChoice
    from polars_copula.core.kernels import KERNELS

    check_choice(f"{prefix}kernel", kernel, KERNELS)
    chosen = KERNELS[kernel]
    if chosen.needs_ranks and not ranks:
        raise ValueError(f"the {kernel} kernel is defined on ranks only; use ranks=True")
    if bandwidth is not None and not chosen.has_bandwidth:
        raise ValueError(f"the {kernel} kernel has no bandwidth; leave {prefix}bandwidth out")
    bandwidths = check_bandwidths(f"{prefix}bandwidth", bandwidth)
    return [KernelChoice(chosen, value, scale) for value in bandwidths]


def make_settings(
    kernels: Sequence[tuple["KernelChoice", "KernelChoice"]],
    *,
    test: TestName | None,
    estimator: EstimatorName,
    permutations: int,
    seed: int | None,
    confidence: float | None,
    block_size: int | None,
) -> "Settings":
    """Check the options of a test."""
    from polars_copula.core.settings import Settings

    check_choice("test", test, (*get_args(TestName), None))
    check_choice("estimator", estimator, get_args(EstimatorName))
    if block_size is not None and estimator not in ("linear", "auto"):
        raise ValueError(f'block_size needs estimator="linear", not {estimator!r}')
    return Settings(
        tuple(kernels),
        test,
        estimator,
        check_whole("permutations", permutations, 1),
        check_seed(seed),
        None if confidence is None else check_level("confidence", confidence, 0.95),
        None if block_size is None else check_whole("block_size", block_size, 4),
    )


def check_flags(*, ranks: bool, progress: bool | None) -> None:
    """Refuse a `ranks` or `progress` that is not a Boolean."""
    check_choice("ranks", ranks, (True, False))
    check_choice("progress", progress, (None, True, False))


def at_work(progress: bool | None) -> AbstractContextManager[None]:
    """Give the core as many threads as Polars has, and a progress bar if one is wanted."""
    from polars_copula.core.threads import working

    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    delays = {True: 0.0, False: None, None: _PROGRESS_DELAY if is_watched else None}
    # Python raises KeyboardInterrupt in the main thread only, which may be waiting for a query.
    # On the threads that run that query, any call into Polars raises it.
    return working(pl.thread_pool_size(), delays[progress], check_interrupt=pl.Series([0]).sum)
