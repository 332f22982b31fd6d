"""dvidia rank"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli.terminal import say

_NAMES = {"mmrv": "MMRV", "pearson": "Pearson", "spearman": "Spearman"}


def rank(
    table: Annotated[
        Path,
        Argument(
            metavar="TABLE",
            help="A table with the columns policy, real and sim. Add trials to get intervals.",
        ),
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    out: Annotated[
        Path | None, Option(metavar="JSON", help="Write the result, for a gate.")
    ] = None,
) -> None:
    """Say how well the twin's success rates rank policies as the robot's do."""
    from dvidia_core.io.json_file import write_json
    from dvidia_skills.gates.ranking import ranking_of

    found = ranking_of(table)
    if out:
        write_json(found, out)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    for key, name in _NAMES.items():
        if found[key] is None:
            say(f"{name}: none, since {found['not_measured'][key]}")
        else:
            line = f"{name}: {found[key]:.5f}"
            if found["intervals"]:
                low, high = found["intervals"][key]
                line += f" (95 %: {low:.3f} to {high:.3f})"
            say(line)
    if found["synthetic"]:
        say("Warning: The table is marked synthetic.", "yellow")
