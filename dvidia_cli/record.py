"""dvidia record"""

import math
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import say


def record(
    out: Annotated[Path, Option(metavar="FILE", help="A new .mcap file, or with --rtde a .csv.")],
    robot: options.Robot = None,
    profile: Annotated[
        str | None, Option(metavar="P", help="The arm's profile.", show_default="a UR's joints")
    ] = None,
    tf_prefix: options.TfPrefix = None,
    source_group: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A name to share among runs that are not independent of each other.",
            show_default="a new one",
        ),
    ] = None,
    topic: Annotated[
        list[str] | None, Option(help="Also record this topic, such as /tf. Repeatable.")
    ] = None,
    duration: Annotated[
        float | None, Option(min=0, help="Stop after this many seconds.", show_default="Ctrl-C")
    ] = None,
    rtde: Annotated[
        str | None,
        Option(metavar="HOST", help="Record from this controller over RTDE, with no ROS."),
    ] = None,
) -> None:
    """Record all that scoring needs, with a sidecar on clocks, losses and controller settings."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_hw import InputError
    from dvidia_hw.recordings.recorder import check_name, new_source_group, sidecar_of

    if out.suffix not in ((".mcap", ".csv") if rtde else (".mcap",)):
        raise InputError(
            out, "is not a valid name for a bag", "end it in .mcap, or with --rtde in .csv"
        )
    for path in (out, sidecar_of(out)):
        check_writable(path)
        if path.exists():
            raise InputError(path, "exists already", "name a new file")
    group = check_name(source_group or new_source_group(), "a source group")
    duration_s = math.inf if duration is None else duration
    if not rtde:
        _from_ros(out, robot, group, topic or [], duration_s, profile, tf_prefix)
    elif robot or topic or profile or tf_prefix:
        remedy = "leave out --robot, --topic, --profile and --tf-prefix"
        raise InputError("--rtde", "reads no topics", remedy)
    elif source_group and out.suffix == ".csv":
        raise InputError(out, "has no place for a source group", "end it in .mcap")
    else:
        _from_rtde(out, rtde, group, duration_s)


def _from_ros(
    out: Path,
    robot: str | None,
    group: str,
    topics: list[str],
    for_s: float,
    profile: str | None,
    tf_prefix: str | None,
) -> None:
    options.require_ros("record")
    from dvidia_hw.nodes import record as node

    others, robot = [*map(options.ros_name, topics)], options.robot_namespace(robot)
    arm = options.profile_named(profile).arm if profile else None
    sidecar = node.record(
        out,
        say,
        robot=robot,
        source_group=group,
        others=others,
        duration_s=for_s,
        arm=arm,
        tf_prefix=tf_prefix,
    )
    stream = sidecar["stream"]
    lost = "an unknown number of" if stream["lost"] is None else stream["lost"]
    say(f"{out}: {_counted(stream, sidecar['synthetic'])}, {lost} messages lost.")
    if not stream["samples"]:
        say("Warning: no single arm was recognised; see --profile and --tf-prefix.", "yellow")
    for name in (name for name in others if name not in sidecar["topics"]):
        say(f"Warning: nothing came on {name}.", "yellow")


def _from_rtde(out: Path, host: str, group: str, for_s: float) -> None:
    from dvidia_hw.ur.rtde_client import RtdeReader
    from dvidia_hw.ur.rtde_recorder import record_rtde

    reader = RtdeReader(host)
    end_s, is_stopping = time.monotonic() + for_s, options.ending_by_signal()
    say(f"Recording {host} to {out}. Ctrl-C ends it.")
    stream = record_rtde(reader, out, group, lambda: time.monotonic() < end_s and not is_stopping())
    say(f"{out}: {_counted(stream, reader.is_synthetic)}, {stream['dropped']} packets missed.")


def _counted(stream: dict[str, int | None], synthetic: bool) -> str:
    kind = "synthetic joint states" if synthetic else "joint states"
    return f"{stream['samples']} {kind}, {stream['gaps']} gaps"
