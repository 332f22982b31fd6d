"""Making sure that the twin is the only robot in its namespaces."""

import hashlib
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from dvidia_core.errors import InputError
from dvidia_hw.ros.graph import TWIN_NODE

DISCOVERY_S = 2.0  # The time allowed for finding other nodes, from when ours was made.


@contextmanager
def reserved(node: Any, namespace: str) -> Iterator[None]:
    """Keep other twins on this machine out of a namespace, however slow discovery is."""
    digest = hashlib.sha256(f"{node.context.get_domain_id()} {namespace}".encode()).hexdigest()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as claim:
        try:
            claim.bind(f"\0dvidia-{digest}")  # An abstract name lasts as long as its process.
        except OSError:
            raise _taken(namespace) from None
        yield


def refuse_taken(node: Any, namespaces: Iterable[str]) -> None:
    """Raise `InputError` if the graph shows a manager or another twin in one of them."""
    others = node.get_node_names_and_namespaces()
    if (ourselves := (TWIN_NODE, node.get_namespace())) in others:
        others.remove(ourselves)
    for namespace in namespaces:
        # A service is discovered before the name of its node.
        service = f"{namespace.rstrip('/')}/controller_manager/list_controllers"
        has_manager = ("controller_manager", namespace) in others or node.count_services(service)
        if has_manager or (TWIN_NODE, namespace) in others:
            raise _taken(namespace)


def _taken(namespace: str) -> InputError:
    return InputError(
        f"namespace {namespace}",
        "already has a controller manager or a twin, which may be a real robot's",
        "give the twin another namespace or ROS_DOMAIN_ID",
    )
