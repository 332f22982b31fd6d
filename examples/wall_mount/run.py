"""A UR10e on a wall presses its tool on a table. The whole cell comes from one URDF.

python examples/wall_mount/run.py [--picture FILE.png]
"""

from pathlib import Path

import numpy as np
import typer

from dvidia_sim import Mode, Twin, save_picture

HERE = Path(__file__).parent
TABLE_TOP_M, POINTING_DOWN_RAD = 0.75, (np.pi, 0, np.pi / 2)
FORCE_N = 40.0
PERIOD_S = 0.01
GAIN_M_NS = 3e-4  # The tool sinks this fast for each newton that is missing.


def main(picture: Path | None = None) -> dict:
    twin = Twin(HERE / "profile.yaml", HERE / "scene.xml", seed=0)
    gravity_m_s2 = np.round(twin.profile.mount.gravity_base_m_s2, 2)
    print(f"In the arm's base frame, gravity is {gravity_m_s2} m/s².")
    z_m = TABLE_TOP_M + 0.005
    q_rad = twin.inverse_kinematics((0.85, 0.1, z_m), POINTING_DOWN_RAD)
    twin.reset(q_rad)

    # Admittance control: lower the tool until the wrist sensor reads the force that we want.
    steps, forces_n = round(PERIOD_S / twin.profile.step_s), []
    for _ in range(round(3.0 / PERIOD_S)):
        readings = twin.step(np.tile(q_rad, (steps, 1)), Mode.SETPOINT)
        forces_n.append(-readings["wrench"][:, 2].mean())  # The TCP's z points into the table.
        z_m -= GAIN_M_NS * (FORCE_N - forces_n[-1]) * PERIOD_S
        q_rad = twin.inverse_kinematics((0.85, 0.1, z_m), POINTING_DOWN_RAD, q_rad)

    force_n, tip_z_m = np.mean(forces_n[-50:]), twin.data.site("tcp").xpos[2]
    print(f"The tool presses with {force_n:.1f} N, with its tip at z = {tip_z_m:.4f} m.")
    block_m = twin.data.body("scene/block").xpos
    print(f"The block fell from z = 1.1 m, and lies at {block_m.round(3)} m.")
    if picture:
        save_picture(twin, picture)
    return {
        "force_n": force_n,
        "true_force_n": twin.truth().contact_n,
        "tip_z_m": tip_z_m,
        "block_m": block_m,
    }


if __name__ == "__main__":
    typer.run(main)
