"""The four tests against values computed with R packages on the real data."""

import itertools
import json
import math

import polars as pl
import pytest
from helpers import METHODS, ROOT, call, read, row

ALL_CASES = json.loads((ROOT / "tests" / "reference.json").read_text())
CASES = [case for case in ALL_CASES if case["method"] in METHODS]
PERMUTATIONS = 19_999


def run(case, **options):
    frame = read(case["data"]).filter(True, **case.get("filter", {}))
    if "sample" in case:
        frame = frame.filter(pl.col(case["sample"]).is_in(case["levels"]))
    if case["bandwidth"] is not None:
        options["bandwidth"] = case["bandwidth"]
    x, y = (case["columns"], case["sample"]) if "sample" in case else (case["x"], case["y"])
    estimator = "unbiased" if case["unbiased"] else "classical"
    return row(
        call(case["method"], frame, x, y, ranks=case["ranks"], estimator=estimator, **options)
    )


def test_all_cases_of_the_four_methods_are_here():
    assert len(CASES) == 30


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_statistic_and_coefficient(case):
    result, statistic = run(case, test=None), case["statistic"]
    if "disco_between" in (extra := case.get("extra", {})):
        pairs = sum(map(math.prod, itertools.combinations(extra["sizes"], 2)))
        statistic = extra["disco_between"] * 2 * case["n"] / pairs
    assert (result["n"], result["note"]) == (case["n"], None)
    assert result["statistic"] == pytest.approx(statistic, rel=1e-9)
    if case["coefficient"] is not None:
        ours = result["coefficient"]
        on_r_scale = ours * abs(ours) if case["unbiased"] else ours
        assert on_r_scale == pytest.approx(case["coefficient"], rel=1e-9)


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["p_value"]], ids=lambda case: case["id"]
)
def test_p_value(case):
    p = case.get("extra", {}).get("disco_p_value", case["p_value"])
    error = math.sqrt(p * (1 - p) * (1 / PERMUTATIONS + 1 / case["permutations"]))
    drawn = run(case, test="permutation", permutations=PERMUTATIONS)
    assert drawn["p_value"] == pytest.approx(p, abs=3.5 * error)
    assert run(case)["p_value"] == pytest.approx(p, rel=0.1)
