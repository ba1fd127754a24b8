"""Null distributions: the ways from a statistic to its p-value."""
