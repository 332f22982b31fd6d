"""dvidia doctor"""

import json
from typing import Annotated

from typer import Exit, Option

from dvidia_cli.terminal import console

_STYLES = {"ok": None, "warning": "yellow", "failed": "red"}


def doctor(
    quick: Annotated[
        bool,
        Option("--quick", help="Only compare versions. The launch files run this first."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check Python, ROS, the middleware, graphics and the kernel's cache, and give remedies."""
    from dvidia_cli.installation import machine, python, ros

    findings = [*python.check_versions(), *ros.check_packages()]
    if not quick:
        findings += [python.check_imports(), *ros.check_middleware()]
        findings += [machine.check_graphics(), machine.check_kernel_cache()]
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings], indent=1))
    else:
        for subject, status, message in findings:
            # Not `say`, which imports NumPy. That may be the very thing that is broken.
            console.print(f"[{status}] {subject}: {message}", style=_STYLES[status])
    if any(finding.status == "failed" for finding in findings):
        raise Exit(1)
