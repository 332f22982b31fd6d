"""Messages, from a bag or a live topic, gathered into traces."""

import json
from collections import defaultdict
from collections.abc import Container
from typing import Any, Literal

import numpy as np

from dvidia_hw.arrays import Floats
from dvidia_hw.errors import InputError
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.traces.encoding import PROVENANCE_SCHEMA
from dvidia_hw.traces.fields import FieldReader
from dvidia_hw.traces.trace import Channel, Notice, Signal, Trace
from dvidia_hw.traces.wire import seconds

EffortUnit = Literal["A", "Nm"]
Row = tuple[float, float, Any]  # stamp, arrival time and values
SAME_CLOCK_S = 0.05
CLOCK_JUMP_S = 1.0  # A stamp that goes back further was not merely overtaken.

_ESSENTIAL = (Signal.POSITION, Signal.TARGET_POSITION)
# Their drivers publish NaN until the device has answered.
_MAY_BE_ABSENT = (Signal.WRENCH, Signal.GRIPPER_POSITION)


class Decoder:
    """Takes one robot's messages with `add`, and gives up what it has gathered with `take`."""

    def __init__(
        self, name: str, effort_unit: EffortUnit | None = None, tf_prefix: str | None = None
    ) -> None:
        self._name, self._effort_unit = name, effort_unit
        self._fields = FieldReader(name, tf_prefix)
        self._about: dict[str, Any] = {}
        self._rows: dict[Signal, list[Row]] = defaultdict(list)
        self._newest_s: dict[Signal, float] = {}
        self._unstamped = False
        self._clock_map: tuple[Floats, Floats] | None = None

    def add(self, topic: Topic, message: Any, arrival_s: float) -> None:
        if topic == graph.PROVENANCE:
            self._add_provenance(message.data)
            return
        self._unstamped |= topic == graph.FORWARD_COMMANDS
        stamp_s = arrival_s if topic == graph.FORWARD_COMMANDS else seconds(message.header.stamp)
        for signal, values in self._fields.read(topic, message):
            self._rows[signal].append((stamp_s, arrival_s, values))

    def take(self) -> Trace:
        rows, self._rows = self._rows, defaultdict(list)
        warnings = list(self._fields.notices)
        self._onto_the_robots_clock(rows, warnings)
        channels = {s: c for s in rows if (c := self._channel(s, rows[s], warnings)) is not None}
        about = dict(self._about)
        if self._fields.tf_prefix is not None:
            about["tf_prefix"] = self._fields.tf_prefix
        if self._effort_unit:
            about["effort_unit"] = self._effort_unit
        if about.get("effort_unit") == "Nm" and Signal.CURRENT in channels:
            channels[Signal.TORQUE] = channels.pop(Signal.CURRENT)
        synthetic = about.pop("synthetic", False) is True
        return Trace(self._name, channels, synthetic, about, tuple(dict.fromkeys(warnings)))

    def check_joints(
        self, topics: Container[Topic] = (graph.JOINT_STATES, *graph.OWN_COMMANDS)
    ) -> None:
        self._fields.check_joints(topics)

    def _onto_the_robots_clock(self, rows: dict[Signal, list[Row]], warnings: list[Notice]) -> None:
        """Forward commands have only arrival times. The robot's states have stamps as well."""
        if Signal.POSITION in rows:
            stamp_s, arrival_s = np.array([row[:2] for row in rows[Signal.POSITION]]).T
            if self._clock_map or abs(np.median(stamp_s - arrival_s)) > SAME_CLOCK_S:
                self._clock_map = arrival_s, stamp_s - arrival_s
        if self._unstamped and self._clock_map and Signal.HELD_SETPOINT in rows:
            rows[Signal.HELD_SETPOINT] = [
                (at_s + float(np.interp(at_s, *self._clock_map)), at_s, values)
                for _, at_s, values in rows[Signal.HELD_SETPOINT]
            ]
            message = (
                "The robot's stamps are not on the recorder's clock, so each forward command was "
                "given the stamp of the joint state that arrived with it."
            )
            warnings.append(Notice("commands_restamped", message))

    def _add_provenance(self, text: str) -> None:
        try:
            about = json.loads(text)
        except (ValueError, RecursionError):
            return  # Someone else's topic of the same name.
        if isinstance(about, dict) and str(about.get("schema")).startswith("dvidia.provenance/"):
            if about.pop("schema") != PROVENANCE_SCHEMA:
                raise InputError(self._name, "comes from a newer release", "upgrade dvidia")
            self._about.update(about)

    def _channel(self, signal: Signal, rows: list[Row], warnings: list[Notice]) -> Channel | None:
        stamp_s, arrival_s, values = (np.array(column) for column in zip(*rows, strict=True))
        finite = np.isfinite(values)
        if signal not in _ESSENTIAL and not finite.any():
            return None  # ros2_control's way to say that an interface does not exist.
        if signal in _MAY_BE_ABSENT and not finite.all():
            warnings.append(
                Notice("not_a_number", f"Samples of {signal} that are NaN were left out.")
            )
            kept = [row for row, whole in zip(rows, finite.all(axis=1), strict=True) if whole]
            return self._channel(signal, kept, warnings) if kept else None
        if signal is Signal.TCP_POSE:
            finite[:, 3:] &= np.linalg.norm(values[:, 3:], axis=1, keepdims=True) > 0.5
        if len(bad := np.argwhere(~finite)):
            row, column = bad[0]
            raise InputError(
                f"{self._name}, stamp {stamp_s[row]:.3f}",
                f"{signal} of {signal.columns[column]} is {values[row, column]}",
                "cut that part out, or correct its publisher",
            )
        if signal not in self._newest_s and len(rows) > 1 and not stamp_s.any():
            cause = f"the messages that carry {signal} have no stamps"
            raise InputError(self._name, cause, "make their publisher fill in header.stamp")
        return self._in_order(signal, Channel(stamp_s, values, "publisher", arrival_s), warnings)

    def _in_order(self, signal: Signal, channel: Channel, warnings: list[Notice]) -> Channel | None:
        taken_s = self._newest_s.get(signal, -np.inf)
        newest_s = np.maximum.accumulate(np.maximum(channel.time_s, taken_s))
        self._newest_s[signal] = newest_s[-1]
        late_s = newest_s - channel.time_s
        if late_s.max() > CLOCK_JUMP_S:
            raise InputError(
                f"{self._name}, stamp {newest_s[late_s.argmax()]:.3f}",
                f"the stamps of {signal} go back by {late_s.max():.1f} s",
                "use one run at a time, with one publisher on the topic",
            )
        if late_s.any():
            warnings.append(Notice("reordered", "Some messages arrived out of order."))
            channel = channel[np.argsort(channel.time_s, kind="stable")]
            channel = channel[channel.time_s >= taken_s]
        return channel if len(channel) else None
