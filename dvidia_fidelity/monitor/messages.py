"""What the monitor finds, as standard ROS messages, serialised."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Event
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Channel, Signal
from dvidia_fidelity.monitor.diagnostics import Diagnosis
from dvidia_fidelity.monitor.estimators import Estimate
from dvidia_fidelity.report.schema import FrameOffset
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.instance import Instance
from dvidia_hw.ros.templates import serialize_rows


def _ours(name: str, type_name: str) -> Topic:
    return Topic(f"{graph.FIDELITY[1:]}/{name}", type_name)


JOINT_RESIDUALS = _ours("joint_residuals", graph.JOINT_STATES.type)
TCP_RESIDUAL = _ours("tcp_residual", graph.TCP_POSE.type)
GAP_RESIDUAL = _ours("gap_residual", graph.JOINT_STATES.type)
WRENCH_RESIDUAL = _ours("wrench_residual", graph.WRENCH.type)
CLOCK_OFFSET, LAG = (_ours(name, "std_msgs/msg/Float64") for name in ("clock_offset", "lag"))
OFFSETS = {
    frame: _ours(f"{frame}_offset", "geometry_msgs/msg/PoseWithCovarianceStamped")
    for frame in ("base", "tool")
}
GUARD_EVENTS = _ours("guard_events", graph.DIAGNOSTICS.type)
TOPICS = (
    *(JOINT_RESIDUALS, TCP_RESIDUAL, GAP_RESIDUAL, WRENCH_RESIDUAL),
    *(CLOCK_OFFSET, LAG, *OFFSETS.values(), GUARD_EVENTS, graph.DIAGNOSTICS),
)
UNOBSERVABLE_SIGMA = 1e3

Message = tuple[Topic, bytes]


def renamed(topic: Topic, instance: Instance) -> Topic:
    """Return one of `TOPICS` as that monitor publishes it. All monitors share /diagnostics."""
    folder, _, leaf = topic.name.rpartition("/")
    return Topic(f"{instance.namespace(folder)}/{leaf}", topic.type) if folder else topic


class Residuals:
    """Builds the residual messages, one for each of the robot's stamps."""

    def __init__(
        self, is_heard: Callable[[Topic], bool], stamps_s: Callable[[Floats], Floats]
    ) -> None:
        self._is_heard, self._stamps_s, self._has_poses = is_heard, stamps_s, False

    def of(
        self, paired: dict[Signal, Paired], comparison: Comparison, prefix: str
    ) -> Iterator[Message]:
        """Yield the messages of newly paired samples, on the topics that have subscribers."""
        self._has_poses |= Signal.TCP_POSE in paired
        position, pose = paired.get(Signal.POSITION), paired.get(Signal.TCP_POSE)
        if position and self._is_heard(JOINT_RESIDUALS):
            fields = [
                resample(Channel(paired[s].time_s, paired[s].residual), position.time_s, s)
                if s in paired
                else position.real[:, :0]
                for s in comparison.joint_signals
            ]
            names = comparison.profile.arm.joint_names
            yield from self._rows(JOINT_RESIDUALS, wire.joint_state, names, position, *fields)
        if self._is_heard(TCP_RESIDUAL):
            if position and not self._has_poses:
                pose = comparison.tool_poses(position)
            if pose:
                frame = f"{prefix}base"
                yield from self._rows(
                    TCP_RESIDUAL, wire.stamped_pose, frame, pose, _difference(pose)
                )
        if (knuckle := paired.get(Signal.GRIPPER_POSITION)) and self._is_heard(GAP_RESIDUAL):
            fields = [gap_m := comparison.gaps(knuckle).residual, gap_m[:, :0], gap_m[:, :0]]
            yield from self._rows(GAP_RESIDUAL, wire.joint_state, ("gap",), knuckle, *fields)
        if (wrench := paired.get(Signal.WRENCH)) and self._is_heard(WRENCH_RESIDUAL):
            frame = f"{prefix}tool0_controller"
            yield from self._rows(WRENCH_RESIDUAL, wire.wrench, frame, wrench, wrench.residual)

    def _rows(
        self, topic: Topic, build: Callable[..., Any], label: object, pair: Paired, *columns: Floats
    ) -> Iterator[Message]:
        raws = serialize_rows(build, (label,), self._stamps_s(pair.time_s), columns)
        return zip(repeat(topic), raws)


def _difference(pose: Paired) -> Floats:
    """Return the offset from the simulated pose to the real one, in the base's axes."""
    turn = poses.rotation_of(pose.real) * poses.rotation_of(pose.sim).inv()
    return np.hstack([pose.residual[:, :3], turn.as_quat(canonical=True)])


def guard_event(event: Event, side: str) -> Message:
    values = {"active": event.active, "part": event.part or None, "excess": event.excess}
    level = wire.WARN if event.active else wire.OK
    status = wire.status(level, event.guard, str(event), side, **values, unit=event.unit or None)
    return GUARD_EVENTS, wire.diagnostics(event.time_s, [status])


def diagnostics(
    found: list[Diagnosis], synthetic: bool, stamp_s: float, instance: Instance
) -> Message:
    source = instance.identifier("dvidia")
    robot = "synthetic robot" if synthetic else "robot"
    statuses = [
        wire.status(level, f"{source}: {name}", text, robot, **values, synthetic=synthetic)
        for name, level, text, values in found
    ]
    return graph.DIAGNOSTICS, wire.diagnostics(stamp_s, statuses)


def diagnoses_in(message: Any, instance: Instance) -> list[Diagnosis]:
    """Return one monitor's statuses in a message of /diagnostics, with their values as text."""
    start = f"{instance.identifier('dvidia')}: "
    return [
        Diagnosis(
            s.name.removeprefix(start), s.level, s.message, {v.key: v.value for v in s.values}
        )
        for s in message.status
        if s.name.startswith(start)
    ]


def alignment(
    estimate: Estimate, stamp_s: float, prefix: str, instance: Instance
) -> Iterator[Message]:
    """Yield the clock offset, the lag and the frame offsets.

    An unobservable time is NaN, and an unobservable direction has a huge variance.
    """
    clock, lag = estimate.timing.clock_summary(), estimate.timing.lag_summary()
    for topic, value in ((CLOCK_OFFSET, clock["offset_s"]), (LAG, lag["lag_s"] if lag else None)):
        yield (
            topic,
            wire.serialize(wire.message(topic.type, data=np.nan if value is None else value)),
        )
    for frame, offset, parent in (
        ("base", estimate.frames["base"], f"{prefix}base"),
        ("tool", estimate.frames["tool"], f"{instance.twin_frame_prefix}tool0_controller"),
    ):
        if offset:
            sigmas = [*offset["xyz_sigma_m"], *offset["rotvec_sigma_rad"]]
            variances = np.square([UNOBSERVABLE_SIGMA if s is None else s for s in sigmas])
            pose = wire.message(
                "geometry_msgs/msg/PoseWithCovariance",
                pose=wire.pose(_pose_of(offset)),
                covariance=np.diag(variances).ravel(),
            )
            built = wire.message(
                OFFSETS[frame].type, header=wire.header(stamp_s, parent), pose=pose
            )
            yield OFFSETS[frame], wire.serialize(built)


def transforms(
    estimate: Estimate | None, stamp_s: float, prefix: str, instance: Instance
) -> Message:
    """Return the tf message of the monitor's own frames.

    The twin's base lies on the robot's, so that the twin's pose shows any offset.
    """
    twin_base, fidelity = f"{instance.twin_frame_prefix}base", instance.identifier("fidelity")
    links = [(f"{prefix}base", twin_base, poses.from_rpy((0, 0, 0), (0, 0, 0)))]
    if estimate and estimate.frames["base"] and estimate.frames["tool"]:
        base, tool = _pose_of(estimate.frames["base"]), _pose_of(estimate.frames["tool"])
        links.append((f"{prefix}base", f"{fidelity}_base", base))
        links.append((f"{prefix}tool0_controller", f"{fidelity}_tcp", poses.invert(tool)))
    stamped = [
        wire.message(
            "geometry_msgs/msg/TransformStamped",
            header=wire.header(stamp_s, parent),
            child_frame_id=child,
            transform=wire.message(
                "geometry_msgs/msg/Transform",
                translation=wire.vector(pose[:3]),
                rotation=wire.pose(pose).orientation,
            ),
        )
        for parent, child, pose in links
    ]
    return graph.TF, wire.serialize(wire.message(graph.TF.type, transforms=stamped))


def _pose_of(offset: FrameOffset) -> Floats:
    return poses.pose(offset["xyz_m"], Rotation.from_rotvec(offset["rotvec_rad"]))
