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

from dvidia_cli import arm_choice, options
from dvidia_cli.terminal import console, say_report

if TYPE_CHECKING:
    from dvidia_fidelity.monitor.diagnostics import Diagnosis
    from dvidia_fidelity.monitor.monitor import Monitor


def monitor(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for the report.", show_default="out/monitor[/NAME]"),
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="P", help="The arm's profile.", show_default="the shadow's")
    ] = None,
    world: options.World = None,
    robot: options.Robot = None,
    twin: Annotated[
        str | None,
        Option(
            metavar="NAMESPACE",
            help="The other side: the shadow, or any second robot.",
            show_default="/twin[/NAME]",
        ),
    ] = None,
    guards: options.GuardsFile = None,
    thresholds: options.Thresholds = None,
    duration: Annotated[
        float | None, Option(min=0, help="Stop after this many seconds.", show_default="Ctrl-C")
    ] = None,
    tcp_pose_topic: Annotated[
        str | None, Option(help="The robot's PoseStamped topic, such as an outside tracker's.")
    ] = None,
    tcp_frames: options.TcpFrames = None,
    tf_prefix: options.TfPrefix = None,
    effort_unit: options.EffortUnit = None,
    name: arm_choice.Name = None,
) -> None:
    """Compare a robot with its shadow, live, and write the report on exit."""
    options.require_ros("monitor")
    from dvidia_core.guards.loader import load_guards
    from dvidia_core.io.spool import Spool
    from dvidia_core.neighbours import Neighbour
    from dvidia_fidelity.monitor.estimators import Background, RecentEstimates
    from dvidia_fidelity.monitor.monitor import Monitor
    from dvidia_fidelity.monitor.thresholds import load_thresholds
    from dvidia_fidelity.nodes import monitor as node
    from dvidia_fidelity.report.document import check_folder
    from dvidia_hw import InputError
    from dvidia_hw.ros.graph import TWIN, is_twin
    from dvidia_hw.ros.instance import Instance
    from dvidia_hw.ros.transforms import chain_named

    chosen, neighbours = None, tuple[Neighbour, ...]()
    if profile or world:
        arm = arm_choice.choose_arm(world, tf_prefix, profile)
        chosen, tf_prefix, name = arm.profile, arm.tf_prefix, arm.name if name is None else name
        neighbours = arm.neighbours
    instance = Instance(name or "")
    twin = twin or instance.namespace(TWIN)
    check_folder(out := out or Path("out/monitor", instance.name))
    settings = node.Settings(
        instance=instance,
        robot=options.robot_namespace(robot),
        twin=options.ros_name(twin),
        tf_prefix=tf_prefix,
        effort_unit=effort_unit,
        tcp_pose_topic=tcp_pose_topic and options.ros_name(tcp_pose_topic),
        tcp=chain_named(tcp_frames) if tcp_frames else None,
        thresholds=load_thresholds(thresholds, instance.identifier(node.NODE_NAME)),
        duration_s=math.inf if duration is None else duration,
    )
    if settings.robot == settings.twin:
        raise InputError(twin, "is named for both sides", "name two namespaces")
    replayed = is_twin(settings.twin)
    with tempfile.TemporaryFile() as file:
        loaded_guards = load_guards(guards, (chosen or options.profile_named(None)).arm, neighbours)
        running = Monitor(chosen, loaded_guards, Spool(file), replayed=replayed)
        with (
            closing(Background(RecentEstimates(running.spool, replayed=replayed))) as background,
            Live(console=console, auto_refresh=False) as live,
        ):

            def show(found: list["Diagnosis"]) -> None:
                live.update(_view(running, found), refresh=True)

            fault = node.run(running, background, show, settings)
        console.print()
        report = running.report(profile)
    say_report(report.data, report.write(out))
    if fault:
        raise InputError(fault.where, fault.cause, "the report has what came before")


def _view(running: "Monitor", found: list["Diagnosis"]) -> Group:
    from dvidia_core.errors import one_line
    from dvidia_fidelity.report.units import quantities
    from dvidia_fidelity.scoring.joints import unit_of
    from dvidia_hw.ros.wire import ERROR, STALE, WARN

    totals, signals = running.comparison.measured(), running.comparison.joint_signals
    arm = running.profile.arm
    samples = max((blocks.rows for blocks in totals.values()), default=0)
    robot = "synthetic robot" if running.real.synthetic else "robot"
    table = Table(
        "joint",
        title=f"RMS residual, {robot} minus twin",
        caption=f"{samples} samples{'; the stream has ended' if found[0].level == STALE else ''}",
    )
    columns = []
    for signal in signals:
        table.add_column(signal.value, justify="right", min_width=11)
        errors = totals[signal].rmse.tolist() if signal in totals else [None] * arm.joint_count
        units = [unit_of(arm, j, signal.unit) for j in range(arm.joint_count)]
        columns.append(quantities(errors, units))
    for name, *cells in zip(arm.joint_names, *columns, strict=True):
        table.add_row(Text(one_line(name)), *cells)
    styles = {WARN: "yellow", ERROR: "red"}
    lines = [
        Text(one_line(f"{d.name}: {d.message}"), styles[d.level])
        for d in found
        if d.level in styles
    ]
    return Group(table, *lines)
