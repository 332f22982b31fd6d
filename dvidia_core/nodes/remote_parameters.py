"""Reading the controllers' parameters, without waiting for them."""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import compress
from math import isfinite
from typing import Any

from rclpy.parameter import parameter_value_to_python

_services = import_module("rcl_interfaces.srv")
_SERVICES = {
    "list_parameters": _services.ListParameters,
    "get_parameter_types": _services.GetParameterTypes,
    "get_parameters": _services.GetParameters,
}
_AGAIN_S = 0.5
_UNWANTED = ("qos_overrides.", "robot_description", "diagnostics.", "start_type_description")


class ControllerSettings:
    """Collects the controllers' and the manager's parameters in `found`, as the node spins."""

    def __init__(self, node: Any) -> None:
        self._node, self._asked_s = node, 0.0
        self._clients: dict[str, dict[str, Any]] = {}
        self.found: dict[str, dict[str, Any]] = {}

    def ask(self) -> None:
        """Ask the nodes that have not answered yet, at most twice a second."""
        if time.monotonic() < self._asked_s + _AGAIN_S:
            return
        self._asked_s = time.monotonic()
        for name, namespace in self._node.get_node_names_and_namespaces():
            path = f"{namespace.rstrip('/')}/{name}"
            if name.endswith(("_controller", "controller_manager")) and path not in self._clients:
                self._clients[path] = {
                    service: self._node.create_client(kind, f"{path}/{service}")
                    for service, kind in _SERVICES.items()
                }
        for path, clients in self._clients.items():
            if path not in self.found and all(c.service_is_ready() for c in clients.values()):
                self._call(path, "list_parameters", partial(self._listed, path))

    def _call(self, path: str, service: str, then: Callable[[Any], None], **fields: Any) -> None:
        asked = self._clients[path][service].call_async(_SERVICES[service].Request(**fields))
        asked.add_done_callback(lambda future: then(future.result()))

    def _listed(self, path: str, reply: Any) -> None:
        listed = reply.result.names
        names = [n for n in listed if not n.startswith(_UNWANTED) and not n.endswith("_file")]
        self._call(path, "get_parameter_types", partial(self._typed, path, names), names=names)

    def _typed(self, path: str, listed: list[str], reply: Any) -> None:
        # One parameter that has no value would spoil the whole answer.
        names = list(compress(listed, reply.types))
        self._call(path, "get_parameters", partial(self._got, path, names), names=names)

    def _got(self, path: str, names: list[str], reply: Any) -> None:
        if len(reply.values) == len(names):
            self.found[path] = dict(zip(names, map(_plain, reply.values), strict=True))


def _plain(message: Any) -> Any:
    """Return a parameter's value in a form that JSON can hold."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(entry) for entry in value]
        unfit = isinstance(value, bytes) or (isinstance(value, float) and not isfinite(value))
        return str(value) if unfit else value

    return plain(parameter_value_to_python(message))
