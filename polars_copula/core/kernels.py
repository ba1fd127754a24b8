"""The kernels: their table, their values and their slopes. A new kernel is computed only here.

Points arrive scaled, so no kernel has a parameter left. Each is shifted by a constant, which
centring removes, to stay accurate when it is nearly flat.
"""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from polars_copula.core import simd
from polars_copula.core.jit import inlined
from polars_copula.core.simd import Lanes

DISTANCE, GAUSSIAN, LAPLACIAN, EXPONENTIAL, VOVK, LINEAR, SAME_LABEL = range(7)


@dataclass(frozen=True)
class Kernel:
    """How a kernel is computed, and what may be assumed of it."""

    code: int
    has_bandwidth: bool = False
    is_smooth: bool = False
    is_positional: bool = False
    """It is a function of <u, v> / d rather than of the distance."""
    needs_ranks: bool = False
    degree: int = 0
    """Scaling the points by c scales it by c ** degree; 0 if it is not homogeneous."""


DISTANCE_KERNEL = Kernel(DISTANCE, degree=1)
KERNELS: dict[str, Kernel] = {
    "gaussian": Kernel(GAUSSIAN, has_bandwidth=True, is_smooth=True),
    "laplacian": Kernel(LAPLACIAN, has_bandwidth=True),
    "exponential": Kernel(EXPONENTIAL, is_smooth=True, is_positional=True),
    "vovk": Kernel(VOVK, is_smooth=True, is_positional=True, needs_ranks=True),
    "linear": Kernel(LINEAR, degree=2),
}


@inlined
def kernel_value(code: int, squared: Lanes, half_norms: Lanes) -> Lanes:
    """k(u, v), from the squared distance and (|u|² + |v|²) / 2."""
    if code == DISTANCE:
        return -1.0 * simd.sqrt(squared)
    if code == LINEAR:
        return -0.5 * squared  # centres to the same matrix as <u, v>
    if code == GAUSSIAN:
        exponent = -0.5 * squared
    elif code == LAPLACIAN:
        exponent = -1.0 * simd.sqrt(squared)
    else:
        exponent = half_norms - 0.5 * squared
        if code == VOVK:
            return exponent / (2.0 - exponent)
    return simd.expm1(exponent)


@inlined
def kernel_slope(code: int, squared: Lanes, value: Lanes) -> Lanes:
    """The s for which the gradient of k(u, v) in u is s (v - u), or s v if k is positional."""
    if code == LINEAR:
        return 0.0 * value + 1.0
    if code == VOVK:
        return 0.5 * (1.0 + value) * (1.0 + value)
    if code == DISTANCE:
        return simd.if_equal(squared, 0.0, 0.0, -1.0 / value)
    if code == LAPLACIAN:
        return simd.if_equal(squared, 0.0, 0.0, (1.0 + value) / simd.sqrt(squared))
    return 1.0 + value


# A cloud is (points, ordered, code). `points` has a column per point, and these rows: the ordered
# coordinates, the label codes, half the squared norm (under SAME_LABEL, the label's weight), and
# the squared distance between two different labels.
Cloud = tuple[NDArray[Any], int, int]
EXTRA_ROWS = 2


@inlined
def squared_distances(cloud: Cloud, i: int, j: int) -> Lanes:
    """Squared distances from point i to the points j, j + 1, ..."""
    points, ordered, _ = cloud
    columns, stride = points.shape[0] - EXTRA_ROWS, points.shape[1]
    squared = simd.zeros(points)
    at = 0
    for _column in range(ordered):
        step = simd.load(points, at + j) - simd.peek(points, at + i)
        squared += step * step
        at += stride
    for _column in range(ordered, columns):
        apart = simd.peek(points, (columns + 1) * stride + i)
        squared += simd.if_equal(simd.load(points, at + j), simd.peek(points, at + i), 0.0, apart)
        at += stride
    return squared


@inlined
def four_distances(points: NDArray[Any], i: int, j: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Distances from the points i to i + 3, without labels. Sharing the loads saves a third."""
    first = second = third = fourth = simd.zeros(points)
    for at in range(0, (points.shape[0] - EXTRA_ROWS) * points.shape[1], points.shape[1]):
        others = simd.load(points, at + j)
        a, b = others - simd.peek(points, at + i), others - simd.peek(points, at + i + 1)
        c, d = others - simd.peek(points, at + i + 2), others - simd.peek(points, at + i + 3)
        first, second, third, fourth = first + a * a, second + b * b, third + c * c, fourth + d * d
    return simd.sqrt(first), simd.sqrt(second), simd.sqrt(third), simd.sqrt(fourth)


@inlined
def gram(cloud: Cloud, i: int, j: int) -> Lanes:
    """The kernel between point i and the points j, j + 1, ..."""
    points, _, code = cloud
    norms = (points.shape[0] - EXTRA_ROWS) * points.shape[1]
    own = simd.peek(points, norms + i)
    if code == SAME_LABEL:
        return simd.if_equal(simd.load(points, j), simd.peek(points, i), own, 0.0)
    return kernel_value(code, squared_distances(cloud, i, j), simd.load(points, norms + j) + own)
