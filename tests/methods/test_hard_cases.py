"""Inputs on which other libraries give wrong answers."""

import itertools

import numpy as np
import polars as pl
import pytest
from helpers import METHODS, call, mixed_frame, numbers, row

import polars_copula as copula


def cdcov(x, y, **options):
    return row(copula.cdcov(pl.DataFrame({"x": x, "y": y}), "x", "y", **options))


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Int64, pl.Float32])
@pytest.mark.parametrize("repeats", [2, 100, 20_000, 1_000_000])
def test_repeated_rows_keep_their_coefficient(repeats, dtype):
    x, y = (pl.Series(np.tile(values, repeats)).cast(dtype) for values in ([1, 2, 3], [10, 20, 5]))
    result = cdcov(x, y, estimator="classical", test=None)
    assert result["coefficient"] == pytest.approx(0.8366600265, abs=1e-9)


@pytest.mark.parametrize("ranks", [True, False])
def test_integers_beyond_float_precision_stay_distinct(ranks):
    i = np.arange(1000)
    huge = cdcov(2**60 + i, 3 * (2**60 + i), ranks=ranks)
    assert huge["coefficient"] == pytest.approx(1)
    assert huge["statistic"] == pytest.approx(cdcov(i, 3 * i, ranks=ranks)["statistic"])


def test_five_rows():
    x, y = [1, 2, 3, 4, 5], [1, 2, 9, 4, 4]
    assert cdcov(x, y, estimator="classical")["coefficient"] == pytest.approx(0.8765958055, 1e-9)
    assert cdcov(x, y, estimator="unbiased")["coefficient"] ** 2 == pytest.approx(0.8164965809)
    assert cdcov(x, y)["p_value"] == pytest.approx(2 / 15)


@pytest.mark.parametrize("test", ["auto", "permutation"])
def test_rounding_does_not_split_equal_statistics(test):
    x = [0, 0, 0, 1, 1, 1]
    assert cdcov(x, x, test=test)["p_value"] == pytest.approx(0.1)


def test_the_smallest_permutation_p_value():
    assert cdcov(range(25), range(25), test="permutation", permutations=99)["p_value"] == 0.01


def test_a_full_factorial_has_no_dependence():
    x, y = zip(*itertools.product(range(3), repeat=2), strict=True)
    assert cdcov(x, y)["coefficient"] == 0
    assert cdcov(x, y, estimator="classical")["coefficient"] == pytest.approx(0, abs=1e-7)
    assert cdcov(x, y, estimator="unbiased")["coefficient"] == pytest.approx(-np.sqrt(7 / 27))


def test_wide_noise_has_a_small_default_coefficient():
    x, y = np.random.default_rng(0).normal(size=(2, 100, 50))
    assert cdcov(x, y)["coefficient"] < 0.25
    assert cdcov(x, y, estimator="classical")["coefficient"] == pytest.approx(0.82, abs=0.02)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("test", ["auto", "asymptotic", "permutation"])
def test_a_null_without_variance_gives_one(method, test):
    i = pl.col("i")
    frame = pl.DataFrame({"i": range(200)}).with_columns(
        one=i == 7, half=i % 2 == 0, name=i.cast(pl.String).cast(pl.Categorical)
    )
    for x, y in ("one", "half"), ("name", "half"), ("i", "name"), (["i", "half"], "name"):
        assert row(call(method, frame, x, y, test=test))["p_value"] == 1


@pytest.mark.parametrize("ranks", [True, False])
def test_a_constant_is_never_significant(ranks):
    result = cdcov([0.3] * 254, range(254), ranks=ranks)
    assert result["statistic"] is result["coefficient"] is result["p_value"] is None
    assert result["note"] == "x is constant"


@pytest.mark.parametrize("ranks", [True, False])
def test_ties_do_not_zero_the_bandwidth(ranks):
    frame = pl.DataFrame({"x": [0] * 50 + [1] * 200})
    assert row(copula.chsic(frame, "x", "x", ranks=ranks))["coefficient"] == pytest.approx(1)


@pytest.mark.parametrize("method", [copula.ced, copula.cmmd])
def test_constant_samples(method):
    ones, twos = pl.DataFrame({"v": [1] * 5}), pl.DataFrame({"v": [2] * 5})
    assert row(method(ones, "v", other=twos))["p_value"] == pytest.approx(2 / 252)
    equal = method(ones, "v", other=ones)
    assert (list(numbers(equal)), row(equal)["note"]) == ([0, 0, 1], None)


@pytest.mark.parametrize("n", [55_110, 55_111, 3_000_000, 10_000_000])
def test_sums_do_not_overflow(n):
    x, y = np.arange(n, dtype=np.int32), np.random.default_rng(n).permutation(n).astype(np.int32)
    assert cdcov(x, y, estimator="unbiased")["coefficient"] ** 2 < 10 / n
    assert cdcov(x, x, estimator="unbiased", test=None)["coefficient"] == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_independent_binary_pairs_are_rarely_rejected(method):
    x, y = np.random.default_rng(0).random((2, 200_000)) < 0.5
    frame = pl.DataFrame({"x": x, "y": y, "g": np.arange(200_000) // 100})
    p = call(method, frame, "x", "y", group_by="g")["p_value"]
    assert p.count() == 2000
    assert (p <= 0.05).mean() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 2000)


@pytest.mark.parametrize("method", METHODS)
def test_a_null_and_a_nan_are_left_out(method):
    frame = mixed_frame(100)
    holed = frame.with_columns(frame["a"].scatter(0, np.nan), frame["five"].scatter(1, None))
    assert call(method, holed, "a", "five").equals(call(method, frame[2:], "a", "five"))
