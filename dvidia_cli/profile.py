"""dvidia profile"""

import json
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options


def profile(
    name: Annotated[
        str | None, Argument(metavar="[P]", help="A YAML file or a bundled name.")
    ] = None,
    gripper: options.Gripper = None,
    description: options.Description = None,
    tf_prefix: Annotated[str, Option(help="Of the description's joints.")] = "",
) -> None:
    """Print every value of a profile as JSON, and where a description disagrees with it."""
    from dvidia_hw.ur.description import read_description
    from dvidia_sim.profile.described import disagreements

    chosen, warnings = options.profile_named(name, gripper), []
    if description:
        warnings = list(disagreements(chosen, read_description(description, tf_prefix)))
    print(json.dumps({"profile": chosen.model_dump(mode="json"), "warnings": warnings}, indent=1))
