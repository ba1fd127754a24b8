"""Densities."""


def pair(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
