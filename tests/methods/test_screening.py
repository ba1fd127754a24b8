import itertools

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from helpers import read
from polars.testing import assert_frame_equal
from scipy.stats import false_discovery_control

import polars_copula as copula


def noise(rows, columns, *, zeros=0.0, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.exponential(size=(columns, rows)) * (rng.random((columns, rows)) >= zeros)
    return pl.DataFrame({f"c{index}": column for index, column in enumerate(values)})


def mixed(rows, seed=0):
    """Every kind of column, some related, some with missing values, some that cannot be tested."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=rows)

    def gapped(values):
        return np.where(rng.random(rows) < 0.1, np.nan, values)

    return pl.DataFrame(
        {
            "a": a,
            "square": a**2 + 3 * rng.normal(size=rows),
            "gaps": gapped(rng.normal(size=rows)),
            "nulls": pl.Series(gapped(rng.normal(size=rows)), nan_to_null=True),
            "tied gaps": gapped(rng.integers(0, 6, rows)),
            "five": rng.integers(0, 5, rows),
            "flag": rng.random(rows) < 0.4,
            "rare": rng.random(rows) < 0.15,
            "sparse": rng.random(rows) * (rng.random(rows) < 0.1),
            "label": rng.choice(list("pqr"), rows),
            "kind": rng.choice(list("uv"), rows),
            "^c.*$": np.ones(rows),
            "empty": pl.Series([None] * rows, dtype=pl.Float64),
            "far": np.append(np.inf, rng.normal(size=rows - 1)),
            "id": [f"row-{index}x" for index in range(rows)],
        }
    )


def assert_rows_equal_single_calls(frame, result, entries=None, method="cdcov", **options):
    exact = cs.exclude("x", "y", "p_value", "note")
    for row in result.iter_slices(1):
        x, y = (entries[row[side][0]] if entries else row[side][0] for side in "xy")
        single = getattr(copula, method)(frame, x, y, **options)
        assert_frame_equal(
            row.select(single.select(exact).columns), single.select(exact), abs_tol=1e-7
        )
        assert (row["note"][0] is None) == (single["note"][0] is None)
        tolerance = 0.3 if row["test"][0] == "permutation" else 1e-6
        assert_frame_equal(row[["p_value"]], single[["p_value"]], rel_tol=tolerance, abs_tol=0)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (60, {}),
        (500, {}),
        (9, {"estimator": "classical"}),
        (60, {"ranks": False, "estimator": "unbiased"}),
        (60, {"test": "permutation"}),
        (60, {"test": "conservative"}),
        (60, {"test": None}),
        (60, {"test": "asymptotic"}),
        (60, {"method": "chsic"}),
        (500, {"method": "chsic"}),
        (520, {"method": "chsic", "kernel": "exponential", "y_kernel": "gaussian"}),
        (60, {"method": "chsic", "kernel": "laplacian", "y_kernel": "linear", "ranks": False}),
    ],
)
def test_each_row_equals_the_single_call(rows, options):
    frame = mixed(rows)
    result = copula.screen(frame, **options)
    assert set(result.select("x", "y").rows()) == set(itertools.combinations(frame.columns, 2))
    assert_rows_equal_single_calls(frame, result, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"confidence": 0.9},
        {"estimator": "linear", "block_size": 20},
        {"method": "chsic", "bandwidth": [0.1, 0.4]},
    ],
)
def test_options_that_need_the_rows_themselves(options):
    frame = mixed(80).select("a", "square", "gaps", "label")
    assert_rows_equal_single_calls(frame, copula.screen(frame, **options), **options)


@pytest.mark.parametrize("rows", [50, 450])
@pytest.mark.parametrize("method", ["cdcov", "chsic"])
def test_mappings_test_each_entry_as_a_vector(rows, method):
    frame = mixed(rows).hstack(noise(rows, 6)).with_columns(array=pl.concat_arr("c4", "c5"))
    entries = {
        "first": ["a", "c0"],
        "second": ["square", "c1"],
        "mixed": ["label", "c2"],
        "gapped": ["gaps", "c3"],
        "one": "five",
        "array": "array",
        "kind": "kind",
    }
    result = copula.screen(frame, entries, method=method)
    assert result.height == 21
    assert result["spearman"].null_count() == 21
    assert_rows_equal_single_calls(frame, result, entries, method)


def test_entries_that_share_a_column_get_a_note():
    result = copula.screen(noise(30, 3), {"both": ["c0", "c1"], "last": "c2"}, {"target": "c0"})
    assert result["x"].to_list() == ["last", "both"]
    assert result["p_value"][1] is None
    assert "share a column" in result["note"][1]


def test_a_target_against_all_other_columns():
    frame = read("breast_cancer")
    result = frame.copula.screen(y_cols="diagnosis")
    assert set(result["x"]) == set(frame.columns) - {"diagnosis"}
    assert_rows_equal_single_calls(frame, result.tail(4))


def test_selectors_skip_the_group_keys():
    result = read("penguins").copula.screen(cs.integer(), group_by="year")
    assert result.select("x", "y").unique().rows() == [("flipper_length_mm", "body_mass_g")]


def test_spearman_is_on_the_complete_rows():
    frame = mixed(70).select("a", "square", "gaps", "tied gaps", "flag").fill_nan(None)
    for x, y, spearman in copula.screen(frame).select("x", "y", "spearman").rows():
        complete = frame.select(x, y).drop_nulls().cast(pl.Float64)
        assert spearman == pytest.approx(complete.select(pl.corr(x, y, method="spearman")).item())


def test_noted_rows_come_last_and_are_not_tests():
    result = copula.screen(mixed(60).select("a", "square", "five", "^\\^c.*$", "empty", "id"))
    assert result["p_value"].is_null().to_list() == [False] * 3 + [True] * 12
    assert result["note"].tail(12).null_count() == 0
    np.testing.assert_allclose(
        result["p_adjusted"][:3], false_discovery_control(result["p_value"][:3])
    )
    assert "identifiers" in result.filter(x="a", y="id")["note"].item()


@pytest.mark.parametrize("method", ["cdcov", "chsic"])
@pytest.mark.parametrize("sizes", [[2, 30, 45, 12, 60], [40, 30_000, 3, 50]])
def test_grouped_equals_looped_and_is_adjusted_as_one(method, sizes):
    keys = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    frame = mixed(len(keys)).select(
        "a", "square", "gaps", "five", "label", "nulls", "flag", key=keys
    )
    frame = frame.with_columns(pl.col("key").replace(0, None))
    result = copula.screen(frame, method=method, group_by="key")
    looped = pl.concat(
        copula.screen(part.drop("key"), method=method).select(
            pl.lit(key, pl.Int64).alias("key"), pl.all()
        )
        for (key,), part in frame.sort("key").group_by("key", maintain_order=True)
    )
    assert result["key"].to_list() == looped["key"].to_list()
    ours, theirs = (own.sort("key", "x", "y") for own in (result, looped))
    assert_frame_equal(*(own.drop("p_value", "p_adjusted") for own in (ours, theirs)), abs_tol=1e-7)
    errors = (ours["p_value"] / theirs["p_value"] - 1).abs()
    assert (errors < ours["test"].replace_strict({"permutation": 0.4}, default=1e-6)).all()
    tested = result.drop_nulls("p_value")
    np.testing.assert_allclose(tested["p_adjusted"], false_discovery_control(tested["p_value"]))


def related(rows, columns, **options):
    frame = noise(rows, columns, **options)
    return frame.with_columns(
        pl.col(f"c{i}") + pl.col(f"c{i + 1}") * (i / 10) for i in range(0, 30, 2)
    )


@pytest.mark.parametrize("adjust", ["bh", "by", "holm", "bonferroni", None])
def test_top_and_max_p_equal_the_filtered_whole(adjust):
    frame = related(80, 600).with_columns(key=pl.int_range(80) % 2, twin="c20", triplet="c20")
    call = frame.lazy().copula.screen
    whole = call(adjust=adjust, group_by="key").collect()
    top = whole.filter(pl.int_range(pl.len()).over("key") < 2)
    assert_frame_equal(call(adjust=adjust, group_by="key", top=2).collect(), top)
    for max_p in 0.05, 0.9:
        kept = call(adjust=adjust, group_by="key", max_p=max_p).collect()
        assert_frame_equal(kept, whole.filter(pl.col("p_adjusted") <= max_p))
        assert kept.height > 0


def test_lazy_knows_its_schema_and_later_steps_do_not_change_the_tests():
    frame = mixed(40)
    eager, lazy = copula.screen(frame), frame.lazy().copula.screen()
    assert lazy.collect_schema() == eager.schema
    assert eager.columns[6:] == [
        "spearman",
        "statistic",
        "coefficient",
        "p_value",
        "p_adjusted",
        "note",
    ]
    assert_frame_equal(lazy.filter(x="five").collect(), eager.filter(x="five"))
    assert copula.screen(frame.clear())["note"].str.contains("fewer than 4").all()
    assert copula.screen(frame.clear(), group_by="kind").is_empty()


def test_row_order_changes_nothing():
    frame = related(200, 60, zeros=0.9)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    first, second = (copula.screen(own).sort("x", "y") for own in (frame, shuffled))
    assert_frame_equal(first, second, abs_tol=1e-7)


def test_a_result_too_large_for_memory_is_refused_at_once():
    wide = pl.LazyFrame(schema=dict.fromkeys(map(str, range(100_000)), pl.Float64))
    with pytest.raises(MemoryError, match=r"top= or max_p="):
        copula.screen(wide)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ced"}, "method must be one of"),
        ({"adjust": "fdr"}, "adjust must be one of"),
        ({"top": 0}, "top must be at least 1"),
        ({"max_p": 5}, "max_p must lie"),
        ({"max_p": 0.1, "test": None}, "max_p needs p-values"),
        ({"bandwidth": 0.2}, 'method="chsic"'),
        ({"executor": 4}, "get_executor"),
        ({"x_cols": "c0"}, "two different columns"),
        ({"x_cols": {}}, "empty mapping"),
        ({"x_cols": {1: "c0"}}, "must be strings"),
    ],
)
def test_faults_in_the_call_name_the_cure(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        copula.screen(noise(10, 3).lazy(), **options)


def test_a_planted_parabola_comes_first():
    frame = noise(1000, 200)
    frame = frame.with_columns(c7=(pl.col("c3").rank() / 500 - 1) ** 2 + pl.col("c7") / 2)
    first = copula.screen(frame).row(0, named=True)
    assert (first["x"], first["y"]) == ("c3", "c7")
    assert abs(first["spearman"]) < 0.1


@pytest.mark.parametrize("shared", [0.3, 1.0])
def test_one_pair_is_found_among_sparse_columns(shared):
    frame = noise(1000, 500, zeros=0.95)
    copied = pl.when(pl.int_range(1000) < 1000 * shared).then("c3").otherwise("c7")
    found = copula.screen(frame.with_columns(c7=copied), max_p=0.05)
    assert found.select("x", "y").rows() == [("c3", "c7")]


@pytest.mark.parametrize(("rows", "zeros"), [(10, 0), (200, 0), (300, 0.95)])
def test_p_values_on_noise_are_valid(rows, zeros):
    p = copula.screen(noise(rows, 300, zeros=zeros, seed=1))["p_value"].drop_nulls()
    for level in 0.05, 0.005, 0.0005:
        expected = level * len(p)
        assert (p <= level).sum() <= 1.3 * expected + 3 * expected**0.5
