"""dvidia demo"""

import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dvidia_cli import options
from dvidia_cli.terminal import say


def demo(
    recording: Annotated[
        Path | None, Argument(metavar="[REC]", help="A log to play in place of the stand-in.")
    ] = None,
    profile: options.ProfileName = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path(
        "out/demo"
    ),
) -> None:
    """Run play, shadow and monitor together on this machine, and write their report."""
    options.require_ros("demo")
    from dvidia_core.ros_domain import private_graph
    from dvidia_core.traces.targets import TargetCurve
    from dvidia_fidelity.report.document import check_folder
    from dvidia_hw import read_recording, write_recording
    from dvidia_sim.playback.stand_in import stand_in_recording

    check_folder(out)
    twin = options.profile_named(profile)
    with tempfile.TemporaryDirectory() as scratch, private_graph() as environment:
        if recording is None:
            say("The robot in this demo is synthetic: a twin with hidden parameter changes.")
            recording = Path(scratch) / "stand_in.mcap"
            write_recording(stand_in_recording(twin), recording)
        else:
            TargetCurve.of(read_recording(recording, arm=twin.arm))  # Refuse it here, in one line.
        chosen = ["--profile", profile] if profile else []
        # Each is stopped after the one before it, so that the last samples get through.
        commands = [
            ["play", str(recording.absolute()), "--listeners", "2", "--wait", "120", *chosen],
            ["shadow", "--robot", "/replay", *chosen],
            ["monitor", "--robot", "/replay", "--out", str(out), *chosen],
        ]
        raise Exit(_run_in_a_chain(commands, environment))


def _run_in_a_chain(commands: list[list[str]], environment: dict[str, str]) -> int:
    """Run until one command ends, stop the rest in order, and return the first failure's code."""
    with ExitStack() as stack:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, previous)
        running = []
        for arguments in commands:
            complaints = stack.enter_context(tempfile.TemporaryFile("w+"))
            process = subprocess.Popen(
                [sys.executable, "-m", "dvidia_cli", *arguments],
                env=environment,
                # The monitor's table has the terminal.
                stdout=None if arguments is commands[-1] else subprocess.DEVNULL,
                stderr=complaints,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            running.append((process, complaints))
        with suppress(KeyboardInterrupt):
            while all(process.poll() is None for process, _ in running):
                time.sleep(0.05)
        # One that has failed comes first: the others would only repeat its complaint.
        for process, complaints in sorted(running, key=lambda entry: not entry[0].poll()):
            process.terminate()
            code = process.wait()
            complaints.seek(0)
            print(complaints.read(), end="", file=sys.stderr)
            if code:
                return code if code > 0 else 128 - code
    return 0
