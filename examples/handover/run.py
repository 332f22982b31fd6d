"""Two UR5e hand a part over, and their wrist sensors measure the load that they put on it.

python examples/handover/run.py [--picture FILE.png]
"""

from pathlib import Path

import numpy as np
import typer

from dvidia_sim import Mode, World, load_world, save_picture

FACING_RAD = {"giver": (np.pi / 2, 0, np.pi / 2), "taker": (np.pi / 2, 0, -np.pi / 2)}


def move(world: World, setpoints_rad: dict, duration_s: float, **goals_m: tuple) -> np.ndarray:
    """Move some TCPs to an x and a z, and hold the others. Return the sum of the wrist forces."""
    blend = 0.5 - 0.5 * np.cos(np.linspace(0, np.pi, round(duration_s / world.step_s)))
    starts_rad = dict(setpoints_rad)
    for name, (x_m, z_m) in goals_m.items():
        setpoints_rad[name] = world.robots[name].inverse_kinematics((x_m, 0, z_m), FACING_RAD[name])
    rows = {name: q + np.outer(blend, setpoints_rad[name] - q) for name, q in starts_rad.items()}
    readings = world.step(rows, Mode.SETPOINT)
    return sum(own["wrench"][-100:, :3].mean(axis=0) for own in readings.values())


def main(picture: Path | None = None) -> dict:
    world = load_world(Path(__file__).with_name("world.yaml"), seed=0)
    giver, taker = world.robots["giver"], world.robots["taker"]
    setpoints_rad = {
        "giver": giver.inverse_kinematics((-0.16, 0, 0.215), FACING_RAD["giver"]),
        "taker": taker.inverse_kinematics((0.16, 0, 0.35), FACING_RAD["taker"]),
    }
    world.reset(setpoints_rad)
    giver.zero_wrench()
    taker.zero_wrench()

    giver.gripper.move(255, speed=255, force=100)
    move(world, setpoints_rad, 0.8)
    move(world, setpoints_rad, 1.0, giver=(-0.06, 0.35))
    move(world, setpoints_rad, 0.8, taker=(0.06, 0.35))
    taker.gripper.move(255, speed=255, force=100)
    forces_n = {"both hold it": move(world, setpoints_rad, 1.0)}
    move(world, setpoints_rad, 0.3, taker=(0.0605, 0.35))
    forces_n["the taker backs off 0.5 mm"] = move(world, setpoints_rad, 0.5)
    if picture:
        save_picture(world, picture, size=(1000, 420), angles_deg=(100, -22))
    giver.gripper.move(0, speed=255)
    forces_n["the giver lets go"] = move(world, setpoints_rad, 0.8)
    move(world, setpoints_rad, 1.0, taker=(0.25, 0.35))

    # Each TCP's y points up, and its z at the other. Tension pulls both along their own z.
    loads_n = [(fz_n / 2, -fy_n) for _, fy_n, fz_n in forces_n.values()]
    for when, (tension_n, weight_n) in zip(forces_n, loads_n, strict=True):
        print(f"When {when}, the internal load is {tension_n:.1f} N, the weight {weight_n:.1f} N.")
    part_m = world.data.body("scene/part").xpos
    print(f"The taker has carried the part to {part_m.round(3)} m.")
    return {"loads_n": loads_n, "part_m": part_m}


if __name__ == "__main__":
    typer.run(main)
