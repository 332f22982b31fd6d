"""dvidia audit"""

from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Exit, Option

from dvidia_cli import options
from dvidia_cli.terminal import console, say
from dvidia_core import graphics


def audit(
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    world: options.World = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the receipt.")] = Path(
        "out/audit"
    ),
) -> None:
    """Check the model's structure and numerics, time it, and write a receipt."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_sim.checks.audit.receipt import FILE, take_receipt, write_receipt

    check_writable(out / FILE)
    robots = options.robots_named(world, profile, scene)
    receipt = take_receipt(robots.profiles, robots.scene, graphics.offscreen_backend())
    write_receipt(receipt, out / FILE)
    say(f"Embodiment: {receipt['embodiment']['summary']}", "bold")
    for check in receipt["checks"]:
        mark, style = ("ok", None) if check["passed"] else ("FAILED", "red")
        say(f"{mark}: {check['says']}", style)
    console.print(_sensitivity_table(receipt["numerics"]), _timing_table(receipt["timing"]))
    for path, reason in receipt["not_measured"].items():
        say(f"Not measured, {path}: {reason}.", "yellow")
    say(receipt["scope"])
    say(f"Receipt: {out / FILE}", "bold")
    raise Exit(0 if receipt["passed"] else 1)


def _sensitivity_table(numerics: dict[str, Any]) -> Table:
    from dvidia_fidelity.report.units import quantity

    title = "Numerical sensitivity: the largest change when the step is halved"
    table = Table("model", "run", "step", "TCP", "gap", title=title)
    for model, results in numerics.items():
        for row in results["sensitivity"]:
            sizes = (quantity(row[k]["max_abs"], "m") if row[k] else "–" for k in ("tcp", "gap"))
            table.add_row(model, row["run"], quantity(row["step_s"], "s"), *sizes)
    return table


def _timing_table(timing: dict[str, Any]) -> Table:
    from dvidia_fidelity.report.units import quantity

    table = Table("", "p50", "p95", "worst", "missed deadlines", title="Wall time")
    for name, times in timing.items():
        if times:
            missed = f"{times['missed']} of {times['count']}" if times["deadline_s"] else "–"
            cells = (quantity(times[key], "s") for key in ("p50_s", "p95_s", "worst_s"))
            table.add_row(name.replace("_", " "), *cells, missed)
    return table
