"""How long work tells of its progress."""

from collections.abc import Callable

Progress = Callable[[float], None]  # It is given the share that is done.


def quietly(_: float) -> None:
    pass
