"""The callback through which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[float], None]  # It gets the fraction that is done, from 0 to 1.


def quietly(_: float) -> None:
    """Ignore the progress."""
