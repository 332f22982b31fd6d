"""The one replay, which `replay`, `score`, the viewer and the shadow all feed."""

from math import inf
from typing import Any, TypedDict

import numpy as np

from dvidia_core.traces.interpolation import first_in_each_tenth
from dvidia_core.traces.targets import SETPOINTS, TARGETS
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_sim.playback.interruptions import SILENCE_S, Break, Interruptions
from dvidia_sim.playback.signals import effort_unit
from dvidia_sim.playback.stretch import SEED_PATIENCE_S, SEEDS, Channels, StretchReplay
from dvidia_sim.twin import Twin

DRIVER_PERIOD_S = 0.002
FOLLOWING, NO_COMMANDS = "following", "no commands"
TOUCHED = Notice(
    "contact",
    "The twin touched itself or its scene. If the robot did not, check the profile's gripper and "
    "the scene, or set collision.enabled to false.",
)


class Reseed(TypedDict):
    """A time at which the twin was set to the robot's state again."""

    time_s: float
    cause: str


class Replayer:
    """Runs a twin on a robot's commands, a chunk at a time.

    How the commands are cut into chunks does not change the result. The robot's positions must be
    on the same turn as its commands: pass the chunks through a `Screen` or an `Unwinder` first.

    Args:
        twin: The twin to step. It is reset to the robot's state at the first command.
        reseed: Pause while the robot does not follow its commands, and start again from its
            state. The response's `about` lists each re-seed. Without this, every command counts.
        fill: Sample the response to slow commands at the driver's rate as well.
    """

    def __init__(self, twin: Twin, *, reseed: bool = False, fill: bool = True) -> None:
        self.twin = twin
        self._interruptions = Interruptions() if reseed else None
        self._fill_period_s = DRIVER_PERIOD_S if fill else None
        self._stretch = StretchReplay(twin, self._fill_period_s)
        self._about: dict[str, Any] = {
            "effort_unit": effort_unit(twin.profile.arm),
            "profile": twin.profile.model_dump(mode="json"),
            "has_scene": twin.scene is not None,
        }
        self._recent = Trace("", {})  # The next stretch starts from these samples.
        self._stretch_has_commands = False
        self._answered_s = -inf
        self._pending_cause: str | None = None  # Why the next response is a re-seed.
        self._reseeds: list[Reseed] = []
        self._lost_commands = 0

    @property
    def state(self) -> str:
        """What the twin is doing, in a few words."""
        if Signal.POSITION not in self._recent:
            return FOLLOWING if self._stretch_has_commands else NO_COMMANDS
        now_s = self._recent[Signal.POSITION].time_s[-1]
        if self._interruptions and (cause := self._interruptions.halted(now_s)):
            return f"paused by {cause}"
        return FOLLOWING if now_s < self._answered_s + 4 * SILENCE_S else NO_COMMANDS

    def feed(self, chunk: Trace, *, last: bool = False) -> Trace:
        """Take the robot's next chunk, and return as much of the twin's response as is known."""
        self._lost_commands += chunk.flaws.get("lost_commands", 0)
        if self._interruptions:
            commands, breaks = self._interruptions.feed(chunk)
        else:
            commands, breaks = Trace(chunk.name, chunk.only(*TARGETS, *SETPOINTS).channels), []
        seeds = Trace(chunk.name, chunk.only(*SEEDS, Signal.GRIPPER_REQUEST).channels)
        self._recent = Trace.join([self._recent, seeds])

        responses, start_s = [], -inf
        for end_s, cause in [*breaks, Break(inf, "")]:
            piece = Trace.join([seeds.where(end_s=end_s), commands.where(start_s, end_s)])
            self._stretch_has_commands |= any(signal in piece for signal in commands.channels)
            ends = self._stretch_has_commands and (last or bool(cause))
            responses.append(self._response(self._stretch.feed(piece, last=ends)))
            if cause:
                self._start_new_stretch(cause)
                seeds, start_s = self._recent.since(end_s - SEED_PATIENCE_S), end_s
        self._recent = self._recent.since(self._recent.span_s[1] - SEED_PATIENCE_S)
        return Trace.join(responses)

    def _start_new_stretch(self, cause: str) -> None:
        if self._stretch_has_commands and not self._pending_cause:
            self._pending_cause = cause
        self._stretch = StretchReplay(self.twin, self._fill_period_s)
        self._stretch_has_commands = False

    def _response(self, channels: Channels) -> Trace:
        """Return the part of a stretch's output that is new, with what describes the replay."""
        answered_s, warnings = self._answered_s, list[Notice]()
        if channels:
            time_s = channels[Signal.POSITION].time_s
            if self._pending_cause:
                self._reseeds.append(Reseed(time_s=float(time_s[0]), cause=self._pending_cause))
            self._pending_cause, self._answered_s = None, max(time_s[-1], answered_s)
            heat = channels[Signal.TEMPERATURE]
            channels[Signal.TEMPERATURE] = heat[first_in_each_tenth(time_s, answered_s)]
            if self.twin.touched_s:
                warnings.append(TOUCHED)
        about = dict(self._about)
        if correction := self.twin._correction:
            about["residual_model"] = correction.summary()
        if self._interruptions:
            about |= {"reseeds": list(self._reseeds), "lost_commands": self._lost_commands}
        profile = self.twin.profile
        response = Trace(
            f"twin ({profile.name})",
            channels,
            synthetic=True,
            about=about,
            warnings=tuple(warnings),
            joint_names=profile.arm.joint_names,
        )
        # The stretch before this one may have been answered a little beyond the break.
        return response.where(np.nextafter(answered_s, inf))
