"""The drift gate."""


def assert_no_drift(*_: object) -> None:
    """Not built yet."""
    raise NotImplementedError


class DriftError(Exception):
    """Not built yet."""
