"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class DvidiaError(Exception):
    """The base of every error that dvidia raises on purpose. Its message is one line."""

    def __str__(self) -> str:
        return one_line(super().__str__())


class InputError(DvidiaError):
    """A file or an argument cannot be used. The message is "where: cause; remedy".

    Attributes:
        where: The file, line or key that is at fault.
        cause: What is wrong with it.
        remedy: What the user can do about it.
    """

    def __init__(self, where: object, cause: str, remedy: str) -> None:
        super().__init__(where, cause, remedy)
        self.where, self.cause, self.remedy = where, cause, remedy

    def __str__(self) -> str:
        return one_line(f"{self.where}: {self.cause}; {self.remedy}")


class DamagedDataError(DvidiaError):
    """Bytes do not follow their format. The caller, who knows the file, raises `InputError`."""


def one_line(text: str) -> str:
    """Return `text` with no line breaks, and no control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def suggest(given: str, choices: Iterable[str]) -> str:
    """Return the remedy for an unknown name: the closest match, or else every choice."""
    choices = list(choices)
    if close := get_close_matches(given, choices, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    return f"choose from {', '.join(choices)}"
