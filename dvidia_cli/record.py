"""dvidia record"""

import math
import re
from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.printing import say


def record(
    out: Annotated[Path, Option(metavar="FILE", help="A new .mcap file.")],
    robot: options.Robot = None,
    source_group: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="One name for runs that are not independent.",
            show_default="a new one",
        ),
    ] = None,
    topic: Annotated[
        list[str] | None, Option(help="Record this too, such as /tf or a tracker's. Repeatable.")
    ] = None,
    duration: Annotated[
        float | None, Option(min=0, help="Stop after this many seconds.", show_default="Ctrl-C")
    ] = None,
) -> None:
    """Record all that scoring needs, with a sidecar on clocks, losses and controller settings."""
    options.require_ros("record")
    from dvidia_hw import InputError
    from dvidia_hw.files.atomic import check_writable
    from dvidia_hw.files.recorder import new_source_group, sidecar_of
    from dvidia_hw.nodes import record as node

    if out.suffix != ".mcap":
        raise InputError(out, "is no name for a bag", "end it in .mcap")
    for path in (out, sidecar_of(out)):
        check_writable(path)
        if path.exists():
            raise InputError(path, "exists already", "name a new file")
    group = source_group or new_source_group()
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:/@+-]{0,199}", group):
        raise InputError(group, "is no name for a source group", "use letters, digits and _.:/@+-")
    others = [options.ros_name(name) for name in topic or ()]
    sidecar = node.record(
        out,
        say,
        robot=options.robot_namespace(robot),
        source_group=group,
        others=others,
        duration_s=math.inf if duration is None else duration,
    )
    stream, kind = (
        sidecar["stream"],
        "synthetic joint states" if sidecar["synthetic"] else "joint states",
    )
    say(
        f"{out}: {stream['samples']} {kind}, {stream['gaps']} gaps, {stream['lost']} messages lost."
    )
    for name in (name for name in others if name not in sidecar["topics"]):
        say(f"Warning: nothing came on {name}.", "yellow")
