"""The `dvidia` program. Commands import what they need when run, so that help is instant."""

import sys
import traceback
from collections.abc import Callable
from typing import Annotated

import typer

from dvidia_cli import (
    audit,
    box,
    bundle,
    calibrate,
    check,
    collect,
    compare,
    compile,
    dashboard,
    demo,
    denied,
    doctor,
    drill,
    enforce,
    excite,
    export,
    gate,
    identify,
    inspect,
    monitor,
    play,
    profile,
    rank,
    record,
    rtde,
    run,
    score,
    serve,
    shadow,
    simulate,
    sweep,
    train,
    view,
)
from dvidia_cli.garbage_collection import spare_imported_modules

app = typer.Typer(
    help="A MuJoCo twin of robot arms, and a measure of how far it is from the robot.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
_SECTIONS: dict[str, list[Callable[..., None] | typer.Typer]] = {
    "Get started": [demo.demo, doctor.doctor, compile.compile, view.view],
    "Measure the twin against a robot": [
        *(record.record, inspect.inspect, score.score, compare.compare, simulate.simulate),
        export.app,
    ],
    "Fit it to your robot": [excite.excite, identify.identify, calibrate.app],
    "Stand in for a robot": [serve.serve, box.box, box.inject],
    "Watch a robot, live": [
        *(shadow.shadow, monitor.monitor, dashboard.dashboard),
        *(rtde.rtde, play.play, enforce.enforce),
    ],
    "Train and test a policy": [collect.collect, train.train, sweep.sweep, drill.drill, run.run],
    "Release it": [rank.rank, gate.gate, denied.app, bundle.app],
    "Check a model": [profile.profile, audit.audit, check.check],
}
for section, commands in _SECTIONS.items():
    for command in commands:
        if isinstance(command, typer.Typer):
            app.add_typer(command, rich_help_panel=section)
        else:
            app.command(rich_help_panel=section)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"dvidia {version('dvidia')}")
        raise typer.Exit


@app.callback()
def options(
    debug: Annotated[bool, typer.Option("--debug", help="Show an error's traceback.")] = False,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """List the program's own options. `main` reads `--debug`, wherever it stands."""


def main() -> None:
    spare_imported_modules()
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    try:
        app(arguments, prog_name="dvidia")
    except Exception as error:
        from dvidia_core.errors import DvidiaError

        if not isinstance(error, DvidiaError):
            raise
        if "--debug" in sys.argv:
            _print_with_causes(error)
        print(f"dvidia: {error}", file=sys.stderr)
        sys.exit(2)


def _print_with_causes(error: BaseException) -> None:
    """Print the traceback, with those that `raise ... from None` would hide."""
    cause: BaseException | None = error
    while cause:
        cause.__suppress_context__ = False
        cause = cause.__cause__ or cause.__context__
    traceback.print_exception(error)
