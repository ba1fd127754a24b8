"""The single index."""


def single_index(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError


def index(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
