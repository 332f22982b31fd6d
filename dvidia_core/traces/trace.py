"""The one type for recorded and live signals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from dvidia_core.arrays import Flags, Floats, Indices
from dvidia_core.joints import JOINTS

# Stamps this close are one instant: a float holds epoch time to a quarter of it.
SAME_INSTANT_S = 1e-6
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_WRENCH = ("fx", "fy", "fz", "tx", "ty", "tz")


class Signal(StrEnum):
    """What a channel holds. Current and torque are different signals, so they never meet."""

    unit: str
    columns: tuple[str, ...]

    def __new__(cls, name: str, unit: str, columns: tuple[str, ...] = JOINTS) -> Self:
        signal = str.__new__(cls, name)
        signal._value_, signal.unit, signal.columns = name, unit, columns
        return signal

    POSITION = "position", "rad"
    VELOCITY = "velocity", "rad/s"
    CURRENT = "current", "A"
    TORQUE = "torque", "N·m"
    TARGET_POSITION = "target_position", "rad"
    TARGET_VELOCITY = "target_velocity", "rad/s"
    TARGET_ACCELERATION = "target_acceleration", "rad/s²"
    TARGET_CURRENT = "target_current", "A"
    # What ROS sends to the servoj stage: samples of a smooth curve, or steps that are held.
    SETPOINT = "setpoint", "rad"
    HELD_SETPOINT = "held_setpoint", "rad"
    TCP_POSE = "tcp_pose", "m, quaternion", _POSE
    OBJECT_POSE = "object_pose", "m, quaternion", _POSE  # from a tracker, in `base`
    WRENCH = "wrench", "N, N·m", _WRENCH  # at the TCP and in its axes, as the UR driver has it
    RTDE_WRENCH = "rtde_wrench", "N, N·m", _WRENCH  # in the axes of `base`
    GRIPPER_POSITION = "gripper_position", "rad", ("knuckle",)
    GRIPPER_REQUEST = "gripper_request", "rad, m/s, N", ("position", "speed", "force")
    GYRO = "gyro", "rad/s", ("x", "y", "z")  # of an IMU on the tool, in its own axes
    TEMPERATURE = "temperature", "°C"
    SAFETY_MODE = "safety_mode", "code", ("mode",)
    DIGITAL_INPUTS = "digital_inputs", "bits", ("bits",)
    PROGRAM_RUNNING = "program_running", "0 or 1", ("running",)
    SPEED_SCALING = "speed_scaling", "0 to 1", ("factor",)
    FREEDRIVE = "freedrive", "0 or 1", ("enabled",)  # A 1 lapses unless it is repeated.

    @property
    def is_held(self) -> bool:
        """Whether each sample stands until the next."""
        return self in _HELD

    @property
    def is_pose(self) -> bool:
        return self.columns == _POSE


# What the controller says of itself.
STATUS = (
    Signal.TEMPERATURE,
    Signal.SAFETY_MODE,
    Signal.DIGITAL_INPUTS,
    Signal.PROGRAM_RUNNING,
    Signal.SPEED_SCALING,
    Signal.FREEDRIVE,
)
_HELD = frozenset((Signal.HELD_SETPOINT, Signal.GRIPPER_REQUEST, *STATUS))


@dataclass(frozen=True)
class Channel:
    """Samples of one signal, a row each, in time order. A stamp may repeat."""

    time_s: Floats
    values: Floats
    clock: str = "unknown"  # whose clock made the stamps
    arrival_s: Floats | None = None  # when each sample reached the recorder, on its clock

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Flags | Indices) -> "Channel":
        arrival_s = None if self.arrival_s is None else self.arrival_s[rows]
        return Channel(self.time_s[rows], self.values[rows], self.clock, arrival_s)

    @property
    def period_s(self) -> float | None:
        """The usual time between samples, if there are two."""
        steps_s = np.diff(self.time_s)
        steps_s = steps_s[steps_s > SAME_INSTANT_S]
        return float(np.median(steps_s)) if len(steps_s) else None

    def in_order(self) -> "Channel":
        return self[np.argsort(self.time_s, kind="stable")]

    @staticmethod
    def join(parts: Sequence["Channel"]) -> "Channel":
        if len(parts) == 1:
            return parts[0]
        arrivals = [part.arrival_s for part in parts if part.arrival_s is not None]
        return Channel(
            np.concatenate([part.time_s for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].clock,
            np.concatenate(arrivals) if len(arrivals) == len(parts) else None,
        )


@dataclass(frozen=True)
class Notice:
    """A warning: a stable code for programs, and a sentence for people."""

    code: str
    message: str


class Jump(NamedTuple):
    """Of a clock. Reading takes it out of the later stamps."""

    at_s: float  # on the mended clock
    size_s: float
    arrival_s: float  # of the first sample after it


@dataclass(frozen=True)
class Trace:
    """A whole recording, or one chunk of a live stream."""

    name: str
    channels: Mapping[Signal, Channel]
    synthetic: bool = False
    # What the source says of itself; see docs/recordings.md.
    about: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    # What reading had to mend or do without, and the samples no longer show; see traces/health.py.
    flaws: Mapping[str, int] = field(default_factory=dict)
    jumps: tuple[Jump, ...] = ()  # all so far
    # The columns of its per-joint channels. Empty if the source does not name them.
    joint_names: tuple[str, ...] = ()

    def __contains__(self, signal: Signal) -> bool:
        return signal in self.channels

    def __getitem__(self, signal: Signal) -> Channel:
        return self.channels[signal]

    @property
    def is_timed(self) -> bool:
        """False if its stamps are only frame numbers over a rate."""
        return self.about.get("is_timed") is not False

    @property
    def span_s(self) -> tuple[float, float]:
        """The first and the last stamp of any channel."""
        channels = self.channels.values()
        return (
            float(min((channel.time_s[0] for channel in channels), default=0.0)),
            float(max((channel.time_s[-1] for channel in channels), default=0.0)),
        )

    def only(self, *signals: Signal) -> "Trace":
        return replace(self, channels={s: self[s] for s in signals if s in self})

    def without(self, *signals: Signal) -> "Trace":
        return self.only(*(signal for signal in self.channels if signal not in signals))

    def where(self, start_s: float = -np.inf, end_s: float = np.inf) -> "Trace":
        """The samples with `start_s <= time < end_s`."""
        cut = {
            signal: channel[slice(*np.searchsorted(channel.time_s, [start_s, end_s]))]
            for signal, channel in self.channels.items()
        }
        return replace(self, channels={signal: part for signal, part in cut.items() if len(part)})

    def since(self, start_s: float) -> "Trace":
        """The samples from `start_s` on, and the one of each channel that stood then."""
        channels = self.channels.items()
        first = {s: max(np.searchsorted(c.time_s, start_s) - 1, 0) for s, c in channels}
        return replace(self, channels={s: c[first[s] :] for s, c in channels})

    def tail(self, duration_s: float) -> "Trace":
        """`since`, for each channel by its own newest stamp: their clocks may differ."""
        parts = (self.only(s).since(c.time_s[-1] - duration_s) for s, c in self.channels.items())
        return replace(self, channels={s: c for part in parts for s, c in part.channels.items()})

    @staticmethod
    def join(chunks: Sequence["Trace"]) -> "Trace":
        """Consecutive chunks as one trace, which is synthetic if any of them is."""
        flaws: Counter[str] = Counter()
        for chunk in chunks:
            flaws.update(chunk.flaws)
        signals = dict.fromkeys(signal for chunk in chunks for signal in chunk.channels)
        return Trace(
            chunks[-1].name,
            {s: Channel.join([chunk[s] for chunk in chunks if s in chunk]) for s in signals},
            any(chunk.synthetic for chunk in chunks),
            {key: value for chunk in chunks for key, value in chunk.about.items()},
            tuple(dict.fromkeys(notice for chunk in chunks for notice in chunk.warnings)),
            flaws,
            max((chunk.jumps for chunk in chunks), key=len),
            next((chunk.joint_names for chunk in chunks if chunk.joint_names), ()),
        )


Sides = tuple[Trace, Trace]  # the real one, and the simulated one
