"""Residuals, real minus simulated, of every signal that both sides have."""

from functools import partial
from typing import Any

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.statistics import EXACT_ROWS, Blocks
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.scoring.pairs import Paired, Pairing
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.profile.schema import Profile

JOINT_SIGNALS: tuple[Signal, ...] = (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT)
_TOOL_SIGNALS = (Signal.TCP_POSE, Signal.WRENCH, Signal.GRIPPER_POSITION)


class Comparison:
    """Takes chunks of both sides. A file is one long chunk, so it gives the live numbers."""

    def __init__(self, profile: Profile, exact_rows: int = EXACT_ROWS) -> None:
        self.profile, blocks = profile, partial(Blocks, exact_rows=exact_rows)
        self._pairings = {s: Pairing(s) for s in (*JOINT_SIGNALS, *_TOOL_SIGNALS)}
        self._blocks = {signal: blocks(len(JOINTS)) for signal in JOINT_SIGNALS}
        self._tcp_logged, self._tcp_from_joints = blocks(2), blocks(2)
        self._wrench, self._gap = blocks(2), blocks(1)
        self._efforts = blocks(2)  # real and simulated
        self._effort_units: tuple[object, object] = (None, None)
        self.has_impossible_current = False

    def update(self, real: Trace, sim: Trace) -> dict[Signal, Paired]:
        """Add a chunk of each side, and return the samples that could now be paired."""
        self.add(paired := self.pair(real, sim))
        return paired

    def update_apart(
        self, real: Trace, sim: Trace
    ) -> tuple[dict[Signal, Paired], dict[Signal, Floats]]:
        """`pair` and `add` for a window, whose simulated side may overlap the one before."""
        paired = self.pair(real, sim)
        self._pairings = {signal: Pairing(signal) for signal in self._pairings}
        return paired, self.add(paired)

    def pair(self, real: Trace, sim: Trace) -> dict[Signal, Paired]:
        """The quick half of `update`."""
        paired = {s: p for s in self._pairings if (p := self._pairings[s].update(real, sim))}
        self._effort_units = real.about.get("effort_unit"), sim.about.get("effort_unit")
        self.has_impossible_current |= any("impossible_current" in s.about for s in (real, sim))
        if (current := paired.get(Signal.CURRENT)) and None in self._effort_units:
            self._efforts.add(np.linalg.norm([current.real, current.sim], axis=2).T)
        if self.effort_conflict:
            paired.pop(Signal.CURRENT, None)
        return paired

    def add(self, paired: dict[Signal, Paired]) -> dict[Signal, Floats]:
        """The other half. Returns the residuals: of each joint, or lengths and angles."""
        found = {signal: paired[signal].residual for signal in JOINT_SIGNALS if signal in paired}
        for signal, residual in found.items():
            self._blocks[signal].add(residual)
        if Signal.POSITION in paired:
            found[Signal.TCP_POSE] = pose_residual(self.tool_poses(paired[Signal.POSITION]))
            self._tcp_from_joints.add(found[Signal.TCP_POSE])
        if Signal.TCP_POSE in paired:
            found[Signal.TCP_POSE] = pose_residual(paired[Signal.TCP_POSE])
            self._tcp_logged.add(found[Signal.TCP_POSE])
        if wrench := paired.get(Signal.WRENCH):
            found[Signal.WRENCH] = np.linalg.norm(wrench.residual.reshape(-1, 2, 3), axis=2)
            self._wrench.add(found[Signal.WRENCH])
        if knuckle := paired.get(Signal.GRIPPER_POSITION):
            found[Signal.GRIPPER_POSITION] = self.gaps(knuckle).residual
            self._gap.add(found[Signal.GRIPPER_POSITION])
        return found

    def tool_poses(self, position: Paired) -> Paired:
        """Where the profile's kinematics put the TCP, for each side's joint angles."""
        forward = self.profile.base_T_tcp
        return Paired(position.time_s, forward(position.real), forward(position.sim))

    def gaps(self, knuckle: Paired) -> Paired:
        """The gap between the pads that the profile's curve gives, for each side's knuckle."""
        gap_m = self.profile.gripper.gap_m
        return Paired(knuckle.time_s, gap_m(knuckle.real), gap_m(knuckle.sim))

    @property
    def effort_conflict(self) -> str | None:
        """Why the two sides' efforts cannot be compared as currents, if they cannot."""
        if "Nm" in self._effort_units:
            return "an effort in N·m is never compared with amperes"
        if self.has_impossible_current:
            return "its values are no current of this arm, and look like N·m or milliamperes"
        if not self._efforts.rows:
            return None
        # A joint makes about 10 N·m per ampere, so a torque read as a current stands out.
        rms = self._efforts.rmse
        for unit, own, other in zip(self._effort_units, rms, rms[::-1], strict=True):
            if unit is None and own > 4 * other + 2:
                return (
                    f"an effort of undeclared unit is {own / max(other, 1e-3):.0f} times the other "
                    "side's current, so it looks like N·m; state it with --effort-unit"
                )
        return None

    def measured(self) -> dict[Signal, Blocks]:
        """The statistics of each joint signal that has any."""
        refused = Signal.CURRENT if self.effort_conflict else None
        return {s: blocks for s, blocks in self._blocks.items() if blocks.rows and s != refused}

    def summary(self) -> dict[str, Any]:
        """The report's `joints`, `pooled` and `tcp`, with None for what was not measured."""
        measured = self.measured()

        def blocks_of(column: int | None) -> dict[str, Any]:
            return {
                s.value: measured[s].block(column) if s in measured else None for s in JOINT_SIGNALS
            }

        return {
            "joints": {joint: blocks_of(j) for j, joint in enumerate(JOINTS)},
            "pooled": blocks_of(None),
            "tcp": self._tcp_summary() if Signal.POSITION in measured else None,
        }

    def tool_summary(self) -> dict[str, Any]:
        """The report's `gripper` and `wrench`."""
        wrench = self._wrench
        return {
            "gripper": {"gap": self._gap.block() if self._gap.rows else None},
            "wrench": {"force": wrench.block(0), "torque": wrench.block(1)}
            if wrench.rows
            else None,
        }

    def blocks(self) -> dict[str, Any] | None:
        """Both summaries, if any positions were paired."""
        return self.summary() | self.tool_summary() if Signal.POSITION in self.measured() else None

    def _tcp_summary(self) -> dict[str, Any]:
        def tcp_of(blocks: Blocks) -> dict[str, Any]:
            return {"translation": blocks.block(0), "rotation": blocks.block(1)}

        is_logged = self._tcp_logged.rows > 0
        return {
            **tcp_of(self._tcp_logged if is_logged else self._tcp_from_joints),
            "source": "logged_pose" if is_logged else "joint_positions",
            "from_joints": tcp_of(self._tcp_from_joints),
        }


def pose_residual(pose: Paired) -> Floats:
    """Columns of distance in metres and geodesic angle in radians."""
    return np.column_stack(
        [poses.distance_m(pose.real, pose.sim), poses.geodesic_rad(pose.real, pose.sim)]
    )
