"""Cutting a screen into blocks of about a tenth of a second, whatever will run them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from polars_copula.core.arrays import runs_of_cost
from polars_copula.core.geometry import KernelChoice
from polars_copula.core.kernels import DISTANCE
from polars_copula.core.screening.findings import Cut
from polars_copula.core.screening.strips import Strip
from polars_copula.core.screening.tasks import Block
from polars_copula.core.screening.untied import Untied
from polars_copula.core.screening.variables import Variables
from polars_copula.core.settings import Settings

_BLOCK_NANOSECONDS = (2e7, 1e8)
_LEAST_BLOCKS = 32
_SMALL_GROUP_NANOSECONDS = 4e6
_STRIP_VALUES = 2**22
_CACHED_VALUES = 2**23

# Of the screen's x (0) or y (1): which kind; its first and last variable, and group.
_Place = tuple[int, int, int, int, int, int]


def _is_line(variables: Variables, choice: KernelChoice) -> bool:
    return variables.width == 1 and choice.kernel.code == DISTANCE


class Layout:
    """The blocks of a screen. Each is made when it is asked for, and strips in use are shared."""

    def __init__(self, sides: Sequence[list[Variables]], settings: Settings, cut: Cut) -> None:
        self.sides, self.is_triangle = (sides[0], sides[-1]), len(sides) == 1
        self.settings, self.cut, self.choices = settings, cut, settings.kernels[0]
        self._y_side = 0 if self.is_triangle and self.choices[0] == self.choices[1] else 1
        self._untied = Untied(self.choices, int(sides[0][0].sizes.max()))
        self._largest_strip = 1
        self.places = [
            places
            for kinds in product(*(range(len(side)) for side in self.sides))
            for places in self._cut_kinds(*kinds)
        ]
        uses = Counter(place for places in self.places for place in places)
        cached = lru_cache(max(2, _CACHED_VALUES // self._largest_strip))(self._new_strip)
        self._strip = lambda place: cached(place) if uses[place] > 1 else self._new_strip(place)

    def _cut_kinds(self, x_kind: int, y_kind: int) -> Iterator[tuple[_Place, _Place]]:
        x, y = self.sides[0][x_kind], self.sides[1][y_kind]
        pair_costs = 8.0 * x.sizes + 300
        costs = pair_costs * len(x) * len(y)
        target = float(np.clip(costs.sum() / _LEAST_BLOCKS, *_BLOCK_NANOSECONDS))
        # A large group is a run of its own: the next group starts a new one, and so does it.
        is_large = costs > _SMALL_GROUP_NANOSECONDS
        ends_run = is_large | np.append(is_large[1:], False)
        for groups in runs_of_cost(np.where(ends_run, target, costs), target):
            rows = int(x.sizes[groups].sum()) + 1
            x_step, y_step = self._steps(x, y, rows, target / pair_costs[groups].sum())
            self._largest_strip = max(
                self._largest_strip, rows * max(x_step * x.width, y_step * y.width)
            )
            for i, j in product(range(0, len(x), x_step), range(0, len(y), y_step)):
                if not self.is_triangle or x.positions[i] < y.positions[j : j + y_step][-1]:
                    span = groups.start, groups.stop
                    yield (
                        (0, x_kind, i, i + x_step, *span),
                        (self._y_side, y_kind, j, j + y_step, *span),
                    )

    def _steps(self, x: Variables, y: Variables, rows: int, pairs: float) -> tuple[int, int]:
        """Return how many variables of x and of y make a block of about this many pairs."""
        are_lines = _is_line(x, self.choices[0]) and _is_line(y, self.choices[1])
        side = int(np.clip(math.sqrt(pairs), 4 if are_lines else 48, 256))  # products need width

        def step(own: Variables, other: Variables) -> int:
            # Against few variables a strip can be wider, but preparing one costs about 8 pairs.
            wanted = side if len(other) >= side else max(side, side * side // (len(other) + 8))
            wanted = max(4, min(wanted, _STRIP_VALUES // (rows * own.width)))
            return math.ceil(len(own) / math.ceil(len(own) / wanted))

        return step(x, y), step(y, x)

    def _new_strip(self, place: _Place) -> Strip:
        side, kind, first, last, first_group, last_group = place
        variables = self.sides[side][kind].take(slice(first, last), slice(first_group, last_group))
        return Strip(variables, self.choices[side], self.settings.seed)

    def block(self, places: tuple[_Place, _Place]) -> Block:
        """Return the block between two of `places`."""
        x, y = map(self._strip, places)
        return Block(x, y, self.is_triangle, self.settings, self.cut, self._untied)
