"""The linear estimator, lists of bandwidths, and many or very unequal samples."""

import naive
import numpy as np
import polars as pl
import pytest
from helpers import METHODS, call, mixed_frame, numbers, row

import polars_copula as copula

methods = pytest.mark.parametrize("method", METHODS)
sample_methods = pytest.mark.parametrize("method", ["ced", "cmmd"])
XYZ = ["a", "b", "c"]


def noise(n, seed=0):
    return pl.DataFrame(
        np.random.default_rng(seed).normal(size=(6, n)), list("abcdef"), orient="col"
    )


def assert_level(p, alpha=0.05):
    assert p.null_count() == 0
    assert (p <= alpha).mean() <= alpha + 3 * np.sqrt(alpha * (1 - alpha) / len(p))


@methods
@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize("x", [["a"], ["label"], ["a", "label", "six"]])
def test_one_block_is_the_unbiased_statistic(method, x, ranks):
    frame = mixed_frame(90)
    linear = row(call(method, frame, x, "trio", estimator="linear", block_size=500, ranks=ranks))
    unbiased = row(call(method, frame, x, "trio", estimator="unbiased", ranks=ranks))
    assert linear["estimator"] == "linear"
    assert linear["statistic"] == pytest.approx(unbiased["statistic"])
    assert linear["coefficient"] == pytest.approx(max(unbiased["coefficient"], 0))


@methods
@pytest.mark.parametrize("block_size", [4, 7, 50])
def test_blocks_estimate_the_unbiased_statistic(method, block_size):
    frame = mixed_frame(600).with_columns(pl.col("a") + pl.col("five"))
    full = numbers(call(method, frame, ["a", "b"], "five", estimator="unbiased"))[:2]
    options = {"estimator": "linear", "block_size": block_size, "test": None}
    draws = [
        numbers(call(method, frame, ["a", "b"], "five", seed=s, **options))[:2] for s in range(30)
    ]
    error = np.std(draws, axis=0) / np.sqrt(30)
    assert (np.abs(np.mean(draws, axis=0) - full) < 4 * error + 0.02 * full).all()


@methods
@pytest.mark.parametrize("block_size", [4, 32])
def test_sorted_input_does_not_fool_the_blocks(method, block_size):
    frame = noise(150 * 128).with_columns(g=pl.int_range(pl.len()) % 150, arm=pl.col("d") > 0)
    y = "arm" if method in ("ced", "cmmd") else "d"
    frame = frame.sort(pl.col("a") + pl.col("d"))
    result = call(method, frame, "a", y, group_by="g", estimator="linear", block_size=block_size)
    assert_level(result["p_value"])
    assert result["p_value"].mean() == pytest.approx(0.5, abs=0.1)


@methods
@pytest.mark.parametrize("test", ["auto", "asymptotic", "permutation"])
def test_blocks_find_dependence(method, test):
    frame = mixed_frame(1024).with_columns(pl.col("a") + pl.col("flag"))
    result = row(call(method, frame, XYZ, "flag", estimator="linear", block_size=32, test=test))
    assert result["p_value"] <= 0.001


@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "vovk"])
@pytest.mark.parametrize("test", ["auto", "asymptotic"])
def test_blocks_of_equal_rows_add_nothing(kernel, test):
    frame = noise(130).with_columns(odd=pl.int_range(130) == 7)
    options = {"estimator": "linear", "block_size": 20, "kernel": kernel, "test": test}
    assert row(copula.chsic(frame, "odd", "a", **options))["p_value"] == 1


@methods
def test_auto_is_linear_only_for_long_quadratic_jobs(method):
    def estimators(x, y):
        options = {"group_by": "g", "block_size": 32, "test": None}
        return call(method, frame, x, y, **options)["estimator"].to_list()

    frame = mixed_frame(100_501).with_columns(g=pl.int_range(pl.len()) >= 500)
    assert estimators(XYZ, "five") == ["corrected", "linear"]
    assert estimators("a", "five") == ["corrected", "corrected"]
    assert estimators(["five", "six", "flag"], "trio") == ["corrected", "corrected"]


def test_days_of_work_are_refused(monkeypatch):
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 2)
    frame = noise(300_000)
    forced = {"test": "permutation", "permutations": 99_999}
    with pytest.raises(
        ValueError, match=r'300,000 rows.* days; use estimator="linear" with test="auto"'
    ):
        copula.cdcov(frame, XYZ, list("def"), estimator="corrected", **forced)
    with pytest.raises(ValueError, match="days; use a smaller block_size"):
        copula.chsic(frame, XYZ, list("def"), estimator="linear", block_size=150_000, **forced)


@pytest.mark.parametrize("method", ["chsic", "cmmd"])
@pytest.mark.parametrize("test", ["auto", "asymptotic", "permutation", "conservative", None])
@pytest.mark.parametrize("options", [{}, {"estimator": "linear", "block_size": 40}], ids=str)
def test_a_list_of_bandwidths_reports_its_best(method, test, options):
    frame = noise(600).with_columns(
        g=pl.int_range(600) % 2,
        fine=(pl.col("a").rank() // 20) % 2 == 0,
        coarse=pl.col("a") + 2 * pl.col("b") > 0,
    )
    frame = frame.with_columns(y=pl.when(g=0).then("fine").otherwise("coarse"))
    options = {"group_by": "g", "test": test, **options}
    result = call(method, frame, "a", "y", bandwidth=[0.5, 0.015], **options)
    assert result.columns[7:9] == ["bandwidth", "statistic"]
    assert result["bandwidth"].to_list() == [0.015, 0.5]
    for group, bandwidth in enumerate(result["bandwidth"]):
        single = call(method, frame, "a", "y", bandwidth=bandwidth, **options)
        assert numbers(result[group])[:2] == pytest.approx(numbers(single[group])[:2])
    if test not in (None, "conservative"):
        assert (result["p_value"] < 0.01).all()


@pytest.mark.parametrize("method", ["chsic", "cmmd"])
def test_a_list_of_bandwidths_is_one_valid_test(method):
    frame = noise(300 * 30).with_columns(g=pl.int_range(pl.len()) // 30, arm=pl.col("b") > 0)
    options = {"bandwidth": [0.02, 0.1, 0.5], "permutations": 99, "group_by": "g"}
    p = call(method, frame, "a", "b" if method == "chsic" else "arm", **options)["p_value"]
    assert_level(p)
    assert p.mean() == pytest.approx(0.5, abs=0.05)


def test_equivalent_bandwidths_cost_nothing():
    frame = mixed_frame(7, seed=3)
    grams = (naive.centred(naive.gram(frame, [name], "gaussian", 0.3)) for name in "ab")
    products = naive.all_products(*grams)
    result = copula.chsic(frame, "a", "b", bandwidth=[0.3, 0.3 + 1e-9], permutations=5040)
    assert row(result)["p_value"] == pytest.approx(np.mean(products >= products[0] - 1e-11))


@sample_methods
@pytest.mark.parametrize("cols", [["a"], XYZ])
def test_a_thousand_samples(method, cols):
    frame = noise(5000).with_columns(sample=pl.int_range(5000) % 1000)
    same = row(call(method, frame, cols, "sample"))
    drawn = row(call(method, frame, cols, "sample", test="permutation", permutations=199))
    assert same["p_value"] == pytest.approx(drawn["p_value"], abs=0.11)
    shifted = frame.with_columns(pl.col(cols) + 0.7 * (pl.col("sample") % 2))
    assert row(call(method, shifted, cols, "sample"))["p_value"] < 1e-4


@sample_methods
def test_blocks_mix_samples_whatever_their_labels(method):
    frame = noise(4000).with_columns(sample=pl.int_range(4000) % 200)
    shifted = frame.with_columns(pl.col(XYZ) + pl.col("sample") % 2)
    full = row(call(method, shifted, XYZ, "sample", estimator="unbiased", test=None))
    linear = row(call(method, shifted, XYZ, "sample", estimator="linear", block_size=200))
    assert linear["coefficient"] == pytest.approx(full["coefficient"], rel=0.15)
    assert linear["p_value"] < 1e-10


@sample_methods
@pytest.mark.parametrize("cols", [["a"], XYZ])
def test_twenty_shifted_rows_are_found_against_a_million(method, cols):
    options = {"other": noise(1_000_000).select(cols)}
    result = row(call(method, noise(20, seed=1).select(pl.col(cols) + 2), cols, None, **options))
    assert (result["n"], result["p_value"] < 1e-4) == (1_000_020, True)
    assert row(call(method, noise(5, seed=1), cols, None, **options))["p_value"] > 0.01


@sample_methods
@pytest.mark.parametrize("options", [{}, {"estimator": "linear", "block_size": 50}], ids=str)
def test_very_unequal_samples_keep_the_level(method, options):
    place = pl.int_range(pl.len())
    frame = noise(200 * 200).with_columns(g=place // 200, few=place % 200 < 5)
    assert_level(call(method, frame, XYZ, "few", group_by="g", **options)["p_value"])
