import numpy as np
import pytest
from scipy.stats import false_discovery_control

from polars_copula.core.adjustment import adjust, adjust_among

METHODS = ["bh", "by", "holm", "bonferroni"]
P = (np.random.default_rng(0).random(300) ** 5).round(5).clip(1e-6)


@pytest.mark.parametrize("method", ["bh", "by"])
def test_false_discovery_rates_equal_scipy(method):
    np.testing.assert_allclose(adjust(P, method), false_discovery_control(P, method=method))


def test_family_wise_rates_by_hand_and_nan_is_no_test():
    p = np.array([0.04, np.nan, 0.01, 0.03, 0.6])
    np.testing.assert_allclose(adjust(p, "holm"), [0.09, np.nan, 0.04, 0.09, 0.6])
    np.testing.assert_allclose(adjust(p, "bonferroni"), [0.16, np.nan, 0.04, 0.12, 1])
    assert np.isnan(adjust(np.array([np.nan]), "bh")).all()


@pytest.mark.parametrize("method", METHODS)
def test_the_small_p_values_are_enough(method):
    small, whole = P <= 0.05, adjust(P, method)
    partial = adjust_among(P[small], P[small], len(P), method)
    np.testing.assert_allclose(partial[partial <= 0.05], whole[whole <= 0.05])
