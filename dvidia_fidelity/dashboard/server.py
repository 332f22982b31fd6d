"""viser's web server, on one address and with no relay."""

import io
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import viser

from dvidia_core.errors import InputError


class _Server(viser.ViserServer):
    def request_share_url(self, *_: Any, **__: Any) -> None:
        """Do nothing. Any browser can ask for this, even where its button is hidden."""


@contextmanager
def serving(host: str, port: int) -> Iterator[viser.ViserServer]:
    """Serve an empty page at the first free port from `port` on."""
    try:  # viser would wait for ever.
        socket.create_server((host, 0)).close()
    except (OSError, TypeError, UnicodeError):
        remedy = "give one of this machine's IPv4 addresses, or leave out --host"
        raise InputError(f"--host {host}", "cannot be listened on", remedy) from None
    # A browser opens spare connections, and each that it leaves unused would log a traceback.
    logging.getLogger("websockets.server").addFilter(_is_worth_logging)
    with redirect_stdout(io.StringIO()):  # It prints its own banner, whatever `verbose` is.
        server = _Server(host, port, label="dvidia", verbose=False)
    try:
        server.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        yield server
    finally:
        server.flush()
        with redirect_stdout(io.StringIO()):
            server.stop()


def _is_worth_logging(record: logging.LogRecord) -> bool:
    return record.msg != "opening handshake failed"
