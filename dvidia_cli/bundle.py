"""dvidia bundle"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from dvidia_cli import options, task_options
from dvidia_cli.terminal import say

app = Typer(
    name="bundle", help="Pack a policy with its evidence, or verify one.", no_args_is_help=True
)


@app.command()
def create(
    policy: task_options.PolicyName,
    gate: Annotated[Path, Option(metavar="DIR", help="The folder that `dvidia gate` wrote.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    task: task_options.OptionalTask = None,
    profile: options.ProfileName = None,
    world: options.World = None,
    scene: options.Scene = None,
) -> None:
    """Pack a policy that its gate did not reject, with its task and its scene."""
    from dvidia_skills.bundles import writer

    decided = writer.read_gate(gate)
    cell = task_options.cell_named(task or decided.bundled_task(), profile, world, scene)
    cell, file = cell.with_policy(policy)
    manifest = writer.create(file, cell, decided, out, is_scene_given=scene is not None)
    if manifest["lacks_scene"]:
        say("Warning: It was swept in another scene. Give --scene to pack that too.", "yellow")
    say(f"Evidence: {manifest['evidence']['outcome']}. SHA-256: {manifest['sha256']}")
    say(f"Bundle: {out}", "bold")


@app.command()
def verify(
    folder: Annotated[Path, Argument(metavar="DIR", help="The bundle.")],
    profile: options.ProfileName = None,
    world: options.World = None,
    embodiment: Annotated[
        Path | None, Option(metavar="YAML", help="The robot's components, if it has no profile.")
    ] = None,
    sha256: Annotated[str | None, Option(help="The hash that `create` printed.")] = None,
) -> None:
    """Check that a bundle is unchanged, and is for this robot. None of it is run."""
    from dvidia_core.embodiment import read_embodiment
    from dvidia_hw import InputError
    from dvidia_sim.model.embodiment import embodiment_of
    from dvidia_skills.bundles import verifier

    if embodiment and (profile or world):
        other = "--profile" if profile else "--world"
        raise InputError(embodiment, f"describes the robot, and so does {other}", "give one")
    if embodiment:
        robot = read_embodiment(embodiment)
    else:
        robot = embodiment_of(options.robots_named(world, profile).profiles)
    manifest, digest, refusals, warnings = verifier.verify(folder, robot, sha256)
    for refusal in refusals:
        say(f"REFUSED: {refusal}", "red")
    if any(manifest.embodiment.differences(robot)) and not (profile or world or embodiment):
        say("Name your robot with --profile or --world.")
    if refusals:
        raise Exit(1)
    for warning in warnings:
        say(f"Warning: {warning}", "yellow")
    states = ", ".join(name for name, has in manifest.evidence.states.items() if has) or "none"
    say(f"{manifest.policy.name} does {manifest.task} on {robot}. SHA-256: {digest}")
    say(f"It is unchanged. Its gate said: {manifest.evidence.outcome}. States: {states}.", "bold")
