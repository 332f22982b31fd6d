"""Accuracy through ROS on the wall clock, which depends on the machine's load.

Needs a sourced workspace. Name `own_bag`, `box_and_plugin` or `walk_through` to run only that.
"""

import json
import subprocess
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
from dvidia_fidelity import identify, score
from dvidia_hw import Signal, Trace, read_recording
from dvidia_sim import load_profile

STAND_IN = Path(__file__).parents[1] / "examples/stand_in.yaml"
# The box's cycle is not in step with the driver's: one each way, and one to spare.
MAX_APART_S = 0.006
MAX_SHARE_LEFT = {"position": 0.4, "current": 0.5}
CLOCK_STEP_S, MAX_STEP_ERROR_S = 0.06, 0.01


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


def record_on_the_box() -> None:
    with harness.box("--profile", STAND_IN, "--seed", 1, "--real-time") as box:
        robot = ("ur_type:=ur5e", f"robot_ip:={box.host}", "headless_mode:=true", "gripper:=false")
        words = (f"robot_ip:={box.host}", f"out:={FOLDER}/live", f"record:={FOLDER}/run.mcap")
        with Launched("hw.launch.py", *robot), closing(Client()) as ros:
            ros.wait_until_up(harness.CONTROLLERS - 2)
            with Launched("shadow.launch.py", *words, "rtde_hz:=125") as shadow:
                ros.until(lambda: "Recording" in shadow.log and "is following" in shadow.log)
                # For later, so that the command's own load on the host is over by then.
                inject = ["dvidia", "inject", f"clock_offset={CLOCK_STEP_S}@7", "--host", box.host]
                subprocess.run(inject, check=True)
                tour(ros, seed=1, moves=5)
                tour(ros, seed=2, moves=5)
                shadow.interrupt()
            other = FOLDER / "other.csv"
            with subprocess.Popen(["dvidia", "record", "--rtde", box.host, "--out", other]) as log:
                try:
                    ros.until(other.exists)
                    tour(ros, seed=3, moves=2)
                finally:
                    log.terminate()


def walk_through() -> bool:
    """Run the README's rehearsal, on a box that is unlike the twin."""
    record_on_the_box()
    steps = json.loads((FOLDER / "live/report.json").read_text())["clock_steps"]
    error_s = min((abs(step["size_s"] - CLOCK_STEP_S) for step in steps), default=np.inf)
    print(f"The clock's step was found to within {1e3 * error_s:.1f} ms")
    fitted, _ = identify([read_recording(FOLDER / "run.mcap")], twin := load_profile())
    held_out = read_recording(FOLDER / "other.csv")
    before, after = (score(held_out, each).data["pooled"] for each in (twin, fitted))
    is_met = error_s < MAX_STEP_ERROR_S
    for key, most in MAX_SHARE_LEFT.items():
        share = after[key]["rmse"] / before[key]["rmse"]
        print(f"Of the held-out {key} residual, {before[key]['rmse']:.3g}, it leaves {share:.2f}")
        is_met &= share < most
    return bool(is_met)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (own_bag, box_and_plugin, walk_through)}
    met = [cases[name]() for name in sys.argv[1:] or cases]
    sys.exit(not all(met))
