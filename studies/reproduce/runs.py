"""Running the designs in rounds of replications, each saved to a file of its own."""

import math
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl
from tqdm import tqdm

from studies.reproduce.designs import DESIGNS, Setting

ROUND_SIZE = 200


@dataclass(frozen=True)
class Round:
    part: str
    first: int
    replications: int

    def path(self, folder: Path) -> Path:
        return folder / "raw" / f"{self.part}-{self.first}-{self.replications}.parquet"

    def p_values(self, setting: Setting) -> pl.DataFrame:
        """Run every test on the same draws, with the replications as groups."""
        design = DESIGNS[self.part]
        seed = zlib.crc32(f"{self.part} {setting} {self.first}".encode())
        frame = design.draw(np.random.default_rng(seed), setting, self.replications)
        labels = {name: pl.lit(value) for name, value in asdict(setting).items()}
        return pl.concat(
            test(frame, group_by="replication", progress=False).select(
                "p_value", method=pl.lit(method), **labels
            )
            for method, test in design.tests.items()
        )


def plan_rounds(parts: list[str], scale: float) -> list[Round]:
    """Interleave the parts, so that an interrupted run has some replications of each."""
    rounds = []
    for part in parts:
        total = math.ceil(DESIGNS[part].replications * scale)
        rounds += [
            Round(part, first, min(ROUND_SIZE, total - first))
            for first in range(0, total, ROUND_SIZE)
        ]
    return sorted(rounds, key=lambda own: own.first / DESIGNS[own.part].replications)


def run_rounds(rounds: list[Round], folder: Path) -> None:
    tests = sum(
        own.replications * len(DESIGNS[own.part].settings) * len(DESIGNS[own.part].tests)
        for own in rounds
    )
    with tqdm(total=tests, unit="test", unit_scale=True, smoothing=0) as bar:
        for own in rounds:
            bar.set_description(own.part)
            results = []
            for setting in DESIGNS[own.part].settings:
                results.append(own.p_values(setting))
                bar.update(results[-1].height)
            pl.concat(results).write_parquet(own.path(folder), mkdir=True)
