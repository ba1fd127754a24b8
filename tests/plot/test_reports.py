"""The chart of a drift report."""

import polars as pl
import pytest

import polars_copula as copula

REFERENCE = pl.DataFrame({"a.b": [0.5, 1.5] * 40, "x[0]": ["u", "v"] * 40, "site": [1] * 80})
BATCH = REFERENCE.with_columns(pl.col("a.b") + 5, new=1)


def bars(chart):
    (rows,) = chart.to_dict()["datasets"].values()
    return [(row["check"], row["verdict"]) for row in rows]


def test_drifted_checks_come_first():
    chart = copula.plot.drift(BATCH.lazy().copula.drift(REFERENCE, group_by="site"), top=3)
    assert bars(chart)[:2] == [
        ("schema of 'new'", "schema fault"),
        ("values of 'a.b' where site = 1", "drifted"),
    ]
    assert [verdict for _, verdict in bars(chart)[2:]] == ["no drift found"]


def test_a_report_without_checks_and_a_wrong_frame():
    assert bars(copula.plot.drift(REFERENCE.head(3).copula.drift(REFERENCE))) == []
    with pytest.raises(ValueError, match="takes the result of drift"):
        copula.plot.drift(REFERENCE)
