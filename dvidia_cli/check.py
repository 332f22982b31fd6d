"""dvidia check"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from dvidia_cli import options
from dvidia_cli.terminal import say

_STYLES = {"error": "red", "warning": "yellow", "note": None}


def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="URDF, xacro, MJCF or USD.")],
    profile: options.ProfileName = None,
    arg: Annotated[
        list[str] | None, Option(metavar="NAME:=VALUE", help="An argument for xacro.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail on warnings too.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    out: Annotated[
        Path | None, Option(metavar="JSON", help="Write the result, for a gate.")
    ] = None,
) -> None:
    """Check robot and scene files for faults that a simulator would silently accept."""
    from dvidia_core.io.json_file import write_json
    from dvidia_hw import InputError
    from dvidia_sim.checks.assets.checker import check_files

    arguments = {}
    for given in arg or ():
        name, separator, arguments[name] = given.partition(":=")
        if not separator:
            raise InputError(given, "is not a valid xacro argument", "write it like ur_type:=ur5e")
    result = check_files(files, options.profile_named(profile), arguments, strict)
    if out:
        write_json(result, out)
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        for file in result["files"]:
            _say_file(file)
    raise Exit(0 if result["passed"] else 1)


def _say_file(file: dict[str, Any]) -> None:
    say(f"{file['file']}: {'passed' if file['passed'] else 'FAILED'} as {file['format']}", "bold")
    for found in file["findings"]:
        line = "{severity} ({check}): {where} {says}; {fix}.".format(**found)
        say(line, _STYLES[found["severity"]])
    for what, reason in file["not_checked"].items():
        say(f"Not checked, {what}: {reason}.")
