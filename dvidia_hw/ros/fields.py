"""The signals that each of a robot's messages holds."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.modes import DIGITAL_PINS
from dvidia_core.traces.trace import STATUS, Notice, Signal
from dvidia_hw.robotiq.registers import DRIVER_FORCE, FASTEST_M_S, KNUCKLE, STRONGEST_N
from dvidia_hw.ros import graph
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.joints import find_arms

Field = tuple[Signal, Any]
_SETPOINTS = {graph.JOINT_SETPOINTS: Signal.SETPOINT, graph.HELD_SETPOINTS: Signal.HELD_SETPOINT}
_POSES = {
    graph.TCP_POSE: Signal.TCP_POSE,
    graph.OBJECT_POSE: Signal.OBJECT_POSE,
    graph.MARKER_POSE: Signal.MARKER_POSE,
}
_NUMBERS = {
    graph.PROGRAM_RUNNING: (Signal.PROGRAM_RUNNING, 1.0),
    graph.FREEDRIVE: (Signal.FREEDRIVE, 1.0),
    graph.SPEED_SCALING: (Signal.SPEED_SCALING, 0.01),  # The driver's is in per cent.
}
# Those that `FieldReader` also takes in batches.
BATCHED = frozenset(
    (*graph.MEASURED, *graph.OWN_COMMANDS, *_NUMBERS, *_POSES, graph.IMU, graph.STATUS)
) | {graph.CONTROLLER_STATE, graph.FORWARD_COMMANDS, graph.NEIGHBOUR_STATES}
DRIVER_REQUEST = (np.nan, FASTEST_M_S, STRONGEST_N * DRIVER_FORCE / 255)
_REQUEST_INTERFACES = ("position", "set_gripper_max_velocity", "set_gripper_max_effort")
_arms = lru_cache(maxsize=16)(find_arms)


@lru_cache(maxsize=64)
def status_names(signal: Signal, joint_names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the names of a signal's values on `robot_status`."""
    if signal.is_per_joint:
        return tuple(f"{signal}/{joint}" for joint in joint_names)
    return (signal.value,)


class FieldReader:
    """Picks one arm's values, and its gripper's, out of messages by their joints' names."""

    def __init__(
        self,
        name: str,
        tf_prefix: str | None,
        joint_map: Mapping[str, str],
        joint_names: tuple[str, ...],
    ) -> None:
        self._name, self._chosen_prefix, self._joint_map = name, tf_prefix, joint_map
        self.joint_names = joint_names
        self.tf_prefix = tf_prefix  # once an arm has been seen, its own
        self.notices: list[Notice] = []
        self._has_arm: set[Topic] = set()
        self._other_joints: dict[Topic, Sequence[str]] = {}
        self._request_columns: dict[int, list[int | None]] = {}  # by the names' version
        self._neighbour_width = 0
        self._requested: tuple[float, ...] = ()

    @property
    def has_found_arm(self) -> bool:
        return bool(self._has_arm)

    def read(self, topic: Topic, message: Any) -> Iterator[Field]:
        """Yield each signal in a message, or in a batch of messages, with its values."""
        if topic == graph.JOINT_STATES:
            fields = {
                Signal.POSITION: message.position,
                Signal.VELOCITY: message.velocity,
                Signal.CURRENT: message.effort,
            }
            yield from self._by_joint(topic, message.name, fields)
            if (i := self._knuckle(message)) is not None:
                yield Signal.GRIPPER_POSITION, message.position[i : i + 1]
        elif topic == graph.NEIGHBOUR_STATES:
            self._neighbour_width = self._neighbour_width or len(message.position)
            if 0 < len(message.position) == self._neighbour_width:
                yield Signal.NEIGHBOUR_POSITION, message.position
        elif topic in _POSES:
            p, q = message.pose.position, message.pose.orientation
            yield _POSES[topic], (p.x, p.y, p.z, q.x, q.y, q.z, q.w)
        elif topic in (graph.WRENCH, graph.RTDE_WRENCH):
            f, t = message.wrench.force, message.wrench.torque
            yield self._wrench_kind(topic, message.header.frame_id), (f.x, f.y, f.z, t.x, t.y, t.z)
        elif topic == graph.IMU:
            rate = message.angular_velocity
            yield Signal.GYRO, (rate.x, rate.y, rate.z)
        elif topic == graph.GRIPPER_REQUESTS:
            yield Signal.GRIPPER_REQUEST, self._request(message)
        elif topic == graph.CONTROLLER_STATE:
            setpoint = {Signal.SETPOINT: _commanded_rad(message)}
            yield from self._by_joint(topic, message.joint_names, setpoint)
        elif topic == graph.FORWARD_COMMANDS:
            if len(message.data) == len(
                self.joint_names
            ):  # The controller does not follow any other.
                yield Signal.HELD_SETPOINT, message.data
        elif topic in graph.OWN_COMMANDS:
            yield from self._one_point(topic, message)
        elif topic in graph.INTERFACES:
            yield from self._introspected(topic, message)
        else:
            yield from _status(topic, message, self.joint_names)

    def check_joints(self, topics: Container[Topic]) -> None:
        """Refuse any of `topics` that has named joints, but never the arm's."""
        for topic, names in self._other_joints.items():
            if topic not in self._has_arm and topic in topics:
                prefix = self._chosen_prefix or "any prefix"
                raise InputError(
                    self._name,
                    f"{topic.name} has unknown joints ({', '.join(names[:8]) or 'no names'})",
                    f"expected {', '.join(self.joint_names)}, after {prefix}; "
                    "use that arm's profile, or rename with --columns",
                )

    def _wrench_kind(self, topic: Topic, frame: str) -> Signal:
        if topic == graph.RTDE_WRENCH or frame.endswith("base"):
            return Signal.RTDE_WRENCH
        if frame and not frame.endswith(("tool0_controller", "tcp")) and not self.notices:
            message = (
                f"The wrench is in frame {frame[:60]}, and was taken to be at the TCP, in its axes."
            )
            self.notices.append(Notice("wrench_frame", message))
        return Signal.WRENCH

    def _one_point(self, topic: Topic, message: Any) -> Iterator[Field]:
        if len(message.points) != 1:
            cause = f"a {topic.name} message has {len(message.points)} points"
            raise InputError(
                self._name,
                cause,
                "targets have one point each; a planned trajectory is not a target",
            )
        point = message.points[0]
        fields = {
            Signal.TARGET_POSITION: point.positions,
            Signal.TARGET_VELOCITY: point.velocities,
            Signal.TARGET_ACCELERATION: point.accelerations,
            Signal.TARGET_CURRENT: point.effort,
        }
        if topic in _SETPOINTS:
            fields = {_SETPOINTS[topic]: point.positions}
        return self._by_joint(topic, message.joint_names, fields)

    def _request(self, message: Any) -> tuple[float, float, float]:
        if len(message.position) != 1:
            cause = f"a {graph.GRIPPER_REQUESTS.name} message has {len(message.position)} positions"
            raise InputError(self._name, cause, "publish only the knuckle's position")
        speed_m_s = next(iter(message.velocity), DRIVER_REQUEST[1])
        force_n = next(iter(message.effort), DRIVER_REQUEST[2])
        return message.position[0], speed_m_s, force_n

    def _introspected(self, topic: Topic, message: Any) -> Iterator[Field]:
        """Yield the gripper's request from its command interfaces, whenever it changes."""
        if topic == graph.INTERFACE_NAMES:
            commands = [n if n.startswith("command_interface.") else "" for n in message.names]
            joint = (self._chosen_prefix or "") + KNUCKLE
            columns = [
                next((i for i, n in enumerate(commands) if n.endswith(f"{joint}/{kind}")), None)
                for kind in _REQUEST_INTERFACES
            ]
            self._request_columns = {message.names_version: columns}
        elif columns := self._request_columns.get(message.names_version, []):
            request = tuple(
                usual if i is None or np.isnan(message.values[i]) else float(message.values[i])
                for i, usual in zip(columns, DRIVER_REQUEST, strict=True)
            )
            if request != self._requested and np.isfinite(sum(request)):
                self._requested = request
                yield Signal.GRIPPER_REQUEST, request

    def _knuckle(self, message: Any) -> int | None:
        """Return the index of the knuckle of this arm's gripper, if the message has it."""
        names = self._renamed(message.name[: len(message.position)])
        found = [i for i, name in enumerate(names) if name.endswith(KNUCKLE)]
        if len(found) > 1 or self._chosen_prefix is not None:
            found = [i for i in found if names[i].removesuffix(KNUCKLE) in ("", self.tf_prefix)]
        return found[0] if len(found) == 1 else None

    def _renamed(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(self._joint_map.get, names, names))

    def _by_joint(
        self, topic: Topic, names: Sequence[str], fields: dict[Signal, Floats]
    ) -> Iterator[Field]:
        arms = _arms(self._renamed(names), self.joint_names)
        if self._chosen_prefix is not None:
            arms = {prefix: arms[prefix] for prefix in arms if prefix == self._chosen_prefix}
        if not arms:  # A gripper may publish on the same topic.
            self._other_joints[topic] = names
            return
        self._has_arm.add(topic)
        if self.tf_prefix is None:
            self.tf_prefix = next(iter(arms))
        if len(prefixes := {*arms, self.tf_prefix}) > 1:
            cause = f"has several arms, with the prefixes {', '.join(map(repr, sorted(prefixes)))}"
            raise InputError(self._name, cause, "choose one with --tf-prefix")
        (columns,) = arms.values()
        for signal, values in fields.items():
            if len(values) == len(names):
                yield signal, values[columns]
            elif len(values):
                cause = f"a {topic.name} message has {len(names)} names and {len(values)} values"
                raise InputError(self._name, cause, "correct its publisher")


def _commanded_rad(state: Any) -> Floats:
    """Return the positions that a trajectory controller sent to the hardware.

    From Jazzy on, `reference` is a period behind them. It stands in where `output` is missing, or
    still has the zeros that it starts with.
    """
    reference = (state.reference if hasattr(state, "reference") else state.desired).positions
    if not hasattr(state, "output") or len(output := state.output.positions) != len(reference):
        return np.asarray(reference)
    is_filled = np.isfinite(output).all(axis=0) & output.any(axis=0)
    return np.asarray(np.where(is_filled, output, reference))


def _status(topic: Topic, message: Any, joint_names: tuple[str, ...]) -> Iterator[Field]:
    if topic == graph.SAFETY_MODE:
        yield Signal.SAFETY_MODE, (float(message.mode),)
    elif topic == graph.IO_STATES:
        high = {d.pin for d in message.digital_in_states if d.state and d.pin < DIGITAL_PINS}
        yield Signal.DIGITAL_INPUTS, (float(sum(1 << pin for pin in high)),)
    elif topic in _NUMBERS:
        signal, factor = _NUMBERS[topic]
        yield signal, (factor * message.data,)
    else:
        values = dict(zip(message.name, message.position, strict=False))
        for signal in STATUS:
            names = status_names(signal, joint_names)
            if all(name in values for name in names):
                yield signal, [values[name] for name in names]
