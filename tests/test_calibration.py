import pytest

from studies import screening
from studies.calibration import Setting, is_within_limits, rejections

BLOCKS = {"estimator": "linear", "block_size": 32}


@pytest.mark.parametrize(
    ("setting", "tests"),
    [
        (Setting("cdcov", "continuous", (8,), (1, 1)), 100_000),
        (Setting("cdcov", "continuous", (100,), (1, 1)), 400_000),
        (Setting("chsic", "continuous", (100,), (1, 1)), 200_000),
        (Setting("cdcov", "continuous", (100,), (6, 4)), 100_000),
        (Setting("cdcov", "five levels", (20,), (1, 1)), 50_000),
        (Setting("cdcov", "binary", (100,), (1, 1)), 100_000),
        (Setting("cdcov", "80% zeros", (1000,), (1, 1)), 100_000),
        (Setting("chsic", "95% zeros", (100,), (1, 1)), 50_000),
        (Setting("cdcov", "raw Cauchy", (20,), (1, 1)), 10_000),
        (Setting("ced", "continuous", (50, 50), (1,)), 40_000),
        (Setting("cmmd", "80% zeros", (5, 200), (1,)), 5_000),
        (Setting("cdcov", "continuous", (256,), (2, 2), BLOCKS), 400),
    ],
    ids=repr,
)
def test_default_p_values_keep_their_level(setting, tests):
    made, counts = rejections(setting, tests)
    assert made > 0.9 * tests
    assert is_within_limits(setting, made, counts), counts / made


@pytest.mark.parametrize("noise", ["continuous", "95% zeros"])
def test_screens_of_noise_seldom_report_anything(noise):
    assert screening.false_alarms(noise, runs=40, rows=200, columns=40) <= 0.15


def test_screens_find_shapes_that_spearman_misses():
    found = screening.planted(0, "cdcov", columns=100)
    assert found["ours"].min() == 1
    assert found["theirs"].max() == 0
    assert found["false"].max() <= 0.2
