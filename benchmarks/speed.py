"""What the twin costs, side by side with bare mj_step on Menagerie's rigid model."""

import mmap
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import mujoco
import numpy as np

from dvidia_core.traces.targets import TargetCurve
from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.model.menagerie import UR5E, asset, rigid_assembly
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.schema import SENSORS

STEPS, ROUNDS = 4000, 31
MAX_COST, MAX_GROWTH_BYTES = 1.3, 1 << 20
_SENSOR = {
    "delay_s": 0.002,
    "filter_s": 0.002,
    "noise": 1e-4,
    "resolution": 1e-6,
    "dropout_share": 1e-3,
}
EVERY_EFFECT = {
    "preset": "planetary_precision",
    "harness": {"enabled": True},
    "servo": {"feedback": "both"},
    **dict.fromkeys(SENSORS, _SENSOR),
}


def cpu_us_per_step(run: Callable[[], object]) -> float:
    started_s = time.thread_time()
    run()
    return 1e6 * (time.thread_time() - started_s) / STEPS


def cost_ratio(label: str, twin: Twin, rigid: mujoco.MjModel, jaws: Sequence[int] = (0,)) -> float:
    """The twin makes a move while the rigid arm only holds a pose. Both work their jaws alike."""
    home, h = np.array(twin.profile.arm.home_rad), twin.profile.step_s
    move = point_to_point([home, home + 0.5, home], move_s=1.7, rest_s=0.2)
    parts = np.array_split(TargetCurve.of(move).at(h * np.arange(STEPS)), len(jaws))
    rigid.opt.timestep = h
    data = mujoco.MjData(rigid)

    def step_twin() -> None:
        for position, targets in zip(jaws, parts, strict=True):
            if twin.profile.gripper.enabled:
                twin.gripper.move(position)
            twin.step(targets)

    def step_rigid() -> None:
        for position, targets in zip(jaws, parts, strict=True):
            data.ctrl[6:] = position
            mujoco.mj_step(rigid, data, len(targets))

    rounds = []
    for _ in range(ROUNDS):  # Alternating, so that both meet the same noise.
        twin.reset()
        mujoco.mj_resetData(rigid, data)
        data.qpos[:6] = data.ctrl[:6] = home
        rounds.append((cpu_us_per_step(step_twin), cpu_us_per_step(step_rigid)))
    ours, bare = np.median(rounds, axis=0)
    low, ratio, high = np.percentile([a / b for a, b in rounds], [10, 50, 90])
    print(f"| {label} | {ours:.1f} µs | {bare:.1f} µs | {ratio:.2f}× ({low:.2f} to {high:.2f}) |")
    return float(ratio)


def memory_growth_bytes(twin: Twin) -> int:
    """Of the resident set, from the first simulated minute to the twentieth."""
    setpoints, resident = np.tile(twin.profile.arm.home_rad, (1000, 1)), []
    for second in range(1200):
        twin.gripper.move(255 * (second % 2))
        twin.step(setpoints + 0.2 * (second % 2), Mode.SETPOINT)
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE)
    return resident[-1] - resident[59]


def main() -> int:
    arm, assembly = mujoco.MjModel.from_xml_path(str(asset(UR5E))), rigid_assembly(0.001).compile()
    whole = Twin(load_profile(**EVERY_EFFECT), seed=0)
    print("| Case | Twin | Bare `mj_step` | Ratio (eight rounds in ten) |\n|---|---|---|---|")
    ratios = [
        cost_ratio("Arm alone, as bundled", Twin(load_profile("ur5e")), arm),
        cost_ratio("Every effect, gripper idle", whole, assembly),
        cost_ratio("Every effect, jaws always moving", whole, assembly, (220, 10) * 4),
        cost_ratio("Every effect, pads pressed together", whole, assembly, (255,)),
    ]
    growth_bytes = memory_growth_bytes(whole)
    print(f"Memory grew by {growth_bytes / 1024:.0f} KiB in 19 simulated minutes")
    return int(max(ratios) > MAX_COST or growth_bytes > MAX_GROWTH_BYTES)


if __name__ == "__main__":
    sys.exit(main())
