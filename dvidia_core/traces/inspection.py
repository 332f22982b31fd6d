"""What a recording holds, where it seems to come from, and what is odd about it."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.kinematics import base_T_tool0
from dvidia_core.traces.health import SKIP_PERIODS, Health
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.origin import is_copied, is_noise_free, is_noisy, is_pushed_along
from dvidia_core.traces.sample import Sample
from dvidia_core.traces.targets import SETPOINTS, command_level
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Notice, Signal, Trace

Provenance = Literal["physical", "simulated", "unknown"]

SAME_POSE_RAD = 0.01
MISFIT_M = 0.005  # Nominal kinematics miss a calibrated arm by under half of this.
_FITTED_POSES = 20_000
_COPIED = Notice(
    "copied_positions",
    "Its positions and targets are copies of each other, as in a simulator, mock hardware or "
    "freedrive, so it says nothing about tracking.",
)
_GUIDED = Notice(
    "hand_guided",
    "The arm seems to be guided by hand. The twin gets no such force, so its currents will differ.",
)


class ToolFit(NamedTuple):
    """The tool offset that best explains a logged TCP pose, and the remaining error."""

    tool_xyz_m: Floats
    tool_rpy_rad: Floats
    median_error_m: float | None  # None if the arm stands still: some tool fits any one pose


class Inspection:
    """Gathers facts about a recording from its chunks, after a `Screen` has checked them."""

    def __init__(self, arm: Arm) -> None:
        self._arm, self.health, self._poses = arm, Health(), Sample(_FITTED_POSES)
        self.whole = Trace("", {})  # with only the first sample of each channel
        self._stamps = {s: _Stamps() for s in (Signal.POSITION, Signal.TARGET_POSITION, *SETPOINTS)}
        self._is_copied = self._is_guided = self._commands_have_own_stamps = False
        self._noisy_samples = self._noise_free_samples = 0

    @property
    def samples(self) -> int:
        return self._stamps[Signal.POSITION].count

    @property
    def span_s(self) -> tuple[float, float]:
        return self._lead.span_s

    @property
    def provenance(self) -> Provenance:
        """An estimate. A simulator that adds noise and no mark will pass as physical."""
        if self.whole.synthetic or self._noise_free_samples > self._noisy_samples:
            return "simulated"
        if self._noisy_samples:
            return "physical"
        return "simulated" if self._is_copied else "unknown"

    def add(self, chunk: Trace, *, last: bool = False) -> None:
        firsts = {signal: channel[np.arange(1)] for signal, channel in chunk.channels.items()}
        firsts |= self.whole.channels
        self.whole = replace(Trace.join([self.whole.only(), chunk.only()]), channels=firsts)
        self.health.update(chunk, last=last)
        for signal in self._stamps.keys() & chunk.channels:
            self._stamps[signal].add(chunk[signal])
        self._is_copied |= is_copied(chunk)
        by_hand = Signal.FREEDRIVE in chunk and bool(chunk[Signal.FREEDRIVE].values.any())
        self._is_guided |= by_hand or is_pushed_along(chunk)
        if states := chunk.channels.get(Signal.POSITION):
            self._noisy_samples += len(states) * is_noisy(chunk)
            self._noise_free_samples += len(states) * is_noise_free(chunk)
            if level := command_level(chunk):
                self._commands_have_own_stamps |= not np.array_equal(
                    chunk[level].time_s, states.time_s
                )
            if logged := chunk.channels.get(Signal.TCP_POSE):
                logged = logged[covers(states, logged.time_s)]
                self._poses.add(
                    np.c_[resample(states, logged.time_s, Signal.POSITION), logged.values]
                )

    def tool_fit(self) -> ToolFit | None:
        """Fit a tool offset to the logged TCP poses, if there are any."""
        if not self._poses:
            return None
        q_rad, logged = np.split(self._poses.rows, [self._arm.joint_count], axis=1)
        # Each pose counts once, or a long standstill would be the median and fit perfectly.
        _, distinct = np.unique(np.round(q_rad / SAME_POSE_RAD), axis=0, return_index=True)
        tool0_T_base = poses.invert(base_T_tool0(self._arm, q_rad[distinct]))
        tool0_T_tcp = poses.compose(tool0_T_base, logged[distinct])
        tool_xyz_m, rotation = tool0_T_tcp[:, :3], poses.rotation_of(tool0_T_tcp).mean()
        best_m = np.median(tool_xyz_m, axis=0)
        error_m = float(np.median(np.linalg.norm(tool_xyz_m - best_m, axis=1)))
        has_moved = np.ptp(q_rad, axis=0).max() > SAME_POSE_RAD
        with warnings.catch_warnings(action="ignore"):  # At gimbal lock, any answer will do.
            return ToolFit(best_m, rotation.as_euler("xyz"), error_m if has_moved else None)

    def notices(self) -> Iterator[Notice]:
        """Yield the reader's warnings, and those that the whole recording gives rise to."""
        yield from self.whole.warnings
        yield from self._lead.notices("samples")
        counts = self.health.counts()
        if frozen := counts["frozen"]:
            message = f"{frozen} samples hold old positions under new stamps. They are kept."
            yield Notice("frozen", message)
        if counts["lost"]:
            yield Notice("lost", f"{counts['lost']} messages were published and never came.")
        if (level := command_level(self.whole)) is None:
            message = "It holds no commands, so `score` and `identify` need --follow-measured."
            yield Notice("no_commands", message)
        elif self._commands_have_own_stamps and not level.is_held and self.samples > 1:
            yield from self._stamps[level].notices("commands")
        if self._is_copied:
            yield _COPIED
        # A real arm's targets copy its positions only in freedrive.
        if self._is_guided or (self._is_copied and self.provenance == "physical"):
            yield _GUIDED
        if (fit := self.tool_fit()) and fit.median_error_m and fit.median_error_m > MISFIT_M:
            message = (
                f"Its TCP pose misses a {self._arm.model} by {1e3 * fit.median_error_m:.1f} mm "
                "with any tool offset. Check that the profile is of the right arm."
            )
            yield Notice("kinematics_misfit", message)

    def summary(self) -> dict[str, Any]:
        """Return what `dvidia inspect --json` prints."""
        lead, fit, whole = self._lead, self.tool_fit(), self.whole
        return {
            "schema": "dvidia.inspection/v1",
            "recording": whole.name,
            "samples": lead.count,
            "rate_hz": lead.period_s and round(1 / lead.period_s, 3),
            "duration_s": round(lead.span_s[1] - lead.span_s[0], 6),
            "joints": list(self._arm.joint_names),
            "signals": {signal.value: signal.unit for signal in Signal if signal in whole},
            "provenance": self.provenance,
            "synthetic": whole.synthetic,
            "source_group": whole.about.get("source_group"),
            "stream": self.health.counts(),
            "kinematics": fit
            and {
                "arm": self._arm.model,
                "median_error_m": fit.median_error_m,
                "tool_xyz_m": fit.tool_xyz_m.tolist(),
            },
            "warnings": [*map(vars, self.notices())],
        }

    @property
    def _lead(self) -> "_Stamps":
        """The stamps that describe the recording: the positions', or else the commands'."""
        level = None if self.samples > 1 else command_level(self.whole)
        return self._stamps[level or Signal.POSITION]


class _Stamps:
    """Running statistics of one channel's stamps."""

    def __init__(self) -> None:
        self.count = self._repeats = self._skips = 0
        self.span_s, self._longest_s = (0.0, 0.0), 0.0
        self.period_s: float | None = None

    def add(self, channel: Channel) -> None:
        first_s, last_s = channel.time_s[[0, -1]].tolist()
        steps_s = np.diff(channel.time_s, prepend=self.span_s[1:] if self.count else [])
        self.period_s = self.period_s or channel.period_s
        self.span_s = self.span_s[0] if self.count else first_s, last_s
        self.count += len(channel)
        self._repeats += int(np.sum(steps_s <= SAME_INSTANT_S))
        self._skips += int(np.sum(steps_s > SKIP_PERIODS * (self.period_s or np.inf)))
        self._longest_s = steps_s.max(initial=self._longest_s)

    def notices(self, what: str) -> Iterator[Notice]:
        if self._repeats:
            yield Notice("repeated_stamps", f"{self._repeats} {what} repeat the stamp before.")
        if self._skips:
            longest = f"{1e3 * self._longest_s:.0f} ms"
            yield Notice("gaps", f"Gaps in the {what}: {self._skips}, the longest {longest}.")
