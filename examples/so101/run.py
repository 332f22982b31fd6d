"""The SO-101 sags under a load, as its hobby servos do, and picks up a cube.

python examples/so101/run.py [--mjcf MENAGERIE/robotstudio_so101/so101.xml] [--picture FILE.png]

The bundled profile has only plain capsules. To grasp, it needs the jaws' shapes from the MJCF.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import typer

from dvidia_sim import Mode, Twin, load_profile, save_picture

POINTING_DOWN_RAD = (np.pi, 0, np.pi)
JAW_OPEN_RAD, JAW_CLOSED_RAD = 0.7, 0.05
LOAD_N = 2.0


def move(twin: Twin, start_rad: np.ndarray, end_rad: np.ndarray) -> np.ndarray:
    """Send setpoints at 50 Hz for a second, wait another, and return the measured angles."""
    ramp_rad = np.linspace(start_rad, end_rad, 50)
    setpoints_rad = np.vstack([ramp_rad, np.tile(end_rad, (50, 1))])
    held_rad = np.repeat(setpoints_rad, round(0.02 / twin.profile.step_s), axis=0)
    return twin.step(held_rad, Mode.SETPOINT)["position_rad"][-1]


def main(mjcf: Path | None = None, picture: Path | None = None) -> dict:
    profile = load_profile("so101", description=mjcf) if mjcf else load_profile("so101")
    twin = Twin(profile, Path(__file__).with_name("scene.xml"))
    home_rad = np.array(profile.arm.home_rad)

    unloaded_rad = move(twin, home_rad, home_rad)
    twin.push([0, 0, -LOAD_N, 0, 0, 0])
    results = {"sag_rad": move(twin, home_rad, home_rad) - unloaded_rad}
    print(f"With {LOAD_N:g} N on its fingertips, the joints yield by:")
    for name, sag_rad in zip(twin.joint_names, results["sag_rad"], strict=True):
        print(f"  {name}: {np.degrees(sag_rad):.2f}°")

    def joints_at(z_m: float, jaw_rad: float) -> np.ndarray:
        q_rad = twin.inverse_kinematics((0.22, 0, z_m), POINTING_DOWN_RAD, (0, 0, 0, 1.5, 0, 0))
        return np.append(q_rad[:-1], jaw_rad)

    if mjcf:
        path = [
            (0.07, JAW_OPEN_RAD),
            (0.01, JAW_OPEN_RAD),
            (0.01, JAW_CLOSED_RAD),
            (0.07, JAW_CLOSED_RAD),
        ]
        waypoints_rad = [joints_at(*point) for point in path]
        twin.reset(waypoints_rad[0])
        for start_rad, end_rad in pairwise(waypoints_rad):
            measured_rad = move(twin, start_rad, end_rad)
        results |= {"cube_z_m": twin.data.body("scene/cube").xpos[2], "jaw_rad": measured_rad[-1]}
        print(
            "The cube is at z = {cube_z_m:.3f} m, and stops the jaw at {jaw_rad:.2f} rad.".format(
                **results
            )
        )
    if picture:
        save_picture(twin, picture, angles_deg=(115, -15))
    return results


if __name__ == "__main__":
    typer.run(main)
