import numpy as np
import polars as pl
import pytest
import vl_convert
from helpers import read

import polars_copula as copula

ODD = ["^a.*$", "b.c[0]", 'd"); e("']


def svg(chart):
    return vl_convert.vegalite_to_svg(chart.to_dict())


def test_the_heatmap_puts_related_columns_side_by_side_and_mutes_the_rest():
    rng = np.random.default_rng(0)
    values = np.tile(rng.normal(size=(200, 2)), 3) + rng.normal(size=(200, 6)) / 2
    chart = copula.plot.heatmap(
        copula.screen(pl.DataFrame(values, schema=list("apbqcr"))), alpha=1e-3
    )
    order = chart.to_dict()["encoding"]["x"]["scale"]["domain"]
    assert {frozenset(order[:3]), frozenset(order[3:])} == {frozenset("abc"), frozenset("pqr")}
    assert chart.data["significant"].sum() == 12


def test_a_wide_heatmap_keeps_the_strongest_columns_and_says_so():
    frame = pl.DataFrame(np.random.default_rng(0).random((40, 120))).with_columns(z="column_99")
    chart = copula.plot.heatmap(copula.screen(frame))
    assert "z" in chart.data["x"]
    assert "of 14,520 cells" in svg(chart)


def test_groups_and_targets_are_drawn():
    result = read("penguins").lazy().copula.screen(y_cols="sex", group_by="species")
    assert "Chinstrap" in svg(copula.plot.heatmap(result))
    assert "Gentoo: body_mass_g ~ sex" in svg(copula.plot.ranking(result))


def test_names_and_labels_stay_text():
    frame = pl.DataFrame(dict(zip(ODD, [range(30), range(30), ODD * 10], strict=True)))
    result = copula.screen(frame)
    for chart in (
        copula.plot.heatmap(result),
        copula.plot.ranking(result),
        copula.plot.pair(frame, ODD[2], ODD[1]),
    ):
        assert ODD[0] in svg(chart)


def test_the_density_is_flat_under_independence_whatever_the_ties():
    x, y = np.meshgrid([0] * 90 + list(range(1, 31)), np.arange(100))
    chart = copula.plot.pair(pl.DataFrame({"x": x.ravel(), "y": y.ravel()}), "x", "y")
    np.testing.assert_allclose(chart.data["density"], 1)
    assert chart.data["x2"].min() == 0.75


def test_wrong_input_names_the_cause():
    frame = pl.DataFrame({"a": range(9), "text": ["1,5"] * 8 + ["2"], "none": [None] * 9})
    with pytest.raises(ValueError, match="result of screen"):
        copula.plot.heatmap(frame)
    with pytest.raises(ValueError, match="no tested pair"):
        copula.plot.ranking(copula.screen(frame))
    with pytest.raises(ValueError, match="numbers as text"):
        copula.plot.pair(frame, "a", "text")
    with pytest.raises(ValueError, match="nothing to draw"):
        copula.plot.pair(frame, "a", "none")
