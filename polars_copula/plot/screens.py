"""Screens."""


def heatmap(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError


def ranking(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
