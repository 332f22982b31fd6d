"""What the dashboard costs the monitor at 500 Hz, with a browser that is closed, open or frozen.

The robot is synthetic. It needs Chromium on the PATH.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import live
import numpy as np
from release import ratio

from dvidia_core.ros_domain import private_graph

ROUNDS, SETTLING_S, MAX_RATIO = 3, 5.0, 1.15
ALONE = "no dashboard"
_CHROMIUM = ["--headless", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
_CHROMIUM += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
_CHROMIUM += ["--no-sandbox"] if os.geteuid() == 0 else []


def started(
    stack: ExitStack, *words: str, stdout: int = subprocess.DEVNULL
) -> subprocess.Popen[str]:
    process = subprocess.Popen(
        [sys.executable, "-m", "dvidia_cli", *words], stdout=stdout, text=True
    )
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process


def cores(pids: list[int]) -> np.ndarray:
    """Return what each process takes over one lap of the robot, without its children."""

    def used_s() -> np.ndarray:
        stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
        return np.array([int(f[11]) + int(f[12]) for f in stats]) / os.sysconf("SC_CLK_TCK")

    time.sleep(SETTLING_S)
    before_s = used_s()
    time.sleep(live.LAP_S)
    return (used_s() - before_s) / live.LAP_S


def one_round(monitor: int, note: Callable[[str, np.ndarray], None]) -> None:
    note(ALONE, cores([monitor]))
    with ExitStack() as stack:
        dashboard = started(stack, "dashboard", "--robot=/a", "--port=0", stdout=subprocess.PIPE)
        assert dashboard.stdout
        address, pids = dashboard.stdout.readline().split()[-1], [monitor, dashboard.pid]
        note("closed", cores(pids))
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        command = ["nice", shutil.which("chromium") or "chromium", *_CHROMIUM]
        command += [f"--user-data-dir={folder}", "--remote-debugging-port=0", address]
        browser = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
        stack.callback(os.killpg, browser.pid, signal.SIGKILL)
        time.sleep(SETTLING_S)
        note("open", cores(pids))
        os.killpg(browser.pid, signal.SIGSTOP)
        note("frozen", cores(pids))


def main() -> int:
    found: dict[str, list[np.ndarray]] = defaultdict(list)
    with private_graph() as environment, tempfile.TemporaryDirectory() as folder:
        os.environ.update(environment)
        with ExitStack() as stack:
            monitor = started(stack, "monitor", "--robot=/a", f"--out={folder}")
            started(stack, "shadow", "--robot=/a")
            robot = subprocess.Popen([sys.executable, live.__file__, "3600", "send", "/a"])
            stack.callback(robot.kill)
            time.sleep(2 * SETTLING_S)
            for _ in range(ROUNDS):
                one_round(monitor.pid, lambda case, used: found[case].append(used))
        streams = json.loads(Path(folder, "report.json").read_text())["streams"]

    alone, ratios = [used[0] for used in found.pop(ALONE)], {}
    for case, rounds in found.items():
        monitors, dashboards = np.transpose(rounds)
        ratios[case] = ratio(
            f"The monitor, browser {case}", [*zip(monitors, alone, strict=True)], "core"
        )
        print(f"  The dashboard took {np.median(dashboards):.2f} of a core.")
    print(f"Messages lost: {(lost := sum(side['lost'] for side in streams.values()))}")
    return int(
        lost > 0 or ratios["closed"] > MAX_RATIO or ratios["frozen"] > MAX_RATIO * ratios["open"]
    )


if __name__ == "__main__":
    sys.exit(main())
