"""The names that the docstring examples use."""

import polars as pl
import pytest

import polars_copula as copula


@pytest.fixture(autouse=True)
def _example_names(doctest_namespace):
    doctest_namespace.update(pl=pl, copula=copula)
