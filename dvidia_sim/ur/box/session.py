"""One side of a conversation, with no socket in it."""

from typing import ClassVar


class Malformed(Exception):
    """What came cannot be followed, so the connection must end."""


class Session:
    LARGEST: ClassVar[int]  # message, in bytes

    def __init__(self) -> None:
        self.heard, self.unsent = bytearray(), bytearray()
        self.is_open = True

    def take(self) -> bool:
        """Act on the first message in `heard`. Returns whether a whole one was there."""
        raise NotImplementedError

    def close(self) -> None:
        """Either side may. What is unsent still gets one try."""
        self.is_open = False


class LineSession(Session):
    LARGEST = 4096

    def take(self) -> bool:
        if (end := self.heard.find(b"\n")) < 0:
            return False
        line = self.heard[:end].decode(errors="replace")
        del self.heard[: end + 1]
        self.unsent += self.answer(" ".join(line.split())).encode()
        return True

    def answer(self, line: str) -> str:
        raise NotImplementedError
