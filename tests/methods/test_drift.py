"""Drift reports: what alarms, what does not, and what real pipelines feed in."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from helpers import read
from polars.testing import assert_frame_equal

import polars_copula as copula
from studies import drift as study


def frame(**columns):
    return pl.DataFrame(columns)


def found(batch, reference, *cols, **options):
    report = copula.drift(batch, reference, *cols, **options)
    assert report["drifted"].null_count() == 0
    assert report.filter(pl.col("p_value").is_null())["note"].null_count() == 0
    return report.filter("drifted").select("x", "y", "check").rows()


def values_row(batch, reference, *cols):
    return copula.drift(batch, reference, *cols).filter(check="values").row(0, named=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("name", study.KEYS)
def test_random_halves_rarely_alarm(name, is_grouped):
    # At a rate of 5%, more than 3 of 15 has a chance of 0.5%.
    assert study.false_alarms_on_halves(name, study.KEYS[name] if is_grouped else None, 15) <= 0.2


def test_a_trivial_shift_of_a_million_rows_is_significant_but_no_drift(rng):
    reference, batch = (frame(x=rng.normal(mean, size=1_000_000)) for mean in (0, 0.01))
    row = values_row(batch, reference)
    assert row["p_adjusted"] < 0.001
    assert not row["drifted"]


@pytest.mark.parametrize("sizes", [(10, 10, 300), (1_000, 20, 150), (2_000, 50, 60)])
def test_p_values_are_valid_on_awkward_columns(sizes):
    for _, checks in study.null_p_values(*sizes).group_by("check"):
        for level in 0.05, 0.001:
            expected = level * checks.height
            assert (checks["p_value"] <= level).sum() <= expected + 3 * np.sqrt(expected) + 1


@pytest.mark.parametrize("sizes", [(2_000, 2_000), (100_000, 1_000)])
@pytest.mark.parametrize("fault", study.FAULTS)
def test_faults_are_caught_and_named(fault, sizes):
    assert study.detection(fault, *sizes, runs=1) == 1


def test_a_tenth_of_a_deviation_is_about_the_default_effect(rng):
    reference, batch = (frame(x=rng.normal(mean, size=300_000)) for mean in (0, 0.1))
    assert values_row(batch, reference)["coefficient"] == pytest.approx(0.055, abs=0.004)


def test_new_labels(rng):
    reference, batch = (frame(x=[f"a{i}" for i in rng.integers(500, size=600)]) for _ in range(2))
    assert found(batch, reference) == []
    assert values_row(batch.with_columns(x="b" + pl.col("x")), reference)["drifted"]
    half = pl.concat([batch, frame(x=["new"] * 600)])
    row = values_row(half, reference)
    assert row["drifted"]
    assert row["note"] == "'new' went from 0% to 50% of the rows"


def test_a_broken_join_is_named():
    assert study.broken_joins(5_000, 20, runs=3) == 1


def test_pairs_across_blocks_of_many_columns(rng):
    reference, batch = (study.correlated(rng, 500, 140) for _ in range(2))
    batch = batch.with_columns(pl.col("c1").shuffle(0))
    reference = reference.select(pl.exclude("c1"), "c1")
    assert found(batch, reference) == [("c0", "c1", "dependence")]
    assert found(batch, reference, dependence=False) == []


@pytest.mark.parametrize("labels", [3, 50, 500])
def test_a_broken_join_on_labels_with_missing_values(rng, labels):
    prices = rng.normal(size=labels)

    def sales():
        item = rng.integers(labels, size=5_000)
        price = np.where(rng.random(5_000) < 0.2, np.nan, prices[item] + rng.normal(0, 0.2, 5_000))
        return frame(price=price, item=[f"i{i}" for i in item], shelf=[f"s{i // 2}" for i in item])

    reference, batch = sales(), sales()
    assert found(batch, reference) == []
    pairs = found(batch.with_columns(pl.col("item").shuffle(0)), reference)
    assert sorted(pairs) == [("item", "shelf", "dependence"), ("price", "item", "dependence")]


def test_a_changed_margin_is_not_a_changed_relation(rng):
    reference, batch = study.awkward(rng, 5_000), study.awkward(rng, 5_000)
    batch = batch.with_columns(pl.col("base") + 1, pl.col("band").replace("band 0", "middle"))
    assert sorted(found(batch, reference)) == [("band", None, "values"), ("base", None, "values")]


def test_report_columns_order_and_adjustment(rng):
    reference, batch = study.clean(rng, 500), study.clean(rng, 500)
    batch = batch.with_columns(pl.col("normal") + 0.5, pl.col("amount") * 100, extra=1)
    report = copula.drift(batch, reference)
    assert report.columns == (
        [
            "x",
            "y",
            "check",
            "n_reference",
            "n",
            "coefficient",
            "p_value",
            "p_adjusted",
            "drifted",
            "note",
        ]
    )
    assert report.filter("drifted")["x"].to_list() == report["x"][:3].to_list()
    assert report["x"][:3].to_list() == ["extra", "amount", "normal"]
    p = report.drop_nulls("p_value").sort("p_value")
    holm = (p["p_value"] * np.arange(p.height, 0, -1)).cum_max().clip(upper_bound=1)
    assert p["p_adjusted"].to_list() == pytest.approx(holm.to_list())


def test_row_order_laziness_and_input_kind_change_nothing(rng, tmp_path):
    reference, batch = (
        study.awkward(rng, rows).with_columns(key=pl.int_range(pl.len()) % 3) for rows in (900, 90)
    )
    expected = copula.drift(batch, reference, group_by="key")
    reference.sort("base").write_parquet(tmp_path / "reference.parquet")
    scan = pl.scan_parquet(tmp_path / "reference.parquet")
    lazy = batch.reverse().lazy().copula.drift(scan, group_by="key")
    assert lazy.collect_schema() == expected.schema
    for engine in "streaming", "in-memory":
        assert_frame_equal(lazy.collect(engine=engine), expected)
    assert_frame_equal(
        copula.drift(batch.to_pandas(), reference.to_arrow(), group_by="key"), expected
    )


def test_a_lazy_call_reads_nothing_and_later_only_its_columns():
    def unreadable(_):
        raise AssertionError

    data = pl.LazyFrame({"a": [0.5, 1.5] * 5})
    data = data.with_columns(b=pl.col("a").map_batches(unreadable, pl.Float64, is_elementwise=True))
    assert data.copula.drift(data).collect_schema()["drifted"] == pl.Boolean
    assert data.copula.drift(data, "a").collect()["x"].to_list() == ["a"]


def test_segments_equal_separate_calls_and_have_their_shares_checked():
    penguins = read("penguins").sample(fraction=1, shuffle=True, seed=0)
    reference, batch = penguins[::2], penguins[1::2]
    report = copula.drift(batch, reference, group_by="sex", dependence=False)
    columns = ["x", "check", "n", "coefficient", "p_value"]
    alone = copula.drift(
        *(side.filter(sex="male").drop("sex") for side in (batch, reference)), dependence=False
    )
    assert_frame_equal(report.filter(sex="male").select(columns), alone.select(columns))
    lost = copula.drift(batch.filter(pl.col("species") != "Gentoo"), reference, group_by="species")
    assert lost.filter("drifted").select("species", "x").rows() == [(None, "species")]
    assert lost["note"][0].startswith("segment 'Gentoo' went from")


def test_many_small_segments(rng):
    reference, batch = (
        study.clean(rng, 40_000).with_columns(shop=rng.integers(1_000, size=40_000))
        for _ in range(2)
    )
    reference = pl.concat([reference, reference.head(2).with_columns(shop=pl.lit(-1, pl.Int64))])
    batch = batch.with_columns(pl.col("normal") + 3 * (pl.col("shop") == 7))
    report = copula.drift(batch, reference, group_by="shop")
    assert report.filter("drifted").select("shop", "x").rows() == [(7, "normal")]
    assert set(report.filter(shop=-1)["note"]) == {"the batch has no rows in this segment"}


@pytest.mark.parametrize("dtype", [pl.Float64, pl.String, pl.Null])
def test_a_column_that_turned_null(rng, dtype):
    batch = frame(x=pl.Series([None] * 50, dtype=dtype))
    assert found(batch, frame(x=rng.normal(size=200))) == [("x", None, "missing")]


def test_nan_is_null_and_constant_or_empty_columns_agree():
    reference = frame(x=[1.0, None, 2.0] * 30, one=[1] * 90, word=["a"] * 90, none=[None] * 90)
    report = copula.drift(reference.fill_null(float("nan")).cast({"one": pl.Int8}), reference)
    assert not report["drifted"].any()
    assert set(report["p_value"].drop_nulls()) == {1.0}
    assert found(reference.with_columns(one=2), reference) == [("one", None, "values")]


@pytest.mark.parametrize(
    ("values", "first", "second"),
    [
        ([0.1, 0.2, 0.7], pl.Float32, pl.Float64),
        ([1, 2, 7], pl.Int32, pl.Float64),
        ([1, 2, 7], pl.UInt64, pl.Int8),
        ([1, 2, 2**64 - 1], pl.UInt64, pl.UInt64),
        ([Decimal("0.1"), Decimal("0.2"), Decimal("7")], pl.Decimal(9, 2), pl.Decimal(20, 4)),
        (["a", "b", "c"], pl.Enum(["c", "b", "a"]), pl.String),
        (["a", "b", "c"], pl.Enum(["c", "b", "a"]), pl.Enum(["a", "b", "c", "d"])),
        (["a", "b", "c"], pl.Enum(["c", "b", "a"]), pl.Enum(["c", "b", "a"])),
        (["1", "2", "3"], pl.Categorical, pl.Categorical),
        ([dt.timedelta(k) for k in (1, 2, 3)], pl.Duration("ms"), pl.Duration("ns")),
        ([dt.time(k) for k in (1, 2, 3)], pl.Time, pl.Time),
        ([-np.inf, 0.0, np.inf], pl.Float64, pl.Float64),
        ([True, False, False], pl.Boolean, pl.Boolean),
    ],
)
def test_compatible_types(values, first, second):
    reference, batch = (
        frame(x=pl.Series(values * 40, dtype=dtype), other=[0.5, 1.5] * 60)
        for dtype in (first, second)
    )
    assert set(copula.drift(batch, reference)["p_value"]) == {1.0}
    assert found(batch.gather_every(3), reference) == [("x", None, "values")]


def test_rounding_error_is_no_drift():
    assert found(frame(x=[0.1 + 0.2, -0.0] * 500), frame(x=[0.3, 0.0] * 500)) == []


def test_schema_faults():
    reference = frame(kept=[0.5, 1.5] * 5, gone=[1, 1] * 5, retyped=[0.5, 1.5] * 5)
    batch = reference.drop("gone").with_columns(pl.col("retyped").cast(pl.String), new=1)
    assert found(batch, reference) == [(x, None, "schema") for x in ("gone", "retyped", "new")]
    for cols in "gone", pl.col("gone") * 2, cs.starts_with("go"):
        assert found(batch, reference, cols) == [("gone", None, "schema")]
    assert found(batch, reference, pl.col("kept", "gone")) == [("gone", None, "schema")]
    assert "cannot be compared" in copula.drift(batch, reference, cs.float())["note"][0]
    for sides in (reference.clear(), reference), (reference, reference.clear()):
        assert found(*sides) == found(*sides, group_by="gone") == [(None, None, "schema")]
    assert len(found(pl.DataFrame(), reference)) >= 3
    assert found(pl.DataFrame(), reference)[0][2] == "schema"


def test_timestamps_and_identifiers_are_left_out_unless_named(rng):
    def day(number):
        rows = np.arange(300) + 300 * number
        stamps = pl.Series(1_700_000_000_000 + 997 * rows + rng.integers(900, size=300))
        return frame(
            counter=rng.permutation(rows),
            filtered=np.sort(rng.choice(1_500, 300, replace=False)) + 1_500 * number,
            tens=10 * rows,
            order_id=10**15 * number + rng.integers(10**12, size=300),
            token=[str(uuid.UUID(bytes=rng.bytes(16))) for _ in rows],
            created_at=stamps,
            moment=stamps.cast(pl.Datetime("ms")),
            date=[dt.date(2024, 1, 1 + number)] * 300,
            text=[f"2024-01-0{1 + number}"] * 300,
        )

    for cols in None, cs.all():
        report = copula.drift(day(1), day(0), cols)
        assert report["note"].str.contains("differ in every batch").sum() == report.height == 9
    assert len(found(day(1), day(0), ["counter", pl.col("moment", "date")])) == 3
    assert found(day(1).with_columns(moment=None), day(0)) == [("moment", None, "missing")]


@pytest.mark.parametrize("spread", [1e2, 1e4, 1e6, 1e9])
def test_sorted_whole_numbers_with_few_repeats_are_no_counter(rng, spread):
    reference, batch = (
        frame(x=np.sort(rng.normal(mean * spread, spread, 500).astype(int))) for mean in (0, 1)
    )
    assert found(batch, reference) == [("x", None, "values")]


def test_numbers_as_text_are_never_labels():
    data = frame(x=["1,5", "2,5", "NA"] * 20)
    row = values_row(data, data)
    assert row["p_value"] is None
    assert "numbers as text" in row["note"]


def test_nested_and_unrankable_columns(rng):
    def data(shift):
        return frame(
            embedding=rng.normal(shift, size=(200, 8)),
            point=frame(a=rng.normal(size=200), b=rng.normal(shift, size=200)).to_struct(),
            tags=[[1], None] * 100,
            blob=[b"a"] * 200,
            thing=pl.Series([object()] * 200, dtype=pl.Object),
            key=[0, 1] * 100,
        )

    for group_by in None, "key":
        assert found(data(0), data(0), group_by=group_by) == []
        assert {x for x, *_ in found(data(1), data(0), group_by=group_by)} == {
            "embedding",
            "point.b",
        }
    reference, batch = data(0), data(0.1)
    row = values_row(batch, reference, "embedding")
    expected = copula.cmmd(reference, "embedding", other=batch).row(0, named=True)
    assert row["coefficient"] == pytest.approx(expected["coefficient"])
    assert row["p_value"] == pytest.approx(expected["p_value"])
    notes = copula.drift(batch, reference).filter(x="tags", check="values")["note"]
    assert "cannot be ranked" in notes.item()
    with pytest.raises(TypeError, match="'tags' has type List"):
        copula.drift(batch, reference, "tags")


def test_large_samples_are_thinned_whatever_their_order(rng):
    reference, batch = (
        study.correlated(rng, rows, 2).with_columns(e=pl.concat_arr("c0", "c1"))
        for rows in (120_000, 300)
    )
    report = copula.drift(batch, reference)
    assert report["note"].str.contains("compared on at most").sum() == 2
    assert_frame_equal(copula.drift(batch, reference.sort("c0")), report)


def test_names_stay_text(rng):
    names = ["^a.*$", "*", "a.b", "x[0]", "n", "", "keys", "segment"]
    reference, batch = (
        {name: rng.normal(shift * (name == "*"), size=200) for name in names} for shift in (0, 2)
    )
    for cols in None, names:
        report = copula.drift(pl.DataFrame(batch), pl.DataFrame(reference), cols)
        assert set(report.filter(check="values")["x"]) == set(names)
        assert report.filter("drifted")["x"].to_list() == ["*"]
    for key in "^a.*$", "segment":
        sides = (pl.DataFrame({**side, key: side[key] > 0}) for side in (batch, reference))
        assert found(*sides, group_by=key) == [("*", None, "values")] * 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cols": "prise"}, pl.exceptions.ColumnNotFoundError, "did you mean 'price'"),
        ({"cols": cs.temporal()}, ValueError, "selects no columns"),
        ({"group_by": "shop"}, pl.exceptions.ColumnNotFoundError, "group_by, in the reference"),
        ({"group_by": "n"}, ValueError, "name of a result column"),
        ({"alpha": 5}, ValueError, "alpha must lie"),
        ({"min_effect": -1}, ValueError, "min_effect must be"),
        ({"dependence": "no"}, ValueError, "dependence must be"),
    ],
)
def test_faults_in_the_call_raise_at_once(options, error, message):
    reference = pl.LazyFrame({"price": [1.0], "n": [1]})
    with pytest.raises(error, match=message):
        copula.drift(reference.with_columns(shop=1), reference, **options)
