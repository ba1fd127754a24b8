"""The linear-time estimator's blocks: the rows of one group, shuffled and cut into small groups."""

from dataclasses import replace

import numpy as np

from polars_copula.core.arrays import Indices, Ints, offsets_of
from polars_copula.core.columns import Columns
from polars_copula.core.forms.side import Side
from polars_copula.core.levels import Levels
from polars_copula.core.preparation import batch_form
from polars_copula.core.random import hash_groups
from polars_copula.core.ranking import ranks_within
from polars_copula.core.threads import spread

FULL_TEST_ROWS = 100_000
_LEAST_DEFAULT_SIZE = 32


def _shuffled_rows(x: Side, y: Side, seed: int) -> tuple[Ints, np.random.Generator]:
    """Shuffle from an order, and by a seed, that the rows decide whatever order they came in.

    Under one fixed shuffle of sorted rows, every data set would put the same quantiles together.
    """
    cells = x.levels.of_row.astype(np.int64) * len(y.levels.counts) + y.levels.of_row
    order = np.argsort(cells)
    content = int(hash_groups(x.offsets, cells[order].astype(np.float64))[0])
    generator = np.random.default_rng([seed, content])
    generator.shuffle(order)
    return order, generator


def _place_pieces(pieces: Ints, blocks: int, generator: np.random.Generator) -> tuple[Ints, Ints]:
    """Return the block of each piece, and where each sample's pieces start among them.

    Pieces go round the blocks in laps. Samples and laps take a random order, or else only samples
    whose labels lie a fixed distance apart would meet. Samples that fill a whole lap go first.
    """
    order = generator.permutation(len(pieces))
    order = order[np.argsort(pieces[order] < blocks, kind="stable")]
    starts = np.empty_like(pieces)
    starts[order] = offsets_of(pieces[order])[:-1]
    laps = np.tile(np.arange(blocks), (-(-int(pieces.sum()) // blocks), 1))
    return generator.permuted(laps, axis=1).ravel(), starts


def _deal_samples(
    rows: Ints, samples: Levels, size: int, generator: np.random.Generator
) -> tuple[Ints, Ints]:
    """Deal samples to blocks in large pieces, so that a small sample stays whole.

    Blocks that hold one sample only say nothing and are dropped, which thins the large samples.
    """
    counts, blocks = samples.counts.astype(np.int64), max(1, len(rows) // size)
    pieces = np.clip(counts // max(2, size // 8), 1, blocks)
    if blocks > 1 and pieces.sum() < 2 * blocks:  # too few to be sure that any two meet
        blocks = max(int(pieces.max()), int(pieces.sum()) // 2)
    rows = rows[np.argsort(samples.of_row[rows], kind="stable")]
    sample = samples.sequence
    position = np.arange(len(rows)) - offsets_of(counts)[sample]
    places, starts = _place_pieces(pieces, blocks, generator)
    block = places[starts[sample] + position % pieces[sample]]
    one_member = np.zeros(blocks, sample.dtype)
    one_member[block] = sample
    is_mixed = np.bincount(block[sample != one_member[block]], minlength=blocks) > 0
    is_kept = (is_mixed & (np.bincount(block, minlength=blocks) >= 4))[block]
    if not is_kept.any():
        return rows, samples.offsets
    rows, block = rows[is_kept], block[is_kept]
    sizes = np.bincount(block)
    return rows[np.argsort(block, kind="stable")], offsets_of(sizes[sizes > 0])


def _in_blocks(side: Side, rows: Indices, offsets: Ints) -> Side:
    whole = side.columns.take_rows(rows, offsets)
    values = whole.ranks[: whole.ordered].astype(np.float64) if whole.raw is None else whole.raw
    columns = Columns(ranks_within(whole.ranks, offsets), offsets, whole.ordered, values)
    geometry = replace(side.geometry.take(np.zeros(len(offsets) - 1, np.int64)), is_blocks=True)
    levels = Levels.find(columns.ranks, offsets)
    return batch_form(columns, geometry.choice)(columns, levels, geometry)


def cut_into_blocks(sides: list[list[Side]], size: int | None, seed: int) -> list[list[Side]]:
    """Return each (x, y) of one group with the same random blocks as its groups."""
    x, y = sides[0]
    n = int(x.sizes[0])
    size = min(n, size or max(_LEAST_DEFAULT_SIZE, FULL_TEST_ROWS**2 // n))
    rows, generator = _shuffled_rows(x, y, seed)
    if y.geometry.choice.weighs_samples:
        rows, offsets = _deal_samples(rows, y.levels, size, generator)
    else:
        offsets = np.arange(n // size + 1) * n // (n // size)
    chosen = rows.astype(np.uint32)
    return [list(spread(lambda side: _in_blocks(side, chosen, offsets), both)) for both in sides]
