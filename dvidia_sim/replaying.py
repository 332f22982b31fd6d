"""Open-loop replay: the twin gets the commands and the robot's first sample, and nothing else."""

from dataclasses import replace

import numpy as np

from dvidia_hw.arrays import Floats
from dvidia_hw.traces.targets import STENCIL_S, TARGETS, TargetCurve
from dvidia_hw.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace
from dvidia_sim.profile.schema import Profile
from dvidia_sim.twin import Twin

DRIVER_PERIOD_S = 0.002
SEED_WINDOW_S = 0.01  # The robot's sample counts as the first if it is this near the first command.
SEED_PATIENCE_S = 1.0  # Live, wait this long for it.
_STEPS_PER_BLOCK = 2048


def replay(recording: Trace, profile: Profile) -> Trace:
    """The twin's response to a recording's commands, with a sample for each of them."""
    response = Replayer(profile, fill=False).feed(recording, last=True)
    commands = {signal: recording[signal] for signal in TARGETS if signal in recording}
    return replace(response, channels={**commands, **response.channels})


class Replayer:
    """Replays commands as they come. How they are cut into chunks does not change the result.

    With `fill`, the response to slow commands is sampled at the driver's rate as well.
    """

    def __init__(self, profile: Profile, *, fill: bool = True) -> None:
        self._twin = Twin(profile)
        self._fill = fill
        self._about = {"effort_unit": "A", "profile": profile.model_dump(mode="json")}
        self._pending = Trace("", {})
        self._start_s: float | None = None
        self._answered_s = -np.inf
        self._steps = 0
        self._last_reading = self._twin.step(np.empty((0, 3, 6)))

    def feed(self, chunk: Trace, *, last: bool = False) -> Trace:
        """The response up to the newest command, or nearly so while its rates are still unknown."""
        seeds = (Signal.POSITION, Signal.VELOCITY) if self._start_s is None else ()
        inputs = {signal: chunk[signal] for signal in (*TARGETS, *seeds) if signal in chunk}
        self._pending = Trace.join([self._pending, Trace(chunk.name, inputs)])
        if Signal.TARGET_POSITION not in self._pending and not last:
            self._pending = self._pending.where(self._pending.span_s[1] - SEED_PATIENCE_S)
            return self._response({})
        curve = TargetCurve.of(self._pending)
        if self._start_s is None and not self._start(curve, last):
            return self._response({})

        commands = self._pending[Signal.TARGET_POSITION]
        stamps_s = commands.time_s[commands.time_s > self._answered_s]
        stamps_s = stamps_s if last else stamps_s[stamps_s <= curve.settled_s]
        if not len(stamps_s):
            return self._response({})
        time_s = _filled(self._answered_s, stamps_s) if self._fill else stamps_s
        channels = self._advance(curve, time_s, commands.clock)

        # Keep the newest knot that was answered, and the one behind it that its rates rest on.
        self._answered_s = stamps_s[-1]
        behind = np.searchsorted(curve.time_s, self._answered_s - 2 * STENCIL_S) - 1
        targets = {signal: self._pending[signal] for signal in TARGETS if signal in self._pending}
        self._pending = Trace(chunk.name, targets).where(curve.time_s[max(behind, 0)])
        return self._response(channels)

    def _start(self, curve: TargetCurve, last: bool) -> bool:
        """Reset the twin to the robot's state at the first command, once that can be known."""
        start_s = curve.time_s[0]
        measured = self._pending.channels.get(Signal.POSITION)
        heard = measured is not None and measured.time_s[-1] >= start_s
        patient = not heard and curve.time_s[-1] < start_s + SEED_PATIENCE_S
        if not last and (patient or curve.settled_s < start_s):
            return False
        qd, qdd = curve.qd_rad_s[0], curve.qdd_rad_s2[0]
        q = curve.q_rad[0] - qd * self._twin.profile.servo.delay_s
        if measured is not None:
            nearest = np.argmin(abs(measured.time_s - start_s))
            if abs(early_s := start_s - measured.time_s[nearest]) <= SEED_WINDOW_S:
                q = measured.values[nearest] + qd * early_s
        self._twin.reset(q, qd, qdd)
        self._start_s = start_s
        return True

    def _advance(self, curve: TargetCurve, time_s: Floats, clock: str) -> dict[Signal, Channel]:
        """Step to the last of `time_s`, and read each from the step that it falls in."""
        assert self._start_s is not None
        profile = self._twin.profile
        h, elapsed_s = profile.step_s, time_s - self._start_s
        step_of = np.floor((elapsed_s + SAME_INSTANT_S) / h).astype(np.intp)
        curve = replace(curve, time_s=curve.time_s - self._start_s)
        picked = [self._last_reading.repeat(np.sum(step_of < self._steps), axis=0)]
        while self._steps <= step_of[-1]:
            steps = np.arange(self._steps, min(self._steps + _STEPS_PER_BLOCK, step_of[-1] + 1))
            readings = self._twin.step(curve.at(h * steps))
            rows = slice(*np.searchsorted(step_of, [steps[0], steps[-1] + 1]))
            picked.append(readings[step_of[rows] - steps[0]])
            self._steps, self._last_reading = steps[-1] + 1, readings[-1:]

        at = np.concatenate(picked)
        into_s = (elapsed_s - h * step_of)[:, None]
        q = at["position_rad"] + at["velocity_rad_s"] * into_s
        values = {
            Signal.POSITION: q,
            Signal.VELOCITY: at["velocity_rad_s"] + at["acceleration_rad_s2"] * (into_s - h / 2),
            Signal.CURRENT: at["current_a"].copy(),
            Signal.TCP_POSE: profile.base_T_tcp(q),
        }
        return {signal: Channel(time_s, rows, clock) for signal, rows in values.items()}

    def _response(self, channels: dict[Signal, Channel]) -> Trace:
        name = f"twin ({self._twin.profile.name})"
        return Trace(name, channels, synthetic=True, about=self._about)


def _filled(previous_s: float, stamps_s: Floats) -> Floats:
    """`stamps_s`, with each interval before one cut into pieces of about the driver's period."""
    spans_s = np.diff(stamps_s, prepend=previous_s if np.isfinite(previous_s) else stamps_s[0])
    pieces = np.maximum(np.floor(spans_s / DRIVER_PERIOD_S + 0.25).astype(int), 1)
    pieces_left = np.repeat(np.cumsum(pieces), pieces) - 1 - np.arange(pieces.sum())
    return np.asarray(
        np.repeat(stamps_s, pieces) - pieces_left * np.repeat(spans_s / pieces, pieces)
    )
