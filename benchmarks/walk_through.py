"""The README's rehearsal on the virtual control box, at 500 Hz. It needs a sourced ROS.

Usage: walk_through.py [RUNS] [BOX_OPTION...]. With `drivers` for RUNS, only the box and the drivers
run. To deny real-time priority to root, put `setpriv --bounding-set -sys_nice` before it.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test/launch"))
from client import Client
from harness import CONTROLLERS, Launched, running_box
from on_ros import tour

from dvidia_fidelity import identify, score
from dvidia_sim import load_profile

STAND_IN = Path(__file__).parents[1] / "examples/stand_in.yaml"
MAX_SHARE_LEFT = {"position": 0.4, "current": 0.5}
CLOCK_STEP_S, MAX_STEP_ERROR_S = 0.06, 0.01
_PROGRAM = re.compile(r"dvidia(?:_cli)? (\w+)|/(\w+_node|robot_state_publisher|walk_through)\b")


def cpu_s() -> Counter[str]:
    """Return the processor time so far of each program that takes part."""
    found = Counter[str]()
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if named := _PROGRAM.search((folder / "cmdline").read_text().replace("\0", " ")):
                fields = (folder / "stat").read_text().rpartition(")")[2].split()
                found[named[1] or named[2]] += sum(map(int, fields[11:13]))
    return Counter({name: ticks / os.sysconf("SC_CLK_TCK") for name, ticks in found.items()})


@contextmanager
def printing_cores() -> Iterator[None]:
    before, started_s = cpu_s(), time.monotonic()
    try:
        yield
    finally:
        spent, took_s = cpu_s() - before, time.monotonic() - started_s
        parts = ", ".join(f"{name} {own_s / took_s:.2f}" for name, own_s in spent.most_common())
        print(f"{spent.total() / took_s:.2f} cores for {took_s:.0f} s: {parts}", flush=True)


@contextmanager
def drivers_on_the_box(folder: Path, options: list[str]) -> Iterator[tuple[Client, str]]:
    jaws = folder / "jaws"
    with running_box("--profile", STAND_IN, "--seed", 1, "--com-port", jaws, *options) as box:
        robot = ("ur_type:=ur5e", f"robot_ip:={box.host}", "headless_mode:=true")
        with Launched("hw.launch.py", *robot, f"com_port:={jaws}"), closing(Client()) as ros:
            try:
                ros.wait_until_up(CONTROLLERS)
                yield ros, box.host
            except AssertionError:
                print(box.log())
                raise


def record(ros: Client, host: str, folder: Path) -> None:
    words = (f"robot_ip:={host}", f"out:={folder}/live", f"record:={folder}/run.mcap")
    with Launched("shadow.launch.py", *words) as shadow:
        ros.until(lambda: "Recording" in shadow.log and "is following" in shadow.log)
        # For later, so that the command's own load on the host is over by then.
        inject = ["dvidia", "inject", f"clock_offset={CLOCK_STEP_S}@7", "--host", host]
        subprocess.run(inject, check=True, stdout=subprocess.DEVNULL)
        with printing_cores():
            tour(ros, seed=1, moves=5)
            tour(ros, seed=2, moves=5)
        shadow.interrupt()
    logging = ["dvidia", "record", "--rtde", host, "--out", other := folder / "other.csv"]
    with subprocess.Popen(logging, stdout=subprocess.DEVNULL) as log:
        try:
            ros.until(other.exists)
            tour(ros, seed=3, moves=2)
        finally:
            log.terminate()


def walk_through(folder: Path, options: list[str]) -> bool:
    with drivers_on_the_box(folder, options) as (ros, host):
        record(ros, host, folder)
    live = json.loads((folder / "live/report.json").read_text())
    sizes_s = [step["size_s"] for step in live["clock_steps"]]
    error_s = min((abs(size_s - CLOCK_STEP_S) for size_s in sizes_s), default=np.inf)
    missed = live["streams"]["real"]["dropped"] - round(500 * CLOCK_STEP_S)
    print(f"{live['streams']['real']['samples']} samples came, and {missed} did not.")
    print(f"The clock's step was found to within {1e3 * error_s:.1f} ms.")
    fitted, _ = identify(folder / "run.mcap", twin := load_profile())
    before, after = (score(folder / "other.csv", each).data["pooled"] for each in (twin, fitted))
    is_met = error_s < MAX_STEP_ERROR_S
    for key, most in MAX_SHARE_LEFT.items():
        share = after[key]["rmse"] / before[key]["rmse"]
        print(f"Of the held-out {key} residual, {before[key]['rmse']:.3g}, it leaves {share:.2f}.")
        is_met &= share < most
    return bool(is_met)


def drivers_alone(folder: Path, options: list[str]) -> bool:
    with drivers_on_the_box(folder, options) as (ros, _), printing_cores():
        tour(ros, seed=1, moves=10)
    return True


if __name__ == "__main__":
    runs, *box_options = sys.argv[1:] or ["5"]
    met = []
    for run in [drivers_alone] if runs == "drivers" else [walk_through] * int(runs):
        with TemporaryDirectory() as scratch:
            try:
                met.append(run(Path(scratch), box_options))
            except AssertionError:
                print("The run broke off. Its logs are above.", flush=True)
                met.append(False)
    print(f"{sum(met)} of {len(met)} runs met the bounds.")
    sys.exit(int(not all(met)))
