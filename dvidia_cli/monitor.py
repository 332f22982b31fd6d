"""dvidia monitor"""

import math
import tempfile
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text
from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import console, say_report

if TYPE_CHECKING:
    from dvidia_fidelity.monitor.diagnostics import Diagnosis
    from dvidia_fidelity.monitor.monitor import Watch


def monitor(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path(
        "out/monitor"
    ),
    profile: Annotated[
        str | None, Option(metavar="P", help="The arm's profile.", show_default="the shadow's")
    ] = None,
    robot: options.Robot = None,
    twin: Annotated[
        str, Option(metavar="NAMESPACE", help="The other side: the shadow, or any second robot.")
    ] = "/twin",
    guards: options.GuardsFile = None,
    thresholds: Annotated[
        Path | None, Option(metavar="YAML", help="When the diagnostics warn.")
    ] = None,
    duration: Annotated[
        float | None, Option(min=0, help="Stop after this many seconds.", show_default="Ctrl-C")
    ] = None,
    tcp_pose_topic: Annotated[
        str | None, Option(help="The robot's PoseStamped topic, such as an outside tracker's.")
    ] = None,
    tcp_frames: options.TcpFrames = None,
    tf_prefix: options.TfPrefix = None,
    effort_unit: options.EffortUnit = None,
) -> None:
    """Compare a robot with its shadow, live, and write the report on exit."""
    options.require_ros("monitor")
    from dvidia_core.guards.loader import load_guards
    from dvidia_fidelity.monitor.estimators import Background, RecentEstimates
    from dvidia_fidelity.monitor.monitor import Watch
    from dvidia_fidelity.monitor.spool import Spool
    from dvidia_fidelity.monitor.thresholds import load_thresholds
    from dvidia_fidelity.nodes import monitor as node
    from dvidia_fidelity.report.document import check_folder
    from dvidia_hw import InputError
    from dvidia_hw.ros.graph import TWIN
    from dvidia_hw.ros.transforms import chain_named

    check_folder(out)
    settings = node.Settings(
        robot=options.robot_namespace(robot),
        twin=options.ros_name(twin),
        tf_prefix=tf_prefix,
        effort_unit=effort_unit,
        tcp_pose_topic=tcp_pose_topic and options.ros_name(tcp_pose_topic),
        tcp=chain_named(tcp_frames) if tcp_frames else None,
        thresholds=load_thresholds(thresholds),
        duration_s=math.inf if duration is None else duration,
    )
    if settings.robot == settings.twin:
        raise InputError(twin, "is named for both sides", "name two namespaces")
    chosen, replayed = options.profile_named(profile) if profile else None, settings.twin == TWIN
    with tempfile.TemporaryFile() as file:
        loaded = load_guards(guards, (chosen or options.profile_named(None)).arm)
        watch = Watch(chosen, loaded, Spool(file), replayed=replayed)
        with (
            closing(Background(RecentEstimates(watch.spool, replayed=replayed))) as background,
            Live(console=console, auto_refresh=False) as live,
        ):

            def show(found: list["Diagnosis"]) -> None:
                live.update(_view(watch, found), refresh=True)

            fault = node.monitor(watch, background, show, settings)
        console.print()
        report = watch.report()
    say_report(report.data, report.write(out))
    if fault:
        raise InputError(fault.where, fault.cause, "the report has what came before")


def _view(watch: "Watch", found: list["Diagnosis"]) -> Group:
    from dvidia_core.errors import one_line
    from dvidia_fidelity.report.units import quantity
    from dvidia_fidelity.scoring.comparison import JOINT_SIGNALS
    from dvidia_hw import JOINTS
    from dvidia_hw.ros.wire import ERROR, STALE, WARN

    totals = watch.comparison.measured()
    samples = max((blocks.rows for blocks in totals.values()), default=0)
    table = Table(
        "joint",
        title=f"RMS residual, {'synthetic robot' if watch.real.synthetic else 'robot'} minus twin",
        caption=f"{samples} samples{', none lately' if found[0].level == STALE else ''}",
    )
    for signal in JOINT_SIGNALS:
        table.add_column(signal.value, justify="right", min_width=11)
    for j, name in enumerate(JOINTS):
        cells = (quantity(totals[s].rmse[j], s.unit) if s in totals else "–" for s in JOINT_SIGNALS)
        table.add_row(name, *cells)
    styles = {WARN: "yellow", ERROR: "red"}
    lines = [
        Text(one_line(f"{d.name}: {d.message}"), styles[d.level])
        for d in found
        if d.level in styles
    ]
    return Group(table, *lines)
