"""What the twin costs, side by side with bare mj_step on Menagerie's rigid model."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

from dvidia_hw import write_recording
from dvidia_hw.traces.targets import TargetCurve
from dvidia_sim import Twin, load_profile, replay
from dvidia_sim.model.menagerie import UR5E, asset
from dvidia_sim.stand_in import point_to_point

STEPS, ROUNDS = 4000, 31
MOST_COST = 1.3


def cpu_us_per_step(run: Callable[[], object]) -> float:
    started_s = time.thread_time()
    run()
    return 1e6 * (time.thread_time() - started_s) / STEPS


def cost_ratio(label: str, twin: Twin, rigid: mujoco.MjModel) -> float:
    """The twin makes a move. The rigid model only holds a pose, in one call with no Python."""
    home = np.array(twin.profile.arm.home_rad)
    move = point_to_point([home, home + 0.5, home], move_s=1.7, rest_s=0.2)
    targets = TargetCurve.of(move).at(twin.profile.step_s * np.arange(STEPS))
    rigid.opt.timestep = twin.profile.step_s
    data = mujoco.MjData(rigid)
    rounds = []
    for _ in range(ROUNDS):  # Alternating, so that both meet the same noise.
        twin.reset()
        mujoco.mj_resetData(rigid, data)
        data.qpos[:6] = data.ctrl[:6] = home
        ours = cpu_us_per_step(lambda: twin.step(targets))
        rounds.append((ours, cpu_us_per_step(lambda: mujoco.mj_step(rigid, data, STEPS))))
    ours, bare = np.median(rounds, axis=0)
    low, ratio, high = np.percentile([a / b for a, b in rounds], [10, 50, 90])
    print(f"{label}: {ours:.1f} µs a step against {bare:.1f} µs", end=", ")
    print(f"{ratio:.2f}× ({low:.2f} to {high:.2f} in eight rounds of ten)")
    return float(ratio)


def warm_score_s() -> float:
    """The whole command, start-up included, on a synthetic log of 25 s at 125 Hz."""
    profile = load_profile("ur5e")
    home = np.array(profile.arm.home_rad)
    commands = point_to_point([home, home + 0.5] * 3, move_s=3.8, rest_s=1, period_s=0.008)
    with tempfile.TemporaryDirectory() as folder:
        write_recording(replay(commands, profile), log := Path(folder) / "log.csv")
        command = [sys.executable, "-m", "dvidia_cli", "score", log, "--profile", "ur5e"]
        times_s = []
        for _ in range(5):
            started_s = time.perf_counter()
            subprocess.run([*command, "--out", folder], check=True, capture_output=True)
            times_s.append(time.perf_counter() - started_s)
    return statistics.median(times_s)


def main() -> int:
    menagerie = mujoco.MjModel.from_xml_path(str(asset(UR5E)))
    ratio = cost_ratio("Arm", Twin(load_profile("ur5e")), menagerie)
    print(f"Warm `dvidia score` of a 25 s log: {warm_score_s():.1f} s")
    return int(ratio > MOST_COST)


if __name__ == "__main__":
    sys.exit(main())
