"""Messages, from a bag or a live topic, gathered into traces."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from dvidia_core.arm import MAX_JOINTS, Arm
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.traces import time_order
from dvidia_core.traces.time_order import Ordering
from dvidia_core.traces.trace import STATUS, Channel, Jump, Notice, Signal, Trace
from dvidia_hw.ros import graph
from dvidia_hw.ros.batches import batches, decode
from dvidia_hw.ros.clock_switches import without_early_clocks
from dvidia_hw.ros.control_cycles import ControlCycles
from dvidia_hw.ros.encoder import PROVENANCE_SCHEMA
from dvidia_hw.ros.fields import BATCHED, Field, FieldReader
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.publishers import PublisherCheck
from dvidia_hw.ros.transforms import TfChain
from dvidia_hw.ros.wire import seconds
from dvidia_hw.ur import marks
from dvidia_hw.ur.joints import JOINTS
from dvidia_hw.ur.servoj_settings import settings_in_description

EffortUnit = Literal["A", "Nm"]
Row = tuple[float, float, Any]  # stamp, arrival time and values
SAME_CLOCK_S = 0.05

_ESSENTIAL = (Signal.POSITION, Signal.TARGET_POSITION)
# Their drivers publish NaN until the device has answered, or while a marker is hidden.
_MAY_BE_ABSENT = (
    Signal.WRENCH,
    Signal.GRIPPER_POSITION,
    Signal.TCP_POSE,
    Signal.OBJECT_POSE,
    Signal.MARKER_POSE,
    Signal.GYRO,
    *STATUS,
)
_MAX_WAITING, _CLOCK = 2000, "publisher"
_RESTAMPED = Notice(
    "commands_restamped",
    "The robot's stamps are not on the recorder's clock, so each forward command was "
    "given the stamp of the joint state that arrived with it.",
)


class Decoder:
    """Turns one robot's messages into chunks of a trace.

    The joints are `joint_names`, or those of `arm`, or those that the robot's provenance declares,
    or else a UR's. `arm` also gives the unit of effort where nothing else declares it.
    With `tcp`, the tool's pose comes from tf. Decoders of one clock may share its `jumps`.
    """

    def __init__(
        self,
        name: str,
        effort_unit: EffortUnit | None = None,
        tf_prefix: str | None = None,
        *,
        tcp: TfChain | None = None,
        jumps: list[Jump] | None = None,
        joint_map: Mapping[str, str] | None = None,
        joint_names: Sequence[str] | None = None,
        arm: Arm | None = None,
    ) -> None:
        self._name, self._effort_unit, self._tcp = name, effort_unit, tcp
        self.jumps = [] if jumps is None else jumps
        chosen = tuple(joint_names or (arm.joint_names if arm else ()))
        self._are_joints_known = bool(chosen)
        self._fields = FieldReader(name, tf_prefix, joint_map or {}, chosen or JOINTS)
        self._publishers = PublisherCheck(name)
        self._about: dict[str, Any] = {}
        if arm and arm.effort == "torque":
            self._about["effort_unit"] = "Nm"
        self._is_marked = self._has_stamped_commands = False
        self._rows: dict[Signal, list[Row]] = defaultdict(list)
        self._batches: dict[Signal, list[Channel]] = defaultdict(list)
        self._unstamped: set[Signal] = set()
        self._orderings: dict[Signal, Ordering] = {}
        self._clock_map: tuple[Floats, Floats] | None = None
        self._cycles = ControlCycles()
        self._description: str | None = None  # It is read once the arm's prefix is known.
        self.is_polled = False  # The times given as arrivals only say when a message was taken.

    def add(self, topic: Topic, message: Any, arrival_s: float) -> None:
        """Add one decoded message."""
        if topic == graph.IO_STATES:
            self._is_marked |= marks.ANALOG_INPUT in (a.state for a in message.analog_in_states)
        if topic == graph.PROVENANCE:
            self._add_provenance(message.data)
        elif topic == graph.DESCRIPTION:
            self._description = message.data
        elif topic.type == graph.TF.type:
            if self._tcp:
                self._tcp.add(message, arrival_s, static=topic == graph.TF_STATIC)
        else:
            stamp_s = arrival_s if topic in graph.UNSTAMPED else seconds(message.header.stamp)
            for signal, values in self._read(topic, message):
                self._rows[signal].append((stamp_s, arrival_s, values))

    def add_raw(self, topic: Topic, raws: Sequence[bytes], arrival_s: Floats) -> None:
        """Add many serialised messages, which is much quicker than one at a time."""
        if topic not in BATCHED:
            before = message = None
            for raw, time_s in zip(raws, arrival_s.tolist(), strict=True):
                message, before = message if raw == before else decode(raw, topic.type), raw
                self.add(topic, message, time_s)
            return
        for rows, batch in batches(raws, topic.type):
            stamp_s = arrival_s[rows] if topic in graph.UNSTAMPED else seconds(batch.header.stamp)
            for signal, values in self._read(topic, batch):
                by_row = np.ascontiguousarray(np.asarray(values).T, float)
                self._batches[signal].append(Channel(stamp_s, by_row, _CLOCK, arrival_s[rows]))

    def take(self, *, last: bool = False) -> Trace:
        """Return what was added since the last call, in time order, as one chunk."""
        warnings = list(self._fields.notices)
        heard = (self._rows.keys() | self._batches.keys()) - self._unstamped
        stamped = (signal for signal in Signal if signal in heard)
        found = {s: channel for s in stamped if (channel := self._channel(s, warnings))}
        found = self._publishers.screen(found, warnings)
        found = without_early_clocks(found, self._orderings.keys(), warnings)
        if self._tcp and (poses := self._tcp.take()):
            found[Signal.TCP_POSE] = poses
        # In the order of `Signal`, so that the joint states are the first to show a jump.
        found = {s: self._ordering(s, self.jumps).feed(c, last=last) for s, c in found.items()}
        channels = {signal: channel for signal, channel in found.items() if channel}
        self._add_unstamped(channels, warnings, last)

        flaws: Counter[str] = Counter()
        for signal, each in self._orderings.items():
            if signal is not Signal.POSITION:  # The others have the same jumps, sooner or later.
                del each.flaws["clock_jumps"]
            flaws |= each.flaws  # One message holds several signals.
            each.flaws.clear()
        if self._description and self._fields.has_found_arm:
            joint_name = (self._fields.tf_prefix or "") + self._fields.joint_names[0]
            self._about |= settings_in_description(self._description, joint_name)
            self._description = None
        about = dict(self._about)
        if self._fields.tf_prefix is not None:
            about["tf_prefix"] = self._fields.tf_prefix
        if self._effort_unit:
            about["effort_unit"] = self._effort_unit
        if about.get("effort_unit") == "Nm" and Signal.CURRENT in channels:
            channels[Signal.TORQUE] = channels.pop(Signal.CURRENT)
        if self.is_polled or about.get("polled") is True:
            channels = {s: replace(channel, arrival_s=None) for s, channel in channels.items()}
        synthetic = about.pop("synthetic", False) is True or self._is_marked
        warnings += time_order.notices(flaws)
        distinct = tuple(dict.fromkeys(warnings))
        self._are_joints_known |= any(signal.is_per_joint for signal in channels)
        names = self._fields.joint_names if self._are_joints_known else ()
        return Trace(
            self._name, channels, synthetic, about, distinct, flaws, tuple(self.jumps), names
        )

    def check_joints(
        self, topics: Container[Topic] = (graph.JOINT_STATES, *graph.OWN_COMMANDS)
    ) -> None:
        """Raise `InputError` if one of `topics` has named joints, but never the arm's."""
        self._fields.check_joints(topics)

    def _ordering(self, signal: Signal, jumps: list[Jump]) -> Ordering:
        if signal not in self._orderings:
            self._orderings[signal] = Ordering(jumps, held=signal.is_held)
        return self._orderings[signal]

    def _add_unstamped(
        self, channels: dict[Signal, Channel], warnings: list[Notice], last: bool
    ) -> None:
        """Move messages that have only arrival times onto the clock of the joint states."""
        states = channels.get(Signal.POSITION)
        if states and states.arrival_s is not None:
            self._cycles.add(states)
            ahead_s = states.time_s - states.arrival_s
            is_apart = abs(ahead_s).max() > SAME_CLOCK_S and abs(np.median(ahead_s)) > SAME_CLOCK_S
            if self._clock_map or self.jumps or is_apart:
                self._clock_map = states.arrival_s, ahead_s
        for signal in sorted(self._unstamped):
            if Signal.POSITION not in self._orderings and not last:  # Its clock is not known yet.
                if waiting := self._gathered(signal):
                    self._batches[signal].append(waiting[-_MAX_WAITING:])
                continue
            if (channel := self._channel(signal, warnings)) and self._clock_map:
                ahead_s = np.interp(channel.time_s, *self._clock_map)
                channel = replace(channel, time_s=channel.time_s + ahead_s)
                if signal is Signal.HELD_SETPOINT:
                    warnings.append(_RESTAMPED)
            if signal is Signal.HELD_SETPOINT:
                channel = self._cycles.stamp(channel, last=last)
            if channel:
                channels[signal] = self._ordering(signal, []).feed(channel)

    def _add_provenance(self, text: str) -> None:
        try:
            about = json.loads(text)
        except (ValueError, RecursionError):
            return  # Someone else's topic of the same name.
        if isinstance(about, dict) and str(about.get("schema")).startswith("dvidia.provenance/"):
            if about.pop("schema") != PROVENANCE_SCHEMA:
                raise InputError(self._name, "comes from a newer release", "upgrade dvidia")
            self._adopt_joint_names(about.pop("joint_names", None))
            self._about.update(about)

    def _adopt_joint_names(self, declared: object) -> None:
        """Use the joints that the provenance declares, unless others are already in use."""
        if self._are_joints_known or self._fields.has_found_arm or not isinstance(declared, list):
            return
        if 0 < len(declared) <= MAX_JOINTS and all(isinstance(name, str) for name in declared):
            self._fields.joint_names, self._are_joints_known = tuple(declared), True
            for signal in (signal for signal in Signal if signal.is_per_joint):
                self._gathered(signal)  # Any forward commands so far were for another arm.

    def _read(self, topic: Topic, message: Any) -> list[Field]:
        if topic == graph.HELD_SETPOINTS and not self._has_stamped_commands:
            self._has_stamped_commands = True
            self._unstamped.discard(Signal.HELD_SETPOINT)
            self._gathered(Signal.HELD_SETPOINT)  # Those were the same commands, without stamps.
        elif topic == graph.FORWARD_COMMANDS and self._has_stamped_commands:
            return []
        fields = list(self._fields.read(topic, message))
        if topic in graph.UNSTAMPED:
            self._unstamped.update(signal for signal, _ in fields)
        return fields

    def _gathered(self, signal: Signal) -> Channel | None:
        """Remove and return a signal's samples, in the order in which they came."""
        parts = self._batches.pop(signal, [])
        if rows := self._rows.pop(signal, None):
            stamp_s, arrival_s, values = (np.array(column) for column in zip(*rows, strict=True))
            parts.append(Channel(stamp_s, values, _CLOCK, arrival_s))
        if len(parts) < 2:
            return parts[0] if parts else None
        joined = Channel.join(parts)
        assert joined.arrival_s is not None
        is_in_order = (np.diff(joined.arrival_s) >= 0).all()
        return joined if is_in_order else joined[np.lexsort((joined.time_s, joined.arrival_s))]

    def _channel(self, signal: Signal, warnings: list[Notice]) -> Channel | None:
        """Remove and return a signal's samples, after checking their values and stamps."""
        if (channel := self._gathered(signal)) is None:
            return None
        finite = np.isfinite(values := channel.values)
        if signal not in _ESSENTIAL and not finite.any():
            return None  # ros2_control's way to say that an interface does not exist.
        if signal.is_pose:
            finite[:, 3:] &= np.linalg.norm(values[:, 3:], axis=1, keepdims=True) > 0.5
        if signal in _MAY_BE_ABSENT and not finite.all():
            warnings.append(
                Notice("not_a_number", f"Samples of {signal} that are NaN were left out.")
            )
            channel = channel[np.flatnonzero(finite.all(axis=1))]
        elif not finite.all():
            row, column = np.argwhere(~finite)[0]
            names = signal.columns_for(self._fields.joint_names)
            raise InputError(
                f"{self._name}, stamp {channel.time_s[row]:.3f}",
                f"{signal} of {names[min(column, len(names) - 1)]} is {values[row, column]}",
                "cut that part out, or correct its publisher",
            )
        if signal not in self._orderings and len(channel) > 1 and not channel.time_s.any():
            cause = f"the messages that carry {signal} have no stamps"
            raise InputError(self._name, cause, "make their publisher fill in header.stamp")
        return channel
