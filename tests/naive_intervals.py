"""The influence of each row, by numerical differentiation of the n×n definitions."""

import itertools

import naive
import numpy as np
import polars as pl

_STEP = 1e-20


def _gram(frame, names, weights, kernel, bandwidth, ranks):
    """Return the Gram matrix when the rows have these complex weights, which move the ranks."""
    squared = inner = 0
    for name in names:
        points = naive.coordinates(frame, [name], ranks=ranks)
        if ranks and frame[name].dtype != pl.String:
            points = ((np.sign(points - points.T) + 1) / 2 @ weights / weights.sum())[:, None]
        squared = squared + ((points[:, None] - points[None]) ** 2).sum(axis=2)
        inner = inner + points @ points.T
    distances = np.sqrt(np.where(squared.real > 1e-25, squared, 0))
    return {
        "distance": lambda: -distances,
        "gaussian": lambda: np.exp(-squared / (2 * bandwidth**2)),
        "laplacian": lambda: np.exp(-distances / bandwidth),
        "exponential": lambda: np.exp(inner / len(names)),
        "vovk": lambda: 1 / (1 - inner / (2 * len(names))),
        "linear": lambda: inner,
    }[kernel]()


def _centred(matrix, weights):
    means = matrix @ weights / weights.sum()
    return matrix - means - means[:, None] + weights @ means / weights.sum()


def _derivatives(sums, strata):
    """Differentiate in each row's weight, by a complex step that keeps its stratum's total."""
    rows = []
    for row, stratum in enumerate(strata):
        direction = (np.arange(len(strata)) == row) - (strata == stratum) / (
            strata == stratum
        ).sum()
        rows.append(np.imag(sums(1 + _STEP * 1j * direction)) / _STEP)
    return np.transpose(rows)


def _deviation(influence, strata):
    sizes = (strata[:, None] == strata).sum(axis=1)
    return np.sqrt((influence**2 * sizes / (sizes - 1)).sum())


def dependence(frame, x, y, kernel="distance", bandwidth=None, *, ranks=True):
    """Return the standard errors of the statistic and of the squared coefficient."""
    n, strata = len(frame), np.zeros(len(frame))

    def grams(weights):
        return [_gram(frame, names, weights, kernel, bandwidth, ranks) for names in (x, y)]

    def sums(weights):
        a, b = (_centred(matrix, weights) for matrix in grams(weights))
        return [weights @ product @ weights for product in (a * b, a * a, b * b)]

    # Leaving a row out takes its diagonal element once, where the derivative takes it twice.
    a, b = (np.diag(naive.centred(matrix)) for matrix in grams(np.ones(n)))
    diagonals = np.stack([a * b, a * a, b * b])
    xy, xx, yy = _derivatives(sums, strata) - (diagonals - diagonals.mean(axis=1, keepdims=True))
    a, b = (naive.u_centred(matrix) for matrix in grams(np.ones(n)))
    value, x_norm, y_norm = (a * b).sum(), (a * a).sum(), (b * b).sum()
    ratio = (xy - value / 2 * (xx / x_norm + yy / y_norm)) / np.sqrt(x_norm * y_norm)
    return _deviation(xy, strata) / (n * (n - 3)), _deviation(ratio, strata) * n / (n - 3)


def samples(frame, x, sample, kernel="distance", bandwidth=None, *, ranks=True):
    """Return the standard errors of the statistic and of the squared coefficient."""
    labels = frame[sample].to_numpy()
    same = labels[:, None] == labels
    n, sizes = len(labels), same.sum(axis=1)

    def sums(weights):
        matrix = _gram(frame, x, weights, kernel, bandwidth, ranks)
        value = weights @ (matrix * (n * same / sizes - 1)) @ weights
        return [value, weights @ ((np.diag(matrix) - matrix) * ~same) @ weights]

    value, norm = _derivatives(sums, labels)
    matrix = _gram(frame, x, np.ones(n), kernel, bandwidth, ranks)
    coefficient = naive.samples(matrix, labels, unbiased=True)[1]
    ratio = (value - coefficient * abs(coefficient) * norm) / sums(np.ones(n))[1]
    return _deviation(value, labels) / ((~same).sum() / 2), _deviation(ratio, labels)


def blocks(frame, x, y, offsets, kernel, bandwidth):
    """Return the standard error of the linear statistic; y is a list, or the sample column."""
    n, spans = len(frame), [slice(*span) for span in itertools.pairwise(offsets)]

    def values(weights):
        a = _gram(frame, x, weights, kernel, bandwidth, ranks=True)
        if isinstance(y, str):
            return np.array([(a[at, at] * _contrasts(frame[y][at])).sum() for at in spans])
        b = _gram(frame, y, weights, kernel, bandwidth, ranks=True)
        return np.array(
            [(naive.u_centred(a[at, at]) * naive.u_centred(b[at, at])).sum() for at in spans]
        )

    sizes, observed = np.diff(offsets), values(np.ones(n))
    if isinstance(y, str):
        weights = np.array([(_contrasts(frame[y][at]) < 0).sum() / 2 for at in spans])
    else:
        weights = sizes * (sizes - 3)
    through_ranks = _derivatives(lambda moved: values(moved).sum(), np.zeros(n))
    residuals = observed - observed.sum() * weights / weights.sum()
    residuals += np.add.reduceat(through_ranks, offsets[:-1])
    return np.sqrt(len(spans) * residuals.var(ddof=1)) / weights.sum()


def _contrasts(labels):
    """Return the weight of each pair of rows in the unbiased sample statistic."""
    same = labels.to_numpy()[:, None] == labels.to_numpy()
    sizes = same.sum(axis=1)
    return np.where(same, (len(same) - sizes) / (sizes - 1), -1) * (1 - np.eye(len(same)))
