"""dvidia audit"""

from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Exit, Option

from dvidia_cli import graphics, options
from dvidia_cli.terminal import console, say


def audit(
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the receipt.")] = Path(
        "out/audit"
    ),
) -> None:
    """Check the model's structure and numerics, time it, and write a receipt."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_sim.checks.audit.receipt import FILE, take_receipt, write_receipt

    check_writable(out / FILE)
    receipt = take_receipt(options.profile_named(profile), scene, graphics.offscreen_backend())
    write_receipt(receipt, out / FILE)
    for check in receipt["checks"]:
        mark, style = ("ok", None) if check["passed"] else ("FAILED", "red")
        say(f"{mark}: {check['says']}", style)
    console.print(_sensitivity(receipt["numerics"]), _timing(receipt["timing"]))
    for path, reason in receipt["not_measured"].items():
        say(f"Not measured, {path}: {reason}.", "yellow")
    say(receipt["scope"])
    say(f"Receipt: {out / FILE}", "bold")
    raise Exit(0 if receipt["passed"] else 1)


def _sensitivity(numerics: dict[str, Any]) -> Table:
    from dvidia_fidelity.report.units import quantity

    title = "Numerical sensitivity: the largest change when the step is halved"
    table = Table("model", "run", "step", "TCP", "gap", title=title)
    for model, results in numerics.items():
        for row in results["sensitivity"]:
            sizes = (row[k] and quantity(row[k]["max_abs"], "m") for k in ("tcp", "gap"))
            table.add_row(
                model, row["run"], quantity(row["step_s"], "s"), *(s or "–" for s in sizes)
            )
    return table


def _timing(timing: dict[str, Any]) -> Table:
    from dvidia_fidelity.report.units import quantity

    table = Table("", "p50", "p95", "worst", "missed deadlines", title="Wall time")
    for name, t in timing.items():
        if t:
            missed = f"{t['missed']} of {t['count']}" if t["deadline_s"] else "–"
            times = (quantity(t[key], "s") for key in ("p50_s", "p95_s", "worst_s"))
            table.add_row(name.replace("_", " "), *times, missed)
    return table
