import json

import naive
import numpy as np
import polars as pl
import pytest
from helpers import ROOT, read
from polars.testing import assert_frame_equal

import polars_copula as copula

REFERENCE = json.loads((ROOT / "tests" / "reference.json").read_text())


def sample(n):
    rng = np.random.default_rng(0)
    z, w, shared, x, y = rng.standard_normal((5, n))
    return pl.DataFrame(
        {
            "x": np.round(z + shared + x / 2),
            "y": np.round(z + shared + y / 2) * 100,
            "z": z,
            "w": w,
            "label": np.where(z > 0, "up", "down"),
        }
    )


def row(frame, *sides, **options):
    return copula.partial(frame, *sides, **options).row(0, named=True)


@pytest.mark.parametrize(
    "case", [case for case in REFERENCE if case["method"] == "pdcor"], ids=lambda case: case["id"]
)
def test_agrees_with_r(case):
    result = row(read(case["data"]), case["x"], case["y"], case["z"], ranks=case["ranks"])
    assert (result["n"], result["estimator"], result["p_value"]) == (case["n"], "unbiased", None)
    assert result["statistic"] == pytest.approx(case["statistic"], rel=1e-9)
    assert result["coefficient"] == pytest.approx(naive.signed_root(case["coefficient"]), rel=1e-9)


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize(
    ("n", "sides"),
    [
        (40, (["x"], ["y"], ["z"])),
        (40, (["w"], ["y"], ["label"])),
        (40, (["label"], ["x", "w"], ["y", "z"])),
        (500, (["x", "label"], ["y", "label"], ["z"])),
    ],
)
def test_equals_its_definition(n, sides, ranks):
    frame = sample(n)
    a, b, c = (naive.u_centred(naive.gram(frame, names, ranks=ranks)) for names in sides)
    a, b = (own - c * (own * c).sum() / (c * c).sum() for own in (a, b))
    result, product = row(frame, *sides, ranks=ranks), (a * b).sum()
    assert result["statistic"] == pytest.approx(product / (n * (n - 3)), rel=1e-8)
    ratio = product / np.sqrt((a * a).sum() * (b * b).sum())
    assert result["coefficient"] == pytest.approx(naive.signed_root(ratio), rel=1e-8)


@pytest.mark.parametrize("options", [{}, {"estimator": "linear", "block_size": 8}])
def test_groups_order_and_laziness_change_nothing(options):
    frame = sample(103).with_columns(key=pl.int_range(103) // 50, z=pl.col("z").shift())
    sides = "x", "y", ["z", "w"]
    grouped = frame.copula.partial(*sides, group_by="key", **options)
    assert grouped["n"].to_list() == [49, 50, 3]
    looped = [part.copula.partial(*sides, **options) for part in frame.partition_by("key")]
    assert_frame_equal(grouped.drop("key"), pl.concat(looped), rel_tol=1e-12)
    lazy = frame.reverse().lazy().copula.partial(*sides, group_by="key", **options)
    assert lazy.collect_schema() == grouped.schema
    assert_frame_equal(lazy.collect(), grouped, rel_tol=1e-12)


def test_large_vectors_take_the_linear_estimator():
    frame, sides = sample(100_001), ("x", "y", ["z", "w"])
    result = row(frame, *sides, block_size=32)
    assert result["estimator"] == "linear"
    expected = row(frame.head(4000), *sides)
    assert result["coefficient"] == pytest.approx(expected["coefficient"], abs=0.02)
    assert result["statistic"] == pytest.approx(expected["statistic"], rel=0.08)
    assert row(frame, "x", "y", "z")["estimator"] == "unbiased"


def test_days_of_work_are_refused(monkeypatch):
    monkeypatch.setattr("polars_copula.core.workload._DAY_NANOSECONDS", 1.0)
    with pytest.raises(ValueError, match='estimator="linear"'):
        row(sample(100), "x", "y", ["z", "w"], estimator="unbiased")


@pytest.mark.parametrize(
    ("z", "words"),
    [
        (pl.lit(1), "z is constant"),
        (pl.col("x") * 2, "nothing of x or of y is left"),
        (pl.col("z") / pl.int_range(30), "infinite"),
        (pl.col("z").cast(pl.String), "numbers as text"),
    ],
)
def test_a_faulty_z_gives_a_note(z, words):
    result = row(sample(30).with_columns(z=z), "x", "y", "z", ranks=False)
    assert words in result["note"]
    assert result["coefficient"] is None


def test_a_z_with_one_odd_row_removes_nothing():
    frame = sample(30).with_columns(z=pl.int_range(30) == 0)
    expected = frame.copula.cdcov("x", "y", estimator="unbiased", test=None)["coefficient"][0]
    assert row(frame, "x", "y", "z")["coefficient"] == pytest.approx(expected)


def test_faulty_calls_raise_before_collect():
    frame = sample(10).lazy()
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="z_cols"):
        copula.partial(frame, "x", "y", "zed")
    with pytest.raises(ValueError, match="estimator must be one of"):
        copula.partial(frame, "x", "y", "z", estimator="classical")
    with pytest.raises(ValueError, match="alias"):
        copula.partial(frame, "w", "label", "x", group_by="z")
