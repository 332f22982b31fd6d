"""dvidia excite"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import motion_options, options
from dvidia_cli.terminal import say


def excite(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for a bag of each experiment.")],
    experiments: Annotated[
        list[str] | None,
        Argument(
            help="general, sweep, holding, chirp, steps, gripper, torque_chirp or locked.",
            show_default="the first six",
        ),
    ] = None,
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    joint: Annotated[
        list[str] | None, Option(help="Move only this joint. Repeatable.", show_default="all")
    ] = None,
    speed: motion_options.Speed = None,
    torque: Annotated[
        float | None,
        Option(
            min=0.01,
            max=0.8,
            metavar="SHARE",
            help="Allow torque control, up to this fraction of each joint's maximum torque.",
        ),
    ] = None,
    hardware: motion_options.Hardware = False,
    dry_run: motion_options.DryRun = False,
    seed: options.Seed = None,
    robot: motion_options.Namespace = "/",
    tf_prefix: options.TfPrefix = None,
    topic: Annotated[
        list[str] | None, Option(help="Also record this topic, such as an IMU's.")
    ] = None,
) -> None:
    """Run the bench experiments that `identify` learns most from, and record them."""
    import numpy as np

    from dvidia_core.guards.loader import load_guards
    from dvidia_core.io.atomic import check_writable
    from dvidia_fidelity.experiments.rehearsal import Workspace, chosen, rehearsed
    from dvidia_hw import InputError, write_recording
    from dvidia_hw.recordings.recorder import new_source_group

    loaded = options.profile_named(profile)
    cell = Workspace(
        profile=loaded,
        scene=scene,
        guards=load_guards(guards, loaded.arm),
        speed=speed or 1.0,
        torque=torque,
        joints=joint or (),
        seed=seed,
    )
    names = chosen(experiments or (), cell)
    check_writable(out / "general.mcap")
    if taken := [path for name in names for path in out.glob(f"{name}*.mcap")]:
        raise InputError(taken[0], "exists already", "name another folder")
    if dry_run:
        home_rad = np.array(cell.profile.arm.home_rad)
        for plan, run in [each for name in names for each in rehearsed(name, cell, home_rad)]:
            write_recording(run, path := out / f"{plan.name}.mcap")
            say(f"Wrote {plan.duration_s:.0f} s of synthetic data to {path}")
        return

    permit = motion_options.permit("excite", robot, tf_prefix, hardware, scene, speed)
    from dvidia_fidelity.nodes import excite as node

    others = [options.ros_name(name) for name in topic or ()]
    settings = node.Settings(
        permit=permit, folder=out, source_group=new_source_group(), others=others
    )
    node.excite(names, cell, settings, say)
    say(f"Recordings: {out}", "bold")
