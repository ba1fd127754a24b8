"""The drift check of the relations between columns."""

import numpy as np
import polars as pl

from polars_copula.core.arrays import Floats, Ints, offsets_of
from polars_copula.core.drift import relations
from polars_copula.core.drift.relations import LEAST_PAIR_ROWS, Scored, changed_pairs
from polars_copula.core.drift.scores import all_scores, shared_labels
from polars_copula.core.threads import spread, thread_count
from polars_copula.frame.drift.matching import Matched
from polars_copula.frame.drift.report import Rows
from polars_copula.frame.drift.segments import Segments
from polars_copula.frame.dtypes import is_label
from polars_copula.frame.groups import numbered
from polars_copula.frame.ranks import doubled_ranks

# More rows would not sharpen a coefficient to any purpose. Wide frames get fewer, as the time
# grows with the square of the width.
_MOST_ROWS, _LEAST_ROWS, _CELLS = 100_000, 5_000, 5_000_000


def _sampled(
    columns: list[Matched], segments: Segments, tested: Ints, limit: int
) -> tuple[pl.DataFrame, Ints]:
    """Return the tested segments of the reference, then those of the batch, and their offsets."""
    is_tested, parts, sizes = np.isin(np.arange(len(segments)), tested), [], []
    for side, layout in enumerate(segments.layouts):
        frame = numbered(layout.arrange(column.sides[side]) for column in columns).with_columns(
            pl.selectors.float().fill_nan(None), pl.selectors.categorical().cast(pl.String)
        )
        most = layout.sizes.clip(max=limit) * is_tested
        parts.append(frame.gather(layout.thinned(frame.get_columns(), most)[0]))
        sizes.append(most[tested])
    return pl.concat(parts), offsets_of(np.concatenate(sizes))


def _compare(frame: pl.DataFrame, offsets: Ints, max_p: float, min_effect: float) -> list[Floats]:
    """Return the changed pairs of each segment. Labels come last among the columns."""
    ordered = [series for series in frame if not is_label(series.dtype)]
    ranks = doubled_ranks(ordered, offsets)
    count = len(offsets) // 2
    labels = [
        shared_labels(
            series.rank("dense").fill_null(0).cast(pl.Int64).to_numpy() - 1, offsets[count]
        )
        for series in frame.get_columns()[len(ordered) :]
    ]
    scores = all_scores(ranks, labels, offsets)
    is_present = np.stack([*(ranks > 0), *(codes >= 0 for codes in labels)], axis=1)

    def run(segment: int) -> Floats:
        sides = [slice(*offsets[at : at + 2]) for at in (segment, count + segment)]
        reference, batch = (Scored(scores[rows], is_present[rows]) for rows in sides)
        return changed_pairs(reference, batch, max_p, min_effect)

    # Small segments spend their time in Python, where threads only get in each other's way.
    threaded = count >= thread_count() and scores.size / count > 1e5
    return list(spread(run, range(count), "segments" if count > 1 else None, threaded=threaded))


def check_pairs(
    columns: list[Matched], segments: Segments, max_p: float, min_effect: float
) -> list[Rows]:
    """Return each segment's most changed pair, and the other pairs that pass both limits."""
    columns = sorted(columns, key=lambda column: is_label(column.dtype))
    names = np.array([column.name for column in columns], object)
    m, n = segments.sizes
    tested = np.flatnonzero(np.minimum(m, n) >= LEAST_PAIR_ROWS)
    limit = min(max(_CELLS // len(columns), _LEAST_ROWS), _MOST_ROWS)
    found = [np.empty((0, 6))]
    if len(tested):
        found = _compare(*_sampled(columns, segments, tested, limit), max_p, min_effect)
    pairs, owners = np.concatenate(found), np.repeat(tested, [len(own) for own in found])
    is_leading = np.diff(owners, prepend=-1) > 0

    def rows_of(own: Floats, owners: Ints, *, is_extra: bool) -> Rows:
        whole = own.astype(np.int64).T
        sizes = whole[relations.REFERENCE_ROWS], whole[relations.BATCH_ROWS]
        x, y = names[whole[relations.FIRST]].tolist(), names[whole[relations.SECOND]].tolist()
        rows = Rows("dependence", x, owners, sizes, y, is_extra)
        rows.coefficient, rows.p_value = own[:, relations.COEFFICIENT], own[:, relations.P_VALUE]
        is_thinned = np.maximum(m, n)[owners] > limit
        return rows.add_note(is_thinned, f"compared on at most {limit:,} rows a side")

    others = np.setdiff1d(np.flatnonzero(np.minimum(m, n) > 0), owners)
    untested = Rows("dependence", [None] * len(others), others, (m[others], n[others]))
    note = f"no two columns that vary have {LEAST_PAIR_ROWS} complete rows on each side"
    return [
        rows_of(pairs[is_leading], owners[is_leading], is_extra=False),
        rows_of(pairs[~is_leading], owners[~is_leading], is_extra=True),
        untested.add_note(slice(None), note),
    ]
