"""Time and memory for long synthetic bags. `shift.py HOURS...`, by default 1 and 10."""

import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from mcap.writer import Writer

from dvidia_core.traces.targets import TARGETS
from dvidia_hw import Signal, Trace
from dvidia_hw.ros.encoder import encode
from dvidia_hw.ros.wire import NANOSECONDS, definition
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

MAX_MB, MAX_REPORT_MB, SLACK = 500, 10, 1.1
SIDES_HOURS, ROUNDS = 0.5, 3
MEASURED = (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT)
# The kernel's own count of a child would include the parent that it was forked from.
AT_EXIT = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"
DVIDIA = "from dvidia_cli.main import main; main()"
DECODING = """import sys, pathlib
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, raw in reader.messages():
        reader.deserialize(raw, connection.msgtype)"""


def cycle(seed: int | None, **changes: object) -> Trace:
    """Thirty seconds at 500 Hz that end where they began."""
    profile, steps = (
        load_profile("ur5e", **changes),
        np.random.default_rng(0).uniform(-0.6, 0.6, (19, 6)),
    )
    waypoints = np.add(profile.arm.home_rad, [np.zeros(6), *steps, np.zeros(6)])
    return replay(point_to_point(waypoints, 1.1, 0.4, 0.002), profile, seed=seed).where(0, 29.999)


def write_bag(path: Path, hours: float, sides: dict[str, Trace]) -> None:
    """Each namespace's cycle, over and over."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        (writer := Writer(file)).start(profile="ros2")
        channels, messages = {}, []
        for namespace, side in sides.items():
            for time_s, topic, raw in encode(side):
                if (name := topic.under(namespace)) not in channels:
                    schema = writer.register_schema(
                        topic.type, "ros2msg", definition(topic.type).encode()
                    )
                    channels[name] = writer.register_channel(name, "cdr", schema)
                messages.append((round(NANOSECONDS * time_s), channels[name], raw))
        messages.sort()
        for start_ns in range(0, round(3600 * hours) * NANOSECONDS, 30 * NANOSECONDS):
            delays_ns = random.integers(200_000, 400_000, len(messages)).tolist()
            for (since_ns, channel, raw), delay_ns in zip(messages, delays_ns, strict=True):
                stamp_ns = 1_700_000_000 * NANOSECONDS + start_ns + since_ns
                stamped = raw[:4] + struct.pack("<iI", *divmod(stamp_ns, NANOSECONDS)) + raw[12:]
                writer.add_message(channel, stamp_ns + delay_ns, stamped, stamp_ns)
        writer.finish()


def measured(script: str, *words: object) -> tuple[float, float]:
    """A Python process's seconds, and its peak megabytes."""
    started_s = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", AT_EXIT + script, *map(str, words)])
    return time.perf_counter() - started_s, int(printed.split(b"VmHWM:")[1].split()[0]) * 1024 / 1e6


def main(folder: Path, durations_h: list[float]) -> bool:
    bag, robot = folder / "run.mcap", cycle(1, payload={"mass_kg": 0.4})
    score = (DVIDIA, "score", bag, "--profile", "ur5e", "--out", folder / "out")
    write_bag(bag, SIDES_HOURS, {"/": robot.only(*MEASURED), "/sim": cycle(None).only(*MEASURED)})
    rounds = [
        (measured(*score, "--twin", "/sim")[0], measured(DECODING, bag)[0]) for _ in range(ROUNDS)
    ]
    ours_s, theirs_s = np.median(rounds, axis=0)
    print(f"Two sides of {SIDES_HOURS} h take {ours_s:.0f} s, and rosbags alone {theirs_s:.0f} s.")

    rows = []
    print("| Hours | Time for each | Peak memory | Report |\n|---|---|---|---|")
    for hours in durations_h:
        write_bag(bag, hours, {"/": robot.only(*MEASURED, *TARGETS)})
        took_s, peak_mb = measured(*score)
        size_mb = sum(path.stat().st_size for path in (folder / "out").iterdir()) / 1e6
        rows.append((took_s / hours, peak_mb, size_mb))
        print(
            f"| {hours:g} | {took_s / hours:.0f} s | {peak_mb:.0f} MB | {size_mb:.1f} MB |",
            flush=True,
        )
    rate_s, peak_mb, size_mb = np.transpose(rows)
    is_flat = rate_s[-1] < SLACK * rate_s[0] and peak_mb[-1] < SLACK * peak_mb[0]
    return ours_s < theirs_s and is_flat and max(peak_mb) < MAX_MB and max(size_mb) < MAX_REPORT_MB


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch), [*map(float, sys.argv[1:])] or [1, 10]))
