"""The counts behind a drift check give what the rows would."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import polars_copula as copula
from polars_copula.core.drift.effects import energy_coefficients, share_changes
from polars_copula.core.drift.scores import rank_scores
from polars_copula.core.drift.significance import _energy_p_values
from polars_copula.core.drift.tallies import Sample, Tally
from polars_copula.methods.plan import Plan


def tally(first, second, *, is_ordered=True):
    samples = (Sample(np.asarray(keys), np.array([0, len(keys)])) for keys in (first, second))
    return Tally.of(*samples, np.array([0]), is_ordered=is_ordered, slack=0)


@pytest.mark.parametrize("is_ordered", [True, False])
@pytest.mark.parametrize(("m", "n", "levels"), [(200, 300, 6), (90, 400, 40), (6, 5, 4)])
def test_counts_give_the_p_value_of_ced(m, n, levels, is_ordered):
    rng = np.random.default_rng(m)
    first, second = rng.integers(levels, size=m), rng.integers(levels // 2, size=n)
    second[: n * (m > 10) * 9 // 10] = rng.integers(levels, size=n * (m > 10) * 9 // 10)
    frames = [pl.DataFrame({"v": keys}) for keys in (first, second)]
    if not is_ordered:
        frames = [frame.cast(pl.String).cast(pl.Categorical) for frame in frames]
    expected = copula.ced(frames[0], "v", other=frames[1])
    cells = tally(first, second, is_ordered=is_ordered)
    p = _energy_p_values(cells, np.ones(1), Plan.make("ced").settings, is_ordered=is_ordered)
    assert p[0] == pytest.approx(expected["p_value"][0], rel=1e-9)
    if is_ordered:
        assert energy_coefficients(cells)[0] == pytest.approx(expected["coefficient"][0], abs=1e-9)


def test_joined_cells_keep_the_coefficient_and_all_rows():
    rng = np.random.default_rng(0)
    first, second = (rng.normal(mean, 1e9, 30_000).astype(np.int64) for mean in (0, 1e8))
    cells = tally(first, second)
    assert len(cells.pooled) < 700
    assert [size[0] for size in cells.sizes] == [30_000, 30_000]
    expected = copula.ced(pl.DataFrame({"v": first}), "v", other=pl.DataFrame({"v": second}))
    assert energy_coefficients(cells)[0] == pytest.approx(expected["coefficient"][0], rel=1e-3)


def test_cells_do_not_depend_on_which_side_a_row_is_on():
    rng = np.random.default_rng(1)
    keys = np.concatenate([rng.integers(10**6, size=5_000), np.full(200, 500_000)])
    first, second = (tally(*np.split(rng.permutation(keys), [700])) for _ in range(2))
    assert first.pooled.tolist() == second.pooled.tolist()
    assert first.keys[first.is_spike].tolist() == [500_000]


def test_share_changes_average_zero_over_all_splits():
    keys, totals = np.array([0, 0, 0, 0, 1, 1, 1, 2, 3]), []
    for batch in map(list, combinations(range(9), 3)):
        cells = tally(np.delete(keys, batch), keys[batch], is_ordered=False)
        totals.append(share_changes(cells).sum())
    assert np.mean(totals) == pytest.approx(0, abs=1e-12)


def test_rank_scores_are_cosines_averaged_over_ties():
    scores = rank_scores(np.array([3, 3, 0, 3, 7], np.uint32), np.array([0, 5]))
    grid = (np.arange(4_000) + 0.5) / 4_000
    cosines = np.sqrt(2) * np.cos(np.pi * np.outer([1, 2, 3], grid))
    assert scores[:, 0] == pytest.approx(cosines[:, :3_000].mean(axis=1), abs=1e-5)
    assert scores[:, 4] == pytest.approx(cosines[:, 3_000:].mean(axis=1), abs=1e-5)
    assert not scores[:, 2].any()
