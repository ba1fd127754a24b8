"""Screens."""


def screen(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
