"""What one arm's driver would have published during an episode."""

from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Channel, Signal
from dvidia_hw.robotiq.registers import DRIVER_FORCE, knuckle_rad, request_in_si
from dvidia_sim.kernel.readings import Readings
from dvidia_sim.playback.replayer import DRIVER_PERIOD_S
from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.setpoints import TICK_S

CLOCK = "simulation"


def grip_request(count: int) -> tuple[float, float, float]:
    """Return a policy's request, in rad, m/s and N: full speed, and the driver's force."""
    return request_in_si(count, 255, DRIVER_FORCE)


class ArmLog:
    """Each list has an entry for each tick. The setpoints end where the robot stopped."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.readings: list[list[Readings]] = []
        self.setpoints_rad: list[Floats] = []
        self.object_poses: list[Floats] = []
        self.grips: dict[int, int] = {}  # the count that was asked for, by tick

    def channels(self, first_tick: int) -> dict[Signal, Channel]:
        profile = self._profile
        blocks: list[Any] = [block for tick in self.readings[first_tick:] for block in tick]
        # Joining records field by field would take as long as the physics.
        readings: Any = np.frombuffer(b"".join(b.tobytes() for b in blocks), blocks[0].dtype)
        readings = readings[:: round(DRIVER_PERIOD_S / profile.step_s)]
        time_s = TICK_S * first_tick + DRIVER_PERIOD_S * np.arange(len(readings))
        measured = {
            Signal.POSITION: readings["position_rad"],
            Signal.VELOCITY: readings["velocity_rad_s"],
            Signal.CURRENT: readings["current_a"],
        }
        if profile.arm.has_wrench_sensor:
            measured[Signal.WRENCH] = readings["wrench"]
        if profile.gripper.enabled:
            counts = readings["gripper"]["position"]
            measured[Signal.GRIPPER_POSITION] = knuckle_rad(counts)[:, None]
        channels = {s: Channel(time_s, np.array(v), CLOCK) for s, v in measured.items()}
        grips = {i: grip_request(count) for i, count in self.grips.items()}
        for signal, rows in (
            (Signal.HELD_SETPOINT, dict(enumerate(self.setpoints_rad[first_tick:], first_tick))),
            (Signal.GRIPPER_REQUEST, {i: row for i, row in grips.items() if i >= first_tick}),
            # A pose is seen at the end of its tick.
            (Signal.OBJECT_POSE, dict(enumerate(self.object_poses[first_tick:], first_tick + 1))),
        ):
            if rows:
                at_s = TICK_S * np.array([*rows], float)
                channels[signal] = Channel(at_s, np.array([*rows.values()]), CLOCK)
        return channels
