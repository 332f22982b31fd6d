"""Residuals, real minus simulated, of every signal that both sides have."""

from functools import partial

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.statistics import EXACT_ROWS, Blocks
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.report.schema import (
    BySignal,
    JointResiduals,
    PoseError,
    Residuals,
    TcpError,
    ToolResiduals,
    WrenchError,
)
from dvidia_fidelity.scoring.joints import SLIDE, listed_signals, pools, scored_signals
from dvidia_fidelity.scoring.pairs import Paired, Pairing
from dvidia_sim.playback.signals import effort_signal
from dvidia_sim.profile.schema import Profile

_TOOL_SIGNALS = (Signal.TCP_POSE, Signal.WRENCH, Signal.GRIPPER_POSITION)


class Comparison:
    """Running statistics of the residuals. A file and a live stream give the same numbers."""

    def __init__(self, profile: Profile, exact_rows: int = EXACT_ROWS) -> None:
        self.profile, blocks = profile, partial(Blocks, exact_rows=exact_rows)
        self.joint_signals = scored_signals(profile.arm)
        self._pairings = {s: Pairing(s) for s in (*self.joint_signals, *_TOOL_SIGNALS)}
        self._blocks = {signal: blocks(profile.arm.joint_count) for signal in self.joint_signals}
        self._tcp_logged, self._tcp_from_joints = blocks(2), blocks(2)
        self._wrench, self._gap = blocks(2), blocks(1)
        self._efforts = blocks(2)  # real and simulated
        self._effort_units: tuple[object, object] = (None, None)
        self._has_currents = False
        self.has_impossible_current = False

    def update(self, real: Trace, sim: Trace) -> dict[Signal, Paired]:
        """Add a chunk of each side, and return the samples that could now be paired."""
        self.add(paired := self.pair(real, sim))
        return paired

    def add_window(
        self, real: Trace, sim: Trace
    ) -> tuple[dict[Signal, Paired], dict[Signal, Floats]]:
        """Add a window, whose simulated side may overlap that of the one before.

        Returns the results of `pair` and of `add`.
        """
        paired = self.pair(real, sim)
        self._pairings = {signal: Pairing(signal) for signal in self._pairings}
        return paired, self.add(paired)

    def pair(self, real: Trace, sim: Trace) -> dict[Signal, Paired]:
        """Return the samples that can now be paired, without adding them to the statistics."""
        paired = {s: p for s in self._pairings if (p := self._pairings[s].update(real, sim))}
        self._effort_units = real.about.get("effort_unit"), sim.about.get("effort_unit")
        self._has_currents |= any(
            Signal.CURRENT in s and Signal.TORQUE not in s for s in (real, sim)
        )
        self.has_impossible_current |= any("impossible_current" in s.about for s in (real, sim))
        if (current := paired.get(Signal.CURRENT)) and None in self._effort_units:
            self._efforts.add(np.linalg.norm([current.real, current.sim], axis=2).T)
        if self.effort_conflict:
            paired.pop(effort_signal(self.profile.arm), None)
        return paired

    def add(self, paired: dict[Signal, Paired]) -> dict[Signal, Floats]:
        """Add paired samples to the statistics, and return their residuals.

        Those of a pose or a wrench are its two magnitudes.
        """
        found = {
            signal: paired[signal].residual for signal in self.joint_signals if signal in paired
        }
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
        """Return the TCP poses that the profile's kinematics give for each side's joints."""
        forward = self.profile.base_T_tcp
        return Paired(position.time_s, forward(position.real), forward(position.sim))

    def gaps(self, knuckle: Paired) -> Paired:
        """Return the gap between the pads that the profile gives for each side's knuckle."""
        gap_m = self.profile.gripper.gap_m
        return Paired(knuckle.time_s, gap_m(knuckle.real), gap_m(knuckle.sim))

    @property
    def effort_conflict(self) -> str | None:
        """Why the two sides' efforts cannot be compared, or None if they can."""
        if self.profile.arm.effort == "torque":
            if not self._has_currents:
                return None
            return (
                "this arm reports torque, and one side's effort was read as amperes; "
                "if it is in N·m, pass --effort-unit Nm"
            )
        if "Nm" in self._effort_units:
            return (
                "an effort in N·m is never compared with amperes; "
                "to score torque, set arm.effort to torque in the profile"
            )
        if self.has_impossible_current:
            return "its values are not a plausible current, and look like N·m or milliamperes"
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
        """Return the statistics of each joint signal that has any."""
        refused = effort_signal(self.profile.arm) if self.effort_conflict else None
        return {s: blocks for s, blocks in self._blocks.items() if blocks.rows and s != refused}

    def summary(self) -> JointResiduals:
        """Return the report's `joints`, `pooled` and `tcp`, with None for what was not measured."""
        arm, measured = self.profile.arm, self.measured()

        def blocks_of(columns: list[int]) -> BySignal:
            return {
                signal.value: measured[signal].block(columns) if signal in measured else None
                for signal in listed_signals(arm)
            }

        groups = pools(arm)
        summary = JointResiduals(
            joints={name: blocks_of([j]) for j, name in enumerate(arm.joint_names)},
            pooled=blocks_of(groups[""]),
            tcp=self._tcp_summary() if Signal.POSITION in measured else None,
        )
        if SLIDE in groups:
            summary["pooled_slide"] = blocks_of(groups[SLIDE])
        return summary

    def tool_summary(self) -> ToolResiduals:
        """Return the report's `gripper` and `wrench`."""
        wrench = None
        if self._wrench.rows:
            wrench = WrenchError(force=self._wrench.block(0), torque=self._wrench.block(1))
        return {"gripper": {"gap": self._gap.block() if self._gap.rows else None}, "wrench": wrench}

    def residuals(self) -> Residuals | None:
        """Return both summaries, or None if no positions were paired."""
        if Signal.POSITION not in self.measured():
            return None
        return {**self.summary(), **self.tool_summary()}

    def _tcp_summary(self) -> TcpError:
        is_logged = self._tcp_logged.rows > 0
        return {
            **pose_error(self._tcp_logged if is_logged else self._tcp_from_joints),
            "source": "logged_pose" if is_logged else "joint_positions",
            "from_joints": pose_error(self._tcp_from_joints),
        }


def pose_error(blocks: Blocks) -> PoseError:
    """Return the statistics of the two columns that `pose_residual` gives."""
    return PoseError(translation=blocks.block(0), rotation=blocks.block(1))


def pose_residual(pose: Paired) -> Floats:
    """Return two columns: the distance in metres and the geodesic angle in radians."""
    return np.column_stack(
        [poses.distance_m(pose.real, pose.sim), poses.geodesic_rad(pose.real, pose.sim)]
    )
