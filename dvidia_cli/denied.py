"""dvidia denied"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from dvidia_cli import options
from dvidia_cli.terminal import say

app = Typer(help="The actions that guards have denied.", no_args_is_help=True)
Folder = Annotated[Path, Argument(metavar="DIR", help="The --out of enforce, run or drill.")]


@app.command("list")
def listed(folder: Folder) -> None:
    """Each denial, and what it was marked."""
    from dvidia_skills.drills.library import library

    for each in (every := library(folder)):
        found = each.verdict()
        verdict = " ".join(filter(None, found.values())) if found else "unmarked"
        say(f"{each.id}: {each.cause}{' (synthetic)' * each.synthetic} [{verdict}]")
    say(f"{len(every)} denied actions", "bold")


@app.command()
def mark(
    folder: Folder,
    name: Annotated[str, Argument(metavar="ID", help="The denial's id, or the start of it.")],
    verdict: Annotated[Literal["right", "wrong"], Argument(help="Whether it should be denied.")],
    note: Annotated[str, Option(help="Why.")] = "",
) -> None:
    """Say whether the guard was right."""
    from dvidia_skills.drills.library import denied_named

    (denied := denied_named(folder, name)).mark(verdict, note)
    say(f"{denied.id} is marked {verdict}.")


@app.command()
def replay(
    folder: Folder,
    names: Annotated[list[str] | None, Argument(metavar="[ID]...", show_default="all")] = None,
    profile: options.ProfileName = None,
    guards: options.GuardsFile = None,
    playbook: options.PlaybookFile = None,
    out: Annotated[
        Path | None, Option(metavar="JSON", help="Keep the results, for a gate.")
    ] = None,
) -> None:
    """Run them past today's guards. Right ones must be denied again, and wrong ones not."""
    from dvidia_core.io.json_file import write_json
    from dvidia_skills.drills.library import REPLAYS_SCHEMA, denied_named, library, replayed

    cell, rows = options.cell_named(profile, guards, playbook), []
    for denied in [denied_named(folder, name) for name in names] if names else library(folder):
        rows.append(row := replayed(denied, cell))
        word = {True: "ok", False: "FAILED", None: "not judged"}[row["passed"]]
        line = f"{word}: {denied.id} ({row['verdict'] or 'unmarked'}): {row['says']}"
        say(line, "red" if row["passed"] is False else None)
    if out:
        write_json(
            {"schema": REPLAYS_SCHEMA, "guards_sha256": cell.guards.sha256, "replays": rows}, out
        )
    raise Exit(int(any(row["passed"] is False for row in rows)))


@app.command()
@options.reads_recordings
def keep(
    read: options.Reader,
    failure: Annotated[Path, Argument(metavar="REC", help="A recording, or a denial's JSON.")],
    out: Annotated[Path, Option(metavar="YAML", help="The new drill. Its bag goes beside it.")],
    about: Annotated[str | None, Option(help="What went wrong.")] = None,
    expect: Annotated[
        list[str] | None,
        Option(metavar="GUARD", help="Repeatable, in order.", show_default="as today's guards do"),
    ] = None,
    profile: options.ProfileName = None,
    guards: options.GuardsFile = None,
    playbook: options.PlaybookFile = None,
) -> None:
    """Keep a recorded failure as a stress case for `dvidia drill`."""
    from dvidia_hw import InputError
    from dvidia_skills.drills.cases import add_case
    from dvidia_skills.drills.library import read_denied
    from dvidia_skills.drills.runner import first_activations

    run = read_denied(failure).evidence() if failure.suffix.lower() == ".json" else read(failure)
    cell = options.cell_named(profile, guards, playbook)
    events = cell.activations(run)
    if not (expect or any(map(cell.stops, events))):
        remedy = "add a guard that catches it, or name the guards that should with --expect"
        raise InputError(failure, "sets off no guard that stops the arm", remedy)
    expect = expect or first_activations(events)
    add_case(run, expect, about or f"Recorded in {failure.name}.", out)
    say(f"{out} expects {', '.join(expect)}.")
