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
    title = "Numerical sensitivity: the largest change when the step is halved"
    table = Table("model", "run", "step", "TCP", "gap", title=title)
    models = [model for model, results in numerics.items() for _ in results["sensitivity"]]
    rows = [row for results in numerics.values() for row in results["sensitivity"]]
    steps = _column([row["step_s"] for row in rows], "s")
    sizes = (_column([row[k] and row[k]["max_abs"] for row in rows], "m") for k in ("tcp", "gap"))
    for model, row, *cells in zip(models, rows, steps, *sizes, strict=True):
        table.add_row(model, row["run"], *cells)
    return table


def _timing_table(timing: dict[str, Any]) -> Table:
    table = Table("work", "p50", "p95", "worst", "missed deadlines", title="Wall time")
    rows = {name.replace("_", " "): times for name, times in timing.items() if times}
    keys = ("p50_s", "p95_s", "worst_s")
    columns = (_column([times[key] for times in rows.values()], "s") for key in keys)
    for (name, times), *cells in zip(rows.items(), *columns, strict=True):
        missed = f"{times['missed']} of {times['count']}" if times["deadline_s"] else "–"
        table.add_row(name, *cells, missed)
    return table


def _column(values: list[float | None], unit: str) -> list[str]:
    from dvidia_fidelity.report.units import quantities

    return quantities(values, [unit] * len(values))
