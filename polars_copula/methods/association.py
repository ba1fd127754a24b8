"""The classical measures."""


def association(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError
