"""Every type of column, missing values, and odd names."""

import polars as pl
import polars.selectors as cs
import pytest
from helpers import METHODS, call, mixed_frame, numbers, row
from polars.testing import assert_frame_equal

import polars_copula as copula

FRAME = mixed_frame(60)
SIX = pl.col("six")
NUMBERS = [
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
    *(pl.UInt128, pl.Float16, pl.Float32, pl.Float64, pl.Decimal(10, 2)),
]
TIMES = [pl.Date, pl.Datetime("ns"), pl.Datetime("ms", "Asia/Tokyo"), pl.Duration("us"), pl.Time]
# Each has the order of `six`, and its differences.
ORDERED = {
    **{str(dtype): SIX.cast(dtype) for dtype in (*NUMBERS, *TIMES)},
    "Enum": SIX.replace_strict(range(6), list("zyxcba"), return_dtype=pl.Enum(list("zyxcba"))),
    "huge Int64": SIX + 2**62,
    "very negative Int64": SIX - 2**62,
    "huge UInt64": SIX.cast(pl.UInt64) + pl.lit(2**63, pl.UInt64),
    "huge UInt128": SIX.cast(pl.UInt128) + pl.lit(2**127, pl.UInt128),
    "huge Decimal": SIX.cast(pl.Decimal(38, 2)) + 10**18,
    "today in nanoseconds": (SIX + 1_700_000_000 * 10**9).cast(pl.Datetime("ns")),
}
ODD_NAMES = ["^a.*$", "*", "a.b", "x[0]", "", "0", "keys", "rows", "len", "{é}'\""]


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize("column", ORDERED.values(), ids=ORDERED)
def test_ordered_types_give_one_result(column, ranks):
    holed = FRAME.with_columns(pl.when(pl.col("a") < 1).then(SIX))
    for method in METHODS:
        got = call(method, holed.with_columns(column), "six", "trio", ranks=ranks)
        assert_frame_equal(got, call(method, holed, "six", "trio", ranks=ranks))


@pytest.mark.parametrize("column", ORDERED.values(), ids=ORDERED)
def test_ordered_types_in_long_columns_and_in_transform(column):
    long = FRAME.select("six", "flag", "arm").sample(60_000, with_replacement=True, seed=0)
    for keys in None, "arm":
        typed = long.with_columns(column)
        got = copula.cdcov(typed, "six", "flag", group_by=keys, test=None)
        assert got.equals(copula.cdcov(long, "six", "flag", group_by=keys, test=None))
        got = copula.transform(FRAME.with_columns(column), "six", group_by=keys)
        assert got.equals(copula.transform(FRAME, "six", group_by=keys))


@pytest.mark.parametrize("n", [60, 6000, 60_000])
def test_infinities_are_extremes_and_zeros_have_no_sign(n):
    frame = mixed_frame(n).select("five", "b", x=SIX - 2.0)
    x, inf = pl.col("x"), float("inf")
    signed = pl.when((x == 0) & (pl.col("b") > 0)).then(x * -1.0).otherwise(x)
    odd = frame.with_columns(signed.replace({-2.0: -inf, 3.0: inf}))
    assert copula.cdcov(odd, "x", "five").equals(copula.cdcov(frame, "x", "five"))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("ranks", [True, False])
def test_arrays_and_structs_are_their_columns(method, ranks):
    frame = FRAME.with_columns(pl.when(pl.col("c") < 1).then("a"), pl.when(SIX < 5).then("b"))
    nested = frame.filter(pl.col("d") < 1).with_columns(
        array=pl.concat_arr("a", "b", "c", "d"),
        square=pl.concat_arr("a", "b", "c", "d").reshape((-1, 2, 2)),
        struct=pl.struct("a", inner=pl.struct("b", pl.concat_arr("c", "d"))),
    )
    whole_nulls = pl.concat([nested, frame.filter(pl.col("d") >= 1)], how="diagonal")
    expected = numbers(call(method, nested, list("abcd"), "trio", ranks=ranks))
    for name in "array", "square", "struct":
        result = call(method, whole_nulls, name, "trio", ranks=ranks)
        assert (row(result)["x"], list(numbers(result))) == (name, list(expected))


@pytest.mark.parametrize(
    ("column", "cure"),
    [
        (pl.concat_list("a", "b"), "to_array"),
        (pl.struct(pl.concat_list("a", "b")), "to_array"),
        (pl.col("arm").cast(pl.Binary), "cast it"),
        (pl.lit(pl.Series([object()] * 60)), "convert it"),
    ],
)
def test_types_without_ranks_are_refused_by_name(column, cure):
    frame = FRAME.with_columns(bad=column)
    for attempt in (
        lambda: copula.cdcov(frame.lazy(), "a", "bad"),
        lambda: copula.ced(frame.lazy(), "bad", sample="arm"),
        lambda: copula.transform(frame.lazy(), "bad"),
    ):
        with pytest.raises(TypeError, match=f"column 'bad' has type .*{cure}"):
            attempt()
    assert copula.transform(frame).schema["bad"] == frame.schema["bad"]


def test_an_expression_refuses_a_list_by_name():
    with pytest.raises(TypeError, match="column 'bad' has type List"):
        FRAME.select(pl.col("a").copula.cdcov(pl.concat_list("b").alias("bad")))


@pytest.mark.parametrize("method", METHODS)
def test_incomplete_rows_leave_before_ranking(method):
    place = pl.int_range(60)
    holed = FRAME.with_columns(
        pl.when(place != 0).then("a").otherwise(float("nan")),
        pl.when(place != 1).then("label"),
        pl.when(place != 2).then("trio"),
        c=None,
    )
    result = call(method, holed, ["a", "label"], "trio")
    assert result.equals(call(method, FRAME[3:], ["a", "label"], "trio"))
    empty = row(call(method, holed, "c", "trio"))
    assert (empty["n"], empty["p_value"], empty["note"]) == (0, None, "fewer than 4 complete rows")


@pytest.mark.parametrize("name", ODD_NAMES)
@pytest.mark.parametrize("kind", ["a", "flag", "label", "array", "struct"])
def test_a_name_is_never_a_pattern(name, kind):
    plain = FRAME.with_columns(
        pl.when(pl.col("c") < 1).then(pl.col("a", "label")),
        array=pl.concat_arr("c", "d"),
        struct=pl.struct(pl.col("c").alias(name), "d"),
    )
    odd = plain.rename({kind: name})
    for attempt in (
        lambda frame, own: copula.cdcov(frame, own, "b", ranks=False),
        lambda frame, own: copula.chsic(frame.lazy(), "b", [own, "five"]).collect(),
        lambda frame, own: copula.ced(frame, "b", sample=own, test=None),
        lambda frame, own: copula.cmmd(frame, own, other=frame[:20], group_by="arm"),
        lambda frame, own: frame.select(pl.col("b").copula.cdcov(own)).unnest("b"),
    ):
        got, expected = (attempt(*case).drop(cs.string()) for case in ((odd, name), (plain, kind)))
        assert_frame_equal(got, expected)
    assert row(copula.cdcov(odd, name, "b"))["x"] == name
    assert copula.transform(odd).equals(copula.transform(plain).rename({kind: name}))


@pytest.mark.parametrize("name", ODD_NAMES)
def test_group_keys_keep_odd_names(name):
    odd = FRAME.rename({"arm": name})
    expected = copula.cdcov(FRAME, "a", "b", group_by="arm").rename({"arm": name})
    assert_frame_equal(copula.cdcov(odd.lazy(), "a", "b", group_by=name).collect(), expected)
    assert copula.ced(odd, "a", other=odd, group_by=name).columns[0] == name
    expected = copula.transform(FRAME, group_by="arm").rename({"arm": name})
    assert_frame_equal(copula.transform(odd, group_by=name), expected)
