"""Reading the controllers' parameters, without waiting for them."""

import time
from functools import partial
from importlib import import_module
from math import isfinite
from typing import Any

from rclpy.parameter import parameter_value_to_python

_services = import_module("rcl_interfaces.srv")
_AGAIN_S = 0.5
_UNWANTED = ("qos_overrides.", "robot_description", "diagnostics.", "start_type_description")


class ControllerSettings:
    """`found` fills as the node is spun: each controller's and the manager's, by name."""

    def __init__(self, node: Any) -> None:
        self._node, self._asked_s = node, 0.0
        self._clients: dict[str, tuple[Any, Any]] = {}
        self.found: dict[str, dict[str, Any]] = {}

    def ask(self) -> None:
        """Of those that have not answered, and not too often."""
        if time.monotonic() < self._asked_s + _AGAIN_S:
            return
        self._asked_s = time.monotonic()
        for name, namespace in self._node.get_node_names_and_namespaces():
            path = f"{namespace.rstrip('/')}/{name}"
            if name.endswith(("_controller", "controller_manager")) and path not in self._clients:
                self._clients[path] = (
                    self._node.create_client(_services.ListParameters, f"{path}/list_parameters"),
                    self._node.create_client(_services.GetParameters, f"{path}/get_parameters"),
                )
        for path, (lister, getter) in self._clients.items():
            if path not in self.found and lister.service_is_ready() and getter.service_is_ready():
                asked = lister.call_async(_services.ListParameters.Request())
                asked.add_done_callback(partial(self._listed, path))

    def _listed(self, path: str, future: Any) -> None:
        names = future.result().result.names
        self._get(
            path, [n for n in names if not n.startswith(_UNWANTED) and not n.endswith("_file")]
        )

    def _get(self, path: str, names: list[str]) -> None:
        asked = self._clients[path][1].call_async(_services.GetParameters.Request(names=names))
        asked.add_done_callback(partial(self._got, path, names))

    def _got(self, path: str, names: list[str], future: Any) -> None:
        values = future.result().values
        if len(values) == len(names):
            known = self.found.setdefault(path, {})
            known |= {name: _plain(value) for name, value in zip(names, values, strict=True)}
        elif len(names) > 1:  # One that has no value spoils the whole answer.
            for half in (names[: len(names) // 2], names[len(names) // 2 :]):
                self._get(path, half)


def _plain(message: Any) -> Any:
    """As JSON can hold it."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(entry) for entry in value]
        unfit = isinstance(value, bytes) or (isinstance(value, float) and not isfinite(value))
        return str(value) if unfit else value

    return plain(parameter_value_to_python(message))
