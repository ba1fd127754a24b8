"""The rows of a drift report, and its verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from polars_copula.core.arrays import Floats, Ints
from polars_copula.frame.drift.segments import show
from polars_copula.frame.results import Schema

SCHEMA: Schema = {
    **dict.fromkeys(["x", "y", "check"], pl.String()),
    **dict.fromkeys(["n_reference", "n"], pl.Int64()),
    **dict.fromkeys(["coefficient", "p_value", "p_adjusted"], pl.Float64()),
    "drifted": pl.Boolean(),
    "note": pl.String(),
}
WHOLE = -1
"""The segment of a row that is about all segments."""


@dataclass
class Rows:
    """Rows of one kind of check, filled in as results come. NaN stands for null."""

    check: str
    x: list[str | None]
    segments: Ints
    sizes: tuple[Ints, Ints]
    y: list[str | None] = field(default_factory=list)
    is_extra: bool = False
    """The rows are reported only if they drifted."""

    def __post_init__(self) -> None:
        self.y = self.y or [None] * len(self.x)
        self.coefficient: Floats = np.full(len(self.x), np.nan)
        self.p_value: Floats = np.full(len(self.x), np.nan)
        self.notes = np.full(len(self.x), None, object)

    @classmethod
    def of_column(cls, check: str, name: str | None, sizes: tuple[Ints, Ints]) -> "Rows":
        """Return a row for each segment."""
        return cls(check, [name] * len(sizes[0]), np.arange(len(sizes[0])), sizes)

    @classmethod
    def of_whole(cls, check: str, name: str | None, sizes: tuple[int, int]) -> "Rows":
        """Return one row about all segments."""
        return cls(check, [name], np.array([WHOLE]), (np.array([sizes[0]]), np.array([sizes[1]])))

    def add_note(self, rows: Any, note: str | None) -> "Rows":
        """Add a note to the chosen rows."""
        if note:
            self.notes[rows] = [f"{old}; {note}" if old else note for old in self.notes[rows]]
        return self


def assemble(
    parts: list[Rows], keys: pl.DataFrame | None, alpha: float, min_effect: float
) -> pl.DataFrame:
    """Adjust the p-values over all rows, give the verdicts, and put what drifted most first."""
    from polars_copula.core.adjustment import adjust

    def joined(name: str) -> Any:
        return np.concatenate([getattr(part, name) for part in parts])

    def texts(name: str) -> list[str | None]:
        return [text for part in parts for text in getattr(part, name)]

    part_of = np.repeat(np.arange(len(parts)), [len(part.x) for part in parts])
    checks = pl.Series([part.check for part in parts]).gather(part_of)
    p, coefficient = joined("p_value"), joined("coefficient")
    adjusted = adjust(p, "holm")
    drifted = (adjusted <= alpha) & (coefficient >= min_effect) | (checks == "schema").to_numpy()
    m, n = np.concatenate([part.sizes for part in parts], axis=1)
    values = texts("x"), texts("y"), checks, m, n, coefficient, p, adjusted, drifted, texts("notes")
    report = (
        pl.DataFrame(dict(zip(SCHEMA, values, strict=True)), SCHEMA, nan_to_null=True)
        .with_columns(segment=pl.Series(joined("segments")).replace(WHOLE, None))
        .filter(drifted | ~np.array([part.is_extra for part in parts])[part_of])
        .sort(
            "drifted",
            pl.col("check") == "schema",
            "coefficient",
            descending=True,
            nulls_last=True,
            maintain_order=True,
        )
    )
    segments, report = report["segment"], report.drop("segment")
    return report if keys is None else keys.gather(segments).hstack(report)


def describe_check(row: Mapping[str, Any]) -> str:
    """Say in a few words what a row of a report is about."""
    columns = " and ".join(repr(row[side]) for side in "xy" if row[side] is not None)
    check = "missing values" if row["check"] == "missing" else str(row["check"])
    text = f"{check} of {columns}" if columns else check
    keys = {name: value for name, value in row.items() if name not in SCHEMA}
    if all(value is None for value in keys.values()):
        return text
    return f"{text} where " + ", ".join(f"{name} = {show(value)}" for name, value in keys.items())
