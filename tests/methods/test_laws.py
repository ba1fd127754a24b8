"""What must not change a result, checked over all four tests."""

import datetime

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from helpers import METHODS, call, mixed_frame, numbers, row
from polars.testing import assert_frame_equal

SHAPES = [
    (["a"], "five"),
    (["sparse"], "flag"),
    (["label"], "trio"),
    (["a", "six"], "trio"),
    (["a", "b", "label"], "five"),
]
OPTIONS = [
    {},
    {"test": "permutation", "permutations": 199},
    {"ranks": False},
    {"estimator": "linear", "block_size": 30},
]
ENGINES = ["in-memory", "streaming"]

pytestmark = pytest.mark.parametrize("method", METHODS)


def assert_same(first, second):
    np.testing.assert_allclose(numbers(first), numbers(second), rtol=1e-7, atol=1e-12)


def grouped_frame():
    """Return groups of uneven sizes, in mixed order, with a null key and missing values."""
    sizes = [3, 6, 9, 40, 40, 90, 430]
    keys = pl.Series(np.repeat([4, 1, 6, 0, 5, 3, 2], sizes)).replace(5, None).shuffle(0)
    holes = pl.int_range(pl.len()) % 41 == 0
    return mixed_frame(sum(sizes)).with_columns(g=keys, a=pl.when(~holes).then("a"))


def expression(method, x, y, **options):
    root = pl.col(x[0]) if len(x) == 1 else pl.struct(x)
    return getattr(root.copula, method)(y, **options).alias("result")


def test_increasing_transformations(method):
    frame = mixed_frame(150)
    bent = frame.with_columns(cs.float().exp() * 1e9, cs.integer() ** 3 - 7)
    for x, y in SHAPES:
        for options in OPTIONS[:2]:
            assert call(method, bent, x, y, **options).equals(call(method, frame, x, y, **options))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("n", [11, 450])
def test_row_order(method, n, options):
    frame = mixed_frame(n)
    for x, y in SHAPES:
        expected = call(method, frame, x, y, **options)
        for moved in frame.sample(fraction=1, shuffle=True, seed=1), frame.sort(y):
            assert_same(call(method, moved, x, y, **options), expected)


def test_renaming_labels(method):
    frame = mixed_frame(150)
    renamed = frame.with_columns(cs.string().replace({"p": "z", "r": "a", "k": "zz"}))
    for x, y in SHAPES:
        for other in renamed, renamed.cast({pl.String: pl.Categorical}):
            assert_same(call(method, other, x, y), call(method, frame, x, y))


def test_swapping_sides(method):
    frame, swap = mixed_frame(450), method in ("cdcov", "chsic")
    for x, y in SHAPES:
        if swap:
            assert_same(call(method, frame, y, x), call(method, frame, x, y))
        else:
            first, second = frame[:100], frame[100:]
            assert_same(
                call(method, first, x, None, other=second, test="asymptotic"),
                call(method, second, x, None, other=first, test="asymptotic"),
            )


def test_two_labels_are_a_boolean(method):
    frame = mixed_frame(150).with_columns(is_u=pl.col("arm") == "u")
    for rest in [], ["a"]:
        assert_same(*(call(method, frame, [x, *rest], "five", test=None) for x in ("arm", "is_u")))


@pytest.mark.parametrize("options", [*OPTIONS[:2], {"estimator": "linear", "block_size": 500}])
def test_thread_count(method, options, monkeypatch):
    frame = mixed_frame(1500).with_columns(g=pl.int_range(1500) % 30)
    results = []
    for threads in 1, 2, 5:
        monkeypatch.setattr(pl, "thread_pool_size", lambda threads=threads: threads)
        whole = [call(method, frame, x, y, **options) for x, y in SHAPES[::2]]
        grouped = call(method, frame, *SHAPES[3], group_by="g", **options).drop("g")
        results.append(pl.concat([*whole, grouped]))
    assert results[0].equals(results[1])
    assert results[0].equals(results[2])


def test_seeds(method):
    def p_value(seed):
        return row(call(method, frame, "a", "five", test="permutation", seed=seed))["p_value"]

    frame = mixed_frame(60)
    assert p_value(5) == p_value(5)
    assert len({p_value(seed) for seed in range(5)}) > 1
    assert len({p_value(None) for _ in range(12)}) > 1


def test_the_full_estimators_share_one_p_value(method):
    frame = mixed_frame(60)
    for options in OPTIONS[:3]:
        results = pl.concat(
            call(method, frame, ["a", "b"], "five", estimator=estimator, **options)
            for estimator in ("corrected", "classical", "unbiased")
        )
        assert results["estimator"].to_list() == ["corrected", "classical", "unbiased"]
        assert results["p_value"].n_unique() == 1


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_grouped_equals_looped(method, options):
    frame = grouped_frame()
    for x, y in SHAPES[::2]:
        grouped = call(method, frame, x, y, group_by="g", **options)
        assert grouped["g"].to_list() == [None, 0, 1, 2, 3, 4, 6]
        looped = pl.concat(
            call(method, frame.filter(pl.col("g").eq_missing(key)), x, y, **options)
            for key in grouped["g"]
        )
        assert_frame_equal(grouped.drop("g"), looped, rel_tol=1e-7, abs_tol=1e-12)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("options", OPTIONS[:2], ids=str)
def test_eager_equals_lazy_equals_expression(method, options, engine):
    frame = grouped_frame()
    lazy = pl.concat([frame[:100].lazy(), frame[100:].lazy()])

    def check(query, expected):
        assert query.collect_schema() == expected.schema
        assert_frame_equal(query.collect(engine=engine), expected, rel_tol=1e-7, abs_tol=1e-12)

    for x, y in SHAPES[::2]:
        test = expression(method, x, y, **options)
        whole = call(method, frame, x, y, **options)
        check(call(method, lazy, x, y, **options), whole)
        check(lazy.select(test).unnest("result"), whole.drop("x", "y"))
        everywhere = lazy.with_columns(test).select("result").unnest("result")
        check(everywhere, pl.concat([whole.drop("x", "y")] * frame.height))

        grouped = call(method, frame, x, y, group_by="g", **options)
        check(call(method, lazy, x, y, group_by="g", **options), grouped)
        check(lazy.group_by("g").agg(test).sort("g").unnest("result"), grouped.drop("x", "y"))
        by_row = frame.select("g").join(grouped, "g", nulls_equal=True, maintain_order="left")
        check(lazy.select("g", test.over("g")).unnest("result"), by_row.drop("x", "y"))


@pytest.mark.parametrize("engine", ENGINES)
def test_windows_equal_slices(method, engine):
    start = datetime.date(2024, 1, 17)
    frame = mixed_frame(30).with_columns(day=pl.date_range(start, datetime.date(2024, 2, 15)))
    test = expression(method, ["a", "b"], "flag")

    def check(windows, slices):
        expected = pl.concat(call(method, part, ["a", "b"], "flag") for part in slices)
        got = windows.collect(engine=engine).select("result").unnest("result")
        assert_frame_equal(got, expected.drop("x", "y"), rel_tol=1e-7, abs_tol=1e-12)

    trailing = [frame[max(0, stop - 12) : stop] for stop in range(1, 31)]
    check(frame.lazy().rolling("day", period="12d").agg(test), trailing)
    check(frame.lazy().select(test.rolling("day", period="12d")), trailing)
    monthly = frame.lazy().group_by_dynamic("day", every="1mo", period="2mo").agg(test)
    check(monthly, [frame, frame[15:]])
