"""Keeping a demo's or a test's ROS traffic to itself."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dvidia_core.errors import InputError

_DOMAINS = range(101, 60, -1)  # The top of the range that ROS calls safe, where few labs are.
_PEER_SETTINGS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


@contextmanager
def private_graph() -> Iterator[dict[str, str]]:
    """Yield an environment with an unused ROS domain, and discovery on this host only."""
    for domain in _DOMAINS:
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        try:
            lock = (Path(tempfile.gettempdir()) / f"dvidia-domain-{domain}.lock").open("a")
        except OSError:  # The lock file belongs to another user.
            continue
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            kept = {key: value for key, value in os.environ.items() if key not in _PEER_SETTINGS}
            yield kept | {
                "ROS_DOMAIN_ID": str(domain),
                "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            }
            return
    raise InputError("ROS_DOMAIN_ID", "none is free", "wait for other runs to end")
