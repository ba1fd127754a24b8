import itertools
import json

import naive
import numpy as np
import polars as pl
import pytest
from helpers import ROOT, read
from polars.testing import assert_frame_equal
from scipy import stats

import polars_copula as copula
from polars_copula.core.forms import side
from polars_copula.core.forms.vectors import Vectors
from polars_copula.frame.ranks import to_columns
from studies import association as study

METHODS = ["pearson", "spearman", "rv", "cca", "coco", "kcca"]
REFERENCE = json.loads((ROOT / "tests" / "reference.json").read_text())


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.standard_normal((4, n))
    return pl.DataFrame(
        {
            "a": a,
            "b": np.round(b) * 30,
            "c": c + 0.2 * a,
            "d": np.exp(d) + a**2 / 4,
            "label": rng.choice(list("pqr"), n),
        }
    )


def sides(method):
    return ("a", "c") if method in ("pearson", "spearman") else (["a", "b"], ["c", "d"])


def row(frame, x, y, method, **options):
    return copula.association(frame, x, y, method=method, **options).row(0, named=True)


def operator(frame, names, method, *, ranks=False, ridge=0.01, kernel="gaussian", bandwidth=None):
    """The n×n matrix whose product with the other side's has the measure² as top eigenvalue."""
    kernel = "linear" if method in ("rv", "cca") else kernel
    a = naive.centred(naive.gram(frame, names, kernel, bandwidth, ranks=ranks)) / frame.height
    if method == "cca":
        return a @ np.linalg.pinv(a, rcond=1e-11)
    return np.linalg.solve(a + ridge * np.eye(len(a)), a) if method == "kcca" else a


def measure(a, b, method):
    if method == "rv":
        return (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())
    return np.sqrt(np.linalg.eigvals(a @ b).real.max())


@pytest.mark.parametrize(
    "case", [case for case in REFERENCE if case["method"] in ("rv", "cca")], ids=lambda c: c["id"]
)
def test_agrees_with_r(case):
    result = row(read(case["data"]), case["x"], case["y"], case["method"], ranks=case["ranks"])
    for name in "n", "statistic", "coefficient":
        assert result[name] == pytest.approx(case[name], rel=1e-9)
    assert result["p_value"] < 1e-4


@pytest.mark.parametrize(
    ("method", "peer"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
def test_correlations_agree_with_scipy(method, peer):
    frame = sample(200).with_columns(-pl.col("c"))
    result, expected = row(frame, "a", "c", method), peer(frame["a"], frame["c"])
    assert result["coefficient"] == pytest.approx(expected.statistic, rel=1e-12)
    assert result["coefficient"] < 0
    assert result["p_value"] == pytest.approx(expected.pvalue, rel=0.25)
    assert result["test"] == "asymptotic"
    assert row(frame, "a", "c", "pearson", ranks=True) == row(frame, "a", "c", "spearman")


@pytest.mark.parametrize("ranks", [False, True])
@pytest.mark.parametrize("x", [["a"], ["a", "b"], ["label"], ["label", "a"]], ids=str)
@pytest.mark.parametrize("method", METHODS[2:])
def test_equals_its_definition(method, x, ranks):
    frame = sample(60)
    a, b = (operator(frame, names, method, ranks=ranks) for names in (x, ["c", "d"]))
    result = row(frame, x, ["c", "d"], method, ranks=ranks, test=None)
    assert result["statistic"] == pytest.approx(measure(a, b, method), rel=1e-8)
    norm = np.sqrt(measure(a, a, method) * measure(b, b, method)) if method == "coco" else 1
    assert result["coefficient"] == pytest.approx(result["statistic"] / norm)
    assert (result["test"], result["p_value"], result["note"]) == (None, None, None)


@pytest.mark.parametrize(
    ("n", "options"),
    [
        (50, {"kernel": "linear"}),
        (50, {"kernel": "laplacian", "bandwidth": 2.0}),
        (50, {"kernel": "vovk", "ranks": True}),
        (50, {"kernel": "exponential", "ranks": True}),
        (401, {"ranks": True}),
    ],
)
@pytest.mark.parametrize("method", ["coco", "kcca"])
def test_kernel_options(method, n, options):
    frame, options = sample(n), options | ({"ridge": 0.001} if method == "kcca" else {})
    a, b = (operator(frame, names, method, **options) for names in sides(method))
    result = row(frame, *sides(method), method, test=None, **options)
    assert result["statistic"] == pytest.approx(measure(a, b, method), rel=1e-7)


@pytest.mark.parametrize("method", ["coco", "kcca"])
def test_landmarks_approximate_the_kernel_and_say_so(method, monkeypatch):
    frame, arguments = sample(1400), (["a", "b", "c"], "d", method)
    result = row(frame, *arguments, bandwidth=2.0, test=None)
    monkeypatch.setattr("polars_copula.core.components.EXACT_LEVELS", 2000)
    exact = row(frame, *arguments, bandwidth=2.0, test=None)
    assert result["statistic"] == pytest.approx(exact["statistic"], rel=1e-3)
    assert "approximated" in result["note"]
    assert exact["note"] is None


@pytest.mark.parametrize("method", METHODS[2:])
def test_small_samples_get_the_exact_p_value_of_their_own_statistic(method):
    frame = sample(6, seed=3)
    a, b = (operator(frame, names, method) for names in sides(method))
    orders = itertools.permutations(range(6))
    values = np.array([measure(a, b[np.ix_(order, order)], method) for order in orders])
    expected = np.mean(values >= values[0] * (1 - 1e-9))
    assert row(frame, *sides(method), method)["p_value"] == pytest.approx(expected)


def test_two_by_two_tables_are_exact():
    frame = pl.DataFrame({"x": [0] * 30 + [1] * 30}).with_columns(y="x", text=pl.format("k{}", "x"))
    for x, method in ("x", "pearson"), ("text", "cca"), ("text", "kcca"):
        expected = stats.fisher_exact([[30, 0], [0, 30]]).pvalue
        assert row(frame, x, "y", method)["p_value"] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(("n", "width"), [(40, 2), (12, 5), (8, 20)])
def test_sums_of_a_vector_side_are_exact(n, width):
    frame = pl.DataFrame(np.random.default_rng(0).poisson(1.0, (n, width)))
    (columns,) = to_columns([frame.get_columns()], np.array([0, n]), ranks=False)
    vectors = Vectors.of(columns, whiten=False)
    gram = naive.gram(frame, frame.columns, "linear", ranks=False) / vectors.geometry.magnitude
    assert vectors.sums[0, side.TRACE :] == pytest.approx(naive.sums(naive.centred(gram)))


@pytest.mark.parametrize("kind", study.COLUMNS)
@pytest.mark.parametrize("method", ["pearson", "rv", "cca"])
def test_default_holds_its_level(method, kind):
    p = study.p_values(method, kind, 50, shuffles=3000)
    for alpha in study.LEVELS:
        assert (p <= alpha).sum() <= stats.binom.ppf(0.999, len(p), 1.3 * alpha)


def test_one_shared_outlier_is_no_overwhelming_evidence():
    frame = pl.concat([sample(49).select("a", "b"), pl.DataFrame({"a": [1e6], "b": [1e6]})])
    assert stats.pearsonr(frame["a"], frame["b"]).pvalue < 1e-100
    assert 1e-4 < row(frame, "a", "b", "pearson")["p_value"] < 0.03
    assert "unreliable" in row(frame, "a", "b", "pearson", test="asymptotic")["note"]


@pytest.mark.parametrize("method", METHODS)
def test_groups_order_and_laziness_change_nothing(method):
    frame = sample(100).with_columns(
        key=pl.Series([0] * 30 + [1] * 30 + [2] * 37 + [3] * 3),
        a=pl.when(pl.int_range(100) != 70).then("a"),
    )
    x, y = sides(method)
    x = [*x, "label"] if method == "rv" else x
    grouped = frame.copula.association(x, y, method=method, group_by="key")
    assert grouped["n"].to_list() == [30, 30, 36, 3]
    assert grouped["note"][3] == "fewer than 4 complete rows"
    looped = [part.copula.association(x, y, method=method) for part in frame.partition_by("key")]
    assert_frame_equal(grouped.drop("key"), pl.concat(looped), rel_tol=1e-12)
    lazy = frame.reverse().lazy().copula.association(x, y, method=method, group_by="key")
    assert lazy.collect_schema() == grouped.schema
    assert_frame_equal(lazy.collect(), grouped, rel_tol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_faulty_data_give_a_note(method):
    frame = sample(20)
    faults = {"x is constant": pl.lit(0.3), "fewer than 4": pl.lit(float("nan"))}
    if method != "spearman":
        faults["infinite"] = pl.col("a") / pl.int_range(20)
    if method in METHODS[2:]:
        faults["numbers as text"] = pl.col("a").cast(pl.String)
    for words, column in faults.items():
        result = row(frame.with_columns(a=column), "a", "c", method)
        assert words in result["note"]
        assert result["coefficient"] is result["p_value"] is None
    assert row(frame.clear(), "a", "c", method)["n"] == 0


@pytest.mark.parametrize("method", ["pearson", "cca", "kcca"])
def test_units_and_offsets_change_nothing(method):
    frame = sample(40).with_columns(pl.col("a").rank("ordinal").cast(pl.Int64))
    expected = row(frame, "a", "c", method)["coefficient"]
    for moved in pl.col("a") + 2**60, pl.col("a") * 1e-200, pl.col("a").cast(pl.Date):
        result = row(frame.with_columns(moved), "a", "c", method)
        assert result["coefficient"] == pytest.approx(expected, rel=1e-9)


def test_cca_takes_collinear_and_badly_scaled_columns():
    frame = sample(40)
    awkward = [pl.col("a") * 1e-9, pl.col("b") * 1e9, (pl.col("a") + pl.col("b")).alias("sum")]
    result = row(frame.with_columns(k=1), [*awkward, "k"], ["c", "d"], "cca")
    assert result["statistic"] == pytest.approx(row(frame, *sides("cca"), "cca")["statistic"])


def test_cca_with_more_columns_than_rows_finds_nothing():
    frame = pl.DataFrame(np.random.default_rng(0).standard_normal((12, 18)))
    for split in 9, 16, 17:
        result = row(frame, frame.columns[:split], frame.columns[split:], "cca")
        assert (result["coefficient"], result["p_value"]) == pytest.approx((1, 1))
        assert "1 for any data" in result["note"]


def test_too_many_labels_give_a_note():
    frame = sample(2400).with_columns(label=pl.format("k{}", pl.int_range(2400) // 2))
    assert "too many labels" in row(frame, "label", "a", "cca")["note"]


@pytest.mark.parametrize(
    ("x", "options", "error", "words"),
    [
        ("a", {"method": "kendall"}, ValueError, "method must be one of"),
        (["a", "b"], {}, ValueError, 'method="rv"'),
        (pl.struct("a", "b"), {}, ValueError, "one plain column"),
        ("label", {}, TypeError, "'label' has type String"),
        ("a", {"bandwidth": 1.0}, ValueError, 'needs method="coco"'),
        ("a", {"method": "coco", "bandwidth": [1, 2]}, TypeError, "one number"),
        ("a", {"method": "coco", "ridge": 0.1}, ValueError, 'needs method="kcca"'),
        ("a", {"method": "kcca", "ridge": 0}, ValueError, "ridge must be"),
        ("a", {"method": "kcca", "kernel": "exponential"}, ValueError, "ranks=True"),
        ("a", {"method": "cca", "test": "asymptotic"}, ValueError, "no asymptotic test"),
    ],
)
def test_faulty_calls_raise_before_collect(x, options, error, words):
    with pytest.raises(error, match=words):
        copula.association(sample(10).lazy(), x, "c", **options)
