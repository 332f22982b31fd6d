"""dvidia play"""

from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import say


@options.reads_recordings
def play(
    read: options.Reader,
    recording: options.Recording,
    profile: Annotated[
        str | None,
        Option(metavar="P", help="The arm's profile.", show_default="the recording's joints"),
    ] = None,
    rate: Annotated[float, Option(min=0.01, max=10, help="Speed, against real time.")] = 1.0,
    listeners: Annotated[int, Option(min=0, help="Start when this many subscribe.")] = 1,
    wait: Annotated[float, Option(min=0, help="Start anyway after this many seconds.")] = 5.0,
) -> None:
    """Publish a recording under /replay, where it cannot move or confuse a robot."""
    options.require_ros("play")
    from dvidia_hw.nodes import play as node

    if profile:
        read = read.for_arm(options.profile_named(profile).arm)
    trace = read(recording)
    start_s, end_s = trace.span_s
    kind = "synthetic data" if trace.synthetic else "data"
    say(f"Playing {end_s - start_s:.1f} s of {kind} from {trace.name} under /replay.")
    node.play(trace, rate, listeners, wait)
