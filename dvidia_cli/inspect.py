"""dvidia inspect"""

import json
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import progress_bar, say, say_warnings


@options.reads_recordings
def inspect(
    read: options.Reader,
    recording: options.Recording,
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what a recording holds, and what is odd about it."""
    from dvidia_core.traces.inspection import Inspection
    from dvidia_core.traces.windows import with_last
    from dvidia_sim.profile.schema import screen_for

    chosen = options.profile_named(profile, calibration=calibration)
    inspection, screen = Inspection(chosen.arm), screen_for(chosen)
    with progress_bar("Reading") as progress:
        for chunk, is_last in with_last(read.for_arm(chosen.arm).chunks(recording, progress)):
            inspection.add(screen.apply(chunk), last=is_last)
    found = inspection.summary()
    if as_json:
        print(json.dumps(found, indent=2))
        return
    rate = f" at {found['rate_hz']:.4g} Hz" if found["rate_hz"] else ""
    say(found["recording"], "bold")
    say(f"Samples: {found['samples']}{rate}, {found['duration_s']:.2f} s")
    say(f"Joints: {', '.join(found['joints'])}")
    say(f"Signals: {', '.join(f'{name} ({unit})' for name, unit in found['signals'].items())}")
    basis = "marked synthetic" if found["synthetic"] else "judged from the data"
    say(f"Provenance: {found['provenance']} ({basis})")
    if fit := found["kinematics"]:
        tool_mm = ", ".join(f"{1e3 * value:.1f}" for value in fit["tool_xyz_m"])
        say(f"TCP: ({tool_mm}) mm in tool0, if the arm is a {fit['arm']}")
        if fit["median_error_m"] is not None:
            say(f"Kinematics: {1e3 * fit['median_error_m']:.3g} mm from the logged pose (median)")
    say_warnings(found["warnings"])
