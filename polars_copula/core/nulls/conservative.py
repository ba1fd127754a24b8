"""The dissertation's bound (§2.4, §3.3), after Székely, Rizzo and Bakirov."""

import numpy as np
from scipy.special import erfc

from polars_copula.core.arrays import Floats

_HOLDS_UP_TO = 0.215


def conservative_p_values(values: Floats, means: Floats) -> Floats:
    """Return the χ²₁ tail of S over its limiting mean, or 1 where that is no bound."""
    p = erfc(np.sqrt(np.maximum(values, 0) / (2 * means)))
    return np.where(p <= _HOLDS_UP_TO, p, 1.0)
