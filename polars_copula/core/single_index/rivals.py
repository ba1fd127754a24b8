"""Whether a distant direction fits about as well as the best. The sandwich cannot see that."""

import numpy as np

from polars_copula.core.arrays import Floats
from polars_copula.core.single_index.objective import Index
from polars_copula.core.single_index.sandwich import Sandwich
from polars_copula.core.threads import spread

_PROBE_ANGLES = np.radians([-60, 60, 90])[:, None]
_LEAST_SHARE = 0.5
_CLEAR_LEAD = 3.0  # standard errors; more than usual, as the best was chosen for being ahead
_WITHIN_ERRORS = 2.0


def _influence(index: Index) -> Floats:
    """Each row's influence on H at one direction."""
    by_variance = (index.gradients[0] @ index.directions[0]) * index.points[0] ** 2 / 2
    return np.asarray(2 * index.gather(0, index.centred(index.moments))[0] - by_variance)


def has_rival(index: Index, peaks: Floats, sandwich: Sandwich, root: Floats) -> bool:
    """Look at the lower peaks, and along the flattest way from the best for a ridge."""
    objective, (best,), (height,) = index.objective, index.directions, index.values
    probes = np.cos(_PROBE_ANGLES) * best + np.sin(_PROBE_ANGLES) * sandwich.flattest
    others = peaks * np.where(peaks @ best < 0, -1, 1)[:, None]
    is_distant = (np.abs((others - best) @ root) > _WITHIN_ERRORS * sandwich.errors(root)).any(
        axis=1
    )
    rivals = np.vstack([probes, others[is_distant]])

    def is_close(rival: Floats) -> bool:
        other = Index(objective, rival[None])
        error = (_influence(index) - _influence(other)).std() / np.sqrt(objective.rows)
        return bool(height - other.values[0] < _CLEAR_LEAD * error)

    high = rivals[objective.evaluate(rivals)[0] > _LEAST_SHARE * height]
    return any(spread(is_close, list(high), threaded=False))
