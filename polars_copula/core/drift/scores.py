"""Three bounded scores for each value of a column, whose cross-moments describe its relations.

Rows lie sample after sample: each group of the reference, then each group of the batch. Scores
have mean 0 in each sample, and are 0 where the value is missing.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from polars_copula.core.arrays import Indices, Ints, group_sums, per_row

Scores = NDArray[np.float32]

ORDERS = np.arange(1, 4)
WEIGHTS = 1.0 / ORDERS**2
_LABELS_SCORED = 2_000
_LEAST_LABEL_ROWS = 5
_BEYOND_CHANCE = 15.0  # minus the logarithm of a chance
# These tell four labels apart in every way, and more labels in some.
_CONTRASTS = np.array([[1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], np.float32)


def rank_scores(ranks: Indices, offsets: Ints) -> Scores:
    """Return √2 cos(πku) for k = 1, 2, 3, averaged over each tie, from doubled ranks or 0."""
    is_present = ranks > 0
    sizes = per_row(group_sums(is_present, offsets).clip(1), offsets)
    ties = (ranks >> 1) + per_row(offsets[:-1], offsets)
    widths = np.bincount(ties, is_present)[ties] / (2 * sizes)
    orders = ORDERS[:, None].astype(np.float32)
    angles = (np.pi * ranks / (2 * sizes)).astype(np.float32)
    scores = np.cos(orders * angles) * np.sinc(orders * widths.astype(np.float32))
    return np.asarray(scores * (is_present * np.float32(np.sqrt(2))))


def shared_labels(codes: Ints, reference_rows: int) -> Ints:
    """Make missing (-1) the labels that one side lacks beyond chance.

    A new or renamed label is a change of the column's values, not of its relation with each other.
    """
    sides = np.split(codes + 1, [reference_rows])
    m, n = (np.bincount(side, minlength=codes.max() + 2) for side in sides)
    ratio = len(sides[1]) / len(sides[0])
    is_lacking = (n == 0) & (m * np.log1p(ratio) > _BEYOND_CHANCE)
    is_lacking |= (m == 0) & (n * np.log1p(1 / ratio) > _BEYOND_CHANCE)
    return np.where(is_lacking[codes + 1], -1, codes)


def by_frequency(codes: Ints) -> Ints:
    """Number labels from the most common one on; -1 stays, for missing."""
    order = np.argsort(-np.bincount(codes + 1)[1:], kind="stable")
    return np.asarray(np.append(np.argsort(order), -1)[codes])


def label_scores(table: Scores, codes: Ints, offsets: Ints) -> Scores:
    """Return each row's scores from those of its label, which `table` holds as (3, labels)."""
    is_present = codes >= 0
    scores = table[:, codes] * is_present
    means = group_sums(scores, offsets) / group_sums(is_present, offsets).clip(1)
    return np.asarray((scores - per_row(means, offsets)) * is_present, np.float32)


def contrast_table(labels: int) -> Scores:
    """Return scores for labels that take no account of other columns."""
    return _CONTRASTS[:, np.arange(labels) % 4]


def fitted_table(codes: Ints, scores: Scores, column: int) -> Scores:
    """Score many labels by their means of the three scores of other columns that they explain best.

    The means are over both samples together, so they favour neither and the test stays valid.
    """
    counts = np.bincount(codes + 1)[1:]
    fitted = min(int((counts >= _LEAST_LABEL_ROWS).sum()), _LABELS_SCORED)
    table = np.zeros((3, len(counts)), np.float32)
    rows = np.flatnonzero((codes >= 0) & (codes < fitted))
    roots = np.sqrt(counts[:fitted], dtype=np.float32)
    members = csr_array((1 / roots[codes[rows]], (codes[rows], rows)), (fitted, len(codes)))
    explained = (members @ scores.reshape(len(codes), -1)).astype(np.float64)
    explained[:, 3 * column : 3 * column + 3] = 0
    for row in table:
        norms = np.linalg.norm(explained, axis=0)
        best = norms.argmax()
        if norms[best] < 1e-3:
            break
        direction = explained[:, best] / norms[best]
        explained[:, best - best % 3 :][:, :3] /= 4  # give other columns their turn
        explained -= np.outer(direction, direction @ explained)
        row[:fitted] = (direction * np.sqrt(len(rows)) / roots).clip(-2, 2)
    return table


def all_scores(ranks: Indices, labels: list[Ints], offsets: Ints) -> Scores:
    """Return (rows, columns, 3) scores: the ranked columns, then the labels with -1 for missing."""
    scores = np.empty((offsets[-1], len(ranks) + len(labels), 3), np.float32)
    for column, own in enumerate(ranks):
        scores[:, column] = rank_scores(own, offsets).T
    numbered = dict(enumerate(map(by_frequency, labels), len(ranks)))
    for column, codes in numbered.items():
        scores[:, column] = label_scores(contrast_table(codes.max() + 2), codes, offsets).T
    # One after another, so that of two related label columns the second follows the first.
    for column, codes in numbered.items():
        if codes.max() >= _CONTRASTS.shape[1]:
            scores[:, column] = label_scores(fitted_table(codes, scores, column), codes, offsets).T
    return scores
