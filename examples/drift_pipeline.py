"""From scan to sink, stopping a bad batch: `python examples/drift_pipeline.py [folder]`.

Half of the Auto MPG cars are the reference. The other half arrives twice: once as it is, and once
after three faults upstream.
"""

import sys
from pathlib import Path

import polars as pl

import polars_copula as copula

output = Path(sys.argv[1] if sys.argv[1:] else "build")
output.mkdir(parents=True, exist_ok=True)

cars = pl.read_csv(Path(__file__).parent.parent / "data" / "auto_mpg.csv")
cars = cars.with_row_index("car").sample(fraction=1, shuffle=True, seed=0)
cars[::2].write_parquet(output / "cars_reference.parquet")
cars[1::2].write_parquet(output / "cars_monday.parquet")
cars[1::2].with_columns(
    pl.col("weight") * 0.4536,  # kilograms in place of pounds
    pl.col("origin").replace("USA", "United States"),
    pl.col("horsepower").shuffle(seed=0),  # a join on the wrong key: each value is still plausible
).write_parquet(output / "cars_tuesday.parquet")

reference = pl.scan_parquet(output / "cars_reference.parquet")
for day in "monday", "tuesday":
    target = output / f"cars_{day}_published.parquet"
    try:
        (
            pl.scan_parquet(output / f"cars_{day}.parquet")
            .copula.assert_no_drift(reference)
            .with_columns(litres_per_100_km=235.215 / pl.col("mpg"))
            .sink_parquet(target)
        )
        print(f"{day}: published {pl.read_parquet(target).height} rows")
    except copula.DriftError as error:
        print(f"{day}: nothing published, as {error}")
        copula.plot.drift(error.report).save(output / "drift.png")
