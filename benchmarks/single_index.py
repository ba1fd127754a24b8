"""Row 13: the single index. `python -m benchmarks.single_index` times a million rows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri
from scipy.stats import rankdata

import polars_copula as copula
from benchmarks.harness import Comparison, normal_frame

_STARTS = 8


def _frame(rows, tied):
    frame = normal_frame(rows, 11, tied=tied)
    y = ((frame["c0"] + frame["c1"] + frame["c2"]) ** 2 / 3 + frame["c10"]).alias("y")
    return frame.drop("c10").with_columns(y.round(1) if tied else y)


def _gram(points, out=None):
    gram = np.subtract.outer(points, points, out=out)
    gram *= gram
    gram *= -0.5
    return np.exp(gram, out=gram)


def dense_fit(x, y):
    """Return β from L-BFGS with the analytic gradient, in one reused n×n buffer."""
    variances, axes = np.linalg.eigh(np.cov(x.T))
    root = axes / np.sqrt(variances) @ axes.T
    z, scores = (x - x.mean(axis=0)) @ root, ndtri((rankdata(y) - 0.5) / len(y))
    centred = _gram(scores / scores.std(ddof=1))
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    buffer = np.empty_like(centred)

    def loss(vector):
        length = np.linalg.norm(vector)
        direction = vector / length
        t = z @ direction
        products = np.multiply(_gram(t, buffer), centred, out=buffer)
        sums, pulls = np.stack([np.ones_like(t), t]) @ products
        gradient = 2 * (pulls - t * sums) @ z / sums.sum()
        return -np.log(sums.sum()), (direction * (direction @ gradient) - gradient) / length

    starts = np.random.default_rng(0).normal(size=(_STARTS, x.shape[1]))
    starts /= np.linalg.norm(starts, axis=1, keepdims=True)
    fits = [minimize(loss, start, jac=True, method="L-BFGS-B") for start in starts]
    best = min(fits, key=lambda fit: fit.fun).x
    return root @ best / np.linalg.norm(best)


def _single_index(tied):
    frame = _frame(2_000, tied)
    x, y = frame.drop("y"), frame["y"].to_numpy()
    yield Comparison(
        "single_index, 2,000 rows × 10",
        "SciPy's L-BFGS-B on the dense objective",
        50,
        lambda: copula.single_index(frame, x.columns, "y"),
        [lambda: dense_fit(x.to_numpy(), y)],
    )


ROWS = {13: _single_index}
