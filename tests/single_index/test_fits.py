"""`single_index` as users call it."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from helpers import read
from polars.testing import assert_frame_equal

import polars_copula as copula
from polars_copula.core.single_index import search
from studies import single_index as study

X = ["a", "b", "c"]
INFERENCE = ["std_error", "ci_low", "ci_high", "p_value"]
BETA = np.array([0.8, -0.6, 0])


def data(rows=300, seed=0):
    frame = pl.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), [*X, "e"])
    t = 0.8 * pl.col("a") - 0.6 * pl.col("b")
    return frame.with_columns(t=t, y=t + t**2 + pl.col("e") / 2)


def angle(fit):
    return study.angles(fit["estimate"].to_numpy()[None], BETA)[0]


def has_no_inference(fit):
    return fit.select(INFERENCE).null_count().row(0) == (fit.height,) * 4


def test_columns_and_levels():
    fit = copula.single_index(data(), X, "y")
    whole = ["statistic", "coefficient", "fit_p_value", "note"]
    assert fit.columns == ["term", "n", "estimate", *INFERENCE, *whole]
    assert angle(fit) < 5
    assert fit["estimate"][0] > 0
    assert fit["note"].null_count() == 3
    narrow = data().copula.single_index(X, "y", confidence=0.5)
    assert (narrow["ci_low"] > fit["ci_low"]).all()
    bare = data().copula.single_index(X, "y", confidence=None)
    assert_frame_equal(bare, fit.drop("ci_low", "ci_high"))


@pytest.mark.parametrize("digits", [0, 9])
def test_row_order_and_increasing_maps_of_y_change_nothing(digits):
    frame = data().select(pl.all().round(digits))
    other = frame.sort("y").with_columns(pl.col("y").exp())
    fits = (own.copula.single_index(X, "y") for own in (frame, other))
    assert_frame_equal(*fits, check_exact=True)


@pytest.mark.parametrize("scales", [(1e-6, 1e9, 1), (1e-200, 1e200, 3)])
def test_scales_change_only_the_units(scales):
    plain = data().copula.single_index(X, "y")
    scaled = data().with_columns((pl.col(n) + 50) * s for n, s in zip(X, scales, strict=True))
    fit = scaled.copula.single_index(X, "y")
    units = pl.col("estimate", *INFERENCE[:3]) * pl.Series(scales, dtype=pl.Float64, strict=False)
    assert_frame_equal(fit.with_columns(units), plain)


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_grouped_equals_looped_equals_lazy(engine):
    keys = [None, "p", "q", "tiny"]
    parts = [
        data(rows, rows).with_columns(g=pl.lit(key, pl.String))
        for key, rows in zip(keys, (1500, 200, 2500, 5), strict=True)
    ]
    lazy = pl.concat(parts).lazy().copula.single_index(X, "y", group_by="g")
    grouped = lazy.collect(engine=engine)
    assert grouped.schema == lazy.collect_schema()
    assert grouped["g"].unique(maintain_order=True).to_list() == keys
    looped = pl.concat(part.copula.single_index(X, "y") for part in parts)
    assert_frame_equal(grouped.drop("g"), looped, rel_tol=1e-5, abs_tol=1e-12)


def test_missing_rows_are_left_out():
    holes = data(2).with_columns(a=pl.Series([None, 1.0]), y=pl.Series([1.0, np.nan]))
    fit = pl.concat([holes, data()]).copula.single_index(X, "y")
    assert_frame_equal(fit, data().copula.single_index(X, "y"))


@pytest.mark.parametrize(
    "y",
    [
        pl.when(pl.col("y") > 1).then(pl.lit("high")).otherwise(pl.lit("low")),
        pl.col("y") > 1,
        (pl.col("y").rank() // 10).cast(pl.String).cast(pl.Categorical),
        ["y", "e", (pl.col("t") ** 2).alias("u"), pl.lit(1).alias("same")],
        pl.concat_arr(pl.col("y") + k * pl.col("e") for k in range(8)),
    ],
    ids=["labels", "Boolean", "200 labels", "columns", "Array"],
)
def test_kinds_of_response(y):
    fit = data(2000).copula.single_index(X, y)
    assert angle(fit) < 6
    assert fit["std_error"].null_count() == 0


def test_many_rows_with_progress(capsys):
    fit = data(70_000).copula.single_index(X, "y", progress=True)
    assert (abs(fit["estimate"] - BETA) < 4 * fit["std_error"]).all()
    assert "search" in capsys.readouterr().err


def test_one_predictor_gives_the_only_direction():
    fit = data().copula.single_index("a", "y").row(0, named=True)
    assert fit["estimate"] == pytest.approx(1 / data()["a"].std())
    assert fit["p_value"] == fit["fit_p_value"]
    assert fit["fit_p_value"] == pytest.approx(data().copula.chsic("a", "y")["p_value"][0])


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (data().with_columns(c="a"), "'a', 'c' are collinear"),
        (data().with_columns(c=pl.col("t").cast(pl.Float32)), "'a', 'b', 'c' are collinear"),
        (data().with_columns(b=0.3), "leave out 'b'"),
        (data().with_columns(b=pl.col("b").shift(fill_value=np.inf)), "infinite values in 'b'"),
        (data().with_columns(y=1), "y is constant"),
        (data().with_columns(y=pl.col("y").shift(fill_value=np.inf)), "use ranks=True"),
        (data().with_columns(pl.col("y").cast(pl.String)), "numbers as text"),
        (data(11), "fewer than 12 complete rows"),
        (data(11).clear(), "too few for 'a', 'b', 'c'"),
    ],
)
def test_faults_in_the_data_give_noted_nulls(frame, words):
    fit = frame.copula.single_index(X, "y", ranks=False)
    assert fit["term"].to_list() == X
    assert words in fit["note"][0]
    assert fit.select(cs.float().is_null().all()).row(0) == (True,) * 8


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (data().with_columns(y="e"), "not identified"),
        (data(1000).with_columns(y=pl.col("a") ** 2 + pl.col("b") ** 2), "distant direction"),
        (data(1000).with_columns(y=pl.col("a") * pl.col("b")), "distant direction"),
        (data().with_columns(pl.col("c").shift(fill_value=500)), "variance of 'c'"),
    ],
)
def test_doubtful_directions_get_no_intervals(frame, words):
    fit = frame.copula.single_index(X, "y")
    assert fit["estimate"].null_count() == 0
    assert has_no_inference(fit)
    assert words in fit["note"][0]


def test_an_unfinished_search_gets_no_intervals(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS", 0)
    fit = data().copula.single_index(X, "y")
    assert has_no_inference(fit)
    assert "did not converge" in fit["note"][0]


def test_dummies_alone_get_no_intervals():
    fits = study.fit(study.simulate(study.MODELS["t² + ε"], 2000, 5, 6, "binary", (3, 2, 1)))
    assert fits["estimate"].null_count() == 0
    assert fits["std_error"].is_null().all()
    assert fits["note"].str.contains("at most 5 values").all()


def test_intervals_allow_for_the_bias_of_predictors_that_are_not_normal():
    frame = study.simulate(study.MODELS["t + ε"], 10_000, 5, 6, "uniform", (3, 2, 1))
    fits = study.fit(frame)
    assert study.coverage(fits, (3, 2, 1))[0] > 0.9
    assert fits["note"].str.contains("estimated bias").all()


def test_faults_in_the_call_raise():
    penguins = read("penguins").lazy()
    with pytest.raises(TypeError, match=r"'island'.*to_dummies"):
        penguins.copula.single_index(["body_mass_g", "island"], "species")
    with pytest.raises(ValueError, match="confidence"):
        penguins.copula.single_index("body_mass_g", "species", confidence=95)
    with pytest.raises(ValueError, match="alias"):
        penguins.copula.single_index("year", "sex", group_by=pl.col("island").alias("term"))


@pytest.mark.parametrize(("name", "printed"), [("t² + ε", 10.2), ("t + Cauchy", 26.0)])
def test_angles(name, printed):
    fits = study.fit(study.simulate(study.MODELS[name], 200, 10, 50))
    angles = study.angles(study.matrix(fits, "estimate"))
    assert angles.mean() == pytest.approx(printed, abs=3 * angles.std() / 50**0.5)


def test_coverage():
    covered, given = study.coverage(study.fit(study.simulate(study.MODELS["t² + ε"], 400, 5, 150)))
    assert 0.92 <= covered <= 0.97
    assert given > 0.98


def test_level_on_noise():
    assert 0.015 <= study.rejection_rate("normal", 60, 3, 300) <= 0.085
