"""Bills, flippers and a reversal of sign in the Palmer penguins."""

from pathlib import Path

import polars as pl

import polars_copula  # noqa: F401  (registers .copula)

pl.Config.set_tbl_hide_dataframe_shape()
pl.Config.set_tbl_hide_column_data_types()
pl.Config.set_tbl_width_chars(120)
penguins = pl.read_csv(Path(__file__).parent.parent / "data" / "penguins.csv")
bill, body = ["bill_length_mm", "bill_depth_mm"], ["flipper_length_mm", "body_mass_g"]
shown = "n", pl.col("coefficient").round(3), "p_value"

print("Is the shape of the bill independent of the size of the body?")
result = penguins.copula.cdcov(bill, body, confidence=0.95)
print(result.select(*shown, pl.col("ci_low", "ci_high").round(3)))

print("\nOver all penguins, longer bills are shallower ...")
print(penguins.copula.screen(bill).select(pl.col("spearman").round(2), *shown))
print("... but within each species they are deeper.")
result = penguins.copula.screen(bill, group_by="species")
print(result.select("species", pl.col("spearman").round(2), *shown))

print("\nDo Adelie penguins differ between islands, or between the sexes?")
adelie = penguins.filter(species="Adelie")
result = pl.concat(adelie.copula.ced([*bill, *body], sample=by) for by in ("island", "sex"))
print(result.select("y", *shown))

print("\nWhat says most about the species?")
print(penguins.copula.screen(y_cols="species", top=3).select("x", *shown))
