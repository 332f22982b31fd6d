"""Noticing that two publishers send one arm's joints on one topic.

Neither a bag nor Jazzy's middleware says who sent a message, so this goes by the messages alone.
"""

from collections import defaultdict, deque

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.trace import Channel, Notice, Signal
from dvidia_hw.ros import graph

LEAP_RAD, FASTEST_RAD_S = 0.05, 10.0
STEP_BACK_S = 0.02  # Messages that merely overtake each other are closer than this.
# A stream that goes back to where it was this often, within this time, has two sources.
MIN_RETURNS, WITHIN_S = 5, 10.0
_TOPICS = {Signal.POSITION: graph.JOINT_STATES, Signal.TARGET_POSITION: graph.JOINT_TARGETS}
_OF_JOINT_STATES = (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT, Signal.GRIPPER_POSITION)
_ZEROS = Notice(
    "second_publisher",
    "Joint states with every position at zero were left out. They come from a second publisher "
    "on the topic, such as joint_state_publisher, which should be stopped.",
)


class TwoPublishersError(InputError):
    def __init__(self, where: str, topic: graph.Topic, sign: str) -> None:
        cause = f"{topic.name} has two publishers of the arm's joints, since {sign}"
        super().__init__(where, cause, "stop one, or give each its own namespace or ROS_DOMAIN_ID")
        self.topic = topic


class PublisherCheck:
    """Checks one robot's channels, chunk by chunk, in the order in which messages came."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._newest: dict[Signal, Channel] = {}
        self._leaps: dict[Signal, Floats] = {}  # the most recent one of each stream
        self._returns_s: dict[Signal, deque[float]] = defaultdict(lambda: deque(maxlen=MIN_RETURNS))

    def screen(self, found: dict[Signal, Channel], notices: list[Notice]) -> dict[Signal, Channel]:
        """Leave out a second publisher's zeros, and refuse any other second publisher."""
        if (states := found.get(Signal.POSITION)) and (zeros := self._foreign_zeros(states)).any():
            notices.append(_ZEROS)
            foreign, own = _message_keys(states[zeros]), _message_keys(states[~zeros])
            for signal in found.keys() & _OF_JOINT_STATES:
                keys, is_zero = _message_keys(found[signal]), ~found[signal].values.any(axis=1)
                is_foreign = np.isin(keys, foreign) & (is_zero | ~np.isin(keys, own))
                found[signal] = found[signal][~is_foreign]
            found = {signal: channel for signal, channel in found.items() if channel}
        for signal in found.keys() & _TOPICS.keys():
            self._check_one_source(signal, found[signal])
        return found

    def _foreign_zeros(self, states: Channel) -> Flags:
        """Return the all-zero samples, unless the arm itself came near that pose."""
        zeros = np.asarray(~states.values.any(axis=1))
        if not zeros.any():
            return zeros
        others = states.values[~zeros]
        if newest := self._newest.get(Signal.POSITION):
            others = np.vstack([newest.values, others])
        away_rad = abs(others).max(axis=1)
        return zeros & bool(away_rad.any() and away_rad[away_rad > 0].min() > LEAP_RAD)

    def _check_one_source(self, signal: Signal, channel: Channel) -> None:
        rows = Channel.join([self._newest[signal], channel]) if signal in self._newest else channel
        self._newest[signal] = rows[-1:]
        step_s, step_rad = np.diff(rows.time_s), np.diff(rows.values, axis=0)
        leaps = abs(step_rad).max(axis=1) > LEAP_RAD + FASTEST_RAD_S * abs(step_s)
        for i in np.flatnonzero(leaps | (step_s < -STEP_BACK_S)):
            if leaps[i] and not self._undoes_last_leap(signal, step_rad[i]):
                continue
            assert rows.arrival_s is not None
            returns_s = self._returns_s[signal]
            returns_s.append(rows.arrival_s[i + 1])
            if len(returns_s) == MIN_RETURNS and returns_s[-1] - returns_s[0] < WITHIN_S:
                sign = f"its stamps keep going back by {-step_s[i]:.3g} s"
                if leaps[i]:
                    sign = f"it alternates between poses {abs(step_rad[i]).max():.2f} rad apart"
                raise TwoPublishersError(self._name, _TOPICS[signal], sign)

    def _undoes_last_leap(self, signal: Signal, leap_rad: Floats) -> bool:
        """Return whether a leap reverses the last one, and is not a wrapping angle."""
        before_rad, self._leaps[signal] = self._leaps.get(signal, leap_rad), leap_rad
        size_rad = abs(leap_rad).max()
        is_undone = abs(before_rad + leap_rad).max() < size_rad / 2
        return bool(is_undone and abs(size_rad - 2 * np.pi) > LEAP_RAD)


def _message_keys(channel: Channel) -> np.ndarray:
    """Return a value that the samples of one message share, made of its stamp and arrival time."""
    assert channel.arrival_s is not None
    return np.asarray(channel.time_s + 1j * channel.arrival_s)
