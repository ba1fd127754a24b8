"""Single indices."""


def index(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
