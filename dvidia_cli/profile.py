"""dvidia profile"""

import json
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options


def profile(
    name: Annotated[
        str | None,
        Argument(metavar="[P]", help="A YAML file, a bundled name, or a robot description."),
    ] = None,
    gripper: options.Gripper = None,
    description: options.Description = None,
    tf_prefix: Annotated[str, Option(help="The prefix of the description's joints.")] = "",
) -> None:
    """Print every value of a profile as JSON, and where a description disagrees with it."""
    from dvidia_sim.profile.disagreements import disagreements
    from dvidia_sim.profile.loader import changed

    chosen, warnings = options.profile_named(name, gripper), []
    if description:
        described = changed(chosen, description={"file": description, "tf_prefix": tf_prefix})
        assert described.description is not None
        warnings = list(described.description.notices)
        if described.arm.joint_names == chosen.arm.joint_names:
            found = disagreements(chosen.model_dump(), described.model_dump())
            warnings += [each.sentence for each in found if each.sentence not in warnings]
    print(json.dumps({"profile": chosen.model_dump(mode="json"), "warnings": warnings}, indent=1))
