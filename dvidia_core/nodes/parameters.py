"""A node's ROS parameters."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from dvidia_core.errors import InputError
from dvidia_core.io.yaml_file import Model, validated

_messages = import_module("rcl_interfaces.msg")


def declare_settings(node: Any, **settings: tuple[str | float, str]) -> None:
    """Declare read-only parameters, each given as its value and its description."""
    for name, (value, meaning) in settings.items():
        descriptor = _messages.ParameterDescriptor(description=meaning, read_only=True)
        node.declare_parameter(name, value, descriptor)


def declare_tunable(node: Any, values: Model, use: Callable[[Model], None]) -> None:
    """Declare a parameter for each field. A change is validated and then passed to `use`."""
    kind = type(values)
    for name, field in kind.model_fields.items():
        descriptor = _messages.ParameterDescriptor(
            description=field.description, dynamic_typing=True
        )
        node.declare_parameter(name, getattr(values, name), descriptor)

    def check(changes: list[Any]) -> Any:
        current = {name: node.get_parameter(name).value for name in kind.model_fields}
        asked = {change.name: change.value for change in changes if change.name in current}
        try:
            use(validated(kind, current | asked, "parameters"))
        except InputError as error:
            return _messages.SetParametersResult(successful=False, reason=str(error))
        return _messages.SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)
