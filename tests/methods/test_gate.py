"""The drift gate, eager and lazy."""

import pickle

import polars as pl
import pytest
from helpers import read
from polars.testing import assert_frame_equal

import polars_copula as copula

PENGUINS = read("penguins").sample(fraction=1, shuffle=True, seed=0).with_row_index()
REFERENCE, BATCH = PENGUINS[:172], PENGUINS[172:]
SPOILT = BATCH.with_columns(pl.col("body_mass_g") / 1000)


def test_a_good_batch_comes_back_as_it_was():
    for batch in BATCH, BATCH.to_pandas():
        assert copula.assert_no_drift(batch, REFERENCE) is batch
    assert_frame_equal(BATCH.lazy().copula.assert_no_drift(REFERENCE, "year").collect(), BATCH)


def test_the_error_lists_the_drift_carries_the_report_and_pickles():
    with pytest.raises(copula.DriftError, match="'body_mass_g' where species = 'Adelie'") as caught:
        SPOILT.copula.assert_no_drift(REFERENCE, group_by="species")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert str(copy) == str(caught.value)
    assert_frame_equal(copy.report, SPOILT.copula.drift(REFERENCE, group_by="species"))


def test_a_long_list_is_cut_short():
    batch = BATCH.with_columns(pl.lit(1).alias(f"new{i}") for i in range(30))
    with pytest.raises(copula.DriftError, match="and 10 more"):
        batch.copula.assert_no_drift(REFERENCE)


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_a_sink_is_not_completed(tmp_path, engine):
    target = tmp_path / "out.parquet"
    gated = SPOILT.lazy().copula.assert_no_drift(REFERENCE.lazy())
    for query in gated, gated.select("sex").filter(sex="male").head(5):
        with pytest.raises(copula.DriftError) as caught:
            query.sink_parquet(target, engine=engine)
        assert caught.value.report["x"][0] == "body_mass_g"
        assert not target.exists() or target.stat().st_size == 0
    BATCH.lazy().copula.assert_no_drift(REFERENCE).sink_parquet(target, engine=engine)
    assert_frame_equal(pl.read_parquet(target), BATCH)


def test_an_empty_lazy_batch_raises():
    with pytest.raises(copula.DriftError, match="the batch is empty"):
        BATCH.lazy().filter(year=0).copula.assert_no_drift(REFERENCE).collect()


@pytest.mark.parametrize(
    ("batch", "reference", "message"),
    [
        (BATCH.head(3), REFERENCE, "'species': fewer than 4 values in the batch"),
        (*(side.cast({"year": pl.String}) for side in (BATCH, REFERENCE)), "numbers as text"),
        (*(side.with_columns(tags=[1]) for side in (BATCH, REFERENCE)), "cannot be ranked"),
    ],
)
def test_unchecked_columns_raise_unless_ignored(batch, reference, message):
    with pytest.raises(copula.DriftError, match=message):
        batch.copula.assert_no_drift(reference)
    assert batch.copula.assert_no_drift(reference, on_unchecked="ignore") is batch


def test_small_segments_and_empty_columns_pass():
    batch, reference = (side.with_columns(unused=None) for side in (BATCH, REFERENCE))
    assert batch.copula.assert_no_drift(reference, group_by=["species", "sex"]) is batch
    with pytest.raises(ValueError, match="on_unchecked must be one of"):
        batch.copula.assert_no_drift(reference, on_unchecked="warn")
