"""Rows 1 to 8: one test, or one for each group."""

import numpy as np
import polars as pl

import polars_copula as copula
from benchmarks.harness import Comparison, normal_frame


def _pair(tied):
    import dist_corr

    frame = normal_frame(1_000_000, 2, tied=tied)
    x, y = (series.to_numpy() for series in frame)
    yield Comparison(
        "cdcov 1×1, 1,000,000 rows", "dist-corr", 2, lambda: copula.cdcov(frame, "c0", "c1"),
        [lambda: dist_corr.distance_correlation(x, y)],
    )  # fmt: skip


def _groups(tied):
    import dist_corr

    keys = np.random.default_rng(1).permutation(np.arange(1_000_000) // 100)
    frame = normal_frame(1_000_000, 2, tied=tied).with_columns(key=keys)

    def looped(parallel):
        ranked = frame.with_columns(pl.col("c0", "c1").rank().over("key"))
        return [
            dist_corr.distance_correlation(
                g["c0"].to_numpy(), g["c1"].to_numpy(), parallel=parallel
            )
            for g in ranked.partition_by("key")
        ]

    for way, ours in {
        "group_by=": lambda: copula.cdcov(frame, "c0", "c1", group_by="key"),
        "agg": lambda: frame.group_by("key").agg(pl.col("c0").copula.cdcov("c1")),
    }.items():
        yield Comparison(
            f"cdcov 1×1, 10,000 groups of 100, {way}", "dist-corr over ranked groups", 5, ours,
            [lambda: looped(False), lambda: looped(True)],
        )  # fmt: skip


def _vectors(rows, tied):
    frame = normal_frame(rows, 10, tied=tied)
    x_cols, y_cols = frame.columns[:6], frame.columns[6:]
    x, y = (frame.select(names).to_numpy(order="c") for names in (x_cols, y_cols))
    return (frame, x_cols, y_cols), x, y


def _cdcov_vectors(tied):
    import dcor

    arguments, x, y = _vectors(5_000, tied)
    yield Comparison(
        "cdcov 6×4, 5,000 rows, test=None", "dcor", 60,
        lambda: copula.cdcov(*arguments, test=None), [lambda: dcor.distance_correlation(x, y)],
    )  # fmt: skip


def _cdcov_permutations(tied):
    from dcor.independence import distance_covariance_test

    arguments, x, y = _vectors(1_000, tied)
    yield Comparison(
        "cdcov 6×4, 1,000 rows, 999 permutations", "dcor", 80,
        lambda: copula.cdcov(*arguments, test="permutation"),
        [lambda: distance_covariance_test(x, y, num_resamples=999)],
    )  # fmt: skip


def _chsic_pair(tied):
    from hyppo.independence import Hsic

    frame = normal_frame(5_000, 2, tied=tied)
    x, y = (series.to_numpy() for series in frame)
    yield Comparison(
        "chsic 1×1, 5,000 rows", "hyppo", 500, lambda: copula.chsic(frame, "c0", "c1"),
        [lambda: Hsic().test(x, y)],
    )  # fmt: skip


def _chsic_vectors(tied):
    from hyppo.independence import Hsic

    arguments, x, y = _vectors(5_000, tied)
    yield Comparison(
        "chsic 6×4, 5,000 rows", "hyppo", 20, lambda: copula.chsic(*arguments),
        [lambda: Hsic().test(x, y)],
    )  # fmt: skip


def _two_samples(rows, tied):
    first, second = (normal_frame(rows, 6, tied=tied, seed=seed) for seed in (0, 1))
    return first, second, first.to_numpy(order="c"), second.to_numpy(order="c")


def _ced(tied):
    from dcor.homogeneity import energy_test

    first, second, x, y = _two_samples(500, tied)
    yield Comparison(
        "ced 6 columns, 500 + 500 rows, 999 permutations", "dcor", 120,
        lambda: copula.ced(first, first.columns, other=second, test="permutation"),
        [lambda: energy_test(x, y, num_resamples=999)],
    )  # fmt: skip


def _cmmd(tied):
    from hyppo.ksample import MMD

    first, second, x, y = _two_samples(2_500, tied)
    yield Comparison(
        "cmmd 6 columns, 2,500 + 2,500 rows", "hyppo", 50,
        lambda: copula.cmmd(first, first.columns, other=second), [lambda: MMD().test(x, y)],
    )  # fmt: skip


ROWS = {
    1: _pair, 2: _groups, 3: _cdcov_vectors, 4: _cdcov_permutations, 5: _chsic_pair,
    6: _chsic_vectors, 7: _ced, 8: _cmmd,
}  # fmt: skip
