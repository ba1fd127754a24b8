"""Drift reports."""


def drift(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
