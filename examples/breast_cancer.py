"""Screen the breast cancer data: what tells the diagnosis, and which features move together."""

import sys
from pathlib import Path

import polars as pl
import polars.selectors as cs

import polars_copula as copula

output = Path(sys.argv[1] if len(sys.argv) > 1 else "build")
output.mkdir(parents=True, exist_ok=True)
tumours = pl.read_csv(Path(__file__).parent.parent / "data" / "breast_cancer.csv")
shown = "x", "y", "spearman", "coefficient", "p_adjusted"

print("The features that say most about the diagnosis")
print(tumours.copula.screen(y_cols="diagnosis", top=5).select("x", "coefficient", "p_adjusted"))

pairs = tumours.copula.screen(cs.numeric())
found = pairs.filter(pl.col("p_adjusted") <= 0.05)
print(f"\n{found.height} of {pairs.height} pairs of features are dependent.")

print("\nThose whose dependence is least like a monotone one")
hidden = found.sort(pl.col("spearman").abs() - pl.col("coefficient")).head(5)
print(hidden.select(shown))

copula.plot.heatmap(pairs).save(output / "screen_heatmap.png")
flat = pairs.filter(pl.col("spearman").abs() < 0.1)
copula.plot.ranking(flat, top=12).save(output / "screen_ranking.png")
copula.plot.pair(tumours, "mean_area", "mean_fractal_dimension").save(output / "screen_pair.png")
print(f"\nThe pictures are in {output}")
