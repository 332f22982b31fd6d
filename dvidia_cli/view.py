"""dvidia view"""

import os
from contextlib import closing, suppress
from itertools import chain, dropwhile, takewhile
from math import inf
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import graphics, options
from dvidia_cli.terminal import say

STILL_VIDEO_S = 2.0


@options.reads_recordings
def view(
    read: options.Reader,
    recording: Annotated[
        Path | None, Argument(metavar="[REC]", help="Replay this, with its robot as a ghost.")
    ] = None,
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write .png, .gif or .mp4, with no window.")
    ] = None,
    start: Annotated[float, Option(min=0, max=1e6, help="Begin this many seconds in.")] = 0.0,
    duration: Annotated[float | None, Option(min=0, help="Show this many seconds.")] = None,
    magnify: Annotated[float, Option(min=0, max=1e6, help="Scale the ghost's residual.")] = 1.0,
    size: Annotated[tuple[int, int], Option(min=16, max=4096, metavar="W H")] = (960, 600),
    angles: Annotated[
        tuple[float, float], Option(metavar="AZ EL", help="The camera's, in degrees.")
    ] = (135, -20),
) -> None:
    """Show the twin or a replay in MuJoCo's viewer, or render it to a file."""
    backend = graphics.offscreen_backend() if out else "glfw" if graphics.can_draw("glfw") else None
    os.environ["MUJOCO_GL"] = backend or "disable"
    from dvidia_hw import InputError
    from dvidia_sim import Twin
    from dvidia_sim.viewer import film, frames

    if out:
        film.check_film(out)
    if backend is None:
        if out:
            raise InputError(out, graphics.NO_GRAPHICS, "install Mesa's OSMesa (libosmesa6)")
        raise InputError("view", "cannot open a window here", "write a file with --out")

    twin = Twin(options.profile_named(profile), scene)
    read = read.for_arm(twin.profile.arm)
    shown = frames.replaying(twin, read(recording), magnify) if recording else frames.holding(twin)
    shown = dropwhile(lambda frame: frame.time_s < start, shown)
    if (first := next(shown, None)) is None:
        raise InputError(recording, f"ends before {start:g} s", "give an earlier --start")
    if duration is None:
        duration = STILL_VIDEO_S if out and not recording else inf
    shown = chain([first], takewhile(lambda frame: frame.time_s < start + duration, shown))
    if out:
        with closing(film.rendered(twin, shown, size, angles)) as pictures:
            film.write_film(pictures, out)
        say(f"Wrote {out}")
    else:
        from dvidia_sim.viewer.screen import watch

        with suppress(KeyboardInterrupt):
            watch(twin, shown, angles)
