"""Each definition written straight from its formula, with n×n matrices."""

import itertools

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist
from scipy.stats import rankdata


def coordinates(frame, names, *, ranks=True):
    """Return the columns as points; a label is a one-hot vector of length 1/√8."""
    parts = []
    for name in names:
        series = frame[name]
        if series.dtype in (pl.String, pl.Categorical):
            labels = np.array(series.to_list())
            parts.append((labels[:, None] == np.unique(labels)) / np.sqrt(8))
        else:
            values = series.to_physical().to_numpy().astype(float)
            parts.append(((rankdata(values) - 0.5) / len(values) if ranks else values)[:, None])
    return np.hstack(parts)


def gram(frame, names, kernel="distance", bandwidth=None, *, ranks=True, scale=0.7):
    points, d = coordinates(frame, names, ranks=ranks), len(names)
    distances = cdist(points, points)
    if bandwidth is None:
        upper = distances[np.triu_indices(len(points), 1)]
        bandwidth = scale * np.sqrt(d / 6) if ranks else np.median(upper[upper > 0])
    return {
        "distance": lambda: -distances,
        "gaussian": lambda: np.exp(-(distances**2) / (2 * bandwidth**2)),
        "laplacian": lambda: np.exp(-distances / bandwidth),
        "exponential": lambda: np.exp(points @ points.T / d),
        "vovk": lambda: 1 / (1 - points @ points.T / (2 * d)),
        "linear": lambda: points @ points.T,
    }[kernel]()


def centred(matrix):
    return matrix - matrix.mean(axis=0) - matrix.mean(axis=1)[:, None] + matrix.mean()


def u_centred(matrix):
    n, off = len(matrix), matrix - np.diag(np.diag(matrix))
    sums = off.sum(axis=0)
    out = off - (sums + sums[:, None]) / (n - 2) + sums.sum() / ((n - 1) * (n - 2))
    return out - np.diag(np.diag(out))


def signed_root(ratio):
    return np.sign(ratio) * np.sqrt(abs(ratio))


def dependence(x_gram, y_gram, *, unbiased=False):
    """Return the statistic and the coefficient."""
    n, centre = len(x_gram), u_centred if unbiased else centred
    a, b = centre(x_gram), centre(y_gram)
    product = (a * b).sum()
    ratio = product / np.sqrt((a * a).sum() * (b * b).sum())
    return product / (n * (n - 3) if unbiased else n * n), signed_root(ratio)


def samples(matrix, labels, *, unbiased=False):
    """Return the statistic and the coefficient."""
    labels = np.array(list(labels))
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def within(rows):
        block = matrix[np.ix_(rows, rows)]
        m = len(rows)
        return (block.sum() - block.trace()) / (m * (m - 1)) if unbiased else block.mean()

    value = spread = weight = 0.0
    for first, second in itertools.combinations(members, 2):
        between, pairs = matrix[np.ix_(first, second)].mean(), len(first) * len(second)
        own = np.diag(matrix)[first].mean() + np.diag(matrix)[second].mean()
        value += pairs * (within(first) + within(second) - 2 * between)
        spread += pairs * (own - 2 * between)
        weight += pairs
    return value / weight, signed_root(value / spread)


def all_products(a, b):
    """Return Σ a∘b under every permutation."""
    orders = np.array(list(itertools.permutations(range(len(a)))))
    return (a * b[orders[:, :, None], orders[:, None, :]]).sum(axis=(1, 2))


def sums(a):
    """Return the sums of a centred matrix, from its trace on, in the order of `Side.sums`."""
    d, spectrum = np.diag(a), np.linalg.eigvalsh(a)
    return np.array([
        d.sum(), (a**2).sum(), (d**2).sum(), (d**3).sum(), d @ (a**2).sum(axis=1), d @ a @ d,
        (a**3).sum(), (spectrum**3).sum(), spectrum[-1],
    ])  # fmt: skip
