"""The `dvidia` program. Commands import what they need when run, so that help is instant."""

import atexit
import gc
import sys
import traceback
from typing import Annotated

import typer

from dvidia_cli import (
    audit,
    box,
    bundle,
    calibrate,
    check,
    collect,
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

app = typer.Typer(
    help="A MuJoCo twin of robot arms, and a measure of how far it is from the robot.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    doctor.doctor,
    inspect.inspect,
    simulate.simulate,
    score.score,
    identify.identify,
    excite.excite,
    collect.collect,
    train.train,
    sweep.sweep,
    drill.drill,
    run.run,
    rank.rank,
    gate.gate,
    play.play,
    shadow.shadow,
    monitor.monitor,
    record.record,
    rtde.rtde,
    enforce.enforce,
    view.view,
    audit.audit,
    check.check,
    profile.profile,
    serve.serve,
    box.box,
    box.inject,
):
    app.command()(command)
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(export.app, name="export")
app.add_typer(denied.app, name="denied")
app.add_typer(bundle.app, name="bundle")


@app.callback()
def options(
    debug: Annotated[bool, typer.Option("--debug", help="Show an error's traceback.")] = False,
) -> None:
    """List the options that every command takes. `main` reads them, wherever they stand."""


def main() -> None:
    atexit.register(gc.freeze)  # Python would spend 0.4 s on collecting all that was imported.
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
