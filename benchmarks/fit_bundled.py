"""Print the `fitted` values of the bundled profiles. Name arms to fit only those.

Each fit starts from the bundled profile, and uses no log that a benchmark scores. Only what
should hold for any arm of the type is kept: no load, mount, bias or ripple.
"""

import sys

import numpy as np
from recordings import NTNU, SO101, UR10E, recording

from dvidia_fidelity import identify
from dvidia_sim import Profile, load_profile
from dvidia_sim.randomization.priors import value_of

FRICTION = [f"friction.{key}" for key in ("coulomb_nm", "viscous_nm", "viscous_exponent")]
GAINS = ["servo.position_gain_1_s", "servo.velocity_gain_1_s"]
CASCADE = [
    *("servo.integral_gain_1_s", "servo.delay_s", "current_sensor.delay_s"),
    "servo.standstill_share",
    *(f"servo.{part}_feedforward" for part in ("rotor", "friction")),
]
MOTOR = ["motor.motor_torque_nm_a", "motor.motor_inertia_kgm2"]
# The logs, and the keys to keep.
ARMS = {
    "ur5": (NTNU, [*MOTOR, *FRICTION, "friction.load_share", *GAINS, *CASCADE]),
    "ur10e": (UR10E, FRICTION),
    "so101": (SO101, ["motor.motor_inertia_kgm2", *FRICTION, *GAINS, "backlash.width_rad"]),
}


def by_size(fitted: Profile, key: str) -> np.ndarray:
    """Return for each joint the median of the joints of its size, of those identified if any."""
    values, sizes = np.array(value_of(fitted, key)), np.array(fitted.arm.max_effort_nm)
    is_identified = np.array([bool(ends) for ends in fitted.origins[key].interval or [None]])
    medians = []
    for size in sizes:
        known = (sizes == size) & is_identified
        medians.append(np.median(values[known if known.any() else sizes == size]))
    return np.array(medians)


def main(arms: list[str]) -> None:
    for arm in arms:
        logs, keys = ARMS[arm]
        start = load_profile(arm)
        fitted, _ = identify([*map(recording, logs)], start, follow_measured=arm == "ur10e")
        # Friction shows as a current. With the published torque per ampere, it is another torque.
        scale = start.motor.motor_torque_nm_a / by_size(fitted, MOTOR[0])
        print(f"{arm}:")
        for key in keys:
            values = by_size(fitted, key)
            if key.endswith("_nm") and MOTOR[0] not in keys:
                values *= scale
            print(f"  {key}: [{', '.join(f'{value:.3g}' for value in values)}]")


if __name__ == "__main__":
    main(sys.argv[1:] or [*ARMS])
