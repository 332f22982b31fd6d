"""A synthetic robot for when no real one is at hand: a twin that differs in hidden ways."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.traces.targets import TARGETS
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_sim.playback.recordings import replay
from dvidia_sim.playback.replayer import DRIVER_PERIOD_S
from dvidia_sim.playback.signals import effort_unit
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile

# From home. On a UR it is clear of the arm itself and of a table at its base.
_TOUR_RAD = (
    (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    (0.9, 0.3, -0.5, 0.4, 0.5, 0.8),
    (-0.4, -0.3, 0.2, -0.5, -0.4, -0.6),
    (-0.9, 0.4, -0.7, 0.6, 0.2, 0.5),
    (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
)
_OTHER_TOUR_RAD = (
    (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    (-0.7, -0.5, -0.6, 0.9, -0.8, 0.9),
    (0.6, 0.5, -0.9, -0.7, 0.9, -0.4),
    (0.3, -0.2, 0.3, 0.2, 0.4, -0.9),
    (-0.5, 0.3, -0.3, -0.3, -0.5, 0.3),
)
_GRIPS = {2.0: (0.6, 0.1, 50.0), 6.5: (0.0, 0.15, 50.0)}  # by time: position, speed and force


def point_to_point(
    waypoints_rad: ArrayLike, move_s: float, rest_s: float, period_s: float = DRIVER_PERIOD_S
) -> Trace:
    """Return minimum-jerk targets through the waypoints, with a rest at each."""
    waypoints = np.asarray(waypoints_rad, dtype=float)
    moves, leg_s = len(waypoints) - 1, rest_s + move_s
    time_s = period_s * np.arange(round((moves * leg_s + rest_s) / period_s) + 1, dtype=np.float64)
    leg = np.minimum(time_s // leg_s, moves - 1).astype(int)
    u = np.clip((time_s - leg * leg_s - rest_s) / move_s, 0, 1)[:, None]
    shape = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
    travel_rad = np.diff(waypoints, axis=0)[leg]
    values = [travel_rad * shape.deriv(order)(u) / move_s**order for order in range(3)]
    values[0] += waypoints[leg]
    channels = {s: Channel(time_s, v, "simulation") for s, v in zip(TARGETS, values, strict=True)}
    return Trace("point to point", channels, synthetic=True)


def _tour_rad(arm: Arm, from_home_rad: ArrayLike) -> Floats:
    """Return the tour's waypoints for any arm, within most of each joint's range."""
    offsets_rad = np.take(from_home_rad, range(arm.joint_count), axis=1, mode="wrap")
    low, high = np.transpose([ends or (-np.inf, np.inf) for ends in arm.range_rad])
    room_rad = 0.6 * np.minimum(arm.home_rad - low, high - arm.home_rad)
    scale = (room_rad / abs(offsets_rad).max(axis=0)).clip(0, 1)
    return np.asarray(arm.home_rad + scale * offsets_rad)


def stand_in_recording(profile: Profile, *, for_fitting: bool = False) -> Trace:
    """Return ten synthetic seconds of a robot with more friction, load and delay than `profile`.

    With `for_fitting`, the same robot makes other moves, in less time.
    """
    worn = changed(
        profile,
        payload={"mass_kg": profile.payload.mass_kg + min(0.15, 0.02 * sum(profile.arm.mass_kg))},
        friction={"coulomb_nm": (1.2 * np.array(profile.friction.coulomb_nm)).tolist()},
        gripper={"delay_s": profile.gripper.delay_s + 0.02},
        servo={"delay_s": (0.0002 + np.array(profile.servo.delay_s)).tolist()},
    )
    if for_fitting:
        commands = point_to_point(_tour_rad(profile.arm, _OTHER_TOUR_RAD), 1.4, 0.2, period_s=0.008)
    else:
        commands = point_to_point(_tour_rad(profile.arm, _TOUR_RAD), move_s=1.75, rest_s=0.6)
    if profile.gripper.enabled and not for_fitting:
        grips = Channel(np.array([*_GRIPS]), np.array([*_GRIPS.values()]), "simulation")
        commands = replace(commands, channels={**commands.channels, Signal.GRIPPER_REQUEST: grips})
    name = "synthetic stand-in robot" + (", other moves" if for_fitting else "")
    return replace(
        replay(commands, worn),
        name=name,
        about={"effort_unit": effort_unit(profile.arm), "source": name},
    )
