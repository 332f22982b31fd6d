"""The live nodes at 500 Hz: lost messages, memory, processor time and the age of residuals.

Usage: live.py [SECONDS] [shadow|pair|CHECKOUT]. `shadow` is a robot and the real shadow. `pair` is
two robots, each with its own commands. The robots are synthetic, and send ready-made messages.
With a checkout of another release, its nodes and ours take turns at `shadow`.
"""

import json
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np
from release import HERE, importing, ratio

from dvidia_core.ros_domain import private_graph

MAX_CORES, MAX_AGE_S, MAX_GROWTH = 0.6, 0.05, 1.02
ROUNDS, MAX_SHARE_OF_RELEASE = 3, 0.5
LAP_S, SETTLING_S = 10.0, 90.0  # The monitor's window takes a minute to fill.


def send(namespaces: list[str], duration_s: float) -> None:
    from dvidia_hw import Signal
    from dvidia_hw.nodes.session import ros_session
    from dvidia_hw.nodes.streams import Outlet
    from dvidia_hw.ros import graph
    from dvidia_hw.ros.encoder import encode, encode_provenance, topics_of
    from dvidia_sim import load_profile
    from dvidia_sim.playback.stand_in import stand_in_recording

    lap = stand_in_recording(load_profile()).where(end_s=LAP_S - 1e-4).without(Signal.RTDE_WRENCH)
    encoded = [
        (round(1e9 * time_s), topic, raw[:4], raw[12:]) for time_s, topic, raw in encode(lap)
    ]
    with ros_session("robots") as session:
        outlets = [Outlet(session.node, n, [graph.PROVENANCE, *topics_of(lap)]) for n in namespaces]
        for outlet in outlets:
            outlet.publish(graph.PROVENANCE, encode_provenance(lap))
        while min(outlet.listeners() for outlet in outlets) < 3 - len(outlets):
            time.sleep(0.1)
        time.sleep(4)
        first_ns = time.time_ns()
        for turn in range(round(duration_s / LAP_S)):
            for since_ns, topic, head, tail in encoded:
                stamp_ns = first_ns + turn * round(1e9 * LAP_S) + since_ns
                if (early_ns := stamp_ns - time.time_ns()) > 0:
                    time.sleep(early_ns / 1e9)
                for outlet in outlets:
                    outlet.publish(
                        topic, head + struct.pack("<iI", *divmod(stamp_ns, 10**9)) + tail
                    )
        time.sleep(1)


def usage(pid: int) -> tuple[float, float]:
    """Processor seconds of a process and its children, and its own resident megabytes."""
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    fields = [Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in family]
    seconds = sum(int(f[11]) + int(f[12]) for f in fields) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[0][21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def watch(robots: subprocess.Popen[bytes], pids: list[int]) -> tuple[np.ndarray, np.ndarray, int]:
    """Each joint residual's age, the processes' usage every second, and the residuals lost."""
    from dvidia_fidelity.monitor import messages
    from dvidia_hw.nodes.listener import Listener
    from dvidia_hw.nodes.session import ros_session

    ages_s, usages = [], []
    with ros_session("onlooker") as session:
        listener = Listener(session.node, "/", messages.TOPICS)
        for turn in count():
            for _, topic, heard in listener.take():
                for raw, arrival_ns in heard if topic == messages.JOINT_RESIDUALS else ():
                    sec, nanosec = struct.unpack_from("<iI", raw, 4)
                    ages_s.append((arrival_ns - sec * 10**9 - nanosec) / 1e9)
            if ages_s and turn % 10 == 0:
                usages.append([(time.monotonic(), *usage(pid)) for pid in pids])
            if robots.poll() is not None:
                return np.array(ages_s), np.array(usages), sum(listener.lost.values())
            time.sleep(0.1)
    raise AssertionError


def measure(duration_s: float, case: str, checkout: Path = HERE) -> tuple[bool, np.ndarray]:
    """Return whether the bounds were kept, and the cores that each node took."""
    namespaces = ["/a"] if case == "shadow" else ["/a", "/b"]
    with private_graph() as environment, tempfile.TemporaryDirectory() as folder:
        os.environ.update(environment)
        commands = [["monitor", "--robot=/a", f"--out={folder}", *["--twin=/b"] * (case == "pair")]]
        commands += [["shadow", "--robot=/a"]] * (case == "shadow")
        nodes = [
            subprocess.Popen(
                [sys.executable, "-P", "-m", "dvidia_cli", *words],
                stdout=subprocess.DEVNULL,
                env=importing(checkout),
            )
            for words in commands
        ]
        robots = subprocess.Popen([sys.executable, __file__, str(duration_s), "send", *namespaces])
        try:
            ages_s, usages, lost = watch(robots, [node.pid for node in nodes])
        finally:
            for process in (robots, *nodes[::-1]):
                process.send_signal(signal.SIGINT)
                process.wait()
        streams = json.loads(Path(folder, "report.json").read_text())["streams"]

    sent = round(500 * LAP_S) * round(duration_s / LAP_S)
    lost += sum(side["lost"] + abs(sent - side["samples"]) for side in streams.values())
    spent = usages[-1] - usages[0]
    cores = spent[:, 1] / spent[:, 0]
    settled_mb = usages[int(min(SETTLING_S, duration_s / 2)) :, :, 2]
    first_mb, last_mb = (np.median(part, axis=0) for part in (settled_mb[:30], settled_mb[-30:]))
    middle_s, p95_s, most_s = np.percentile(ages_s, [50, 95, 100])
    print(f"{case}, {duration_s:.0f} s: {len(ages_s)} of {sent} residuals, {lost} messages lost")
    print(
        f"Age: median {1e3 * middle_s:.0f} ms, p95 {1e3 * p95_s:.0f} ms, most {1e3 * most_s:.0f} ms"
    )
    for words, core, first, last in zip(commands, cores, first_mb, last_mb, strict=True):
        print(f"{words[0]}: {core:.2f} of a core, {first:.0f} MB and then {last:.0f} MB")
    grew = (last_mb > MAX_GROWTH * first_mb).any()
    return not (lost or grew or cores[0] > MAX_CORES or p95_s > MAX_AGE_S), cores


def main(duration_s: float, case: str) -> int:
    if case in ("shadow", "pair"):
        return int(not measure(duration_s, case)[0])
    rounds = [
        [measure(duration_s, "shadow", checkout)[1] for checkout in (HERE, Path(case))]
        for _ in range(ROUNDS)
    ]
    shares = [
        ratio(node, [(ours[i], theirs[i]) for ours, theirs in rounds], "core")
        for i, node in enumerate(("monitor", "shadow"))
    ]
    return int(max(shares) > MAX_SHARE_OF_RELEASE)


if __name__ == "__main__":
    seconds, chosen, *names = *sys.argv[1:], *("600", "shadow")[len(sys.argv) - 1 :]
    sys.exit(send(names, float(seconds)) if chosen == "send" else main(float(seconds), chosen))
