"""A pseudo-terminal, in place of the gripper's serial adapter."""

import os
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dvidia_core.errors import InputError


@contextmanager
def pseudo_terminal(link: Path | None) -> Iterator[tuple[int, Path]]:
    """Yield our end, which the caller must close, and the path that clients open."""
    ours, theirs = os.openpty()  # Theirs stays open here too, so that a client may come and go.
    try:
        tty.setraw(theirs)
        device = Path(os.ttyname(theirs))
        os.fchmod(theirs, 0o600)
        if link:
            _link(link, device)
        yield ours, link or device
    finally:
        os.close(theirs)
        with suppress(OSError):
            if link and link.readlink() == device:
                link.unlink()


def _link(link: Path, device: Path) -> None:
    try:
        # Replace a link that a killed box left: it is broken, or leads to our own terminal.
        old = link.readlink() if link.is_symlink() else None
        if old and old.parent == device.parent and (old == device or not old.exists()):
            link.unlink()
        link.symlink_to(device)
    except OSError as error:
        cause = f"cannot be a link to the gripper ({error.strerror})"
        raise InputError(link, cause, "name a new file in a folder that exists") from None
