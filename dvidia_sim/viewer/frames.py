"""What to show at each moment."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.targets import TargetCurve
from dvidia_core.traces.trace import Signal, Trace
from dvidia_sim.kernel.records import Mode
from dvidia_sim.playback.replayer import Replayer
from dvidia_sim.twin import Twin

FRAMES_1_S = 25


class Frame(NamedTuple):
    """The twin's own pose is in its `data` until the next frame is asked for."""

    time_s: float
    ghost_rad: Floats | None = None
    ghost_gap_m: float | None = None


def holding(twin: Twin) -> Iterator[Frame]:
    """The twin at home, for ever."""
    home = np.tile(twin.profile.arm.home_rad, (round(1 / FRAMES_1_S / twin.profile.step_s), 1))
    for frame in count():
        yield Frame(frame / FRAMES_1_S)
        twin.step(home, Mode.SETPOINT)


def replaying(twin: Twin, recording: Trace, magnify: float) -> Iterator[Frame]:
    """The twin on a recording's commands. The ghost is off by `magnify` times the residual."""
    start_s, end_s = TargetCurve.of(recording).time_s[0], recording.span_s[1]
    replayer, fed_s = Replayer(twin), -np.inf
    ends_s = np.arange(start_s + 0.5 / FRAMES_1_S, end_s, 1 / FRAMES_1_S)
    frame = None
    for until_s in (*ends_s, np.inf):
        response = replayer.feed(recording.where(fed_s, until_s), last=until_s == np.inf)
        fed_s = until_s
        if Signal.POSITION in response:
            frame = _beside(twin, recording, response, magnify)
        if frame:
            yield frame._replace(time_s=min(until_s, end_s) - start_s)


def _beside(twin: Twin, recording: Trace, response: Trace, magnify: float) -> Frame:
    newest = response[Signal.POSITION][-1:]
    real = {
        signal: resample(recording[signal], newest.time_s, signal)[0]
        for signal in (Signal.POSITION, Signal.GRIPPER_POSITION)
        if signal in recording and len(recording[signal]) > 1
    }
    ghost_rad = gap_m = None
    if Signal.POSITION in real:  # From the links, since neither side's encoders show their sag.
        ghost_rad = twin.data.qpos[:6] + magnify * (real[Signal.POSITION] - newest.values[0])
    if Signal.GRIPPER_POSITION in real:
        gap_m = float(twin.profile.gripper.gap_m(real[Signal.GRIPPER_POSITION])[0])
    return Frame(0.0, ghost_rad, gap_m)
