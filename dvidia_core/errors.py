"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class DvidiaError(Exception):
    """Base of every error we raise on purpose. Its message is one line."""

    def __str__(self) -> str:
        return one_line(super().__str__())


class InputError(DvidiaError):
    """Something the user gave us cannot be used."""

    def __init__(self, where: object, cause: str, remedy: str) -> None:
        super().__init__(where, cause, remedy)
        self.where, self.cause, self.remedy = where, cause, remedy

    def __str__(self) -> str:
        return one_line(f"{self.where}: {self.cause}; {self.remedy}")


class DamagedDataError(DvidiaError):
    """Bytes do not follow their format. Whoever knows their file makes an `InputError` of this."""


def one_line(text: str) -> str:
    """`text` with no line breaks, and no control characters to steer a terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def suggest(given: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: the near miss if there is one, else every choice."""
    choices = list(choices)
    if close := get_close_matches(given, choices, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    return f"choose from {', '.join(choices)}"
