"""NumPy in, NumPy out. Never imports Polars; imported on first use, because Numba is slow to load."""
