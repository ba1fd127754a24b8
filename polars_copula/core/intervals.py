"""Standard errors and intervals."""


def fill_intervals(*_: object) -> None:
    """Write the interval columns."""
    raise NotImplementedError
