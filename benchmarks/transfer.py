"""A synthetic study: the press fit is learned in three simulators, and tried in a fourth.

python benchmarks/transfer.py FOLDER

The fourth stands in for a robot. Only its bench recordings reach the fit, and nothing else of it.
"""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import commands
import numpy as np

from dvidia_sim import load_profile, write_profile
from dvidia_skills.gates.ranking import agreement
from dvidia_skills.sweeps.statistics import rate

TASK, EPISODES, TRIALS, SEEDS = ("--task", "press_fit-v1"), 100, 40, range(3)
INPUTS = "tcp_to_grasp_m,tip_to_seat_m,wrench,gripper_position_rad"
TRAINING = ("--steps", 3000, "--executed", 1, "--inputs", INPUTS)
SCRIPTED = ("Usual", "Fast", "Careless", "Fussy")
ENSEMBLES = {"rigid": "none", "bundled": "none", "fitted": "fit", "stand_in": "none"}
SIMULATORS = ("rigid", "bundled", "fitted")
RIGID = {
    effect: {"enabled": False}
    for effect in ("stiffness", "hysteresis", "backlash", "friction", "heat")
}
SOFTER = {
    key: [0.7 * k for k in getattr(load_profile().stiffness, key)]
    for key in ("k1_nm_rad", "k2_nm_rad", "k3_nm_rad")
}
STAND_IN = {
    "payload": {"mass_kg": 0.4, "com_tool0_m": [0.01, 0, 0.03]},
    "stiffness": SOFTER,
    "backlash": {"width_rad": 6e-4},
    "friction": {"coulomb_nm": [7, 6.5, 7.5, 1.6, 1.4, 1.5]},
    "servo": {"delay_s": 9e-4, "position_gain_1_s": 50},
    "servoj": {"delay_s": 0.012, "lookahead_s": 0.06},
}


def write_profiles(folder: Path) -> None:
    for name, changes in (("rigid", RIGID), ("bundled", {}), ("stand_in", STAND_IN)):
        write_profile(load_profile(**changes), folder / f"{name}.yaml")
    bench, fitted = folder / "bench", folder / "fitted.yaml"
    if not fitted.exists():
        shutil.rmtree(bench, ignore_errors=True)
        robot = ("--profile", folder / "stand_in.yaml", "--seed", 1, "--out", bench)
        commands.dvidia("excite", "general", "chirp", "steps", "--dry-run", *robot)
        commands.dvidia("identify", *bench.glob("*.mcap"), "--robot", "ur5e_2f85", "--out", fitted)


def robot(folder: Path, name: str) -> tuple[object, ...]:
    return *TASK, "--profile", folder / f"{name}.yaml", "--ensemble", ENSEMBLES[name]


def learn(folder: Path, simulator: str) -> None:
    dataset = folder / f"{simulator}_data"
    commands.collect(dataset, EPISODES, *robot(folder, simulator), "--noise", 0.03)
    for seed in SEEDS:
        commands.train(dataset, folder / f"{simulator}_{seed}", "--seed", seed, *TRAINING)


def evaluate(folder: Path, policy: str, simulator: str) -> dict[str, Any]:
    scripted = f"{Path(__file__).with_name('transfer_teachers.py')}:{policy}"
    options = *robot(folder, simulator), "--group", "confirmation", "--trials", TRIALS
    out = folder / "sweeps" / f"{policy}_in_{simulator}"
    return commands.sweep(scripted if policy in SCRIPTED else folder / policy, out, *options)


def main(folder: Path) -> None:
    write_profiles(folder)
    policies = [*(f"{name}_{seed}" for name in SIMULATORS for seed in SEEDS), *SCRIPTED]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda simulator: learn(folder, simulator), SIMULATORS))
        runs = {(p, s): pool.submit(evaluate, folder, p, s) for p in policies for s in ENSEMBLES}
    rates = {
        s: np.array([runs[p, s].result()["success"]["rate"] for p in policies]) for s in ENSEMBLES
    }

    print("| Trained in | Success there | On the stand-in | In each seed | Its peak force |")
    print("|---|---|---|---|---|")
    for name in SIMULATORS:
        own, found = ([runs[f"{name}_{n}", s].result() for n in SEEDS] for s in (name, "stand_in"))
        counts = [each["success"]["count"] for each in found]
        low, high = rate(np.arange(TRIALS * len(SEEDS)) < sum(counts))["interval"]
        median_n = np.median([each["force_n"]["median"] for each in found])
        worst_n = max(each["force_n"]["max"] for each in found)
        cells = (
            f"{np.mean([each['success']['rate'] for each in own]):.0%}",
            f"{np.mean(counts) / TRIALS:.0%} ({low:.0%} to {high:.0%})",
            f"{', '.join(map(str, counts))} of {TRIALS}",
            f"{median_n:.0f} N, at worst {worst_n:.0f} N",
        )
        print(f"| {name} | {' | '.join(cells)} |")
    print("\n| Simulator | MMRV | Pearson | Spearman | Mean error of a rate |")
    print("|---|---|---|---|---|")
    for name in SIMULATORS:
        cells = (f"{value:.2f}" for value in agreement(rates["stand_in"], rates[name]).values())
        error = abs(rates[name] - rates["stand_in"]).mean()
        print(f"| {name} | {' | '.join(cells)} | {100 * error:.0f} points |")
    for name, found in rates.items():
        print(f"\n{name}: {dict(zip(policies, found.tolist(), strict=True))}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
