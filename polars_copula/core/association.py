"""The classical measures of every group, each from the cross-moments of two sides' features."""

from dataclasses import dataclass

import numpy as np

from polars_copula.core.arrays import Bools, Ints, equal_sets, runs_of_cost
from polars_copula.core.columns import Columns
from polars_copula.core.components import EXACT_LEVELS, LANDMARKS, Components
from polars_copula.core.faults import note_faults
from polars_copula.core.forms.dense import Dense
from polars_copula.core.forms.vectors import Vectors, label_codes
from polars_copula.core.geometry import Geometry, KernelChoice
from polars_copula.core.levels import Levels
from polars_copula.core.nulls.vectors import fill_vector_p_values
from polars_copula.core.outcome import SMALLEST_P, Estimator, Note, Outcome
from polars_copula.core.pairings.features import FeaturePair
from polars_copula.core.pairings.vectors import LeadingPair, VectorPair, largest_squares
from polars_copula.core.settings import Settings
from polars_copula.core.threads import spread, thread_count

_BATCH_VALUES = 2**17
_MOST_LABELS = 1000
_MOST_LABEL_VALUES = 50_000_000

_MANY_LABELS = (
    f"too many labels for one-hot vectors (over {_MOST_LABELS:,}, or rows × labels over "
    f"{_MOST_LABEL_VALUES:,}): merge the rare ones, or use cdcov"
)
_SATURATED = (
    "x and y have no fewer dimensions than rows, so the correlation is 1 for any data: "
    'use fewer columns, or method="rv"'
)
_APPROXIMATE = (
    f"with over {EXACT_LEVELS:,} distinct rows, the kernel is approximated from {LANDMARKS} of "
    "them; p_value stays valid"
)

_Batch = tuple[Outcome, Bools]
"""Results, and the groups to which the measure's caution applies."""


def _correlate(x: Columns, y: Columns, settings: Settings, *, is_signed: bool) -> _Batch:
    """Pearson's correlation, or its square for vectors, the RV coefficient."""
    pair = VectorPair(Vectors.of(x, whiten=False), Vectors.of(y, whiten=False))
    out, norms = Outcome.empty(x.sizes), np.sqrt(pair.x.squares * pair.y.squares)
    if is_signed:
        ratio = pair.moments(pair.partners[None]).ravel() / np.sqrt(norms)
    else:
        ratio = pair.observed / norms
    out.statistic[:] = out.coefficient[:] = np.clip(ratio, -1, 1)
    if settings.test is not None:
        fill_vector_p_values(pair, settings, out)
    return out, np.zeros(len(norms), bool)


def _canonical(x: Columns, y: Columns, settings: Settings) -> _Batch:
    pair = LeadingPair(Vectors.of(x, whiten=True), Vectors.of(y, whiten=True))
    out = Outcome.empty(x.sizes)
    out.statistic[:] = out.coefficient[:] = np.sqrt(np.clip(pair.observed, 0, 1))
    if settings.test is not None:
        fill_vector_p_values(pair, settings, out)
    dimensions = pair.x.diagonal_sums[0] + pair.y.diagonal_sums[0]
    return out, np.rint(dimensions) >= x.sizes


def _components(
    columns: Columns, choice: KernelChoice, seed: int, ridge: float | None
) -> Components:
    levels = Levels.find(columns.ranks, columns.offsets)
    return Components.of(Dense(columns, levels, Geometry.fit(choice, columns, levels, seed)), ridge)


def _kernel_measure(x: Columns, y: Columns, settings: Settings, ridge: float | None) -> _Batch:
    """COCO of one group, or with a ridge its kernel canonical correlation."""
    a = _components(x, settings.kernels[0][0], settings.seed, ridge)
    b = _components(y, settings.kernels[0][1], settings.seed, ridge)
    out = Outcome.empty(x.sizes)
    for components, note in (a, Note.CONSTANT_X), (b, Note.CONSTANT_Y):
        if not components.variances.any():  # the kernel cannot tell the rows apart
            out.add_note(slice(None), note)
            return out, np.zeros(1, bool)
    pair = FeaturePair(a.features, b.features)
    moments = a.rotation.T @ pair.moments(pair.partners[None]) @ b.rotation / x.sizes[0]
    norm = np.sqrt(a.variances[0]) * np.sqrt(b.variances[0])
    share = np.sqrt(np.clip(largest_squares(moments / norm), 0, 1))
    out.statistic[:] = share * norm
    out.coefficient[:] = share if ridge is None else out.statistic
    if settings.test is not None:
        fill_vector_p_values(LeadingPair(a.leading(), b.leading()), settings, out)
    return out, np.array([a.is_approximate or b.is_approximate])


def _vector_batches(x: Columns, y: Columns, groups: Ints) -> tuple[list[Ints], Ints]:
    """Return batches of groups with the same numbers of rows and labels, and groups too large."""
    if len(groups) == 0:
        return [], groups
    x, y = x.take(groups), y.take(groups)
    codes = label_codes(x) + label_codes(y)
    shapes = np.array([x.sizes, *(np.maximum.reduceat(own, x.offsets[:-1]) + 1 for own in codes)])
    labels = shapes[1:].sum(axis=0)
    fits = (labels <= _MOST_LABELS) & (labels * x.sizes <= _MOST_LABEL_VALUES)
    costs = x.sizes * (x.ordered + y.ordered + labels)
    kinds = np.unique(shapes, axis=1, return_inverse=True)[1].ravel() if codes else x.sizes
    batches = [
        groups[alike[run]]
        for alike in equal_sets(kinds)
        if fits[alike[0]]
        for run in runs_of_cost(costs[alike], _BATCH_VALUES)
    ]
    return batches, groups[~fits]


@dataclass(frozen=True)
class Measure:
    """One of the measures; Spearman's is Pearson's on ranked columns."""

    method: str
    settings: Settings
    ridge: float | None = None

    def _on_batch(self, x: Columns, y: Columns) -> _Batch:
        if self.method in ("coco", "kcca"):
            return _kernel_measure(x, y, self.settings, self.ridge)
        if self.method == "cca":
            return _canonical(x, y, self.settings)
        return _correlate(x, y, self.settings, is_signed=self.method != "rv")

    def run(self, x: Columns, y: Columns, skip: Bools) -> tuple[Outcome, dict[str, Ints]]:
        """Measure each group but those to `skip`. Also return further notes, with their groups."""
        out, is_cautioned = Outcome.empty(x.sizes), np.zeros(len(x.sizes), bool)
        groups = note_faults(x, y, self.settings, out)
        groups = groups[~skip[groups]]
        if self.method in ("coco", "kcca"):
            batches, too_large, caution = list(groups[:, None]), groups[:0], _APPROXIMATE
        else:
            (batches, too_large), caution = _vector_batches(x, y, groups), _SATURATED

        def run_batch(batch: Ints) -> None:
            own, is_cautioned[batch] = self._on_batch(x.take(batch), y.take(batch))
            out.put(batch, own)

        # A few batches take turns, so that the permutations of each have all the threads.
        label, threaded = "groups" if len(batches) > 1 else None, len(batches) > thread_count()
        for _ in spread(run_batch, batches, label, threaded=threaded):
            pass
        out.estimator[~np.isnan(out.statistic)] = Estimator.CLASSICAL
        np.maximum(out.p_value, SMALLEST_P, out=out.p_value)
        return out, {_MANY_LABELS: too_large, caution: np.flatnonzero(is_cautioned)}
