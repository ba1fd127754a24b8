"""Telling String columns that hold labels from those that hold something else as text."""

import numpy as np
import polars as pl

from polars_copula.core.arrays import Bools, Ints
from polars_copula.frame.groups import group_numbers

_MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|nil|\?|\.|-+|—|#value!|#div/0!)$"
_NUMBER = (
    r"(?i)^[(<>≤≥~']?\s*[-+−]?\s*[$€£¥]?\s*[-+−]?"
    r"(inf(inity)?|(\d[\d.,'_\s]*|[.,]\d+)(e[-+]?\d+)?)\s*[%$€£¥)-]?$"
)
_UNIT = r"^[-+]?[\d.,]*\d\s*([\p{L}°/²³]{1,6})$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([T ].*)?|\d{4}-(0[1-9]|1[0-2])|\d{1,2}:\d\d(:\d\d.*)?"
    rf"|\d{{1,2}}[- ]{_MONTH}[- ,]+\d{{2,4}}.*|{_MONTH}\.? \d{{1,2}},? \d{{4}}.*)$"
)
_IF_LABELS = "or cast it to pl.Categorical if these are labels"
_FEW_DISTINCT = 10


def _describe(series: pl.Series, offsets: Ints) -> pl.DataFrame:
    """Return, for each group that has values, an example of each kind of trouble, or null."""
    value, rows = pl.col("value"), pl.col("len")
    text = value.str.strip_chars()
    is_missing, unit = text.str.contains(_MISSING), text.str.extract(_UNIT)
    has_shared_unit = unit.is_not_null() & (unit.min() == unit.max()).over("group")
    counted = (
        pl.LazyFrame([group_numbers(offsets), series.alias("value")])
        .drop_nulls()
        .group_by("group", "value")
        .len()
        .with_columns(
            text=text,
            lower=text.str.normalize("NFKC").str.to_lowercase(),
            missing=is_missing,
            number=text.str.contains(_NUMBER) | has_shared_unit,
            date=text.str.contains(_DATE),
        )
    )
    present = (rows * ~pl.col("missing")).sum()

    def example(kind: str) -> pl.Expr:
        # One that does not read as a plain number shows the cause best.
        telling = value.filter(kind, value.cast(pl.Float64, strict=False).is_null()).max()
        is_most = (rows * pl.col(kind)).sum() * 2 > present
        return pl.when(is_most).then(telling.fill_null(value.filter(kind).max()))

    is_identifier = (pl.len() * 2 > rows.sum()) & (
        (pl.len() > _FEW_DISTINCT) | ((pl.len() == rows.sum()) & (pl.len() >= 4))
    )
    return (
        counted.group_by("group")
        .agg(
            date=example("date"),
            number=example("number"),
            identifier=is_identifier,
            missing=value.filter("missing").max(),
            word=pl.when(example("number").is_not_null()).then(
                value.filter(~pl.col("number"), ~pl.col("missing")).max()
            ),
            cased=pl.when(pl.col("lower").n_unique() < pl.col("text").n_unique()).then(
                value.filter(pl.col("lower").is_duplicated()).min()
            ),
            padded=pl.when(pl.col("text").n_unique() < pl.len()).then(
                value.filter(pl.col("text") != value).max()
            ),
        )
        .filter(
            pl.col("identifier")
            | pl.any_horizontal(pl.exclude("group", "identifier").is_not_null())
        )
        .collect(engine="in-memory")
    )


def _fault(name: str, row: dict[str, object], kind: str | None) -> str | None:
    if kind == "date":
        return (
            f"{name!r} holds dates or times as text, such as {row['date']!r}: parse it with "
            f".str.to_date() or .str.to_datetime(), {_IF_LABELS}"
        )
    if kind == "number":
        marker = "" if row["missing"] is None else f", and {row['missing']!r} for missing"
        marker += "" if row["word"] is None else f", and {row['word']!r}, which is no number"
        return (
            f"{name!r} holds numbers as text, such as {row['number']!r}{marker}: read the file "
            "with null_values= or decimal_comma=True, parse it with "
            f".str.strip_chars().cast(pl.Float64), {_IF_LABELS}"
        )
    if kind == "identifier":
        return (
            f"the values of {name!r} are mostly distinct, like identifiers: parse it, {_IF_LABELS}"
        )
    return None


def _caution(name: str, row: dict[str, object]) -> str | None:
    if row["padded"] is not None:
        return (
            f"{name!r} has labels that differ only in spaces, such as {row['padded']!r}, and they "
            "count as different: use .str.strip_chars()"
        )
    if row["cased"] is not None:
        return (
            f"{name!r} has labels that differ only in case or Unicode form, such as "
            f"{row['cased']!r}, and they count as different: use .str.to_lowercase() and "
            '.str.normalize("NFKC"), or cast it to pl.Categorical if they do differ'
        )
    if row["missing"] is not None:
        return (
            f"{row['missing']!r} counts as a label of {name!r}: if it means missing, read the file "
            "with null_values="
        )
    return None


class TextNotes:
    """For each group, notes on its String columns, and whether they rule out a test."""

    def __init__(self, offsets: Ints) -> None:
        self.offsets = offsets
        self.notes: dict[int, list[str]] = {}
        self.kinds: set[str | None] = set()
        """What the faulty columns hold: "date", "number" or "identifier"."""
        self.is_faulty: Bools = np.zeros(len(offsets) - 1, bool)

    def check(self, columns: list[pl.Series], *, are_labels: bool = False) -> "TextNotes":
        """Look at the String columns; those that `are_labels` for certain only get cautions."""
        for series in columns:
            if series.dtype != pl.String:
                continue
            for row in _describe(series, self.offsets).iter_rows(named=True):
                kinds = () if are_labels else ("date", "number", "identifier")
                kind = next((kind for kind in kinds if row[kind]), None)
                self.kinds.add(kind)
                fault = _fault(series.name, row, kind)
                self.is_faulty[row["group"]] |= fault is not None
                if note := fault or _caution(series.name, row):
                    notes = self.notes.setdefault(row["group"], [])
                    notes += [note] * (note not in notes)
        return self

    def series(self) -> pl.Series:
        """Return each group's notes as one text, or null."""
        texts = pl.Series("note", dtype=pl.String).extend_constant(None, len(self.is_faulty))
        if not self.notes:
            return texts
        groups = sorted(self.notes)
        return texts.scatter(groups, ["; ".join(self.notes[group]) for group in groups])
