"""A few variables, prepared once for all the blocks that they are in."""

import numpy as np

from polars_copula.core.arrays import Bools, Floats, Ints, count_true, offsets_of, per_row
from polars_copula.core.caching import cached_property
from polars_copula.core.columns import Columns
from polars_copula.core.faults import LEAST_ROWS, unusable
from polars_copula.core.forms.features import Features, find_basis
from polars_copula.core.forms.side import Side
from polars_copula.core.geometry import KernelChoice
from polars_copula.core.levels import Levels
from polars_copula.core.preparation import prepare
from polars_copula.core.screening.variables import Variables


class Joined(Side):
    """Groups that were each prepared as a side of their own."""

    def __init__(self, whole: Side, parts: list[Features]) -> None:
        super().__init__(whole.columns, whole.levels, whole.geometry)
        self.parts = parts

    @cached_property
    def diagonal(self) -> Floats:
        return np.concatenate([part.diagonal for part in self.parts])

    @cached_property
    def squares(self) -> Floats:
        return np.concatenate([part.squares for part in self.parts])

    @cached_property
    def sums(self) -> Floats:
        return np.concatenate([part.sums for part in self.parts])

    def take(self, groups: Ints) -> Side:  # type: ignore[override]
        (group,) = groups
        return self.parts[int(group)]


class Strip:
    """Variables under a kernel. Each variable in each group of rows is one group of `columns`."""

    def __init__(self, variables: Variables, choice: KernelChoice, seed: int) -> None:
        self.variables, self.choice, self.seed = variables, choice, seed

    def __reduce__(self) -> tuple[type["Strip"], tuple[Variables, KernelChoice, int]]:
        return Strip, (self.variables, self.choice, self.seed)  # ranks travel; the rest is remade

    @cached_property
    def _layout(self) -> tuple[Columns, Ints]:
        """The variables end to end, with missing values as a level above all others."""
        variables = self.variables
        offsets = offsets_of(np.tile(variables.sizes, len(variables)))
        ranks, raw = np.concatenate(variables.ranks, axis=1), None
        is_missing = (ranks == 0).any(axis=0)
        present = np.diff(offsets) - count_true(is_missing, offsets)
        if is_missing.any():
            top = per_row(2 * np.diff(offsets) - 1, offsets).astype(np.uint32)
            ranks = np.where(ranks == 0, top, ranks)
        if variables.raw is not None:
            raw = np.concatenate(variables.raw, axis=1)
            raw = np.where(
                np.isnan(raw), per_row(np.fmax.reduceat(raw, offsets[:-1], axis=1), offsets), raw
            )
            raw[np.isnan(raw)] = 0
        return Columns(ranks, offsets, variables.ordered, raw), present

    @property
    def columns(self) -> Columns:
        """The variables end to end."""
        return self._layout[0]

    @property
    def present(self) -> Ints:
        """The number of complete rows of each variable in each group."""
        return self._layout[1]

    @cached_property
    def is_usable(self) -> Bools:
        """Tell the groups of `columns` that have enough rows, and values that the kernel takes."""
        is_usable = (self.present >= LEAST_ROWS) & ~self.variables.is_faulty.ravel()
        return np.asarray(is_usable & ~np.logical_or(*unusable(self.columns, self.choice)))

    @cached_property
    def is_regular(self) -> Bools:
        """Tell the usable groups that are complete and not constant."""
        is_complete = self.present == self.columns.sizes
        return np.asarray(self.is_usable & is_complete & ~self.columns.is_constant())

    @cached_property
    def is_untied(self) -> Bools:
        """Tell the usable groups of single ranked columns, under a smooth kernel, without ties."""
        variables = self.variables
        if not (
            variables.raw is None
            and variables.width == variables.ordered == 1
            and self.choice.kernel.is_smooth
        ):
            return np.zeros_like(self.is_usable)
        levels = Levels.find(self.columns.ranks, self.columns.offsets).per_group
        return np.asarray(
            self.is_usable & (levels - (self.present < self.columns.sizes) == self.present)
        )

    def prepared(self, chosen: Bools) -> tuple[Side, Ints]:
        """Return the chosen groups as a side, and for every group its place there."""
        side = prepare(self.columns.take(np.flatnonzero(chosen)), self.choice, self.seed)
        return side, np.cumsum(chosen) - 1

    @cached_property
    def usable(self) -> tuple[Side, Ints]:
        """The usable groups, `prepared`."""
        return self.prepared(self.is_usable)

    @cached_property
    def regular(self) -> tuple[Side, Ints]:
        """The regular groups, `prepared`."""
        return self.prepared(self.is_regular)

    @cached_property
    def features(self) -> Joined | None:
        """The regular groups as features, if all have them. Those with equal ties share theirs."""
        side, parts = self.regular[0], dict[int, Features]()
        for group, fingerprint in enumerate(side.fingerprints.tolist()):
            if fingerprint not in parts:
                own = side.take(np.array([group]))
                basis = find_basis(own)
                if basis is None:
                    return None
                parts[fingerprint] = Features(own, basis)
        return Joined(side, [parts[fingerprint] for fingerprint in side.fingerprints.tolist()])
