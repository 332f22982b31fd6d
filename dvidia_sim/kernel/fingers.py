"""The 2F-85's drive: a self-locking worm that moves the fingers through a stiff spring.

It works in the gap between the pads, so that a force limit is a pad force at any opening.
"""

import math

from dvidia_core.compiler import Record, clip, compiled
from dvidia_sim.kernel.mujoco_api import Addresses, Physics, outside_force_n

# Menagerie's linkage. Each finger is four hinges, its driver first. `plant` starts at the first.
HINGES, FINGER_HINGES, EQUALITIES = 8, 4, 3
FINGER_BODIES = 6
# In a parallel grip a pad's inner face is OFFSET + REACH cos(driver angle) - RISE sin(angle) from
# the centre, to 0.03 mm.
OFFSET_M, REACH_M, RISE_M = 0.00438, 0.03831, 0.0450

ROTOR_KGM2, HINGE_KGM2 = 0.005, 0.001
PRELOAD_NM_RAD, PRELOAD_RAD = 0.05, 2.62
GIVE_M = 0.001
FROZEN_KGM2 = 1e6
STILL_RAD_S, STILL_S, UNTOUCHED_N = 1e-3, 0.02, 1e-6


class Fingers(Record):
    addresses: Addresses
    first_body: int
    stiffness_n_m: float
    damping_ns_m: float
    hysteresis_m: float


class FingersState(Record):
    drive_m: float  # the gap that the worm has set
    drive_m_s: float
    farthest_m: float  # since the motor stalled
    slack_m: float  # the drive's gap less the motor's; within half the hysteresis
    force_n: float  # on each pad, positive when squeezing
    still_s: float


@compiled
def half_gap_m(driver_rad: float) -> tuple[float, float]:
    """Return a pad's distance from the centre, and how fast the driver's angle shrinks it."""
    c, s = math.cos(driver_rad), math.sin(driver_rad)
    return OFFSET_M + REACH_M * c - RISE_M * s, REACH_M * s + RISE_M * c


def driver_rad(gap_m: float) -> float:
    """Return the driver's angle for a whole gap. This inverts `half_gap_m`."""
    cosine = (0.5 * gap_m - OFFSET_M) / math.hypot(REACH_M, RISE_M)
    return math.acos(cosine) - math.atan2(RISE_M, REACH_M)


@compiled
def turn_worm(
    fingers: Fingers,
    state: FingersState,
    plant: Physics,
    travel_m: float,
    max_n: float,
    locked: bool,
    h: float,
) -> bool:
    """Widen the motor's gap by `travel_m`, or until the force is `max_n`. Return if it stalled."""
    state.drive_m_s = 0.0
    if travel_m == 0:
        return False
    slack_m = clip(state.slack_m - travel_m, 0.5 * fingers.hysteresis_m)
    wanted_m_s, state.slack_m = (travel_m + slack_m - state.slack_m) / h, slack_m

    gap_m = gap_m_s = 0.0
    for driver in (0, FINGER_HINGES):
        half_m, lever_m = half_gap_m(plant.qpos[driver])
        gap_m, gap_m_s = gap_m + half_m, gap_m_s - lever_m * plant.qvel[driver]
    # The speed, in the direction of travel, at which this step ends with the force at its limit.
    way = math.copysign(1.0, travel_m)
    spare_n = max_n - way * fingers.stiffness_n_m * (state.drive_m - gap_m)
    max_m_s = way * gap_m_s + spare_n / (h * fingers.stiffness_n_m + fingers.damping_ns_m)
    # Once the motor has stopped, the fingers cannot drive the worm back. They may a little here,
    # because sliding contacts push apart in MuJoCo, and a slipping object would wedge itself.
    if not locked or way * (state.drive_m - state.farthest_m) > 0:
        state.farthest_m = state.drive_m
    max_m_s = max(max_m_s, (way * (state.farthest_m - state.drive_m) - GIVE_M) / h)
    state.drive_m_s = way * min(way * wanted_m_s, max_m_s)
    return max_m_s < way * wanted_m_s


@compiled
def is_idle(state: FingersState) -> bool:
    return state.still_s >= STILL_S


@compiled
def load_fingers(fingers: Fingers, state: FingersState, plant: Physics, h: float) -> None:
    """Set the drivers' torques. An idle linkage is frozen instead, which spares MuJoCo's solver."""
    if state.drive_m_s != 0:
        state.still_s = 0.0
    idle = is_idle(state)
    for equality in range(EQUALITIES):
        plant.eq_active[equality] = not idle
    for hinge in range(HINGES):
        plant.jnt_limited[hinge] = not idle
        plant.armature[hinge] = FROZEN_KGM2 if idle else HINGE_KGM2
    if idle:
        return

    # Each finger has half of the gap, and so twice the stiffness. Both terms are implicit.
    k, b = 2 * fingers.stiffness_n_m, 2 * fingers.damping_ns_m
    state.force_n = 0.0
    for driver in (0, FINGER_HINGES):
        half_m, lever_m = half_gap_m(plant.qpos[driver])
        spring_n = k * (half_m - 0.5 * state.drive_m)
        widening_m_s = -lever_m * plant.qvel[driver] - 0.5 * state.drive_m_s
        plant.qfrc_applied[driver] = lever_m * (spring_n + (h * k + b) * widening_m_s)
        # The spring that keeps the pads parallel would also squeeze, by a tenth of the least grip.
        plant.qfrc_applied[driver] -= PRELOAD_NM_RAD * (PRELOAD_RAD - plant.qpos[driver])
        plant.armature[driver] = ROTOR_KGM2 + h * (h * k + b) * lever_m * lever_m
        state.force_n += 0.5 * spring_n
    state.drive_m += h * state.drive_m_s


@compiled
def rest_fingers(fingers: Fingers, state: FingersState, plant: Physics, h: float) -> None:
    """After a step, keep a frozen linkage exactly still, and check whether it may be frozen."""
    fastest_rad_s = 0.0
    for hinge in range(HINGES):
        if is_idle(state):
            plant.qpos[hinge] -= h * plant.qvel[hinge]
            plant.qvel[hinge] = 0.0
        fastest_rad_s = max(fastest_rad_s, abs(plant.qvel[hinge]))
    touched = max(finger_force_n(fingers, plant, 0), finger_force_n(fingers, plant, 1))
    still = fastest_rad_s < STILL_RAD_S and touched < UNTOUCHED_N
    state.still_s = min(state.still_s + h, STILL_S) if still else 0.0


@compiled
def finger_force_n(fingers: Fingers, plant: Physics, finger: int) -> float:
    first = fingers.first_body + finger * FINGER_BODIES
    return outside_force_n(plant, first, first + FINGER_BODIES)
