"""A controller's own signals, over RTDE. It sets up no inputs, so it can command nothing."""

import sys
import threading
import time
from collections import deque
from importlib import import_module
from typing import Any

import numpy as np

from dvidia_core import poses
from dvidia_core.errors import InputError
from dvidia_core.modes import DIGITAL_PINS
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.ur import marks

# Each signal's RTDE field, and ur_rtde's getter.
_FIELDS = {
    Signal.TARGET_POSITION: ("target_q", "getTargetQ"),
    Signal.TARGET_VELOCITY: ("target_qd", "getTargetQd"),
    Signal.TARGET_ACCELERATION: ("target_qdd", "getTargetQdd"),
    Signal.TARGET_CURRENT: ("target_current", "getTargetCurrent"),
    Signal.POSITION: ("actual_q", "getActualQ"),
    Signal.VELOCITY: ("actual_qd", "getActualQd"),
    Signal.CURRENT: ("actual_current", "getActualCurrent"),
    Signal.TCP_POSE: ("actual_TCP_pose", "getActualTCPPose"),
    Signal.RTDE_WRENCH: ("actual_TCP_force", "getActualTCPForce"),
    Signal.TEMPERATURE: ("joint_temperatures", "getJointTemperatures"),
    Signal.SAFETY_MODE: ("safety_mode", "getSafetyMode"),
    Signal.DIGITAL_INPUTS: ("actual_digital_input_bits", "getActualDigitalInputBits"),
    Signal.FREEDRIVE: ("robot_status_bits", "getRobotStatus"),
}
_TEACH_BUTTON, _OWN_RATE = 2, -1.0
_POLL_SHARE, _SILENCE_S = 0.15, 2.0  # The first is of a period.


class RtdeReader:
    """Reads a controller in a thread. Stamps keep its spacing, and start at this host's time."""

    def __init__(self, host: str, rate_hz: float | None = None) -> None:
        try:
            client = import_module("rtde_receive").RTDEReceiveInterface
        except ImportError:
            raise InputError(
                host, "needs ur_rtde", "install dvidia with its [rtde] extra"
            ) from None
        try:
            fields = ["timestamp", marks.REGISTER_FIELD, *(field for field, _ in _FIELDS.values())]
            self._robot = client(host, rate_hz or _OWN_RATE, fields)
        except RuntimeError as error:
            cause = f"does not answer over RTDE ({str(error).strip()[:120]})"
            raise InputError(host, cause, "check the address, and that RTDE is enabled") from None
        self.host, self._closing = host, False
        self.is_synthetic = self._robot.getOutputIntRegister(marks.REGISTER) == marks.REGISTER_VALUE
        self._rows: deque[tuple[float, float, list[Any]]] = deque()
        self._ahead_s: float | None = None
        self._poll_s = _POLL_SHARE / (rate_hz or 500)
        sys.setswitchinterval(2e-4)  # This thread has 2 ms to fetch each packet.
        self._thread = threading.Thread(target=self._poll, daemon=True)
        self._thread.start()

    @property
    def is_connected(self) -> bool:
        return self._thread.is_alive()

    def take(self) -> Trace:
        """Return the packets that have come since the last call, as one chunk."""
        rows = [self._rows.popleft() for _ in range(len(self._rows))]
        if not rows:
            return Trace(self.host, {}, self.is_synthetic)
        time_s, arrival_s = np.array([row[:2] for row in rows]).T
        if self._ahead_s is None:
            self._ahead_s = float(np.min(arrival_s - time_s))
        columns = zip(_FIELDS, zip(*(row[2] for row in rows), strict=True), strict=True)
        values = {s: np.array(column, float).reshape(len(rows), -1) for s, column in columns}
        values[Signal.TCP_POSE] = poses.from_rotvec(values[Signal.TCP_POSE])
        values[Signal.DIGITAL_INPUTS] %= 1 << DIGITAL_PINS
        values[Signal.FREEDRIVE] = values[Signal.FREEDRIVE] // (1 << _TEACH_BUTTON) % 2
        channels = {
            s: Channel(time_s + self._ahead_s, v, "controller", arrival_s)
            for s, v in values.items()
        }
        return Trace(self.host, channels, self.is_synthetic)

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self._robot.disconnect()

    def _poll(self) -> None:
        """Fetch each packet. ur_rtde keeps only the newest, and returns one field at a time."""
        robot, newest_s, heard_s = self._robot, None, time.monotonic()
        getters = [getattr(robot, name) for _, name in _FIELDS.values()]
        while not self._closing and robot.isConnected() and time.monotonic() < heard_s + _SILENCE_S:
            if (stamp_s := robot.getTimestamp()) == newest_s:
                time.sleep(self._poll_s)
                continue
            arrival_s, values = time.time(), [get() for get in getters]
            # Two equal readings show that no field comes from another packet.
            if values == [get() for get in getters] and robot.getTimestamp() == stamp_s:
                newest_s, heard_s = stamp_s, time.monotonic()
                self._rows.append((stamp_s, arrival_s, values))
