"""Which mix of a car's features sets its fuel economy? `python examples/auto_mpg.py [folder]`."""

import sys
from pathlib import Path

import polars as pl

import polars_copula as copula

FEATURES = ["cylinders", "displacement", "horsepower", "weight", "acceleration", "year"]

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build")
cars = pl.read_csv(Path(__file__).parent.parent / "data" / "auto_mpg.csv").drop_nulls()

fit = cars.copula.single_index(FEATURES, "mpg")
n, coefficient, p_value, note = fit.select("n", "coefficient", "fit_p_value", "note").row(0)
print(f"{n} cars: coefficient {coefficient:.2f}, held-out p-value {p_value:.1e}")
print(f"Note: {note}")

# A weight times its predictor's standard deviation can be compared with the others.
deviations = pl.Series(cars.select(FEATURES).std().row(0))
per_deviation = (pl.col("estimate", "ci_low", "ci_high") * deviations).round(2)
print("\nWeights for one standard deviation of each feature:")
print(fit.select("term", per_deviation, pl.col("p_value").round_sig_figs(2)))

scored = cars.with_columns(copula.index(fit))
print("\nRank correlation with mpg:")
print(
    scored.select(
        pl.corr(name, "mpg", method="spearman").round(2) for name in ["index", "weight", "year"]
    )
)

folder.mkdir(parents=True, exist_ok=True)
copula.plot.index(cars, fit, "mpg").save(folder / "auto_mpg.png", scale_factor=1.3)
