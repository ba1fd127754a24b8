"""What a call asks of the core, with its options already checked."""

from dataclasses import dataclass

from polars_copula.core.geometry import KernelChoice
from polars_copula.core.outcome import Estimator


@dataclass(frozen=True)
class Settings:
    """The options of one call."""

    kernels: tuple[tuple[KernelChoice, KernelChoice], ...]
    """For x and y; one pair for each bandwidth that is tried."""
    test: str | None
    estimator: str
    permutations: int
    seed: int
    confidence: float | None
    block_size: int | None
    tests: int = 1
    """How many tests the p-values will be adjusted over."""
    most_draws: int | None = None
    """A cap on the sequential draws, for a caller that goes on with `Outcome.draw_cost`."""

    @property
    def named_estimator(self) -> Estimator:
        """The estimator that was asked for; `"auto"` starts from the corrected one."""
        return Estimator["CORRECTED" if self.estimator == "auto" else self.estimator.upper()]

    @property
    def compares_samples(self) -> bool:
        """Whether y names the samples whose distributions of x are compared."""
        return self.kernels[0][1].weighs_samples
