"""The shape of a result, the notes on faulty data, and the errors for faulty calls."""

import naive
import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from helpers import METHODS, call, mixed_frame, numbers, row
from polars.exceptions import ColumnNotFoundError
from polars.testing import assert_frame_equal

import polars_copula as copula

FRAME = mixed_frame(60)
A, PLACE = pl.col("a"), pl.int_range(pl.len())
COLUMNS = [
    "x",
    "y",
    "n",
    "method",
    "estimator",
    "test",
    "statistic",
    "coefficient",
    "p_value",
    "note",
]

methods = pytest.mark.parametrize("method", METHODS)


@pytest.mark.parametrize(
    ("method", "classical"), list(zip(METHODS, ["dcov", "hsic", "ed", "mmd"], strict=True))
)
def test_a_result_says_what_was_used(method, classical):
    result = call(method, FRAME, ["a", "b"], "trio", group_by=["arm", A > 9])
    assert result.columns == ["arm", "a", *COLUMNS]
    assert result.row(0)[:8] == ("u", False, "a, b", "trio", 43, method, "corrected", "asymptotic")
    assert pl.read_csv(result.write_csv().encode()).shape == result.shape
    assert row(call(method, FRAME, "a", "trio", ranks=False))["method"] == classical
    untested = row(call(method, FRAME, "a", "trio", test=None))
    assert untested["test"] is untested["p_value"] is untested["note"] is None


@methods
def test_the_namespaces_only_delegate(method):
    arguments = {"sample": "trio"} if method in ("ced", "cmmd") else {"y_cols": "trio"}
    expected = FRAME.pipe(getattr(copula, method), "a", **arguments)
    assert getattr(FRAME.copula, method)("a", **arguments).equals(expected)
    assert getattr(FRAME.lazy().copula, method)("a", **arguments).collect().equals(expected)


@methods
def test_empty_frames_keep_the_schema(method):
    for options in {}, {"ranks": False}, {"estimator": "linear"}:
        schema = call(method, FRAME, ["a", "label"], "trio", group_by="arm", **options).schema
        grouped = call(method, FRAME.clear(), ["a", "label"], "trio", group_by="arm", **options)
        assert (grouped.height, grouped.schema) == (0, schema)
        assert row(call(method, FRAME.clear(), ["a", "label"], "trio", **options))["n"] == 0
    test = getattr(A.copula, method)("trio")
    for engine in "in-memory", "streaming":
        empty = FRAME.lazy().filter(A > 9)
        assert row(empty.select(test).unnest("a").collect(engine=engine))["n"] == 0
        assert empty.group_by("arm").agg(test).collect(engine=engine).height == 0
        assert empty.select(test.over("arm")).collect(engine=engine).height == 0


@methods
@pytest.mark.parametrize(
    ("spoilt", "options", "note"),
    [
        (pl.when(PLACE < 3).then(A), {}, "fewer than 4 complete rows"),
        (pl.lit(None), {}, "fewer than 4 complete rows"),
        (pl.when(A < 0).then(A).otherwise(np.inf), {"ranks": False}, "infinite values.*ranks=True"),
        (A * 1e200, {"ranks": False}, "too large.*rescale"),
    ],
)
def test_a_fault_in_one_group_spares_the_others(method, spoilt, options, note):
    groups = [FRAME.with_columns(g=0), FRAME.with_columns(a=spoilt, g=1), FRAME.with_columns(g=2)]
    result = call(method, pl.concat(groups), "a", "trio", group_by="g", **options)
    assert result["note"].str.contains(note).to_list() == [None, True, None]
    assert np.isnan(numbers(result[1])).all()
    clean = numbers(call(method, FRAME, "a", "trio", **options))
    np.testing.assert_allclose(numbers(result[[0, 2]]), np.tile(clean, 2))


def test_constant_sides_are_named():
    frame = FRAME.with_columns(one=1, word=pl.lit("w"))
    assert row(copula.cdcov(frame, "a", ["one", "word"]))["note"] == "y is constant"
    assert row(copula.chsic(frame, "one", "word"))["note"] == "x is constant; y is constant"
    assert "fewer than two samples" in row(copula.ced(frame, "a", sample="word"))["note"]
    assert_frame_equal(
        copula.cdcov(frame, ["a", "one"], "b").drop("x"),
        copula.cdcov(frame, "a", "b").drop("x"),
        rel_tol=0.01,
    )


@methods
def test_only_the_coefficient_needs_the_correction(method):
    frame = FRAME.with_columns(odd=PLACE == 5)
    result = row(call(method, frame, "a", "odd"))
    assert result["coefficient"] is None
    assert result["statistic"] > 0
    assert 0 < result["p_value"] <= 1
    assert 'estimator="classical"' in result["note"]
    classical = row(call(method, frame, "a", "odd", estimator="classical"))
    assert (classical["coefficient"] > 0, classical["note"]) == (True, None)


def test_a_forced_asymptotic_test_says_when_it_is_rough():
    assert 'use test="auto"' in row(copula.cdcov(FRAME[:8], "a", "b", test="asymptotic"))["note"]


@methods
def test_p_values_have_a_floor(method):
    frame = pl.DataFrame({"x": range(20_000)}).with_columns(y=pl.col("x") // 4000)
    assert row(call(method, frame, "x", "y"))["p_value"] == 1e-300


@pytest.mark.parametrize("n", [60, 420])
def test_the_raw_exponential_kernel_runs_until_it_overflows(n):
    frame = mixed_frame(n).with_columns(
        pl.col("a", "b", "c") / pl.col("a", "b", "c").abs().max() * 9.9
    )
    options = {"kernel": "exponential", "ranks": False, "estimator": "classical"}
    for x in ["a"], ["a", "c"]:
        grams = [naive.gram(frame, names, "exponential", ranks=False) for names in (x, ["d"])]
        result = row(copula.chsic(frame, x, "d", **options))
        assert result["statistic"] == pytest.approx(naive.dependence(*grams)[0], rel=1e-6)
        assert 0 < row(copula.chsic(frame, x, "b", **options))["p_value"] <= 1
    assert row(copula.chsic(frame, [A * 1.3, "d"], "d", **options))["note"] is None
    assert "too large" in row(copula.chsic(frame, A * 1.3, "b", **options))["note"]


@methods
def test_selectors_skip_the_group_keys(method):
    expected = call(method, FRAME, "six", "flag", group_by="five")
    assert_frame_equal(call(method, FRAME, cs.integer(), "flag", group_by="five"), expected)
    test = getattr(pl.struct(cs.integer()).copula, method)("flag")
    aggregated = FRAME.group_by("five").agg(test).sort("five").unnest("six")
    assert_frame_equal(aggregated, expected.drop("x", "y"))


def test_samples_may_be_expressions_or_several_columns():
    assert_frame_equal(
        copula.ced(FRAME, cs.integer(), sample=pl.col("five")),
        copula.ced(FRAME, "six", sample="five"),
    )
    assert row(copula.ced(FRAME, "a", sample=A > 0))["p_value"] < 1e-6
    joined = copula.ced(FRAME, "a", sample=pl.col("arm") + pl.col("trio"))
    assert numbers(copula.ced(FRAME, "a", sample=["arm", "trio"])) == pytest.approx(numbers(joined))


@pytest.mark.parametrize(
    ("root", "name", "columns"),
    [
        (pl.struct("a", "b"), "a", ["a", "b"]),
        (pl.struct(cs.integer()), "five", ["five", "six"]),
        (pl.nth(1), "b", "b"),
        (cs.boolean(), "flag", "flag"),
        (pl.sum_horizontal(pl.col("b", "c")), "b", pl.col("b") + pl.col("c")),
        (A.exp().alias("e"), "e", "a"),
    ],
)
def test_an_expression_keeps_the_name_of_its_root(root, name, columns):
    result = FRAME.select(root.copula.cdcov("d")).unnest(name)
    assert_frame_equal(result, copula.cdcov(FRAME, columns, "d").drop("x", "y"))


@pytest.mark.parametrize("root", [pl.col("a", "b"), cs.float(), pl.all(), pl.col("^f.*$") * 2])
def test_a_root_of_several_columns_is_refused(root):
    with pytest.raises(ValueError, match=r"pl\.struct.*screen"):
        FRAME.lazy().select(root.copula.cdcov("d")).collect_schema()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"test": "exact"}, ValueError, "test must be one of 'auto', .*not 'exact'"),
        ({"estimator": None}, ValueError, "estimator must be one of"),
        ({"ranks": "no"}, ValueError, "ranks must be one of True, False"),
        ({"progress": 1}, ValueError, "progress must be one of"),
        ({"permutations": 0}, ValueError, "permutations must be at least 1"),
        ({"permutations": 1e4}, TypeError, "permutations must be a whole number"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
        ({"confidence": 95}, ValueError, "confidence must lie between 0 and 1, such as 0.95"),
        ({"block_size": 3}, ValueError, "block_size must be at least 4"),
        ({"block_size": 9, "estimator": "unbiased"}, ValueError, 'needs estimator="linear"'),
        ({"kernel": "rbf"}, ValueError, "kernel must be one of 'gaussian'"),
        ({"y_kernel": ["linear"]}, ValueError, "y_kernel must be one of"),
        ({"kernel": "vovk", "ranks": False}, ValueError, "vovk .*use ranks=True"),
        ({"kernel": "linear", "bandwidth": 1}, ValueError, "leave bandwidth out"),
        ({"y_kernel": "vovk", "y_bandwidth": 1}, ValueError, "leave y_bandwidth out"),
        *(
            ({"bandwidth": wrong}, ValueError, "positive number")
            for wrong in (0, np.nan, [], [1, -1])
        ),
        ({"bandwidth": "median"}, TypeError, "bandwidth must be a number"),
        ({"y_bandwidth": [1, 2]}, TypeError, "give a list as bandwidth"),
        ({"n_permutations": 9}, TypeError, "n_permutations"),
    ],
)
def test_faulty_options_raise_at_once(options, error, message):
    with pytest.raises(error, match=message):
        copula.chsic(FRAME.lazy(), "a", "b", **options)
    with pytest.raises(error, match=message):
        A.copula.chsic("b", **options)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (
            lambda f: f.cdcov("lable", "a"),
            ColumnNotFoundError,
            "x_cols: .*'lable'; did you mean 'label'",
        ),
        (
            lambda f: f.cdcov("a", "zzz"),
            ColumnNotFoundError,
            "y_cols: .*'zzz'; the frame has 'a', 'b'",
        ),
        (
            lambda f: f.cdcov("a", "b", group_by="Arm"),
            ColumnNotFoundError,
            "group_by: .*mean 'arm'",
        ),
        (
            lambda f: f.ced("a", sample="zzz"),
            ColumnNotFoundError,
            "sample: there is no column 'zzz'",
        ),
        (lambda f: f.cdcov(pl.col("zzz") + 1, "a"), ColumnNotFoundError, "zzz"),
        (lambda f: f.cdcov([], "a"), ValueError, "x_cols selects no columns"),
        (lambda f: f.cdcov("a", cs.date()), ValueError, "y_cols selects no columns.*selector"),
        (
            lambda f: f.cdcov([A, A**2], "b"),
            ValueError,
            "x_cols has the same name twice.*alias.*'a'",
        ),
        (lambda f: f.cdcov(FRAME["a"], "b"), TypeError, "x_cols takes a column name.*not Series"),
        (lambda f: f.ced("a", sample=FRAME), TypeError, "sample takes .*not DataFrame"),
        (lambda f: f.cdcov(0, 1), TypeError, "x_cols takes a column name.*not int"),
        (lambda f: f.cdcov("a", "b", group_by=A.alias("n")), ValueError, r'alias\("n_key"\)'),
        (lambda f: f.ced("a"), ValueError, "exactly one of sample=.*other="),
        (lambda f: f.cmmd("a", sample="arm", other=FRAME), ValueError, "exactly one of"),
        (lambda f: f.ced(["a", "arm"], sample=pl.col("arm")), ValueError, "sample column 'arm'"),
        (lambda _: A.copula.cdcov("b", group_by="arm"), TypeError, r"agg\(\) or \.over"),
        (lambda _: A.copula.ced(other=FRAME), TypeError, "call it on the frame"),
        (lambda _: A.copula.ced(), TypeError, "sample takes a column name"),
        (lambda _: A.copula.cdcov("b", kernel="linear"), TypeError, "'kernel'; its options are"),
    ],
)
def test_faulty_columns_raise_at_once(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(FRAME.lazy().copula)
