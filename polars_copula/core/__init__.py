"""NumPy in, NumPy out. Never imports Polars; imported on first use, as Numba loads slowly."""
