"""Row 12: drift checks of many columns."""

import polars_copula as copula
from benchmarks.harness import Comparison, normal_frame


def _margins(tied):
    from scipy.stats import ks_2samp

    reference, batch = (normal_frame(1_000_000, 20, tied=tied, seed=seed) for seed in (0, 1))
    pairs = [(reference[name].to_numpy(), batch[name].to_numpy()) for name in batch.columns]
    yield Comparison(
        "drift, 20 columns, 1,000,000 + 1,000,000 rows, dependence=False",
        "ks_2samp for each column",
        2,
        lambda: copula.drift(batch, reference, dependence=False),
        [lambda: [ks_2samp(*pair) for pair in pairs]],
    )


ROWS = {12: _margins}
