"""Two UR5e with Shadow hands. The right one picks up a ball, feels it, and drops it.

python examples/hands/run.py MENAGERIE [--picture FILE.png]

MENAGERIE is a copy of MuJoCo Menagerie, or any folder that holds its `shadow_hand`.
"""

from pathlib import Path

import mujoco
import numpy as np
import typer
from scipy.spatial.transform import Rotation

from dvidia_sim import Mode, Profile, World, load_profile, save_picture

PALM_DOWN_RAD, PALM_UP_RAD = (np.pi / 2, 0, np.pi / 2), (-np.pi / 2, 0, -np.pi / 2)
FLANGE_AT_BALL_M = np.array([0.505, -0.221, 0.3])
FINGERS = ("FF", "MF", "RF", "LF")
GRASP_RAD = {f"rh_A_{finger}J3": 1.2 for finger in FINGERS}  # the knuckles
GRASP_RAD |= {f"rh_A_{finger}J0": 1.3 for finger in FINGERS}  # a tendon over two joints
GRASP_RAD |= {"rh_A_THJ5": 0.5, "rh_A_THJ4": 1.2, "rh_A_THJ2": 0.4, "rh_A_THJ1": 0.3}


def arm_with_hand(menagerie: Path, side: str, y_m: float) -> Profile:
    file = str(menagerie.absolute() / "shadow_hand" / f"{side}_hand.xml")
    # Each release of Menagerie turns the forearm differently. Undo that, to align it with tool0.
    forearm = mujoco.MjSpec.from_file(file).worldbody.first_body()
    undone = Rotation.from_quat(forearm.quat, scalar_first=True).inv()
    hand = {"file": file, "rpy_rad": undone.as_euler("xyz", suppress_warnings=True).tolist()}
    return load_profile("ur5e", mount={"xyz_m": [0, y_m, 0]}, end_effector=hand)


def main(menagerie: Path, picture: Path | None = None) -> dict:
    profiles = {
        "left": arm_with_hand(menagerie, "left", 0.35),
        "right": arm_with_hand(menagerie, "right", -0.35),
    }
    world = World(profiles, Path(__file__).with_name("scene.xml"), seed=0)
    print(world.embodiment)
    left, right = world.robots["left"], world.robots["right"]
    low_rad = right.inverse_kinematics(FLANGE_AT_BALL_M, PALM_DOWN_RAD)
    high_rad = right.inverse_kinematics(FLANGE_AT_BALL_M + np.array([0, 0.1, 0.15]), PALM_DOWN_RAD)
    world.reset({"left": left.inverse_kinematics((0.5, 0.5, 0.3), PALM_UP_RAD), "right": low_rad})

    def move(start_rad: np.ndarray, end_rad: np.ndarray, duration_s: float) -> np.ndarray:
        """Move the right arm while the left holds still. Return the fingertips' final forces."""
        setpoints_rad = np.linspace(start_rad, end_rad, round(duration_s / world.step_s))
        return world.step({"right": setpoints_rad}, Mode.SETPOINT)["right"]["touch_n"][-1]

    for closing in np.linspace(0, 1, 10):
        right.end_effector.command({name: closing * rad for name, rad in GRASP_RAD.items()})
        move(low_rad, low_rad, 0.08)
    move(low_rad, high_rad, 0.8)
    results = {}
    for state in ("closed", "open"):
        touch_n, z_m = move(high_rad, high_rad, 1.0), world.data.body("scene/ball").xpos[2]
        print(f"Hand {state}: the ball is at z = {z_m:.3f} m; touch is {touch_n.round(1)} N.")
        results[state] = {"z_m": z_m, "touch_n": touch_n}
        if picture and state == "closed":
            save_picture(world, picture, angles_deg=(133, -25))
        right.end_effector.command(dict.fromkeys(GRASP_RAD, 0.0))
    return results


if __name__ == "__main__":
    typer.run(main)
