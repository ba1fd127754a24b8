"""Hashes and random draws inside compiled loops, from the SplitMix64 generator."""

import numpy as np

from polars_copula.core.arrays import Floats, Hashes, Indices, Ints
from polars_copula.core.jit import compiled, inlined

_STEP = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(state: np.uint64) -> np.uint64:
    """Turn a counter into 64 bits that look random."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inlined
def uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """Return the next state, and a draw from [0, 1)."""
    state += _STEP
    return state, float(np.int64(scramble(state) >> np.uint64(11))) * 2.0**-53


@inlined
def shuffle_front(pool: Indices, count: int, state: np.uint64) -> np.uint64:
    """Move a random ordered sample of `count` to the front of `pool`; return the next state."""
    for position in range(count):
        state, share = uniform(state)
        here, there = np.uint32(position), np.uint32(position + int(share * (len(pool) - position)))
        pool[here], pool[there] = pool[there], pool[here]
    return state


@compiled
def shuffle_copies(items: Indices, offsets: Ints, state: np.uint64, out: Indices) -> None:
    """Fill each row of `out` with `items`, shuffled within groups."""
    for copy in range(len(out)):
        row = out[copy]
        for position in range(len(items)):
            row[position] = items[position]
        for group in range(len(offsets) - 1):
            pool = row[offsets[group] : offsets[group + 1]]
            state = shuffle_front(pool, len(pool) - 1, state)


@compiled
def _hash_groups(bits: Hashes, offsets: Ints, hashes: Hashes) -> None:
    for group in range(len(hashes)):
        state = hashes[group]
        for row in range(len(bits)):
            for position in range(offsets[group], offsets[group + 1]):
                state = scramble((state + _STEP) ^ bits[row, position])
        hashes[group] = state


def hash_groups(offsets: Ints, *matrices: Floats) -> Hashes:
    """Hash each group's columns of these matrices."""
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for matrix in matrices:
        _hash_groups(np.ascontiguousarray(np.atleast_2d(matrix)).view(np.uint64), offsets, hashes)
    return hashes


def stream(*keys: int) -> np.uint64:
    """Return the starting state of the stream that these non-negative keys name."""
    return np.uint64(np.random.SeedSequence(keys).generate_state(1, np.uint64)[0])
