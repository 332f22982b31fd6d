"""dvidia monitor"""

import math
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.live import Live
from rich.table import Table
from typer import Option

from dvidia_cli import options
from dvidia_cli.printing import console, say_report

if TYPE_CHECKING:
    from dvidia_fidelity.watching import Status


def monitor(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path(
        "out/monitor"
    ),
    profile: Annotated[
        str | None, Option(metavar="P", help="The arm's profile.", show_default="the shadow's")
    ] = None,
    robot: options.Robot = None,
    duration: Annotated[
        float | None, Option(min=0, help="Stop after this many seconds.", show_default="Ctrl-C")
    ] = None,
    tf_prefix: options.TfPrefix = None,
    effort_unit: options.EffortUnit = None,
) -> None:
    """Compare a robot with its shadow, live, and write the report on exit."""
    options.require_ros("monitor")
    from dvidia_fidelity.nodes import monitor as node
    from dvidia_fidelity.report.document import check_folder
    from dvidia_fidelity.watching import Watch

    check_folder(out)
    namespace = options.robot_namespace(robot)
    with tempfile.TemporaryFile() as spool:
        watch = Watch(options.profile_named(profile) if profile else None, spool)
        with Live(console=console, auto_refresh=False) as live:
            node.monitor(
                watch,
                lambda status: live.update(_table(status), refresh=True),
                robot=namespace,
                tf_prefix=tf_prefix,
                effort_unit=effort_unit,
                duration_s=math.inf if duration is None else duration,
            )
        console.print()
        report = watch.report()
    say_report(report.data, report.write(out))


def _table(status: "Status") -> Table:
    from dvidia_fidelity.report.units import quantity
    from dvidia_fidelity.residuals.comparison import JOINT_SIGNALS

    table = Table(
        "joint",
        title=f"RMS residual, {'synthetic robot' if status.synthetic else 'robot'} minus twin",
        caption=f"{status.samples} samples{', none lately' if status.stale else ''}",
    )
    for signal in JOINT_SIGNALS:
        table.add_column(signal.value, justify="right", min_width=11)
    for name, joint in status.joints.items():
        cells = (quantity(joint.rmse[s], s.unit) if s in joint.rmse else "–" for s in JOINT_SIGNALS)
        table.add_row(name, *cells)
    return table
