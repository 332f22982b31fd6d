"""A seven-axis arm from its URDF alone. It tracks a motion, and is scored in N·m.

python examples/seven_axis/run.py [--picture FILE.png]

The "robot" here is synthetic: it is the same model with a payload that the twin does not know of.
"""

from pathlib import Path

import numpy as np
import typer

from dvidia_fidelity import score
from dvidia_hw import Channel, Signal, Trace
from dvidia_sim import Twin, load_profile, replay, save_picture

URDF = Path(__file__).with_name("arm.urdf")
START_RAD = np.array([0.0, 0.4, 0.0, 1.3, 0.0, 0.9, 0.0])
STROKE_RAD = np.array([0.6, 0.3, 0.4, -0.4, 0.6, -0.5, 0.8])


def out_and_back(duration_s: float) -> Trace:
    """Return targets at 500 Hz that move every joint through its stroke and back."""
    time_s, rate = np.arange(0, duration_s, 0.002), 2 * np.pi / duration_s
    phase = rate * time_s[:, None]
    targets = {
        Signal.TARGET_POSITION: START_RAD + STROKE_RAD / 2 * (1 - np.cos(phase)),
        Signal.TARGET_VELOCITY: STROKE_RAD / 2 * rate * np.sin(phase),
        Signal.TARGET_ACCELERATION: STROKE_RAD / 2 * rate**2 * np.cos(phase),
    }
    channels = {signal: Channel(time_s, values) for signal, values in targets.items()}
    return Trace("out and back", channels, synthetic=True)


def main(picture: Path | None = None) -> dict:
    profile = load_profile(URDF)  # Each joint gets an assumed drive, sized from its limits.
    loaded = load_profile(URDF, payload={"mass_kg": 0.5})
    log = replay(out_and_back(3.0), loaded)

    error_rad = abs(log[Signal.POSITION].values - log[Signal.TARGET_POSITION].values).max()
    print(f"All {profile.arm.joint_count} joints track to within {1e3 * error_rad:.2f} mrad.")
    report = score(log, profile)
    torque_nm = {name: joint["torque"]["rmse"] for name, joint in report.data["joints"].items()}
    for name, rmse_nm in torque_nm.items():
        print(f"The twin's torque at {name} is off by {rmse_nm:.2f} N·m RMS.")
    if picture:
        twin = Twin(profile, "table")
        twin.reset(START_RAD + STROKE_RAD / 2)
        save_picture(twin, picture)
    return {"error_rad": error_rad, "torque_nm": torque_nm, "log": log}


if __name__ == "__main__":
    typer.run(main)
