"""pandas and Arrow tables, and what lazy calls read and when."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import METHODS, call, mixed_frame, read, row
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import polars_copula as copula

FRAME = mixed_frame(80)
HEALTH = ["excellent", "good", "fair", "poor"]


def watched(frame, reads):
    """Return a lazy frame that appends the columns of each read to `reads`."""

    def scan(columns, predicate, _rows, _batch_size):
        reads.append(sorted(columns or frame.columns))
        yield frame.filter(True if predicate is None else predicate).select(columns or pl.all())

    return register_io_source(scan, schema=frame.schema)


@pytest.mark.parametrize("method", METHODS)
def test_pandas_and_arrow_equal_polars(method):
    penguins = read("penguins")
    arguments = ["bill_depth_mm", "body_mass_g", "island"], "sex"
    expected = call(method, penguins, *arguments, group_by="year")
    table = penguins.to_pandas()
    for other in (
        table,
        table.convert_dtypes(),
        table.sample(frac=1, random_state=0),
        table.set_index("year"),
        table.astype({"island": "category", "sex": "category"}),
        penguins.to_arrow(),
        penguins.to_arrow().to_reader(max_chunksize=50),
    ):
        assert_frame_equal(call(method, other, *arguments, group_by="year"), expected)


def test_a_pandas_row_index_is_no_column():
    shuffled = FRAME.to_pandas().sample(frac=1, random_state=0)
    assert copula.transform(shuffled).columns == FRAME.columns


def test_an_ordered_categorical_stays_ordered():
    health = read("rand_health").with_columns(
        pl.when(pl.col("mdvis") != 3).then(pl.col("health", "health_code"))
    )
    table = health.to_pandas().astype({"health": pd.CategoricalDtype(HEALTH, ordered=True)})
    expected = copula.cdcov(health, pl.col("health_code").alias("health"), "disea")
    chunked = pa.concat_tables([pa.table(table[:500]), pa.table(table[500:])])
    for other in table, chunked:
        assert_frame_equal(copula.cdcov(other, "health", "disea"), expected)
    assert row(copula.cdcov(table[:0], "health", "disea"))["n"] == 0


def test_an_unordered_categorical_of_numbers_is_labels():
    table = FRAME.to_pandas().astype({"five": "category"})
    expected = copula.cdcov(FRAME, pl.col("five").cast(pl.String).cast(pl.Categorical), "a")
    assert_frame_equal(copula.cdcov(table, "five", "a"), expected)


def test_a_pandas_period_is_refused_with_a_cure_that_works():
    table = FRAME.to_pandas().assign(month=pd.period_range("2020", periods=80, freq="M"))
    with pytest.raises(TypeError, match=r"column 'month'.*\.ext\.storage\(\)"):
        copula.cdcov(table, "month", "a")
    assert row(copula.cdcov(table, pl.col("month").ext.storage(), "a"))["n"] == 80
    assert copula.transform(table)["a"].max() < 1


@pytest.mark.parametrize(
    "wrong", [{"a": [1]}, np.ones((9, 2)), FRAME["a"], pd.Series([1]), "f.csv"]
)
def test_other_objects_are_refused(wrong):
    with pytest.raises(TypeError, match="frame must be a Polars DataFrame"):
        copula.cdcov(wrong, "a", "b")
    with pytest.raises(TypeError, match="other must be a Polars DataFrame"):
        copula.ced(FRAME, "a", other=wrong)


@pytest.mark.parametrize("method", METHODS)
def test_a_lazy_call_reads_only_its_columns_and_only_at_collect(method):
    reads = []
    query = call(method, watched(FRAME, reads), pl.col("^[ab]$"), "trio", group_by="arm")
    expected = call(method, FRAME, ["a", "b"], "trio", group_by="arm")
    assert (query.collect_schema(), reads) == (expected.schema, [])
    assert_frame_equal(query.collect(), expected)
    assert reads == [["a", "arm", "b", "trio"]]


def test_other_expressions_and_transform_are_lazy_too():
    reads = []
    queries = [
        watched(FRAME, reads).copula.ced("a", other=watched(FRAME[:30], reads)),
        watched(FRAME, reads).select(pl.col("a").copula.chsic("b")),
        watched(FRAME, reads).copula.transform().select("c"),
    ]
    assert all(query.collect_schema() for query in queries)
    assert reads == []
    for query in queries:
        query.collect()
    assert reads == [["a"], ["a"], ["a", "b"], ["c"]]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_later_steps_do_not_change_the_rows_that_are_tested(engine):
    renamed = FRAME.rename({"a": "x", "five": "n"})
    eager, lazy = (own.copula.cdcov("x", "n", group_by="trio") for own in (renamed, renamed.lazy()))
    for step in (
        lambda result: result.filter(pl.col("n") > 20),
        lambda result: result.filter(trio="l"),
        lambda result: result.head(1),
        lambda result: result.select("p_value"),
        lambda result: result.select(pl.len()),
    ):
        assert_frame_equal(step(lazy).collect(engine=engine), step(eager))


def test_an_expression_is_computed_once_for_all_its_fields(monkeypatch):
    from polars_copula.core import engine

    calls, run_groups = [], engine.run_groups
    monkeypatch.setattr(
        engine, "run_groups", lambda *a, **k: calls.append(1) or run_groups(*a, **k)
    )
    FRAME.lazy().with_columns(test=pl.col("a").copula.cdcov("b")).unnest("test").collect()
    assert calls == [1]
