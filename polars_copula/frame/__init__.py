"""Polars only: columns and their types, groups, ranks, queries and result frames."""
