"""Every form and pairing equals the n×n definition."""

import functools
import itertools

import naive
import numpy as np
import polars as pl
import pytest
from helpers import call, mixed_frame, numbers, row
from scipy.stats import chi2, rankdata

from polars_copula.core import tiles
from polars_copula.core.forms import side
from polars_copula.core.nulls.arrangements import enumerated_matchings, random_matchings
from polars_copula.core.nulls.choice import fitted_null
from polars_copula.core.nulls.overlap import draw_overlaps
from polars_copula.core.pairings import pair_up
from polars_copula.core.preparation import prepare, with_features
from polars_copula.core.ranking import ranks_within
from polars_copula.core.threads import working
from polars_copula.frame.ranks import to_columns
from polars_copula.methods.plan import Plan

KERNELS = ["distance", "gaussian", "laplacian", "exponential", "vovk", "linear"]
KERNELS_AND_RANKS = [
    case for case in itertools.product(KERNELS, [True, False]) if case != ("vovk", False)
]
SIDES = [
    ["a"],
    ["five"],
    ["sparse"],
    ["label"],
    ["a", "b"],
    ["five", "flag"],
    ["label", "a", "arm"],
    ["a", "b", "five"],
]
PAIRS = [
    (["a"], ["b"]),
    (["five"], ["sparse"]),
    (["a"], ["label"]),
    (["label"], ["trio"]),
    (["a", "b"], ["c"]),
    (["c"], ["five", "flag"]),
    (["arm"], ["a", "b"]),
    (["a", "b", "sparse"], ["trio"]),
    (["a", "label"], ["c", "d", "five"]),
]
# Dense up to 400 rows, features above
SIZES = [37, 420]


@pytest.fixture(autouse=True, scope="module")
def _serial_blas():
    with working(threads=1):
        yield


def method_and_options(kernel, *, samples=False):
    if kernel == "distance":
        return "ced" if samples else "cdcov", {}
    return "cmmd" if samples else "chsic", {"kernel": kernel}


def prepared(frame, x, y, kernel="distance", *, ranks=True):
    method, options = method_and_options(kernel)
    choices = Plan.make(method, ranks=ranks, **options).settings.kernels[0]
    sides = [frame.select(names).get_columns() for names in (x, y)]
    both = zip(to_columns(sides, np.array([0, frame.height]), ranks=ranks), choices, strict=True)
    return with_features(*(prepare(columns, choice, 0) for columns, choice in both))


def scale_of(pair):
    return pair.x.geometry.magnitude[0] * pair.y.geometry.magnitude[0]


def every_product(frame, x, y, kernel):
    return naive.all_products(*(naive.centred(naive.gram(frame, s, kernel)) for s in (x, y)))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(("kernel", "ranks"), KERNELS_AND_RANKS)
def test_independence_statistics(kernel, ranks, n):
    frame, (method, options) = mixed_frame(n), method_and_options(kernel)
    gram = functools.cache(lambda *names: naive.gram(frame, names, kernel, ranks=ranks))
    for x, y in PAIRS:
        grams = gram(*x), gram(*y)
        biased, unbiased = naive.dependence(*grams), naive.dependence(*grams, unbiased=True)
        corrected = biased[0], max(unbiased[1], 0)
        for estimator, expected in (
            ("classical", biased),
            ("unbiased", unbiased),
            ("auto", corrected),
        ):
            got = call(method, frame, x, y, estimator=estimator, ranks=ranks, test=None, **options)
            assert numbers(got)[:2] == pytest.approx(expected, rel=1e-8), (x, y, estimator)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(("kernel", "ranks"), KERNELS_AND_RANKS)
def test_sample_statistics(kernel, ranks, n):
    frame, (method, options) = mixed_frame(n), method_and_options(kernel, samples=True)
    for x, y in zip(SIDES, itertools.cycle(["trio", "flag", "six"])):
        gram = naive.gram(frame, x, kernel, ranks=ranks, scale=0.5)
        for estimator in "classical", "unbiased":
            expected = naive.samples(gram, frame[y], unbiased=estimator == "unbiased")
            got = call(method, frame, x, y, estimator=estimator, ranks=ranks, test=None, **options)
            assert numbers(got)[:2] == pytest.approx(expected, rel=1e-8), (x, y, estimator)


@pytest.mark.parametrize("bandwidth", [0.004, 0.05, 1, 30])
@pytest.mark.parametrize("x", [["a"], ["a", "b"]])
def test_each_side_has_its_own_kernel_and_bandwidth(x, bandwidth):
    frame = mixed_frame(420)
    for y_kernel, y_bandwidth in ("gaussian", None), ("laplacian", 0.2), ("linear", None):
        expected = naive.dependence(
            naive.gram(frame, x, "gaussian", bandwidth),
            naive.gram(frame, ["five"], y_kernel, y_bandwidth or bandwidth),
        )
        options = {"bandwidth": bandwidth, "y_kernel": y_kernel, "y_bandwidth": y_bandwidth}
        got = call("chsic", frame, x, "five", estimator="classical", test=None, **options)
        assert numbers(got)[:2] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("n", [4, 5, 8, 9, 15, 16, 17, 60, 255, 256, 257, 513])
def test_tile_edges(n):
    frame = mixed_frame(n).with_columns(arm=pl.int_range(n) < round(n * 23 / 60))
    x, y = ["a", "b", "c"], ["d", "five"]
    grams = [naive.gram(frame, names) for names in (x, y)]
    options = {"estimator": "classical", "test": None}
    got = numbers(call("cdcov", frame, x, y, **options))[:2]
    assert got == pytest.approx(naive.dependence(*grams), rel=1e-9)
    expected = naive.samples(naive.gram(frame, x, "gaussian", scale=0.5), frame["arm"])
    assert numbers(call("cmmd", frame, x, "arm", **options))[:2] == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize("columns", [1, 3, 8, 23, 37, 59, 60, 256])
def test_tiles_of_every_width_cover_the_groups_once(columns):
    offsets = np.array([0, 23, 60])
    cut, _ = tiles.cut_tiles(offsets, columns)
    assert [j for _, start, stop in cut for j in range(start, stop)] == list(range(60))
    assert all(top == (0 if stop <= 23 else 23) <= start for top, start, stop in cut)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(("kernel", "ranks"), KERNELS_AND_RANKS)
def test_sums_of_a_side(kernel, ranks, n):
    frame, degrees = mixed_frame(n), np.array([1, 2, 2, 3, 3, 3, 3, 3, 1])
    for names in SIDES:
        own = prepared(frame, names, names, kernel, ranks=ranks)[0]
        got = own.sums[0] * np.append(np.ones(side.TRACE), own.geometry.magnitude[0] ** degrees)
        matrix = naive.centred(naive.gram(frame, names, kernel, ranks=ranks))
        expected = np.append(got[: side.TRACE], naive.sums(matrix))
        # Above 256 distinct rows, these come from a sample of them.
        sampled = [side.ROW_SQUARES, side.CUBES, side.CYCLES] if n > 256 else []
        exact = np.setdiff1d(np.arange(side.TOP_EIGENVALUE), sampled)
        size = expected[side.SQUARES] ** 1.5
        assert got[exact] == pytest.approx(expected[exact], rel=1e-8, abs=1e-12 * size), names
        assert got[sampled] == pytest.approx(expected[sampled], rel=0.05, abs=0.02 * size), names
        assert got[-1] == pytest.approx(expected[-1], rel=0.1), names
        assert got[side.LEVELS] == frame.select(names).n_unique()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("x", "y"), PAIRS)
def test_moments_and_exact_p_values_against_all_permutations(x, y, kernel):
    frame = mixed_frame(7, seed=3)
    products, pair = every_product(frame, x, y, kernel), pair_up(*prepared(frame, x, y, kernel))
    fit, _ = fitted_null(pair)
    skewness = np.mean((products - products.mean()) ** 3) / products.std() ** 3
    assert fit.mean[0] * scale_of(pair) == pytest.approx(products.mean(), rel=1e-9)
    assert fit.deviation[0] * scale_of(pair) == pytest.approx(products.std(), rel=1e-9)
    assert fit.skewness[0] == pytest.approx(skewness, rel=1e-6)

    method, options = method_and_options(kernel)
    exact = np.mean(products >= products[0] - 1e-11 * products.max())
    for test in "auto", "permutation":
        result = row(call(method, frame, x, y, test=test, permutations=5040, **options))
        assert (result["test"], result["p_value"]) == ("permutation", pytest.approx(exact))


@pytest.mark.parametrize("x", [["a"], ["label"], ["a", "five"]])
@pytest.mark.parametrize("kernel", ["distance", "gaussian"])
def test_exact_p_values_of_samples(kernel, x):
    frame = mixed_frame(7, seed=3)
    same = frame["trio"].to_numpy()[:, None] == frame["trio"].to_numpy()
    matrix = naive.centred(naive.gram(frame, x, kernel, scale=0.5))
    products = naive.all_products(matrix, same / same.sum(axis=0))
    result = call(method_and_options(kernel, samples=True)[0], frame, x, "trio")
    assert row(result)["p_value"] == pytest.approx(np.mean(products >= products[0] - 1e-11))


@pytest.mark.parametrize(("x", "y"), [(["five"], ["flag"]), (["flag"], ["five"]), (["a"], ["b"])])
def test_every_arrangement_is_listed_equally_often(x, y):
    frame = mixed_frame(7, seed=3)
    pair = pair_up(*prepared(frame, x, y))
    count = round(np.exp(min(pair.x.log_arrangements[0], pair.y.log_arrangements[0])))
    values = np.sort(pair.cross(enumerated_matchings(pair, 0, count))[:, 0]) * scale_of(pair)
    expected = np.sort(every_product(frame, x, y, "distance"))
    np.testing.assert_allclose(np.repeat(values, 5040 // count), expected, atol=1e-12)


@pytest.mark.parametrize("n", [17, 257, 420])
@pytest.mark.parametrize("kernel", KERNELS)
def test_single_precision_draws_are_within_their_bound(kernel, n):
    frame = mixed_frame(n)
    for x, y in [*PAIRS, (["a", "b", "c"], ["arm"])]:
        pair = pair_up(*prepared(frame, x, y, kernel))
        partners = random_matchings(pair, np.uint64(1), 5)
        error = np.abs(pair.rough_cross(partners) - pair.cross(partners)).max()
        assert error <= pair.roughness + pair.tolerance[0], (x, y)


@pytest.mark.parametrize("kernel", ["distance", "gaussian", "exponential"])
@pytest.mark.parametrize(
    ("x", "y"), [(["sparse"], ["five"]), (["sparse", "flag"], ["label"]), (["trio"], ["label"])]
)
def test_overlap_draws_follow_the_permutation_distribution(x, y, kernel):
    frame = mixed_frame(7, seed=3)
    pair = pair_up(*prepared(frame, x, y, kernel))
    draws = np.sort(draw_overlaps(pair, np.zeros(1), np.uint64(1), 20_000)) * scale_of(pair)
    products = np.sort(every_product(frame, x, y, kernel))
    nearest = products[np.searchsorted(products, draws - 1e-12)]
    np.testing.assert_allclose(draws, nearest, atol=1e-12)
    ours, exact = (np.searchsorted(own, products + 1e-12) / len(own) for own in (draws, products))
    assert np.abs(ours - exact).max() < 0.014


def test_overlap_draws_of_many_levels_match_plain_draws():
    pair = pair_up(*prepared(mixed_frame(800), ["sparse"], [pl.col("a").clip(0.4)]))
    draws = np.sort(draw_overlaps(pair, np.zeros(1), np.uint64(1), 4000))
    plain = np.sort(pair.cross(random_matchings(pair, np.uint64(2), 4000))[:, 0])
    assert np.abs(np.searchsorted(draws, plain) - np.arange(4000)).max() / 4000 < 0.044


def test_two_by_two_tables_are_exact():
    frame = pl.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1], "y": [0, 0, 0, 1, 1, 1, 1]})
    for y in frame["y"], frame["y"].reverse(), frame["y"].shuffle(1):
        own = frame.with_columns(y)
        products = every_product(own, ["x"], ["y"], "distance")
        exact = np.mean(products >= products[0] - 1e-12)
        assert row(call("cdcov", own, "x", "y"))["p_value"] == pytest.approx(exact)


@pytest.mark.parametrize("y", [["b"], ["c", "d"]])
def test_the_conservative_test_is_the_bound(y):
    frame = mixed_frame(80).with_columns(e=pl.col("a") + pl.sum_horizontal(y))
    for x, is_significant in (["e"], True), (["five"], False):
        a, b = (naive.centred(naive.gram(frame, names)) for names in (x, y))
        p = chi2.sf(80 * (a * b).mean() / (a.diagonal().mean() * b.diagonal().mean()), 1)
        result = row(call("cdcov", frame, x, y, test="conservative"))
        assert result["p_value"] == pytest.approx(p if is_significant else 1)


def test_a_subset_is_ranked_afresh():
    ranks = np.random.default_rng(0).integers(1, 9, (2, 40), dtype=np.uint32)
    offsets = np.array([0, 7, 20, 27, 40])
    fresh = ranks_within(ranks, offsets)
    for start, stop in itertools.pairwise(offsets):
        expected = 2 * rankdata(ranks[:, start:stop], axis=1) - 1
        np.testing.assert_array_equal(fresh[:, start:stop], expected)
