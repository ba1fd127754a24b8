"""`other=`: matching the columns, types and group keys of two frames."""

import datetime

import polars as pl
import polars.selectors as cs
import pytest
from helpers import mixed_frame, numbers, row
from polars.testing import assert_frame_equal

import polars_copula as copula

FRAME = mixed_frame(120)
FIRST, SECOND = FRAME[:50], FRAME[50:]
SIX, LABEL = pl.col("six"), pl.col("label")
TENTHS, DAYS = SIX / 10, SIX.cast(pl.Date)
MOMENTS = DAYS.cast(pl.Datetime("us"))
UTC = MOMENTS.dt.replace_time_zone("UTC")
SAME_VALUES = [
    (SIX.cast(pl.Int32), SIX.cast(pl.Float64)),
    (SIX.cast(pl.UInt64), SIX.cast(pl.Int8)),
    (SIX > 2, (SIX > 2).cast(pl.Int8)),
    (SIX > 2, (SIX > 2).cast(pl.Int8).cast(pl.Decimal(3, 1))),
    (TENTHS.cast(pl.Float32), TENTHS),
    (TENTHS.cast(pl.Float16), TENTHS),
    (SIX * 1e300, (SIX * 1e300).cast(pl.Float32)),
    (SIX * 10 + 2**24 + 1, (SIX * 10 + 2**24 + 1).cast(pl.Float32)),
    (TENTHS.cast(pl.Decimal(4, 1)), TENTHS.cast(pl.Float32)),
    (TENTHS.cast(pl.Decimal(4, 1)), TENTHS.cast(pl.Decimal(38, 5))),
    (TENTHS.cast(pl.Decimal(38, 1)), TENTHS.cast(pl.Decimal(38, 5))),
    (SIX, SIX.cast(pl.Decimal(5, 2))),
    (DAYS, MOMENTS.dt.cast_time_unit("ns")),
    (
        (SIX * 1001).cast(pl.Datetime("us")),
        (SIX * 1001).cast(pl.Datetime("us")).dt.cast_time_unit("ms"),
    ),
    (UTC, UTC.dt.convert_time_zone("Asia/Tokyo")),
    (SIX.cast(pl.Duration("ms")), (SIX * 1000).cast(pl.Duration("us"))),
    (LABEL, LABEL.cast(pl.Categorical)),
    (LABEL, LABEL.cast(pl.Enum(list("srqp")))),
    (LABEL.cast(pl.Enum(list("pqrst"))), LABEL.cast(pl.Enum(list("srqp")))),
    (SIX.cast(pl.String), SIX.cast(pl.String).cast(pl.Categorical)),
    (pl.concat_arr("a", "b"), pl.concat_arr("a", "b").cast(pl.Array(pl.Float32, 2))),
    (pl.struct("a", "six"), pl.struct(SIX.cast(pl.Float32), "a")),
]

methods = pytest.mark.parametrize("method", [copula.ced, copula.cmmd])


@methods
def test_other_equals_a_sample_column(method):
    labelled, cols = FRAME.with_columns(other=pl.int_range(120) >= 50), ["a", "label"]
    for keys in None, "arm", ["arm", SIX > 2]:
        expected = method(labelled, cols, sample="other", group_by=keys)
        reordered = SECOND.select(reversed(SECOND.columns))
        for other in reordered, reordered.lazy(), reordered.to_arrow():
            assert_frame_equal(method(FIRST, cols, other=other, group_by=keys), expected)
            lazy = method(FIRST.lazy(), cols, other=other, group_by=keys)
            assert_frame_equal(lazy.collect(), expected)


@pytest.mark.parametrize(("first", "second"), SAME_VALUES, ids=range(len(SAME_VALUES)))
def test_the_same_values_in_two_types_do_not_differ(first, second):
    frames = FRAME.select(v=first), FRAME.select(v=second)
    for frame, other in frames, frames[::-1]:
        result = row(copula.ced(frame, "v", other=other))
        assert (result["n"], result["note"]) == (240, None)
        assert result["statistic"] == pytest.approx(0, abs=1e-12)
        assert result["p_value"] > 0.999


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SIX * 10**17 + 10, SIX.cast(pl.Decimal(38, 30))),
        (SIX.cast(pl.UInt128) + pl.lit(2**127, pl.UInt128), -SIX),
        (pl.lit(datetime.date(9999, 12, 31)), MOMENTS.dt.cast_time_unit("ns")),
        (LABEL + "!", LABEL.cast(pl.Enum(list("pqrs")))),
    ],
)
def test_values_that_the_other_type_cannot_hold_are_kept(first, second):
    frame, other = FRAME.with_columns(v=first), FRAME.with_columns(v=second)
    result = row(copula.ced(frame, "v", other=other))
    assert result["n"] == 240
    assert result["p_value"] < 1e-4


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SIX, SIX.cast(pl.String)),
        (SIX, DAYS),
        (MOMENTS, UTC),
        (DAYS, UTC),
        (pl.concat_arr("a", "b"), pl.concat_arr("a", "b", "c")),
        (pl.struct("a", "b"), pl.struct("a", "c")),
    ],
)
def test_types_that_cannot_be_compared_are_named(first, second):
    with pytest.raises(TypeError, match=r"column 'v' is .* here but .* in other.*cast or parse"):
        copula.ced(FRAME.lazy().select(v=first), "v", other=FRAME.select(v=second))


def test_a_selector_is_resolved_in_the_first_frame():
    retyped = SECOND.with_columns(cs.integer().cast(pl.Float64), extra=1)
    expected = copula.ced(FIRST, ["five", "six"], other=SECOND)
    assert_frame_equal(copula.ced(FIRST, cs.integer(), other=retyped), expected)
    with pytest.raises(
        pl.exceptions.ColumnNotFoundError, match="in other: there is no column 'six'"
    ):
        copula.ced(FIRST, cs.integer(), other=SECOND.drop("six"))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(list("pqrs"))])
@pytest.mark.parametrize(("text", "cure"), [("p ", "strip_chars"), ("NA", "null_values")])
def test_text_is_checked_against_every_type_of_labels(dtype, text, cure):
    untidy = SECOND.with_columns(LABEL.replace("p", text))
    note = row(copula.ced(FIRST.cast({"label": dtype}), "label", other=untidy))["note"]
    assert repr(text) in note
    assert cure in note


@methods
def test_groups_are_matched_by_key(method):
    first = FIRST.with_columns(pl.col("trio").replace("k", None)).cast({"five": pl.Int8})
    second = SECOND.with_columns(pl.col("trio").replace({"k": None, "m": "z"}).cast(pl.Categorical))
    result = method(first, "a", other=second, group_by=iter(["trio"]))
    assert result["trio"].to_list() == [None, "l", "m", "z"]
    assert result["n"].sum() == 120
    assert result["note"].to_list()[2:] == ["fewer than two samples have complete rows"] * 2
    expected = method(FIRST, "a", other=SECOND, group_by="trio")
    assert list(numbers(result[:2])) == list(numbers(expected[:2]))
    by_number = method(first, "a", other=second, group_by="five")
    assert_frame_equal(by_number, method(FIRST, "a", other=SECOND, group_by="five"))


@methods
def test_an_empty_or_null_other_is_noted(method):
    for other in SECOND.clear(), SECOND.with_columns(a=None):
        result = row(method(FIRST, "a", other=other))
        assert (result["n"], result["p_value"]) == (50, None)
        assert "fewer than two samples" in result["note"]
