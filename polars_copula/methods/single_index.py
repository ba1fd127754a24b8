"""The direction of the predictors along which a response varies."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from polars_copula.frame.groups import KEYS, Groups
from polars_copula.frame.inputs import Frame, FrameLike, frame_function, to_polars
from polars_copula.frame.query import map_groups, pack, resolve_keys
from polars_copula.frame.ranks import to_columns
from polars_copula.frame.results import Schema
from polars_copula.frame.selection import ColumnsLike, Selection
from polars_copula.frame.terms import term_names
from polars_copula.frame.text import TextNotes
from polars_copula.methods.fitted_index import index
from polars_copula.methods.options import at_work, check_flags, check_level, check_seed

if TYPE_CHECKING:
    from polars_copula.core.single_index.fits import Fits

__all__ = ["index", "single_index"]

_NOTES = {
    "FEW_ROWS": "fewer than {least} complete rows, 4 for each predictor, are too few for {terms}",
    "INFINITE_X": "infinite values in {blamed}: filter them out",
    "INFINITE_Y": "y has infinite values: use ranks=True, or filter them out",
    "CONSTANT_X": "constant predictors have no weight: leave out {blamed}",
    "CONSTANT_Y": "y is constant",
    "COLLINEAR": (
        "the predictors {blamed} are collinear: leave out those that the others determine "
        "(for dummies, use drop_first=True)"
    ),
    "UNIDENTIFIED": "no dependence on the predictors was found, so the direction is not identified",
    "OUTLIERS": (
        "one row holds over a quarter of the variance of {blamed}, which distorts the direction "
        "and rules out intervals: transform heavy tails, or merge rare dummies"
    ),
    "NOT_CONVERGED": "the search did not converge, so there are no intervals",
    "DISCRETE": (
        "every predictor has at most 5 values, so many directions tell the same rows apart and "
        "there are no intervals: add a continuous predictor"
    ),
    "RIVALS": (
        "a distant direction fits about as well, so there are no intervals: y may depend on more "
        "than one index, or too weakly for this many rows"
    ),
    "BIASED": (
        "the predictors are far from jointly normal, which biases the direction: std_error and the "
        "intervals include the estimated bias"
    ),
}
_NO_COEFFICIENT = "the coefficient's bias correction is undefined: a side varies in too few rows"
_NAMES_SHOWN = 12


def _schema(*, has_interval: bool) -> Schema:
    per_term = ["estimate", "std_error", *["ci_low", "ci_high"] * has_interval, "p_value"]
    numbers = dict.fromkeys([*per_term, "statistic", "coefficient", "fit_p_value"], pl.Float64())
    return {"term": pl.String(), "n": pl.Int64(), **numbers, "note": pl.String()}


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more


def _notes(fits: "Fits", terms: list[str], text: TextNotes) -> pl.Series:
    from polars_copula.core.single_index.fits import Trouble, least_rows

    notes = [list(text.notes.get(group, [])) for group in range(len(fits.trouble))]
    for group in np.flatnonzero(fits.trouble):
        blamed = _listed([terms[term] for term in np.flatnonzero(fits.is_blamed[group])])
        words = _NOTES[Trouble(fits.trouble[group]).name]
        notes[group].append(
            words.format(blamed=blamed, terms=_listed(terms), least=least_rows(len(terms)))
        )
    for group in np.flatnonzero(np.isnan(fits.coefficient) & ~np.isnan(fits.statistic)):
        notes[group].append(_NO_COEFFICIENT)
    return pl.Series(["; ".join(own) or None for own in notes], dtype=pl.String)


def _fit(
    groups: Groups,
    terms: list[str],
    *,
    ranks: bool,
    seed: int,
    confidence: float | None,
    progress: bool | None,
) -> pl.DataFrame:
    from polars_copula.core.single_index.engine import fit_groups, term_margins, term_p_values

    groups = groups.complete()
    text = TextNotes(groups.offsets).check(groups.sides["y"])
    (x,) = to_columns([groups.sides["x"]], groups.offsets, ranks=False)
    (y,) = to_columns([groups.sides["y"]], groups.offsets, ranks=ranks)
    with at_work(progress):
        fits = fit_groups(x, y, seed, skip=text.is_faulty)
    group, term = np.divmod(np.arange(fits.estimate.size), len(terms))
    columns = {
        KEYS: group,
        "term": pl.Series(terms).gather(term),
        "n": x.sizes[group],
        "estimate": fits.estimate.ravel(),
        "std_error": fits.std_error.ravel(),
    }
    if confidence is not None:
        margins = term_margins(fits, x.sizes, confidence)
        columns["ci_low"] = (fits.estimate - margins).ravel()
        columns["ci_high"] = (fits.estimate + margins).ravel()
    columns |= {
        "p_value": term_p_values(fits, x.sizes).ravel(),
        "statistic": fits.statistic[group],
        "coefficient": fits.coefficient[group],
        "fit_p_value": fits.fit_p_value[group],
        "note": _notes(fits, terms, text).gather(group),
    }
    return pl.DataFrame(columns, nan_to_null=True)


@frame_function
def single_index(
    frame: FrameLike,
    x_cols: ColumnsLike,
    y_cols: ColumnsLike,
    *,
    group_by: ColumnsLike | None = None,
    ranks: bool = True,
    seed: int | None = 0,
    confidence: float | None = 0.95,
    progress: bool | None = None,
) -> Frame:
    """Estimate the direction β along which y depends on x, whatever the shape of that dependence.

    β maximises the HSIC between βᵀx and y (Zhang and Yin). The index βᵀx has variance 1, and the
    largest standardised weight is positive. `copula.index(fit)` computes the index on new data.

    Parameters
    ----------
    frame
        A Polars DataFrame or LazyFrame, a pandas DataFrame or an Arrow table.
    x_cols
        Numeric or Boolean predictors, or Arrays and Structs of them. They are not ranked.
    y_cols
        The response: one column or several, ordered or labels.
    group_by
        Names or expressions. Each group has its own fit.
    ranks
        True uses the normal scores of y, which no increasing transformation changes. False uses
        its standardised values.
    seed
        It chooses the random starts and the held-out half. The same rows and seed give the same
        result in any row order. None draws a fresh seed.
    confidence
        The level of `ci_low` and `ci_high`. None leaves them out.
    progress
        True or False forces a bar on stderr on or off.

    Returns
    -------
    One row for each group and predictor, lazy if `frame` is: the keys, `term`, `n`, `estimate`,
    `std_error`, `ci_low`, `ci_high` and `p_value`; then, for the whole fit, `statistic`,
    `coefficient`, `fit_p_value` and `note`. `fit_p_value` tests whether y depends on any direction.
    Where it is above 0.05, or intervals would mislead, the terms have only estimates, and a note.

    Examples
    --------
    >>> import numpy as np
    >>> df = pl.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), ["a", "b", "c"])
    >>> df = df.with_columns(y=(0.8 * pl.col("a") - 0.6 * pl.col("b")) ** 2)
    >>> fit = df.copula.single_index(["a", "b", "c"], "y")
    >>> fit.select("term", pl.col("estimate").round(1).abs(), pl.col("p_value") < 0.001).rows()
    [('a', 0.8, True), ('b', 0.6, True), ('c', 0.0, False)]
    """
    check_flags(ranks=ranks, progress=progress)
    level = None if confidence is None else check_level("confidence", confidence, 0.95)
    own_seed, table = check_seed(seed), to_polars(frame)
    x = Selection.of_data(table.lazy(), x_cols, "x_cols")
    y = Selection.of_data(table.lazy(), y_cols, "y_cols")
    terms, keys = term_names(table.lazy(), x), resolve_keys(table, group_by)
    return map_groups(
        pack(table, {"x": x, "y": y}, keys),
        keys,
        lambda groups: _fit(
            groups, terms, ranks=ranks, seed=own_seed, confidence=level, progress=progress
        ),
        _schema(has_interval=level is not None),
    )
