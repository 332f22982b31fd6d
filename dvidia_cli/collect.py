"""dvidia collect"""

from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from dvidia_cli import options, task_options
from dvidia_cli.terminal import progress_bar, say

DEVICES = ("keyboard", "gamepad")


@options.locks_out_folder
def collect(
    source: Annotated[
        str,
        Argument(metavar="SOURCE", help="teacher, another policy, keyboard or gamepad."),
    ],
    task: task_options.TaskName,
    out: Annotated[Path, Option(metavar="DIR", help="The dataset. One that is there is added to.")],
    episodes: Annotated[int, Option(min=1, max=99_999, help="How many to add.")] = 50,
    group: task_options.Group = "training",
    noise: Annotated[
        float, Option(min=0, max=2, help="Disturb each action by this share, to show recoveries.")
    ] = 0.0,
    action: Annotated[
        Literal["joint"] | None,
        Option(help="Store the joint setpoints as the actions.", show_default="the task's"),
    ] = None,
    video: Annotated[bool, Option(help="Record the cell's cameras.")] = True,
    profile: options.ProfileName = None,
    world: options.World = None,
    scene: options.Scene = None,
    ensemble: task_options.Ensemble = None,
    seed: Annotated[int, Option(min=0, help="The seed of every random draw.")] = 0,
) -> None:
    """Record demonstrations on the twin, as a LeRobot dataset."""
    if source in DEVICES:
        options.require_extra(source, "pygame", "teleop")
    from dvidia_sim.randomization.causes import CellEnsemble
    from dvidia_skills.datasets.collector import Collection, Demonstrator
    from dvidia_skills.datasets.writer import DatasetWriter

    cell = task_options.cell_named(task, profile, world, scene)
    cell, policy = (cell, None) if source in DEVICES else cell.with_policy(source)
    collection = Collection(
        cell=cell,
        ensemble=CellEnsemble.of(cell.profiles, ensemble),
        source=policy.name if policy else source,
        group=group,
        seed=seed,
        cameras=[*cell.cameras] if video else [],
        noise=noise,
        as_joints=action == "joint",
    )
    endings, is_ending = Counter[str](), options.ending_by_signal()
    with ExitStack() as stack:
        writer = stack.enter_context(closing(DatasetWriter(out, collection.interface())))
        person = None
        if policy:
            demonstrator: Demonstrator = lambda e: policy.start(e.task, e.layout)  # noqa: E731
        else:
            from dvidia_skills.datasets.teleoperation import HELP, operator

            demonstrator = person = stack.enter_context(operator(source))
            say(HELP[source])
        progress = stack.enter_context(progress_bar("Collecting"))
        while endings.total() < episodes and not (is_ending() or (person and person.has_quit)):
            if demonstration := collection.record(len(writer.origins), demonstrator):
                writer.add(demonstration)
                endings[demonstration.origin.ending.replace("_", " ")] += 1
                progress(endings.total() / episodes)
    listed = ", ".join(f"{count} {ending}" for ending, count in endings.items()) or "none"
    say(f"Added {endings.total()} synthetic {group} episodes: {listed}.")
    say(f"Dataset: {out}, with {len(writer.origins)} episodes", "bold")
