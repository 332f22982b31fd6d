"""Logged motion commands as a curve that can be read at any time."""

from dataclasses import dataclass, replace

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.interpolation import latest
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace

TARGETS = (Signal.TARGET_POSITION, Signal.TARGET_VELOCITY, Signal.TARGET_ACCELERATION)
SETPOINTS = (Signal.SETPOINT, Signal.HELD_SETPOINT)
COMMANDS = (*TARGETS, *SETPOINTS, Signal.GRIPPER_REQUEST)
# Differences span at least this much on either side, or jitter in fast logs swamps them.
STENCIL_S = 0.005
# Over a longer interval the rates at its ends say little of what happened inside it.
SPARSE_S = 0.5
AT_REST_RAD_S = 1e-6
IN_FLIGHT_S = 0.05  # A command may reach us this much later than the robot's state of its time.
# A longer silence is a clock that jumped, and simulating through it would look like a hang.
LONGEST_SILENCE_S = 3600.0


def command_level(trace: Trace) -> Signal | None:
    """Return the commands that a replay uses, which are those nearest to the motors."""
    return next((s for s in (Signal.TARGET_POSITION, *SETPOINTS) if s in trace), None)


def required_level(trace: Trace) -> Signal:
    """Return the `command_level`, or raise `InputError` if the trace has no commands."""
    if (level := command_level(trace)) is None:
        raise InputError(
            trace.name,
            "holds no commands to replay",
            "record target_q, or a controller's controller_state or commands; or, to score or "
            "identify with its current, torque and wrench alone, pass --follow-measured",
        )
    return level


def is_heeded(held_s: Floats, setpoints_s: Floats) -> Flags:
    """Return which forward commands count. They do not while a trajectory controller runs."""
    before_s = np.r_[-np.inf, setpoints_s][np.searchsorted(setpoints_s, held_s, side="right")]
    return np.asarray(held_s - before_s > IN_FLIGHT_S)


def with_one_level(trace: Trace) -> Trace:
    """Merge the commands of a forward controller into those of a trajectory controller."""
    if not all(signal in trace for signal in (*SETPOINTS, Signal.POSITION)):
        return trace
    smooth, held = (trace[signal] for signal in SETPOINTS)
    held, ticks_s = held[is_heeded(held.time_s, smooth.time_s)], trace[Signal.POSITION].time_s
    if len(held):
        rows = latest(held.time_s, ticks_s)
        since_s = np.maximum(held.time_s[rows], smooth.time_s[latest(smooth.time_s, ticks_s)])
        before_any = ticks_s < smooth.time_s[0]
        holds = (ticks_s >= held.time_s[0]) & (before_any | (since_s == held.time_s[rows]))
        smooth = Channel.join([smooth, Channel(ticks_s, held.values[rows])[holds]]).in_order()
    channels = {**trace.without(Signal.HELD_SETPOINT).channels, Signal.SETPOINT: smooth}
    return replace(trace, channels=channels)


def check_continuous(name: str, time_s: Floats) -> None:
    """Raise `InputError` if the stamps have a gap that is too long to simulate."""
    if (silence_s := np.diff(time_s).max(initial=0.0)) > LONGEST_SILENCE_S:
        remedy = "split the recording there, and check that stamps are in seconds, on one clock"
        raise InputError(name, f"the commands' stamps jump by {silence_s:.0f} s", remedy)


@dataclass(frozen=True)
class TargetCurve:
    """A smooth curve through commands. Its knots are at strictly rising times."""

    level: Signal
    time_s: Floats
    q_rad: Floats
    qd_rad_s: Floats
    qdd_rad_s2: Floats
    # Knots up to this time keep their rates whatever samples are added later.
    settled_s: float

    @staticmethod
    def of(trace: Trace) -> "TargetCurve":
        """Return the curve through a trace's commands. Rates that were not logged are estimated."""
        level = required_level(trace)
        if level in SETPOINTS and all(signal in trace for signal in SETPOINTS):
            cause = "has setpoints from both a trajectory controller and a forward controller"
            raise InputError(trace.name, cause, "choose one with --targets-topic")
        position = trace[level]
        position = position[np.diff(position.time_s, prepend=-np.inf) > SAME_INSTANT_S]
        time_s = position.time_s
        if level.is_held:
            at_rest = np.zeros_like(position.values)
            return TargetCurve(level, time_s, position.values, at_rest, at_rest, float(time_s[-1]))
        qd = _logged(trace, Signal.TARGET_VELOCITY, position)
        qdd = _logged(trace, Signal.TARGET_ACCELERATION, position)
        settled_s = time_s[-1] if qd is not None and qdd is not None else time_s[-1] - STENCIL_S
        if qd is None:
            qd, curvature = _differences(time_s, position.values)
            qdd = curvature if qdd is None else qdd
        elif qdd is None:
            qdd, _ = _differences(time_s, qd)
        return TargetCurve(level, time_s, position.values, qd, qdd, float(settled_s))

    def at(self, time_s: Floats) -> Floats:
        """Return position, velocity and acceleration, shaped (time, 3, joint).

        Position is a cubic Hermite spline. The rates come from the logged rates, because the
        spline's own derivatives magnify every rounded position and late stamp. Beyond the ends,
        the curve holds its value.
        """
        out = np.empty((len(time_s), 3, self.q_rad.shape[1]))
        if self.level.is_held or len(self.time_s) == 1:
            rows = latest(self.time_s, time_s)
            out[:] = np.stack(
                [self.q_rad[rows], self.qd_rad_s[rows], self.qdd_rad_s2[rows]], axis=1
            )
            return out
        i = np.clip(np.searchsorted(self.time_s, time_s) - 1, 0, len(self.time_s) - 2)
        whole_s = (self.time_s[i + 1] - self.time_s[i])[:, None]
        q0, v0, a0 = self.q_rad[i], self.qd_rad_s[i], self.qdd_rad_s2[i]
        travel, v1, a1 = self.q_rad[i + 1] - q0, self.qd_rad_s[i + 1], self.qdd_rad_s2[i + 1]

        # A move that starts or ends between two knots fills only part of the interval. A cubic
        # across all of it would overshoot and come back, and so reverse the joint's friction.
        starts, ends = abs(v0) < AT_REST_RAD_S, abs(v1) < AT_REST_RAD_S
        with np.errstate(invalid="ignore", divide="ignore"):
            ramp_s = np.maximum(2 * travel / (v0 + v1), 1e-9)
        partial = (starts != ends) & (travel * (v0 + v1) >= 0) & (ramp_s < 0.999 * whole_s)
        span_s = np.where(partial, ramp_s, whole_s)
        into_s = (time_s - self.time_s[i])[:, None] - starts * (whole_s - span_s)
        u = np.clip(into_s / span_s, 0.0, 1.0)

        slope = travel / span_s
        sparse = np.broadcast_to(whole_s > SPARSE_S, u.shape)
        if sparse.any():  # Tangents within three times the slope keep a cubic from overshooting.
            low, high = np.minimum(3 * slope, 0), np.maximum(3 * slope, 0)
            v0, v1 = (np.where(sparse, np.clip(v, low, high), v) for v in (v0, v1))
        c2, c3 = 3 * slope - 2 * v0 - v1, v0 + v1 - 2 * slope
        out[:, 0] = q0 + span_s * u * (v0 + u * (c2 + u * c3))
        out[:, 1] = v0 + u * (v1 - v0)
        out[:, 2] = a0 + np.where(partial, np.where(starts, u > 0, u >= 1), u) * (a1 - a0)
        if sparse.any():
            np.copyto(out[:, 1], v0 + u * (2 * c2 + 3 * u * c3), where=sparse)
            np.copyto(out[:, 2], (2 * c2 + 6 * u * c3) / span_s, where=sparse & ~partial)
        return out

    def setpoints_rad(self, start_s: Floats, step_s: float, period_s: float) -> Floats:
        """Return the setpoint for each simulation step that begins at `start_s`.

        A controller holds a setpoint until the next cycle, so the curve becomes a staircase. A step
        in which the setpoint changes gets its mean. `period_s` is the time between cycles.
        """
        before_rad, _ = self._held_at(start_s, period_s)
        after_rad, since_s = self._held_at(start_s + step_s - 2 * SAME_INSTANT_S, period_s)
        share = np.clip((start_s + step_s - since_s) / step_s, 0.0, 1.0)
        return np.asarray(before_rad + share[:, None] * (after_rad - before_rad))

    def _held_at(self, time_s: Floats, period_s: float) -> tuple[Floats, Floats]:
        """Return the setpoint in force at each time, and when its cycle began."""
        rows = latest(self.time_s, time_s)
        held_rad, since_s = self.q_rad[rows], self.time_s[rows]
        if self.level.is_held:
            return held_rad, since_s
        # A trajectory controller also sent setpoints in the cycles that were not recorded.
        span_s = self.time_s[np.minimum(rows + 1, len(self.time_s) - 1)] - since_s
        cycles = np.maximum(np.round(span_s / period_s), 1)
        cycle_s = np.where(cycles > 1, span_s / cycles, np.inf)
        passed = np.floor((time_s + SAME_INSTANT_S - since_s) / cycle_s)
        if (unrecorded := passed > 0).any():
            since_s[unrecorded] += passed[unrecorded] * cycle_s[unrecorded]
            held_rad[unrecorded] = self.at(since_s[unrecorded])[:, 0]
        return held_rad, since_s


def _logged(trace: Trace, signal: Signal, position: Channel) -> Floats | None:
    """Return `signal` at the stamps of `position`, or None unless it was logged at every one."""
    if signal not in trace:
        return None
    rate = trace[signal]
    rows = np.searchsorted(rate.time_s, position.time_s).clip(max=len(rate) - 1)
    return rate.values[rows] if np.array_equal(rate.time_s[rows], position.time_s) else None


def _differences(time_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return both derivatives of the parabola through each sample and two neighbours."""
    before = (np.searchsorted(time_s, time_s - STENCIL_S, side="right") - 1).clip(min=0)
    after = np.searchsorted(time_s, time_s + STENCIL_S).clip(max=len(time_s) - 1)
    back_s, ahead_s = (time_s - time_s[before])[:, None], (time_s[after] - time_s)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        slope_back = (values - values[before]) / back_s
        slope_ahead = (values[after] - values) / ahead_s
        # The ends have one side only.
        slope_back = np.where(back_s > 0, slope_back, slope_ahead)
        slope_ahead = np.where(ahead_s > 0, slope_ahead, slope_back)
        first = (slope_back * ahead_s + slope_ahead * back_s) / (back_s + ahead_s)
        second = 2 * (slope_ahead - slope_back) / (back_s + ahead_s)
    # A sample at the edge of a standstill belongs to it; a slope there would bend the standstill.
    first[(slope_back == 0) | (slope_ahead == 0)] = 0.0
    return np.nan_to_num(first), np.nan_to_num(second)
