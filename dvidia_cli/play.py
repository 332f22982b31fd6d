"""dvidia play"""

from contextlib import ExitStack
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import progress_bar, say


@options.reads_recordings
def play(
    read: options.Reader,
    recording: options.Recording,
    profile: Annotated[
        str | None,
        Option(metavar="P", help="The arm's profile.", show_default="the recording's joints"),
    ] = None,
    rate: Annotated[
        float, Option(min=0.01, max=10, help="The speed, as a multiple of real time.")
    ] = 1.0,
    listeners: Annotated[int, Option(min=0, help="Wait for this many subscribers.")] = 1,
    wait: Annotated[float, Option(min=0, help="Start anyway after this many seconds.")] = 5.0,
) -> None:
    """Publish a recording under /replay, where it cannot move or confuse a robot."""
    options.require_ros("play")
    from dvidia_core.traces.stretches import on_disk
    from dvidia_hw.nodes import play as node

    if profile:
        read = read.for_arm(options.profile_named(profile).arm)
    with ExitStack() as stack:
        with progress_bar("Reading") as progress:
            stretches = stack.enter_context(on_disk(read.chunks(recording, progress)))
        outline = stretches.outline
        start_s, end_s = outline.span_s
        kind = "synthetic data" if outline.synthetic else "data"
        say(f"Playing {end_s - start_s:.1f} s of {kind} from {outline.name} under /replay.")
        node.play(stretches, rate, listeners, wait)
