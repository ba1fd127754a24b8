"""The exact variance and third moment of S = Σ a∘b over all permutations, from each side's sums.

Taking (tr a / (n - 1)) H from each matrix only shifts S, makes its mean 0, and keeps the variance
from cancelling under narrow bandwidths.
"""

from collections.abc import Sequence

import numpy as np

from polars_copula.core.arrays import Floats
from polars_copula.core.forms import side
from polars_copula.core.jit import inlined

# Σd², Σa², Σd³, Σ_i d_i Σ_j a_ij², dᵀad, Σa³ and tr a³, of a centred matrix with trace 0.
Traceless = tuple[float, float, float, float, float, float, float]

# E[Sᵏ] = Σ count (w·v_a)(w·v_b) / (n (n-1) … (n-m+1)) over the classes of index patterns with m
# distinct indices; w comes from Möbius inversion over set partitions. Rows are (m, count, *w).
_SECOND_MOMENT = [
    (1, 1, 1, 0), (2, 5, -1, 0), (2, 2, -1, 1), (3, 2, 2, 0), (3, 4, 2, -1), (4, 1, -6, 2),
]  # fmt: skip
_THIRD_MOMENT = [
    (1, 1, 1, 0, 0, 0, 0), (2, 9, -1, 0, 0, 0, 0), (2, 12, -1, 1, 0, 0, 0), (2, 6, -1, 0, 1, 0, 0),
    (2, 4, -1, 0, 0, 1, 0), (3, 4, 2, 0, 0, 0, 0), (3, 6, 2, -2, 0, 0, 0), (3, 12, 2, 0, -1, 0, 0),
    (3, 8, 2, -3, 0, 0, 1), (3, 12, 2, -1, 0, 0, 0), (3, 24, 2, -1, -1, 0, 0),
    (3, 24, 2, -1, 0, -1, 0), (4, 12, -6, 2, 2, 0, 0), (4, 6, -6, 4, 0, 2, 0),
    (4, 12, -6, 3, 2, 0, 0), (4, 3, -6, 0, 2, 0, 0), (4, 8, -6, 3, 0, 2, 0),
    (4, 24, -6, 5, 1, 1, -1), (5, 3, 24, -8, -8, 0, 0), (5, 12, 24, -16, -4, -4, 2),
    (6, 1, -120, 72, 24, 16, -8),
]  # fmt: skip


def _by_distinct_indices(table: Sequence[tuple[int, ...]]) -> Floats:
    forms = np.zeros((table[-1][0], len(table[0]) - 2, len(table[0]) - 2))
    for distinct, count, *weights in table:
        forms[distinct - 1] += count * np.outer(weights, weights)
    return forms


_SECOND_FORMS = _by_distinct_indices(_SECOND_MOMENT)
_THIRD_FORMS = _by_distinct_indices(_THIRD_MOMENT)


@inlined
def traceless(sums: Floats, is_u_centred: bool) -> Traceless:
    """Return the sums of a - (tr a / (n - 1)) H, or of the U-centred matrix."""
    n, squares = sums[side.ROWS], sums[side.SQUARES]
    mean, shift = sums[side.TRACE] / n, sums[side.TRACE] / (n - 1)
    d2 = sums[side.DIAGONAL_SQUARES] - n * mean * mean
    d3 = sums[side.DIAGONAL_CUBES] - mean * (3 * sums[side.DIAGONAL_SQUARES] - 2 * n * mean * mean)
    a2 = squares - shift * shift * (n - 1)
    rows = sums[side.ROW_SQUARES] - mean * squares - 2 * shift * d2
    form = sums[side.DIAGONAL_FORM] - shift * d2
    a3 = sums[side.CUBES] + shift * (3 * squares / n - 3 * d2 + shift * shift * (1 / n - n))
    cycles = sums[side.CYCLES] + shift * (2 * shift * shift * (n - 1) - 3 * squares)
    if not is_u_centred:
        return d2, a2, d3, rows, form, a3, cycles
    # U-centring takes H diag(γ d) H from that matrix, which empties its diagonal.
    beta, gamma = 1 / (n - 2), n / (n - 2)
    a3 += 6 * beta * (rows + beta * form) + (2 * n * beta**3 - gamma**3) * d3
    cycles += gamma * (3 * gamma * (d3 - form / n) - 3 * rows - gamma * gamma * d3 * (1 - 3 / n))
    return 0.0, a2 - gamma * d2, 0.0, 0.0, 0.0, a3, cycles


@inlined
def permutation_moments(n: float, a: Traceless, b: Traceless) -> tuple[float, float]:
    """Return the variance and the third central moment of S."""
    variance = third = 0.0
    patterns = 1.0
    for distinct in range(min(int(n), 6)):
        patterns /= n - distinct
        if distinct < 4:
            for i in range(2):
                for j in range(2):
                    variance += patterns * _SECOND_FORMS[distinct, i, j] * a[i] * b[j]
        for i in range(5):
            form = _THIRD_FORMS
            third += (patterns * a[2 + i]) * (
                form[distinct, i, 0] * b[2] + form[distinct, i, 1] * b[3]
                + form[distinct, i, 2] * b[4] + form[distinct, i, 3] * b[5]
                + form[distinct, i, 4] * b[6]
            )  # fmt: skip
    return variance, third
