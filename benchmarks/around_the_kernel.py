"""What environments and commands cost around the physics, beside a checkout of another release.

Usage: around_the_kernel.py CHECKOUT [step|reset|score|identify|memory]...
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from recordings import FLEXCELL, recording
from release import HERE, importing, ratio
from shift import DVIDIA, MEASURED, cycle, measured, write_bag

from dvidia_core.traces.targets import TARGETS
from dvidia_hw import Signal, write_recording
from dvidia_sim import load_profile, replay, world
from dvidia_sim.environments import TaskEnv, load_policy
from dvidia_sim.playback.stand_in import point_to_point

ROUNDS = 5
MAX_STEP, MAX_RESET, MAX_SCORE, MAX_IDENTIFY, MAX_GROWTH = 1.4, 1 / 7, 0.4, 1 / 3, 1.1
RESETS = """import sys, time
from dvidia_sim.environments import TaskEnv
(env := TaskEnv(sys.argv[1])).reset(seed=0)
for _ in sys.stdin:
    started_s = time.thread_time()
    for _ in range(10):
        env.reset()
    print(100 * (time.thread_time() - started_s), flush=True)"""
LIBRARIES = "import jinja2, mujoco, numba, pyarrow.csv, pydantic, scipy.signal"
PLAY = """import sys, pathlib
from dvidia_core.traces.stretches import on_disk
from dvidia_hw.recordings.formats import read_chunks
from dvidia_hw.ros.encoder import encode_stretches
with on_disk(read_chunks(sys.argv[1])) as stretches:
    sum(1 for _ in encode_stretches(stretches))"""
MONITOR = """import sys, tempfile
from dvidia_core.guards.loader import load_guards
from dvidia_core.io.spool import Spool
from dvidia_fidelity.monitor.monitor import Monitor
from dvidia_sim import Twin
from dvidia_sim.playback.recordings import chunks_of, replay_beside
profile = (twin := Twin("ur5e")).profile
guards, spool = load_guards(None, profile.arm), Spool(tempfile.TemporaryFile())
monitor = Monitor(profile, guards, spool, replayed=True)
for real, sim in replay_beside(chunks_of(sys.argv[1], profile), twin):
    monitor.pair(real, sim, now_s := real.span_s[1])
    monitor.accumulate(now_s)
    for recent in monitor.recent.values():
        recent.rms(now_s)
monitor.accumulate(now_s, last=True)
monitor.report()"""


def step_and_physics_us(task: str, seed: int) -> tuple[float, float]:
    """Return the mean time of a step in one episode, and the part of it that is in the kernel."""
    env, run, spent_s = TaskEnv(task), world._run, [0.0]

    def timed(*arguments: object) -> object:
        started_s = time.perf_counter()
        result = run(*arguments)
        spent_s[0] += time.perf_counter() - started_s
        return result

    observation, _ = env.reset(seed=seed)
    policy = load_policy("careful", task) if env.task.claims else None
    teacher, actions, has_ended = policy or env.policy("teacher"), [], False
    while not has_ended:
        actions.append(teacher(observation) if policy else teacher())
        observation, _, *ends, _ = env.step(actions[-1])
        has_ended = any(ends)
    env.reset(seed=seed)
    world._run, started_s = timed, time.perf_counter()
    for action in actions:
        env.step(action)
    world._run, took_s = run, time.perf_counter() - started_s
    return 1e6 * took_s / len(actions), 1e6 * spent_s[0] / len(actions)


def step(*_: Path) -> bool:
    ratios = [
        ratio(f"A step of `{task}`", [step_and_physics_us(task, n) for n in range(ROUNDS)], "µs")
        for task in ("press_fit", "place", "reach", "place-v1")
    ]
    return max(ratios) <= MAX_STEP


def reset(release: Path, _: Path) -> bool:
    def resetting(checkout: Path, task: str) -> subprocess.Popen[str]:
        command, pipes = [sys.executable, "-P", "-c", RESETS, task], subprocess.PIPE
        return subprocess.Popen(
            command, env=importing(checkout), stdin=pipes, stdout=pipes, text=True
        )

    def reset_ms(process: subprocess.Popen[str]) -> float:
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    shares = []
    with resetting(release, "press_fit") as theirs:
        for task in ("press_fit", "reach-v1", "press_fit-v1"):
            with resetting(HERE, task) as ours:
                rounds = [(reset_ms(ours), reset_ms(theirs)) for _ in range(3 * ROUNDS)]
            label = f"A reset of `{task}`, against the release's `press_fit`"
            shares.append(ratio(label, rounds, "ms"))
    return max(shares) <= MAX_RESET


def took_s(checkout: Path, script: str, *words: object) -> float:
    command, started_s = [sys.executable, "-P", "-c", script, *map(str, words)], time.perf_counter()
    subprocess.run(command, env=importing(checkout), check=True, capture_output=True)
    return time.perf_counter() - started_s


def score(release: Path, folder: Path) -> bool:
    home = np.array(load_profile("ur5e").arm.home_rad)
    commands = point_to_point([home, home + 0.5] * 3, move_s=3.8, rest_s=1, period_s=0.008)
    write_recording(replay(commands, "ur5e"), log := folder / "log.csv")
    words = (DVIDIA, "score", log, "--profile", "ur5e", "--out", folder / "out")
    rounds = [
        (took_s(HERE, *words), took_s(release, *words), took_s(HERE, LIBRARIES))
        for _ in range(ROUNDS + 1)
    ][1:]
    share = ratio("A warm `score` of a 25 s log", [each[:2] for each in rounds], "s")
    ratio("Only importing its libraries", [(alone, old) for _, old, alone in rounds], "s")
    return share <= MAX_SCORE


def identify(_: Path, folder: Path) -> bool:
    logs, data_s = [folder / f"{number}.csv" for number in range(len(FLEXCELL))], 0.0
    for name, log in zip(FLEXCELL, logs, strict=True):
        write_recording(trace := recording(name), log)
        data_s += np.ptp(trace[Signal.POSITION].time_s)
    fit_s = took_s(HERE, DVIDIA, "identify", *logs, "--robot", "ur5e", "--out", folder / "fit.yaml")
    return (
        ratio("`identify`, against the length of its logs", [(fit_s, data_s)], "s") <= MAX_IDENTIFY
    )


def memory(_: Path, folder: Path) -> bool:
    bags, robot = (folder / "long.mcap", folder / "short.mcap"), cycle(1).only(*MEASURED, *TARGETS)
    for bag, minutes in zip(bags, (12, 3), strict=True):
        write_bag(bag, minutes / 60, {"/": robot})
    simulate = ("--profile", "ur5e", "--out", folder / "twin.mcap")
    cases = {"`simulate`": (DVIDIA, "simulate"), "`play`": (PLAY,), "The monitor": (MONITOR,)}
    growths = []
    for label, words in cases.items():
        peaks_mb = [
            measured(*words, bag, *(simulate if DVIDIA in words else ()))[1] for bag in bags
        ]
        growths.append(ratio(f"{label}, for 12 minutes against 3", [tuple(peaks_mb)], "MB"))
    return max(growths) <= MAX_GROWTH


if __name__ == "__main__":
    cases = {case.__name__: case for case in (step, reset, score, identify, memory)}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - cases.keys():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        met = [cases[name](Path(sys.argv[1]), Path(scratch)) for name in sys.argv[2:] or cases]
    sys.exit(int(not all(met)))
