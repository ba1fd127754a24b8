"""Drift checks."""


def drift(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
