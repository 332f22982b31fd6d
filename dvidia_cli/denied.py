"""dvidia denied"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from dvidia_cli import options
from dvidia_cli.terminal import say

app = Typer(
    name="denied",
    help="List, judge and replay the actions that guards denied.",
    no_args_is_help=True,
)
Folder = Annotated[Path, Argument(metavar="DIR", help="The --out of enforce, run or drill.")]


@app.command("list")
def list_command(folder: Folder) -> None:
    """List each denial and its verdict."""
    from dvidia_skills.drills.denials import list_denials

    denials = list_denials(folder)
    for denial in denials:
        stored = denial.verdict()
        verdict = " ".join(filter(None, stored.values())) if stored else "unmarked"
        mark = " (synthetic)" if denial.synthetic else ""
        say(f"{denial.id}: {denial.cause}{mark} [{verdict}]")
    say(f"{len(denials)} denied actions", "bold")


@app.command()
def mark(
    folder: Folder,
    name: Annotated[str, Argument(metavar="ID", help="The denial's id, or the start of it.")],
    verdict: Annotated[
        Literal["right", "wrong"], Argument(help="Whether the guard was right to deny it.")
    ],
    note: Annotated[str, Option(help="The reason for the verdict.")] = "",
) -> None:
    """Say whether the guard was right."""
    from dvidia_skills.drills.denials import find_denial

    denied = find_denial(folder, name)
    denied.mark(verdict, note)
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
    """Replay denials, and check that the current guards deny only those marked right."""
    from dvidia_core.io.json_file import write_json
    from dvidia_skills.drills.denials import (
        REPLAYS_SCHEMA,
        find_denial,
        list_denials,
        replay_denial,
    )

    cell, rows = options.load_cell_rules(profile, guards, playbook), []
    for denied in [find_denial(folder, name) for name in names] if names else list_denials(folder):
        row = replay_denial(denied, cell)
        rows.append(row)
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
        Option(
            metavar="GUARD",
            help="A guard that must activate. Repeat it, in order.",
            show_default="what the current guards do",
        ),
    ] = None,
    profile: options.ProfileName = None,
    guards: options.GuardsFile = None,
    playbook: options.PlaybookFile = None,
) -> None:
    """Keep a recorded failure as a stress case for `dvidia drill`."""
    from dvidia_hw import InputError
    from dvidia_skills.drills.cases import save_recorded_drill
    from dvidia_skills.drills.denials import read_denial
    from dvidia_skills.drills.runner import first_activations

    cell = options.load_cell_rules(profile, guards, playbook)
    read = read.for_arm(cell.profile.arm)
    run = read_denial(failure).evidence() if failure.suffix.lower() == ".json" else read(failure)
    events = cell.activations(run)
    if not (expect or any(map(cell.stops, events))):
        remedy = "add a guard that catches it, or name the guards that should with --expect"
        raise InputError(failure, "sets off no guard that stops the arm", remedy)
    expect = expect or first_activations(events)
    save_recorded_drill(run, expect, about or f"Recorded in {failure.name}.", out)
    say(f"{out} expects {', '.join(expect)}.")
