"""`copula.index` and its chart."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_copula as copula

FRAME = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), ["a", "b", "e"]).with_columns(
    y=pl.col("a") - pl.col("b") + pl.col("e"),
    g=pl.Series(["p", None] * 200),
    h=pl.Series([1, 1, None, None] * 100),
)
FIT = FRAME.copula.single_index(["a", "b"], "y")
INDEX = FRAME.select(copula.index(FIT)).to_series()


def index_of(frame, fit, *args, **kwargs):
    return frame.lazy().select(copula.index(fit, *args, **kwargs)).collect().to_series()


def test_it_is_the_weighted_sum_and_null_where_a_predictor_is_missing():
    assert INDEX.to_numpy() == pytest.approx(
        FRAME["a", "b"].to_numpy() @ FIT["estimate"].to_numpy()
    )
    new = pl.DataFrame({"b": [1, None, 0], "a": [0.0, 1.0, np.nan]})
    assert index_of(new, FIT).to_list() == [FIT["estimate"][1], None, None]
    assert_series_equal(index_of(FRAME, FRAME.lazy().copula.single_index(["a", "b"], "y")), INDEX)


@pytest.mark.parametrize("names", [("^a.*$", "*"), ("a.b", "x[0]"), ("n", ""), ("term", "{x}'\"")])
def test_names_stay_text(names):
    frame = FRAME.select("a", "b", "y").rename(dict(zip("ab", names, strict=True)))
    fit = frame.copula.single_index(names, "y")
    assert fit["term"].to_list() == list(names)
    assert_series_equal(index_of(frame, fit), INDEX)
    assert copula.plot.index(frame, fit, names[1]).data["y"][0] in FRAME["b"]


def test_arrays_structs_and_booleans():
    frame = FRAME.select("y", v=pl.concat_arr("a", "b"), s=pl.struct(up=pl.col("e") > 0))
    fit = frame.copula.single_index(["v", "s"], "y")
    assert fit["term"].to_list() == ["v[0]", "v[1]", "s.up"]
    assert index_of(frame, fit).var() == pytest.approx(1)


def test_an_expression_is_never_mistaken_for_its_column():
    x_cols = [pl.col("a") * 10, "b"]
    fit = FRAME.copula.single_index(x_cols, "y")
    assert fit["term"].to_list() == ["f(a)", "b"]
    assert_series_equal(index_of(FRAME, fit, x_cols), INDEX)
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="x_cols"):
        index_of(FRAME, fit)


def test_a_missing_or_mistyped_column_is_named():
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="'a'"):
        index_of(FRAME.select("y"), FIT)
    with pytest.raises(TypeError, match="'b'"):
        index_of(FRAME.cast({"b": pl.String}), FIT)


def test_groups_null_keys_and_unseen_groups():
    fit = FRAME.copula.single_index(["a", "b"], "y", group_by=["g", "h"])
    variances = FRAME.group_by("g", "h").agg(copula.index(fit).var())["index"]
    assert variances.to_list() == pytest.approx([1] * 4)
    new = FRAME.head(3).with_columns(
        g=pl.Series(["p", "new", "p"], dtype=pl.Categorical),
        h=pl.Series([1, 1, 7], dtype=pl.Int8),
    )
    assert index_of(new, fit).to_list() == [index_of(FRAME, fit)[0], None, None]


def test_keys_that_are_expressions():
    key = pl.col("e") > 0
    fit = FRAME.copula.single_index(["a", "b"], "y", group_by=key)
    assert index_of(FRAME.filter(key), fit, group_by=key).var() == pytest.approx(1)


def test_what_is_no_fit_is_refused():
    with pytest.raises(ValueError, match="result of single_index"):
        copula.index(FRAME)
    with pytest.raises(ValueError, match="no estimates: fewer than 8"):
        copula.index(FRAME.head(5).copula.single_index(["a", "b"], "y"))
    with pytest.raises(ValueError, match="term twice"):
        copula.index(pl.concat([FIT, FIT]))


def test_the_chart_thins_points_but_takes_its_trend_from_all_rows():
    many = pl.concat([FRAME] * 50).with_columns(y=copula.index(FIT) * 2)
    chart = copula.plot.index(many, FIT, "y")
    trend = chart.data.filter("trend")
    assert chart.data.height <= 4030
    assert trend.height == 30
    assert trend["y"].to_numpy() == pytest.approx(2 * trend["index"].to_numpy())
    assert chart.to_dict()["layer"][0]["encoding"]["y"]["title"] == "y"


def test_the_chart_has_strips_for_labels_and_panels_for_groups():
    fit = FRAME.copula.single_index(["a", "b"], "y", group_by="g")
    spec = copula.plot.index(FRAME, fit, pl.col("y") > 0).to_dict()
    assert spec["facet"]["sort"] == ["null", "p"]
    assert spec["spec"]["layer"][0]["encoding"]["y"]["sort"] == ["false", "true"]
