"""Standard errors and intervals: against the definitions, the jackknife and known populations."""

import naive_intervals
import numpy as np
import polars as pl
import pytest
from helpers import read
from polars.testing import assert_frame_equal

import polars_copula as copula
from polars_copula.core import intervals, preparation
from polars_copula.core.intervals import features, variances
from studies.coverage import Setting

COLUMNS = ["statistic_se", "ci_low", "ci_high"]
KERNELS = ["gaussian", "laplacian", "exponential", "vovk", "linear"]


def make_frame(n, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, n)) / 2 + rng.normal(size=n) / 2
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "c": c,
            "d": d,
            "tied": np.round(2 * a) / 2,
            "tied_too": np.round(2 * b) / 2,
            "flag": (c > 0) * 1.0,
            "flag_too": (d > 0.3) * 1.0,
            "label": np.array(list("pqr"))[np.digitize(b, [-0.5, 0.2])],
            "two": np.where(d > 0.4, "u", "v"),
        }
    )


def run(frame, x, y, kernel="distance", *, samples=False, **options):
    options = {"confidence": 0.95, "test": None, **options}
    if kernel != "distance":
        options |= {"kernel": kernel, "bandwidth": 0.6 if kernel in KERNELS[:2] else None}
    if samples:
        return (copula.ced if kernel == "distance" else copula.cmmd)(frame, x, sample=y, **options)
    return (copula.cdcov if kernel == "distance" else copula.chsic)(frame, x, y, **options)


@pytest.fixture
def seen(monkeypatch):
    """Record the pairing and the ratio's standard error, which the result does not show."""
    record = {}

    def recording(pair, *rest):
        of_value, of_ratio = variances.error_variances(pair, *rest)
        record.update(pair=pair, error=np.sqrt(of_ratio.first_order[0]))
        return of_value, of_ratio

    monkeypatch.setattr(intervals, "error_variances", recording)
    return record


def check_definition(seen, x, y, kernel, pairing, *, ranks, samples=False):
    frame = make_frame(48)
    result = run(frame, x, y, kernel, ranks=ranks, samples=samples)
    definition = naive_intervals.samples if samples else naive_intervals.dependence
    expected = definition(frame, x, y, kernel, 0.6, ranks=ranks)
    assert type(seen["pair"]).__name__ == pairing
    assert (result["statistic_se"][0], seen["error"]) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize(
    ("x", "y", "kernel", "pairing"),
    [
        (["a"], ["b"], "distance", "LinePair"),
        (["tied"], ["tied_too"], "distance", "LinePair"),
        (["tied"], ["label"], "distance", "LineLabels"),
        (["label"], ["a"], "distance", "LineLabels"),
        (["two"], ["label"], "distance", "LabelsLabels"),
        (["two"], ["label"], "exponential", "LabelsLabels"),
        (["a", "b"], ["c"], "distance", "DensePair"),
        (["tied", "two"], ["flag", "tied_too"], "distance", "DensePair"),
        (["label"], ["a", "c"], "distance", "DenseLabels"),
        *[(["a", "tied_too", "two"], ["c"], kernel, "DensePair") for kernel in KERNELS],
    ],
)
def test_dependence_equals_its_definition(seen, x, y, kernel, pairing, ranks):
    check_definition(seen, x, y, kernel, pairing, ranks=ranks or kernel == "vovk")


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize(
    ("x", "y", "kernel", "pairing"),
    [
        (["a"], "two", "distance", "LineLabels"),
        (["tied"], "label", "distance", "LineLabels"),
        (["two"], "label", "gaussian", "LabelsLabels"),
        *[(["tied", "c", "two"], "label", name, "DenseLabels") for name in ["distance", *KERNELS]],
    ],
)
def test_samples_equal_their_definition(seen, x, y, kernel, pairing, ranks):
    check_definition(seen, x, y, kernel, pairing, ranks=ranks or kernel == "vovk", samples=True)


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize(
    ("x", "y", "kernel", "pairing"),
    [
        *[(["a"], ["c", "d"], name, "FeaturePair") for name in KERNELS if name != "laplacian"],
        (["flag", "flag_too"], ["flag", "two"], "laplacian", "FeaturePair"),
        (["flag", "flag_too"], ["a"], "distance", "LineFeatures"),
        (["tied"], ["flag", "two"], "distance", "LineFeatures"),
        (["a"], ["label"], "gaussian", "FeaturesLabels"),
        *[(["a", "c"], "label", name, "FeaturesLabels") for name in KERNELS if name != "laplacian"],
        (["flag", "flag_too"], "label", "distance", "FeaturesLabels"),
    ],
)
def test_features_equal_the_definition(seen, monkeypatch, x, y, kernel, pairing, ranks):
    monkeypatch.setattr(preparation, "SMALL_GROUP", 0)
    monkeypatch.setattr(features, "_TABLE_VALUES", 30)  # a few features at a time
    ranks = ranks or kernel in ("vovk", "exponential")  # these have features on ranks only
    samples = isinstance(y, str)
    check_definition(seen, x, y, kernel, pairing, ranks=ranks, samples=samples)


@pytest.mark.parametrize(("y", "samples"), [(["c", "tied"], False), ("label", True)])
def test_features_equal_the_dense_pass_over_several_chunks(monkeypatch, y, samples):
    frame = make_frame(2500)
    fast = run(frame, ["a", "d"], y, "gaussian", samples=samples)
    monkeypatch.setattr(preparation, "SMALL_GROUP", 10**6)
    dense = run(frame, ["a", "d"], y, "gaussian", samples=samples)
    assert_frame_equal(fast, dense, rel_tol=1e-6)


@pytest.mark.parametrize("y", [["c"], "half"])
@pytest.mark.parametrize(
    ("x", "kernel"), [(["tied"], "distance"), (["a", "tied_too"], "gaussian"), (["a"], "vovk")]
)
def test_small_blocks_equal_their_definition(seen, x, y, kernel):
    frame, samples = (
        make_frame(48).with_columns(half=pl.col("c") > pl.col("c").median()),
        y == "half",
    )
    result = run(frame, x, y, kernel, samples=samples, estimator="linear", block_size=6)
    pair = seen["pair"]
    y_values = pair.y.levels.of_row if samples else pair.y.columns.raw[0]
    dealt = pl.DataFrame(
        dict(zip([*x, "c", "half"], [*pair.x.columns.raw, y_values, y_values], strict=True))
    )
    expected = naive_intervals.blocks(dealt, x, y, pair.offsets, kernel, 0.6)
    assert result["statistic_se"][0] == pytest.approx(expected, rel=1e-9)


CALLS = [
    (["a"], ["tied_too"], "distance", False),
    (["tied"], ["label"], "distance", False),
    (["a", "c"], ["tied", "two"], "gaussian", False),
    (["tied"], "label", "distance", True),
    (["a", "c"], "label", "exponential", True),
]


@pytest.mark.parametrize("estimator", ["auto", "linear"])
@pytest.mark.parametrize(("x", "y", "kernel", "samples"), CALLS)
def test_groups_equal_single_calls_in_any_row_order(x, y, kernel, samples, estimator):
    parts = [make_frame(n, seed=n) for n in (30, 301, 77, 500)]
    frame = pl.concat(part.with_columns(group=index) for index, part in enumerate(parts))
    options = {"samples": samples, "estimator": estimator, "block_size": 16}
    grouped = run(
        frame.sample(fraction=1, shuffle=True, seed=0), x, y, kernel, group_by="group", **options
    )
    looped = pl.concat(run(part, x, y, kernel, **options) for part in parts)
    assert_frame_equal(grouped.drop("group"), looped, rel_tol=1e-9, abs_tol=1e-12)


@pytest.mark.parametrize(("x", "y", "kernel", "samples"), CALLS)
def test_one_block_is_the_full_unbiased_estimate(x, y, kernel, samples):
    block, full = (
        run(make_frame(200), x, y, kernel, samples=samples, estimator=estimator)
        for estimator in ("linear", "unbiased")
    )
    assert block["statistic_se"][0] == pytest.approx(full["statistic_se"][0], rel=1e-9)


@pytest.mark.parametrize("method", ["cdcov", "chsic", "ced", "cmmd"])
@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize("ties", ["none", "five levels"])
class TestKnownPopulations:
    def test_standard_error_matches_the_jackknife(self, method, width, ties):
        setting = Setting(method, width, 0.7, ties, (50, 50))
        assert setting.against_jackknife() == pytest.approx(1, abs=0.05)

    @pytest.mark.parametrize("strength", [0, 0.3, 0.9])
    def test_coverage(self, method, width, ties, strength):
        covered, mean_width = Setting(method, width, strength, ties, (50, 50)).coverage(400, 20_000)
        assert covered >= 0.93
        assert mean_width < 0.55


@pytest.mark.parametrize(
    "setting",
    [
        Setting("cmmd", strength=0.95, sizes=(10, 190)),
        Setting("ced", strength=0.5, sizes=(20, 30, 50)),
        Setting("cdcov", strength=0.998, ties="binary"),
    ],
)
def test_coverage_with_few_contrary_rows_or_several_samples(setting):
    assert setting.coverage(1000, 50_000)[0] >= 0.93


@pytest.mark.parametrize(("method", "block_size"), [("cdcov", 16), ("cdcov", 100), ("ced", 16)])
def test_linear_estimator_has_the_spread_that_it_reports(method, block_size):
    options = {"estimator": "linear", "block_size": block_size}
    setting = Setting(method, strength=0.7, sizes=(200, 200), options=options)
    result = setting.run(setting.draw(200, np.random.default_rng(0)), confidence=0.95)
    assert result["statistic_se"].mean() == pytest.approx(result["statistic"].std(), rel=0.15)


DEGENERATE = pl.DataFrame(
    {
        "row": np.arange(12.0),
        "square": np.arange(12.0) ** 2,
        "one_odd": [1.0] + [0.0] * 11,
        "halves": [0.0] * 6 + [1.0] * 6,
        "alternating": [0.0, 1.0] * 6,
        "outlier": [1e60, *range(11)],
        "tiny": np.arange(12.0) * 1e-300,
        "label": ["p"] * 6 + ["q"] * 6,
        "lonely": ["p"] + ["q"] * 11,
    },
    strict=False,
)


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize("estimator", ["auto", "classical", "linear"])
@pytest.mark.parametrize("kernel", ["distance", "gaussian"])
def test_degenerate_data_give_finite_limits(kernel, estimator, ranks):
    options = {"estimator": estimator, "ranks": ranks, "group_by": "group"}
    options |= {"block_size": 4} if estimator == "linear" else {}
    sizes = [DEGENERATE[::3].with_columns(group=0), DEGENERATE.with_columns(group=1)]
    frame = pl.concat(sizes)
    for x in ["row"], ["one_odd"], ["halves"], ["outlier"], ["tiny"], ["row", "alternating"]:
        for y in "square", "one_odd", "alternating", "label", "lonely":
            result = run(frame, x, y, kernel, samples=y in ("label", "lonely"), **options)
            if (y, estimator) == ("lonely", "linear"):  # there is no unbiased statistic
                assert result["statistic_se"].is_null().all()
                continue
            error, low, high = result.select(COLUMNS).to_numpy().T
            assert (np.isfinite(error) & (low >= 0) & (low <= high) & (high <= 1)).all(), (x, y)


@pytest.mark.parametrize("bandwidth", [1e-9, 1e99])
def test_a_kernel_that_rounding_has_flattened_has_the_widest_interval(bandwidth):
    result = copula.cmmd(
        make_frame(60), "a", sample="two", bandwidth=bandwidth, confidence=0.95, test=None
    )
    assert result.select("ci_low", "ci_high").row(0) == (0, 1)


def test_an_undefined_coefficient_has_the_widest_interval():
    row = run(DEGENERATE, "row", "lonely", samples=True).row(0, named=True)
    assert (row["coefficient"], row["ci_low"], row["ci_high"]) == (None, 0, 1)
    assert row["statistic_se"] > 0


@pytest.mark.parametrize(("x", "y", "kernel", "samples"), CALLS)
def test_intervals_hold_the_coefficient_and_grow_with_the_level(x, y, kernel, samples):
    frame = make_frame(3000).with_columns(group=pl.int_range(3000) // 20)
    narrow, wide = (
        run(frame, x, y, kernel, samples=samples, group_by="group", confidence=level).drop_nulls(
            "coefficient"
        )
        for level in (0.01, 0.99)
    )
    ordered = [
        wide["ci_low"],
        narrow["ci_low"],
        narrow["coefficient"],
        narrow["ci_high"],
        wide["ci_high"],
    ]
    assert len(narrow) > 100
    assert (np.diff(ordered, axis=0) >= 0).all()


def test_swapping_the_sides_changes_nothing():
    penguins = read("penguins")
    x, y = penguins.columns[2:4], penguins.columns[4:5]
    assert_frame_equal(run(penguins, x, y).select(COLUMNS), run(penguins, y, x).select(COLUMNS))
