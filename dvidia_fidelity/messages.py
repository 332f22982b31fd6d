"""Residuals as standard ROS messages, serialised."""

from collections.abc import Iterator
from typing import Any

from dvidia_fidelity.residuals.comparison import JOINT_SIGNALS
from dvidia_fidelity.watching import JointStatus, Status
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.robot.joints import JOINTS
from dvidia_hw.traces import wire
from dvidia_hw.traces.interpolation import resample
from dvidia_hw.traces.trace import Channel, Signal

JOINT_RESIDUALS = Topic(f"{graph.FIDELITY[1:]}/joint_residuals", graph.JOINT_STATES.type)
DIAGNOSTICS = Topic("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
_OK, _STALE = 0, 3


def joint_residuals(residuals: dict[Signal, Channel]) -> Iterator[bytes]:
    """A JointState at each of the robot's stamps. Its effort is the current's residual."""
    if Signal.POSITION not in residuals:
        return
    time_s = residuals[Signal.POSITION].time_s
    fields = [
        resample(residuals[s], time_s, s) if s in residuals else [None] * len(time_s)
        for s in JOINT_SIGNALS
    ]
    for stamp_s, *row in zip(time_s.tolist(), *fields, strict=True):
        yield wire.serialize(wire.joint_state(stamp_s, JOINTS, *row))


def diagnostics(status: Status, stamp_s: float) -> bytes:
    joints = [_joint_diagnostic(status, name, joint) for name, joint in status.joints.items()]
    return wire.serialize(
        wire.message(DIAGNOSTICS.type, header=wire.header(stamp_s), status=joints)
    )


def _joint_diagnostic(status: Status, name: str, joint: JointStatus) -> Any:
    values = {"samples": str(status.samples), "synthetic": str(status.synthetic).lower()}
    for signal, rmse in joint.rmse.items():
        values[f"{signal} rmse [{signal.unit}]"] = f"{rmse:.6g}"
        values[f"{signal} max_abs [{signal.unit}]"] = f"{joint.max_abs[signal]:.6g}"
    return wire.message(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=_STALE if status.stale else _OK,
        name=f"dvidia: {name} residuals",
        message="no paired samples" if status.stale else "comparing",
        hardware_id="synthetic robot" if status.synthetic else "robot",
        values=[
            wire.message("diagnostic_msgs/msg/KeyValue", key=key, value=value)
            for key, value in values.items()
        ],
    )
