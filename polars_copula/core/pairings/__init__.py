"""Crossing two sides: the dense fallback and the short list of faster pairings."""

from polars_copula.core.forms.features import Features
from polars_copula.core.forms.labels import Labels
from polars_copula.core.forms.line import Line
from polars_copula.core.forms.side import Side
from polars_copula.core.pairings.dense import DenseLabels, DensePair
from polars_copula.core.pairings.features import FeaturePair, FeaturesLabels, LineFeatures
from polars_copula.core.pairings.labels import LabelsLabels, LineLabels
from polars_copula.core.pairings.lines import LinePair
from polars_copula.core.pairings.pair import Pair
from polars_copula.core.tiles import pair_nanoseconds

_FAST: dict[tuple[type[Side], type[Side]], type[Pair]] = {
    (Line, Line): LinePair,
    (Line, Labels): LineLabels,
    (Labels, Labels): LabelsLabels,
    (Line, Features): LineFeatures,
    (Features, Features): FeaturePair,
    (Features, Labels): FeaturesLabels,
}


def pair_up(x: Side, y: Side) -> Pair:
    """Return the fastest pairing of two sides, swapped if need be. Labels as `y` stay `y`."""
    for first, second in (x, y), (y, x):
        if pairing := _FAST.get((type(first), type(second))):
            return pairing(first, second)
    for first, second in (x, y), (y, x):
        if isinstance(second, Labels):
            return DenseLabels(first, second)
    # Each permutation recomputes the second side, so that is the cheaper one.
    return DensePair(*sorted((x, y), key=lambda side: -pair_nanoseconds(side.cloud)))
