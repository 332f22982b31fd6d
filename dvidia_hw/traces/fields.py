"""The signals that each of a robot's messages holds."""

from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import Any

from dvidia_hw.arrays import Floats
from dvidia_hw.errors import InputError
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.robot.joints import JOINTS, find_arms
from dvidia_hw.robot.robotiq import DRIVER_FORCE, FASTEST_M_S, KNUCKLE, STRONGEST_N
from dvidia_hw.traces.trace import Notice, Signal

Field = tuple[Signal, Any]
_SETPOINTS = {graph.JOINT_SETPOINTS: Signal.SETPOINT, graph.HELD_SETPOINTS: Signal.HELD_SETPOINT}
_arms = lru_cache(maxsize=16)(find_arms)


class FieldReader:
    """Picks one arm's values, and its gripper's, out of messages by their joints' names."""

    def __init__(self, name: str, tf_prefix: str | None) -> None:
        self._name, self._chosen_prefix = name, tf_prefix
        self.tf_prefix = tf_prefix  # once an arm has been seen, its own
        self.notices: list[Notice] = []
        self._has_arm: set[Topic] = set()
        self._other_joints: dict[Topic, Sequence[str]] = {}

    def read(self, topic: Topic, message: Any) -> Iterator[Field]:
        if topic == graph.JOINT_STATES:
            fields = {
                Signal.POSITION: message.position,
                Signal.VELOCITY: message.velocity,
                Signal.CURRENT: message.effort,
            }
            yield from self._by_joint(topic, message.name, fields)
            if (i := self._knuckle(message)) is not None:
                yield Signal.GRIPPER_POSITION, message.position[i : i + 1]
        elif topic == graph.TCP_POSE:
            p, q = message.pose.position, message.pose.orientation
            yield Signal.TCP_POSE, (p.x, p.y, p.z, q.x, q.y, q.z, q.w)
        elif topic in (graph.WRENCH, graph.RTDE_WRENCH):
            f, t = message.wrench.force, message.wrench.torque
            yield self._wrench_kind(topic, message.header.frame_id), (f.x, f.y, f.z, t.x, t.y, t.z)
        elif topic == graph.GRIPPER_REQUESTS:
            yield Signal.GRIPPER_REQUEST, self._request(message)
        elif topic == graph.CONTROLLER_STATE:
            point = message.reference if hasattr(message, "reference") else message.desired
            yield from self._by_joint(
                topic, message.joint_names, {Signal.SETPOINT: point.positions}
            )
        elif topic == graph.FORWARD_COMMANDS:
            if len(message.data) == len(JOINTS):  # The controller does not follow any other.
                yield Signal.HELD_SETPOINT, message.data
        else:
            yield from self._one_point(topic, message)

    def check_joints(self, topics: Container[Topic]) -> None:
        """Refuse any of `topics` that has named joints, but never the arm's."""
        for topic, names in self._other_joints.items():
            if topic not in self._has_arm and topic in topics:
                prefix = self._chosen_prefix or "any prefix"
                raise InputError(
                    self._name,
                    f"{topic.name} has unknown joints ({', '.join(names[:8]) or 'no names'})",
                    f"a UR arm has {', '.join(JOINTS)}, after {prefix}",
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
            raise InputError(self._name, cause, "targets have one point each; a plan is no target")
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
            raise InputError(self._name, cause, "give the knuckle's alone")
        speed_m_s = next(iter(message.velocity), FASTEST_M_S)
        force_n = next(iter(message.effort), STRONGEST_N * DRIVER_FORCE / 255)
        return message.position[0], speed_m_s, force_n

    def _knuckle(self, message: Any) -> int | None:
        """The gripper with no prefix or the arm's, or any if no arm was chosen among others."""
        names = message.name[: len(message.position)]
        found = [i for i, name in enumerate(names) if name.endswith(KNUCKLE)]
        if len(found) > 1 or self._chosen_prefix is not None:
            found = [i for i in found if names[i].removesuffix(KNUCKLE) in ("", self.tf_prefix)]
        return found[0] if len(found) == 1 else None

    def _by_joint(
        self, topic: Topic, names: Sequence[str], fields: dict[Signal, Floats]
    ) -> Iterator[Field]:
        arms = _arms(tuple(names))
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
