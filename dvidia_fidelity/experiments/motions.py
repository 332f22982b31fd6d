"""The experiments' commands."""

import re
from collections.abc import Callable, Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import chirp as swept_cosine
from scipy.signal.windows import tukey

from dvidia_core.arrays import Floats
from dvidia_fidelity.experiments.information import variances_left
from dvidia_fidelity.experiments.plan import PERIOD_S, Plan, Room
from dvidia_hw.robotiq.registers import CLOSED_RAD
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.schema import Profile

REST_S = 0.5
STEP_RAD = 0.02  # half of what the driver's program takes in one cycle
CHIRP_S, CHIRP_HZ, TORQUE_CHIRP_HZ = 5.0, (3.0, 45.0), (1.0, 100.0)
TORQUE_CHIRP_SHARE = 0.1
SINE_CYCLES = (1, 2, 4, 7)  # Each sine has from this many cycles in the run to twice as many.
_SINE_TRIES = 12
LOCKED_HZ, LOCKED_SIZES = 0.5, (1.0, 0.8, 0.65, 0.55, 0.45, 0.37, 0.3)


def _times(duration_s: float) -> Floats:
    return PERIOD_S * np.arange(round(duration_s / PERIOD_S), dtype=np.float64)


def _joined(parts: list[Floats]) -> Floats:
    rest = np.zeros((len(_times(REST_S)), parts[0].shape[1]))
    return np.vstack([rest, *(rows for part in parts for rows in (part, rest))])


def _moving(name: str, room: Room, parts: list[Floats]) -> list[Plan]:
    return [Plan(name, name, "trajectory", room.start_rad + _joined(parts))]


def _each_joint(room: Room) -> Iterator[tuple[int, Floats]]:
    return ((j, axis) for j, axis in enumerate(np.eye(room.joint_count)) if room.reach_rad[j])


def _slowed(room: Room, shape: Callable[[float], Floats]) -> Floats:
    """Return `shape(slowness)`, slowed down as far as the limits need."""
    quick = shape(1.0)
    speed = abs(np.diff(quick, axis=0)).max(axis=0) / PERIOD_S / room.speed_rad_s
    acceleration = abs(np.diff(quick, 2, axis=0)).max() / PERIOD_S**2 / room.acceleration_rad_s2
    return shape(max(speed.max(), np.sqrt(acceleration), 1.0))


def sweep(room: Room, _: Profile) -> list[Plan]:
    """Move back and forth at constant speeds, from a creep to the highest that fits."""
    top_rad_s = np.minimum(
        room.speed_rad_s, 0.8 * np.sqrt(room.reach_rad * room.acceleration_rad_s2)
    )
    parts = []
    for speed_rad_s in np.geomspace(1e-3, max(top_rad_s.max(), 2e-3), 10):
        speeds = np.minimum(speed_rad_s, top_rad_s)
        leg_s = min(1.2, *(2 * room.reach_rad[speeds > 0] / speeds[speeds > 0]))
        half = int(leg_s / 2 / PERIOD_S)
        ramp = max(int(2 * speed_rad_s / room.acceleration_rad_s2 / PERIOD_S) + 1, 25)
        way = np.repeat([0.0, 1, -1, 1, 0], [ramp, half, 2 * half, half, ramp])
        smooth = uniform_filter1d(uniform_filter1d(way, ramp), 15)
        parts.append(np.outer(PERIOD_S * np.cumsum(smooth), speeds * room.directions))
    return _moving("sweep", room, [np.vstack(parts)])


def holding(room: Room, _: Profile) -> list[Plan]:
    """Stop at points along the stroke, reaching each from both sides so that friction cancels."""
    stops = np.outer([0, 0.5, 1, 0.5, 0, -0.5, -1, -0.5, 0], room.reach_rad * room.directions)

    def shape(slowness: float) -> Floats:
        return next(iter(point_to_point(stops, 0.8 * slowness, 1.2).channels.values())).values

    return _moving("holding", room, [_slowed(room, shape)])


def general(room: Room, profile: Profile) -> list[Plan]:
    """Move each joint by a sum of sines, chosen to tell most about the values least known.

    One joint after another takes the best of several random sums, while the others keep theirs.
    """
    random = np.random.default_rng(0)
    best = random.uniform(size=(2, len(SINE_CYCLES), room.joint_count))
    for j, _ in _each_joint(room):
        tries = np.repeat(best[None], _SINE_TRIES, axis=0)
        tries[1:, ..., j] = random.uniform(size=tries[1:, ..., j].shape)
        paths_rad = [room.start_rad + sines(room, draws) for draws in tries]
        best = tries[variances_left(profile, paths_rad).argmin()]
    return _moving("general", room, [sines(room, best)])


def sines(room: Room, draws: Floats) -> Floats:
    """Return a sum of sines for each joint. `draws`, from 0 to 1, set frequencies and phases."""
    cycles, phases = (1 + draws[0]) * np.array(SINE_CYCLES)[:, None], 2 * np.pi * draws[1]

    def shape(slowness: float) -> Floats:
        share = (time_s := _times(15 * slowness)) / time_s[-1]
        waves = (np.sin(2 * np.pi * share[:, None, None] * cycles + phases) / cycles).sum(axis=1)
        waves *= np.square(tukey(len(share), 0.3))[:, None]
        return np.asarray(waves / abs(waves).max(axis=0) * room.reach_rad)

    return _slowed(room, shape)


def chirp(room: Room, profile: Profile) -> list[Plan]:
    """Sweep the frequency on one joint at a time, over a slow drift that keeps it from sticking."""
    time_s, (low_hz, high_hz) = _times(CHIRP_S), CHIRP_HZ
    omega = 2 * np.pi * low_hz * (high_hz / low_hz) ** (time_s / CHIRP_S)
    wave = swept_cosine(time_s, low_hz, CHIRP_S, high_hz, "logarithmic") * tukey(len(time_s), 0.1)
    parts = []
    for j, axis in _each_joint(room):
        # servoj lets little through up there, so the setpoints ask for more.
        gain, lookahead_s = profile.servoj.gain_1_s2[j], profile.servoj.lookahead_s[j]
        size_rad = room.acceleration_rad_s2 * abs(
            1 / omega**2 - 1 / gain + 1j * lookahead_s / omega
        )
        size_rad = np.minimum(
            size_rad, np.minimum(0.7 * room.speed_rad_s[j] / omega, 0.3 * room.reach_rad[j])
        )
        drift_rad = min(0.7 * room.reach_rad[j], 0.25 * room.speed_rad_s[j] * CHIRP_S / np.pi)
        drift = drift_rad * np.sin(np.pi * time_s / time_s[-1]) ** 2
        parts.append(np.outer(size_rad * wave + drift * room.directions[j], axis))
    return _moving("chirp", room, parts)


def steps(room: Room, _: Profile) -> list[Plan]:
    """Step the setpoints by small amounts, which identifies the servoj stage."""
    # A step of x takes servoj to about 21 x rad/s.
    size_rad = (
        np.minimum(np.minimum(STEP_RAD, room.reach_rad), room.speed_rad_s / 25) * room.directions
    )
    levels = np.repeat([0, 0.25, 0, -0.5, 0, 1, 0, -1, 0], len(_times(REST_S)))
    return [Plan("steps", "steps", "position", room.start_rad + np.outer(levels, size_rad))]


def gripper(room: Room, _: Profile) -> list[Plan]:
    """Open and close the empty gripper at three speeds."""
    goals = [(1, 0.15), (0.5, 0.15), (0, 0.15), (0.5, 0.06), (1, 0.06), (0.75, 0.1), (0, 0.1)]
    grips = tuple(
        (REST_S + 1.5 * i, CLOSED_RAD * at, speed, 50.0) for i, (at, speed) in enumerate(goals)
    )
    q_rad = np.tile(room.start_rad, (len(_times(grips[-1][0] + 2)), 1))
    return [Plan("gripper", "gripper", "trajectory", q_rad, grips=grips)]


def _torque_plans(
    name: str, room: Room, profile: Profile, wave: Floats, share: float
) -> list[Plan]:
    plans = []
    for j, axis in _each_joint(room):
        torque_nm = _joined([np.outer(wave * share * profile.arm.max_effort_nm[j], axis)])
        q_rad = np.tile(room.start_rad, (len(torque_nm), 1))
        joint = re.sub(r"\W", "_", profile.arm.joint_names[j].removesuffix("_joint"))
        title = f"{name}_{joint}"  # It names a file.
        plans.append(Plan(title, name, "effort", q_rad, torque_nm, profile.motor.inertia_kgm2))
    return plans


def locked(room: Room, profile: Profile, share: float) -> list[Plan]:
    """Wind up each clamped joint with a decaying sine of torque.

    The weaker cycles linger at low torque, where backlash and the first slope look alike.
    """
    cycle = np.sin(2 * np.pi * LOCKED_HZ * _times(1 / LOCKED_HZ))
    wave = np.outer(LOCKED_SIZES, cycle).ravel()
    return _torque_plans("locked", room, profile, wave, share)


def torque_chirp(room: Room, profile: Profile, share: float) -> list[Plan]:
    """Sweep the frequency of a small torque, on one joint at a time."""
    time_s, (low_hz, high_hz) = _times(CHIRP_S), TORQUE_CHIRP_HZ
    wave = swept_cosine(time_s, low_hz, CHIRP_S, high_hz, "logarithmic") * tukey(len(time_s), 0.2)
    return _torque_plans("torque_chirp", room, profile, wave, min(share, TORQUE_CHIRP_SHARE))


BY_POSITION = {make.__name__: make for make in (general, sweep, holding, chirp, steps, gripper)}
BY_TORQUE = {make.__name__: make for make in (torque_chirp, locked)}
