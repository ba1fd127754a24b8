"""Preparing a side: sort it, scale it, and choose its form."""

import numpy as np

from polars_copula.core.columns import Columns
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.features import Features, find_basis
from polars_copula.core.forms.labels import Labels
from polars_copula.core.forms.line import Line
from polars_copula.core.forms.side import Side
from polars_copula.core.geometry import Geometry, KernelChoice
from polars_copula.core.kernels import DISTANCE
from polars_copula.core.levels import Levels

# Up to here, dense groups in one batch are faster than a search for features in each.
SMALL_GROUP = 400


def batch_form(columns: Columns, choice: KernelChoice) -> type[Side]:
    """Return the best of the forms that take many groups at once."""
    if columns.width == 1 and not columns.ordered:
        return Labels
    return Line if columns.width == 1 and choice.kernel.code == DISTANCE else Dense


def prepare(
    columns: Columns, choice: KernelChoice, seed: int, levels: Levels | None = None
) -> Side:
    """Return the columns as a side; `levels` saves sorting them again."""
    levels = levels or Levels.find(columns.ranks, columns.offsets)
    geometry = Geometry.fit(choice, columns, levels, seed)
    return batch_form(columns, choice)(columns, levels, geometry)


def with_features(*sides: Side) -> list[Side]:
    """Turn the dense sides of one large group into features, if all of them have features."""
    if len(sides[0].sizes) > 1 or sides[0].sizes[0] <= SMALL_GROUP:
        return list(sides)
    upgraded = list(sides)
    for position, side in enumerate(sides):
        if isinstance(side, Dense):
            # On raw values such a kernel spans more orders of magnitude than features resolve.
            is_unbounded = side.geometry.choice.kernel.is_positional and not side.geometry.is_ranked
            basis = None if is_unbounded else find_basis(side)
            if basis is None:
                return list(sides)
            upgraded[position] = Features(side, basis)
    x, y = upgraded[0], upgraded[-1]
    if isinstance(x, Features) and isinstance(y, Features) and x is not y and _are_alike(x, y):
        x.share_with(y)
    return upgraded


def _are_alike(x: Side, y: Side) -> bool:
    """Tell single ranked columns with the same ties, most often none, under one kernel."""
    return (
        all(s.geometry.is_ranked and s.columns.ordered == s.columns.width == 1 for s in (x, y))
        and x.geometry.choice == y.geometry.choice
        and np.array_equal(x.levels.counts, y.levels.counts)
    )
