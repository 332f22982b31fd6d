"""Learning to place a shoe, beside matched baselines. All of it is synthetic.

python benchmarks/shoe.py FOLDER

Every policy has the same demonstrations, and in each seed the same robots, shoes and poses.
"""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import commands
import numpy as np
from scipy import stats

from dvidia_skills.datasets import layout
from dvidia_skills.datasets.reader import read_columns
from dvidia_skills.datasets.sidecar import read_sidecar
from dvidia_skills.training.examples import split

TASK, EPISODES, TRIALS, SEEDS = ("--task", "place-v1"), 500, 200, range(3)
MIN_SUCCESS, MAX_TRAINING_S, MAX_CLOCK_SUCCESS = 0.8, 1200, 0.1
TRAINED = {
    "images": ("--inputs", "images", "--steps", 6000),
    "state": (),
    "clock": ("--inputs", "time_s", "--steps", 2000),
}
NAMES = {
    "teacher": "The scripted teacher",
    "state": "Ours, from sensed poses",
    "images": "Ours, from one 96×96 camera",
    "Nearest": "Nearest neighbour",
    "Replay": "Replaying a demonstration",
    "clock": "Ours, from the clock alone",
}
STEERED_BY = ("tcp_to_grasp_m", "tcp_to_grasp_rad", "shoe_to_slot_m", "shoe_to_slot_rad")


def write_baselines(dataset: Path, folder: Path, seed: int) -> None:
    training, _ = split(read_sidecar(dataset), dataset, with_failures=False)
    keys = (*STEERED_BY, "gripper_position_rad")
    episodes = [
        read_columns(dataset, number, [layout.ACTION, *map(layout.feature, keys)])
        for number in training
    ]
    actions, *inputs = map(np.concatenate, zip(*episodes, strict=True))
    folder.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("shoe_baselines.py"), folder)
    stored = {"keys": keys, "inputs": np.hstack(inputs), "actions": actions}
    np.savez(folder / "demonstrations.npz", **stored, replayed=episodes[seed][0])


def evaluate(folder: Path, name: str, seed: int) -> tuple[float, float, float]:
    """Return a policy's rate of success, that with no stopping guard, and its training time."""
    policy, training_s, dataset = name, 0.0, folder / "dataset"
    if name in TRAINED:
        policy = folder / f"{name}_{seed}"
        training_s = commands.train(dataset, policy, "--seed", seed, *TRAINED[name])
    elif name != "teacher":
        if not (own := folder / f"{name}_{seed}").exists():
            write_baselines(dataset, own, seed)
        policy = f"{own}/shoe_baselines.py:{name}"
    options = *TASK, "--group", "confirmation", "--trials", TRIALS, "--seed", seed
    report = commands.sweep(policy, folder / "sweeps" / f"{name}_{seed}", *options)
    return report["success"]["rate"], report["clean"]["rate"], training_s


def main(folder: Path) -> bool:
    commands.collect(folder / "dataset", EPISODES, *TASK, "--noise", 0.2)
    with ThreadPoolExecutor(2) as pool:
        order = dict.fromkeys((*TRAINED, *NAMES))  # The slowest start first.
        runs = {name: [pool.submit(evaluate, folder, name, s) for s in SEEDS] for name in order}
    results = {name: np.array([run.result() for run in runs[name]]).T for name in NAMES}
    print("| Policy | Success in each seed | Mean (95 % interval) | With no guard | Training |")
    print("|---|---|---|---|---|")
    for name, (rates, clean_rates, training_s) in results.items():
        half = stats.t.ppf(0.975, len(rates) - 1) * stats.sem(rates)
        low, mean, high = 100 * np.clip(rates.mean() + np.array([-half, 0, half]), 0, 1)
        each = ", ".join(f"{100 * rate:.1f}" for rate in rates)
        took = f"{training_s.max():.0f} s" if training_s.any() else ""
        interval, clean = f"{mean:.0f} % ({low:.0f} to {high:.0f})", 100 * clean_rates.mean()
        print(f"| {NAMES[name]} | {each} % | {interval} | {clean:.0f} % | {took} |")
    (rates, _, training_s), (clock_rates, *_) = results["state"], results["clock"]
    is_learned = rates.min() >= MIN_SUCCESS and training_s.max() < MAX_TRAINING_S
    return is_learned and clock_rates.max() <= MAX_CLOCK_SUCCESS


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
