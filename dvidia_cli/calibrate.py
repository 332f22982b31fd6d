"""dvidia calibrate"""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dvidia_cli import options
from dvidia_cli.terminal import say

app = Typer(
    name="calibrate", help="Fit kinematics or the gripper to measurements.", no_args_is_help=True
)
Out = Annotated[Path, Option(metavar="YAML", help="The calibrated profile.")]


@app.command()
def kinematics(
    out: Out,
    poses: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="Joint angles, and the tool's measured poses."),
    ] = None,
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    sigma_m: Annotated[
        float | None,
        Option(min=1e-7, max=0.02, help="The measured positions' uncertainty per axis."),
    ] = None,
    sigma_rad: Annotated[
        float, Option(min=1e-7, max=0.2, help="The measured rotations' uncertainty per axis.")
    ] = 0.002,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Take UR's calibration into a profile, or fit base, tool and joints to measured poses."""
    from dvidia_fidelity.calibration.kinematics import calibrate_kinematics
    from dvidia_fidelity.report.units import quantity
    from dvidia_hw import InputError
    from dvidia_sim.profile.writer import write_profile

    options.check_profile_file(out)
    chosen = options.profile_named(profile, calibration=calibration)
    if poses is None:
        if calibration is None:
            raise InputError("calibrate", "has no input", "give a table of poses or --calibration")
        write_profile(chosen, out)
        return say(f"Profile: {out}", "bold")
    if sigma_m is None:
        raise InputError(poses, "is of unknown accuracy", "give its uncertainty with --sigma-m")
    chosen, found = calibrate_kinematics(poses, chosen, sigma_m, sigma_rad, _warn)
    write_profile(chosen, out)
    if as_json:
        return print(json.dumps(found, indent=2))
    before, after = (
        found[key]["translation"]["rmse"] for key in ("base_and_tool_only", "with_serial")
    )
    kind = "synthetic held-out" if found["synthetic"] else "held-out"
    say(
        f"On {found['held_out_poses']} {kind} poses, "
        f"the tool is {quantity(after, 'm')} RMS from where it was measured, against "
        f"{quantity(before, 'm')} with base and tool alone. The reference's own uncertainty "
        f"accounts for {quantity(found['reference']['translation_m'], 'm')}."
    )
    for name, frame in (("base", "the reference's frame"), ("tool", "tool0")):
        xyz_mm = ", ".join(f"{1e3 * value:.2f}" for value in found[name]["xyz_m"])
        say(f"The {name} is at ({xyz_mm}) mm in {frame}.")
    return say(f"Profile: {out}", "bold")


@app.command()
def gripper(
    table: Annotated[Path, Argument(help="A table of measurements at settings 0 to 255.")],
    out: Out,
    profile: options.ProfileName = None,
) -> None:
    """Fit the gripper's gap, speed, force and delay."""
    from dvidia_fidelity.calibration.gripper import calibrate_gripper
    from dvidia_sim.profile.writer import write_profile

    options.check_profile_file(out)
    chosen, keys = calibrate_gripper(table, options.profile_named(profile), _warn)
    write_profile(chosen, out)
    for key in keys:
        say(f"gripper.{key}: {json.dumps(getattr(chosen.gripper, key))}")
    say(f"Profile: {out}", "bold")


def _warn(sentence: str) -> None:
    from dvidia_core.errors import one_line

    print(f"Warning: {one_line(sentence)}", file=sys.stderr)  # Beside --json too.
