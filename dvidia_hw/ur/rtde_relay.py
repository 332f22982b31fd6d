"""RTDE's signals, joined by what only ROS knows: the gripper, and freedrive by topic."""

from dataclasses import replace
from math import inf

import numpy as np

from dvidia_core.traces.interpolation import first_in_each_tenth
from dvidia_core.traces.trace import STATUS, Channel, Signal, Trace
from dvidia_hw.ros import graph
from dvidia_hw.ros.graph import Topic

_PASSED = (Signal.GRIPPER_REQUEST, Signal.FREEDRIVE)
_KNUCKLE_LASTS_S = 0.5
_FIRST_NAME = slice(12, 60)  # A serialised JointState's bytes after its stamp.


def newest_of(topic: Topic, messages: list[tuple[bytes, int]]) -> list[tuple[bytes, int]]:
    """Return each sender's last message. Decoding them all would cost more than RTDE itself."""
    telling = _FIRST_NAME if topic == graph.JOINT_STATES else slice(0)
    lasts = {(len(raw), raw[telling]): i for i, (raw, _) in enumerate(messages)}
    return [messages[i] for i in sorted(lasts.values())]


class Relay:
    """Merges ROS data into RTDE's, with the stamp of the packet that came at the same time."""

    def __init__(self) -> None:
        self._ros, self._before = Trace("", {}), Trace("", {})
        self._knuckle: tuple[float, Channel] | None = None

    def merged(self, rtde: Trace, ros: Trace) -> Trace:
        self._ros = Trace.join([self._ros, ros.only(Signal.GRIPPER_POSITION, *_PASSED)])
        if Signal.POSITION not in rtde:
            self._ros = self._ros.since(inf)
            return rtde
        states, channels = rtde[Signal.POSITION], dict(rtde.channels)
        for signal in channels.keys() & {*STATUS}:
            channels[signal] = self._thinned(signal, channels[signal])
        # The button's release must not end a freedrive that ROS has asked for.
        pressed = channels[Signal.FREEDRIVE]
        channels[Signal.FREEDRIVE] = pressed[pressed.values[:, 0] > 0]
        for signal, channel in self._ros.only(*_PASSED).channels.items():
            channels[signal] = Channel(states.time_s[-1:], channel.values[-1:])
        if Signal.GRIPPER_POSITION in self._ros:
            self._knuckle = states.time_s[-1], self._ros[Signal.GRIPPER_POSITION]
        if self._knuckle and states.time_s[0] < self._knuckle[0] + _KNUCKLE_LASTS_S:
            values = self._knuckle[1].values[np.full(len(states), -1)]
            channels[Signal.GRIPPER_POSITION] = Channel(states.time_s, values)
        self._ros, self._before = Trace("", {}), rtde
        return replace(rtde, channels={signal: c for signal, c in channels.items() if c})

    def _thinned(self, signal: Signal, channel: Channel) -> Channel:
        """Keep ten samples a second, and any change of a mode or an input."""
        if signal not in self._before:
            return channel
        before = self._before[signal][-1:]
        changes = np.diff(channel.values, axis=0, prepend=before.values).any(axis=1)
        tenths = first_in_each_tenth(channel.time_s, before.time_s[0])
        return channel[tenths | (changes & (signal is not Signal.TEMPERATURE))]
