"""Accuracy through ROS on the wall clock, which depends on the machine's load.

Needs a sourced workspace. Name `own_bag` or `box_and_plugin` to run only that.
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test/launch"))
import harness
from client import HOME, Client
from harness import FOLDER, Launched
from test_parity import observe, observe_driver

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import resample
from dvidia_fidelity import score
from dvidia_hw import Signal, Trace, read_recording
from dvidia_sim import load_profile

# The box's cycle is not in step with the driver's: one each way, and one to spare.
MAX_APART_S = 0.006


def tour(ros: Client, seed: int, moves: int) -> None:
    for q_rad in HOME + np.random.default_rng(seed).uniform(-0.5, 0.5, (moves, 6)):
        assert ros.move(q_rad, 1.2)


def own_bag() -> bool:
    """Score the noise-free twin against itself. What is left is the jitter of the stamps."""
    for profile in ("ur5e", "ur5"):
        bag, domain = FOLDER / profile, harness.new_domain()
        with (
            Launched(
                "sim.launch.py", f"profile:={profile}", f"record:={bag}", domain=domain
            ) as sim,
            closing(Client(domain=domain)) as ros,
        ):
            ros.wait_until_up(harness.CONTROLLERS - 2)
            tour(ros, seed=0, moves=8)
            sim.interrupt()
        found = score(read_recording(bag), load_profile(profile)).data["pooled"]["position"]
        print(f"{profile} against its own bag: {1e6 * found['rmse']:.0f} µrad RMS")
    return True


def first_move(recording: Trace) -> Floats:
    """How far the joints have moved, on a grid of times since the setpoint was halfway."""
    setpoint, states = recording[Signal.SETPOINT], recording[Signal.POSITION]
    way_rad = np.maximum.accumulate(setpoint.values[:, 0] - setpoint.values[0, 0])
    time_s = np.interp(0.1, way_rad, setpoint.time_s) + np.arange(-0.5, 0.55, 0.002)
    return resample(states, time_s, Signal.POSITION) - setpoint.values[0]


def box_and_plugin() -> bool:
    """Compare one trajectory. Its RMS difference is given as the time that covering it takes."""
    mock = observe_driver("robot_ip:=127.0.0.1", "use_mock_hardware:=true")
    with harness.box("--real-time") as running:
        box = observe_driver(f"robot_ip:={running.host}", "headless_mode:=true")
    twin_rad = first_move(observe(harness.CONTROLLERS, "sim.launch.py").recording)
    speed_rad_s = np.linalg.norm(np.gradient(twin_rad, 0.002, axis=0).clip(max=0.3))
    box_s, mock_s = (
        np.linalg.norm(first_move(side.recording) - twin_rad) / speed_rad_s for side in (box, mock)
    )
    print(f"The box is {1e3 * box_s:.1f} ms from the plugin, mock hardware {1e3 * mock_s:.1f} ms")
    return bool(box_s < MAX_APART_S < mock_s / 2)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (own_bag, box_and_plugin)}
    met = [cases[name]() for name in sys.argv[1:] or cases]
    sys.exit(not all(met))
