"""Accuracy, coverage and level of `single_index`: `python -m studies.single_index [table …]`."""

import sys

import numpy as np
import polars as pl
import polars.selectors as cs

import polars_copula as copula

MODELS = {
    "t + ε": lambda t, rng: t + rng.normal(size=t.shape),
    "t² + ε": lambda t, rng: t**2 + rng.normal(size=t.shape),
    "sin 2t + ε": lambda t, rng: np.sin(2 * t) + rng.normal(size=t.shape),
    "exp(t)·ε": lambda t, rng: np.exp(t) * rng.normal(size=t.shape),
    "t + Cauchy": lambda t, rng: t + rng.standard_cauchy(size=t.shape),
}
# All have variance 1, so that the true index has too.
PREDICTORS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
    "binary": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "t₅": lambda rng, shape: rng.standard_t(5, shape) * 0.6**0.5,
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
}
NOISES = {
    "normal": lambda t, rng: rng.normal(size=t.shape),
    "five levels": lambda t, rng: rng.integers(5, size=t.shape),
    "labels": lambda t, rng: rng.choice(["a", "b", "c"], t.shape),
}
TWO_INDICES = {
    "x₁² + x₂² + ε/2": lambda x, noise: x[0] ** 2 + x[1] ** 2 + noise / 2,
    "x₁·x₂ + ε/2": lambda x, noise: x[0] * x[1] + noise / 2,
}


def truth(terms, weights=(1, 1, 1)):
    return np.pad(weights, (0, terms - len(weights))) / np.linalg.norm(weights)


def _frame(x, y):
    """Return samples, which lie along the second axis of x, as the groups of one frame."""
    columns = {f"x{term}": values.ravel() for term, values in enumerate(x)}
    return pl.DataFrame({**columns, "y": y.ravel(), "sample": np.arange(y.size) // y.shape[1]})


def simulate(model, rows, terms, samples, predictors="normal", weights=(1, 1, 1)):
    rng = np.random.default_rng(1)
    x = PREDICTORS[predictors](rng, (terms, samples, rows))
    return _frame(x, model(np.tensordot(truth(terms, weights), x, 1), rng))


def fit(frame, **options):
    return copula.single_index(frame, cs.starts_with("x"), "y", group_by="sample", **options)


def matrix(fits, name):
    return fits[name].to_numpy().reshape(fits["sample"].n_unique(), -1)


def angles(estimates, weights=(1, 1, 1)):
    cosines = estimates @ truth(estimates.shape[1], weights) / np.linalg.norm(estimates, axis=1)
    return np.degrees(np.arccos(np.abs(cosines).clip(0, 1)))


def coverage(fits, weights=(1, 1, 1)):
    """Return the share of the given intervals that cover, and the share of fits that give them."""
    estimates, low, high = (matrix(fits, name) for name in ("estimate", "ci_low", "ci_high"))
    beta = truth(estimates.shape[1], weights)
    signed = np.sign(estimates @ beta)[:, None] * beta
    is_given = ~np.isnan(low[:, 0])
    return ((low <= signed) & (signed <= high))[is_given].mean(), is_given.mean()


def rejection_rate(noise, rows, terms, samples, predictors="normal"):
    fits = fit(simulate(NOISES[noise], rows, terms, samples, predictors))
    return (matrix(fits, "fit_p_value")[:, 0] <= 0.05).mean()


def share_with_intervals(model, rows, samples):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(5, samples, rows))
    fits = fit(_frame(x, TWO_INDICES[model](x, rng.normal(size=(samples, rows)))))
    return fits["std_error"].is_not_null().mean()


def _least_squares(frame):
    slopes = []
    for sample in frame.partition_by("sample"):
        x = sample.select(cs.starts_with("x")).to_numpy()
        slopes.append(np.linalg.lstsq(x - x.mean(axis=0), sample["y"].to_numpy())[0])
    return np.array(slopes)


def angle_table():
    """Mean angle to β in degrees ± its standard error; 200 rows, 10 predictors, 200 samples."""
    yield "y", "Least squares", "`ranks=False`", "`ranks=True`"
    for name, model in MODELS.items():
        frame = simulate(model, 200, 10, 200)
        ours = (matrix(fit(frame, ranks=ranks), "estimate") for ranks in (False, True))
        errors = map(angles, (_least_squares(frame), *ours))
        yield name, *(f"{own.mean():.1f} ± {own.std() / len(own) ** 0.5:.1f}" for own in errors)


def _coverage_cell(fits, weights=(1, 1, 1)):
    if fits["std_error"].null_count() == fits.height:
        return "no intervals"
    return "{:.1%} ({:.0%})".format(*coverage(fits, weights))


def coverage_table():
    """Coverage of 95% intervals (share of fits that give them); 200 samples."""
    yield "y", "400 × 5", "400 × 5, `ranks=False`", "200 × 10", "60 × 5"
    settings = (400, 5, True), (400, 5, False), (200, 10, True), (60, 5, True)
    for name, model in MODELS.items():
        fits = (fit(simulate(model, n, p, 200), ranks=ranks) for n, p, ranks in settings)
        yield name, *map(_coverage_cell, fits)


def level_table():
    """Share of fits on pure noise with `fit_p_value` ≤ 0.05; 500 samples."""
    yield "Predictors", "y", "40 × 3", "200 × 5"
    for predictors, noise in ("normal", "normal"), ("binary", "five levels"), ("t₅", "labels"):
        rates = (rejection_rate(noise, n, p, 500, predictors) for n, p in ((40, 3), (200, 5)))
        yield predictors, noise, *(f"{rate:.1%}" for rate in rates)


def rival_table():
    """Share of fits with intervals where y has two equal indices; 5 predictors, 100 samples."""
    yield "y", "400 rows", "2,000 rows"
    for model in TWO_INDICES:
        yield model, *(f"{share_with_intervals(model, rows, 100):.1%}" for rows in (400, 2000))


def predictor_table():
    """Other predictors, with β ∝ (3, 2, 1, 0, 0): bias at 200,000 rows, and coverage at 400."""
    weights, models = (3, 2, 1), ("t + ε", "t² + ε")
    yield "Predictors", *(f"{what}, {name}" for name in models for what in ("Bias", "Coverage"))
    for predictors in PREDICTORS:
        cells = []
        for name in models:
            large = fit(simulate(MODELS[name], 200_000, 5, 1, predictors, weights))
            small = fit(simulate(MODELS[name], 400, 5, 100, predictors, weights))
            bias = angles(matrix(large, "estimate"), weights)[0]
            cells += [f"{bias:.1f}°", _coverage_cell(small, weights)]
        yield predictors, *cells


TABLES = {
    "angles": angle_table,
    "coverage": coverage_table,
    "level": level_table,
    "rivals": rival_table,
    "predictors": predictor_table,
}


def main(names):
    for name in names:
        rows = TABLES[name]()
        header = next(rows)
        print(f"\n{TABLES[name].__doc__}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
