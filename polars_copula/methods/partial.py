"""Partial distance correlation."""


def partial(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
