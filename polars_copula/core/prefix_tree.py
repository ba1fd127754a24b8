"""For each row, the total weight of the earlier rows with a smaller key, in O(n log n).

An eight-way tree: a node holds, for each of its children, the weight in the children to its left.
A query reads one number a level, and an update is one masked vector addition a level.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_copula.core import simd
from polars_copula.core.arrays import Indices
from polars_copula.core.jit import compiled, inlined

_BITS = 3
_CHILDREN = 1 << _BITS
_RIGHT_OF = -np.triu(np.ones((_CHILDREN, _CHILDREN), np.int64), 1)


def new_tree(keys: int, dtype: type[np.int64 | np.float64]) -> NDArray[Any]:
    """Allocate a tree for keys below `keys`, with each node in one cache line."""
    return simd.aligned_zeros((keys + keys // (_CHILDREN - 1) + 16 * _CHILDREN,), dtype)


@inlined
def _visit(tree: NDArray[Any], base: int, child: int, weight: Any) -> Any:
    left, place = simd.peek(tree, base + child), child & (_CHILDREN - 1)
    simd.add_masked(tree, base + child - place, _RIGHT_OF, place * _CHILDREN, weight)
    return left


@inlined
def _level_size(key_count: int, level: int) -> int:
    return (((key_count - 1) >> (_BITS * level)) | (_CHILDREN - 1)) + 1


@compiled
def weight_below(keys: Indices, key_count: int, weights: NDArray[Any], tree: NDArray[Any]) -> None:
    """Replace each weight by the sum of the earlier weights whose key is smaller."""
    depth, size = 0, 0
    while depth == 0 or (key_count - 1) >> (_BITS * depth):
        size += _level_size(key_count, depth)
        depth += 1
    for position in range(size):
        tree[position] = 0
    second = _level_size(key_count, 0)
    third = second + _level_size(key_count, 1)
    fourth = third + _level_size(key_count, 2)
    fifth = fourth + _level_size(key_count, 3)
    sixth = fifth + _level_size(key_count, 4)
    for row in range(len(keys)):
        key, weight = int(np.int64(keys[row])), weights[row]
        # Unrolled: a loop over the first levels takes half as long again.
        below = _visit(tree, 0, key, weight)
        if depth > 1:
            below += _visit(tree, second, key >> _BITS, weight)
        if depth > 2:
            below += _visit(tree, third, key >> 2 * _BITS, weight)
        if depth > 3:
            below += _visit(tree, fourth, key >> 3 * _BITS, weight)
        if depth > 4:
            below += _visit(tree, fifth, key >> 4 * _BITS, weight)
            base = sixth
            for level in range(5, depth):
                below += _visit(tree, base, key >> level * _BITS, weight)
                base += _level_size(key_count, level)
        weights[row] = below
