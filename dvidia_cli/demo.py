"""dvidia demo"""

import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from dvidia_cli import options
from dvidia_cli.terminal import console, progress_bar, say, say_verdict

if TYPE_CHECKING:
    from dvidia_sim import Profile

_DVIDIA = (sys.executable, "-m", "dvidia_cli")


def demo(
    recording: Annotated[
        Path | None, Argument(metavar="[REC]", help="Only score this log, live, with no fit.")
    ] = None,
    profile: options.ProfileName = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path(
        "out/demo"
    ),
) -> None:
    """Measure the twin of a synthetic robot, fit it, and measure it again, live."""
    options.require_ros("demo")
    from dvidia_core.ros_domain import private_graph
    from dvidia_core.traces.targets import TargetCurve
    from dvidia_fidelity.report.document import check_folder
    from dvidia_fidelity.verdicts.next_steps import profile_argument
    from dvidia_hw import read_recording

    check_folder(out)
    twin = options.profile_named(profile)
    if recording:
        TargetCurve.of(read_recording(recording, arm=twin.arm))  # Refuse it here, in one line.
    with ExitStack() as stack:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # to end our children
        stack.callback(signal.signal, signal.SIGTERM, previous)
        environment = stack.enter_context(private_graph())
        has_dashboard = stack.enter_context(_dashboard(profile, environment))
        live = partial(_score_live, out=out, environment=environment, has_dashboard=has_dashboard)
        if recording:
            live(recording, profile)
        else:
            _tell_the_story(twin, profile_argument(profile, twin), out, live)


@contextmanager
def _dashboard(profile: str | None, environment: dict[str, str]) -> Iterator[bool]:
    """Run the dashboard from the start, so that it can be opened in time. Yield whether it runs."""
    from dvidia_sim.profile.loader import DEFAULT_PROFILE

    if find_spec("viser") is None:
        say("To watch this in a browser, install dvidia with its [dashboard] extra.")
        yield False
        return
    command = [*_DVIDIA, "dashboard", "--robot=/replay", f"--profile={profile or DEFAULT_PROFILE}"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            if address := process.stdout.readline().strip():
                say(address, "bold")
                say("Open it now. It shows the robot during the live run, and ends with the demo.")
                console.print()
            yield bool(address)
        finally:
            process.terminate()


def _tell_the_story(
    twin: "Profile", name: str, out: Path, score_live: Callable[[Path, str], None]
) -> None:
    from dvidia_fidelity import identify, score
    from dvidia_fidelity.scoring.changes import NamedScore, compare_scores
    from dvidia_hw import write_recording
    from dvidia_sim import write_profile
    from dvidia_sim.playback.stand_in import stand_in_recording

    say("1. The robot is synthetic: it has more load, friction and delay than the twin.", "bold")
    run = stand_in_recording(twin)
    before = score(run, twin)
    say_verdict(before.data["verdict"] | {"next_step": None})
    say(f"Report: {before.write(out / 'before')}")

    console.print()
    say("2. The twin is fitted to other moves of that robot.", "bold")
    with progress_bar("Fitting") as progress:
        fitted, fit = identify(stand_in_recording(twin, for_fitting=True), twin, progress=progress)
    say(f"Report: {fit.write(out / 'fit')}")
    write_profile(fitted, fitted_file := out / "fitted.yaml")

    console.print()
    say("3. The fitted twin follows the first run, live on ROS 2.", "bold")
    write_recording(run, bag := out / "synthetic_robot.mcap")
    score_live(bag, str(fitted_file.absolute()))

    console.print()
    say("4. This is what the fit has changed.", "bold")
    after = NamedScore.of(fitted_file.name, score(run, fitted_file).data)
    change = compare_scores(NamedScore.of(name, before.data), after)
    say(change.data["verdict"]["sentence"])
    say("This robot has no noise, and obeys the twin's own equations. A physical one leaves more.")
    say(f"Report: {change.write(out / 'compared')}", "bold")
    say("To look through that run at your own pace:")
    say(f"$ {shlex.join(['dvidia', 'dashboard', str(bag), '--profile', name])}", "cyan")


def _score_live(
    recording: Path,
    profile: str | None,
    *,
    out: Path,
    environment: dict[str, str],
    has_dashboard: bool,
) -> None:
    """Run play, shadow and monitor together on this machine. Exit if one of them fails."""
    listeners = "3" if has_dashboard else "2"
    chosen = ["--profile", profile] if profile else []
    # Each is stopped after the one before it, so that the last samples get through.
    commands = [
        ["play", str(recording.absolute()), "--listeners", listeners, "--wait", "120", *chosen],
        ["shadow", "--robot", "/replay", *chosen],
        ["monitor", "--robot", "/replay", "--out", str(out), *chosen],
    ]
    if code := _run_in_a_chain(commands, environment):
        raise Exit(code)


def _run_in_a_chain(commands: list[list[str]], environment: dict[str, str]) -> int:
    """Run until one command ends, stop the rest in order, and return the first failure's code."""
    with ExitStack() as stack:
        running = []
        for arguments in commands:
            complaints = stack.enter_context(tempfile.TemporaryFile("w+"))
            process = subprocess.Popen(
                [*_DVIDIA, *arguments],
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
