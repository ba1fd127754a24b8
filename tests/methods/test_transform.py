"""The copula transform."""

import naive
import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from helpers import mixed_frame, numbers, read
from polars.testing import assert_frame_equal

import polars_copula as copula

FRAME = mixed_frame(60)
ORDERED = FRAME.select(~cs.string()).columns


def test_ordered_columns_become_mid_ranks_and_labels_stay():
    result = copula.transform(FRAME)
    np.testing.assert_allclose(result[ORDERED].to_numpy(), naive.coordinates(FRAME, ORDERED))
    assert result.columns == FRAME.columns
    assert result.select(cs.string()).equals(FRAME.select(cs.string()))
    assert copula.transform(FRAME, "a").drop("a").equals(FRAME.drop("a"))


def test_missing_values_stay_missing_and_do_not_count():
    frame = pl.DataFrame({"a": [np.inf, np.nan, 1, None, -np.inf, 1], "none": None})
    result = copula.transform(frame)
    assert result["a"].to_list() == [0.875, None, 0.5, None, 0.125, 0.5]
    assert (result["none"].dtype, result["none"].count()) == (pl.Float64, 0)
    assert copula.transform(frame.clear()).schema == result.schema


def test_the_tests_work_on_these_values():
    raw = copula.cdcov(copula.transform(FRAME), ["a", "five"], "b", ranks=False, test=None)
    ranked = copula.cdcov(FRAME, ["a", "five"], "b", test=None)
    np.testing.assert_allclose(numbers(raw), numbers(ranked))


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_grouped_equals_looped_equals_expression(engine):
    penguins, cols = read("penguins").with_row_index(), ["body_mass_g", "bill_depth_mm"]
    looped = pl.concat(copula.transform(part, cols) for part in penguins.partition_by("sex"))
    for query in (
        penguins.lazy().copula.transform(cols, group_by="sex"),
        penguins.lazy().with_columns(pl.col(cols).copula.transform().over("sex")),
    ):
        assert_frame_equal(query.collect(engine=engine), looped.sort("index"))


def test_group_keys_are_never_overwritten():
    expected = copula.transform(
        FRAME, [name for name in ORDERED if name != "five"], group_by="five"
    )
    assert expected["five"].equals(FRAME["five"])
    for cols in None, ~cs.string(), pl.exclude(pl.String):
        assert_frame_equal(copula.transform(FRAME, cols, group_by="five"), expected)
    by_label = copula.transform(FRAME["a", "arm"], pl.all(), group_by="arm")
    assert by_label["arm"].equals(FRAME["arm"])
    with pytest.raises(ValueError, match="overwrite the group key 'five'; leave it out"):
        copula.transform(FRAME, ["a", "five"], group_by="five")


@pytest.mark.parametrize("keys", [None, "arm"])
def test_arrays_and_structs_go_element_by_element(keys):
    def nest(frame):
        square = pl.concat_arr("a", "b", "c", "d").reshape((-1, 2, 2))
        return frame.select("arm", square=square, struct=pl.struct("five", pl.concat_arr("a", "b")))

    expected = nest(copula.transform(FRAME, group_by=keys))
    assert_frame_equal(copula.transform(nest(FRAME), group_by=keys), expected)


def test_labels_are_refused():
    with pytest.raises(TypeError, match=r"column 'arm' holds labels.*pl\.Enum"):
        copula.transform(FRAME, "arm")
    with pytest.raises(TypeError, match="column 'arm' holds labels"):
        FRAME.select(pl.col("arm").copula.transform())
    with pytest.raises(ValueError, match="no ordered column"):
        copula.transform(FRAME.select(cs.string()))
