"""dvidia collect"""

from collections import Counter
from contextlib import ExitStack, closing
from itertools import count, takewhile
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
        Argument(
            metavar="SOURCE", help="Who demonstrates: teacher, another policy, keyboard or gamepad."
        ),
    ],
    task: task_options.TaskName,
    out: Annotated[Path, Option(metavar="DIR", help="The dataset to create or extend.")],
    episodes: Annotated[int, Option(min=1, max=99_999, help="The number of episodes to add.")] = 50,
    group: task_options.Group = "training",
    noise: Annotated[
        float,
        Option(
            min=0, max=2, help="Add this fraction of noise to each action, to demonstrate recovery."
        ),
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
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Record demonstrations on the twin, as a LeRobot dataset."""
    from dvidia_core.errors import InputError

    if source in DEVICES:
        if workers or scheduler:
            raise InputError(
                source, "steers one episode at a time", "leave out --workers and --scheduler"
            )
        options.require_extra(source, "pygame", "teleop")
    from dvidia_sim.randomization.causes import CellEnsemble
    from dvidia_sim.workers.pool import pool_of
    from dvidia_skills.datasets.collector import Collection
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
        first = len(writer.origins)
        if policy:
            pool = stack.enter_context(pool_of(workers, scheduler))
            numbers = range(first, first + episodes)
            recorded = collection.record_all(numbers, policy, pool, is_ending)
        else:
            from dvidia_skills.datasets.teleoperation import HELP, operator

            person = stack.enter_context(operator(source))
            say(HELP[source])
            turns = takewhile(lambda _: not person.has_quit, count())
            recorded = (collection.record(len(writer.origins), person) for _ in turns)
        progress = stack.enter_context(progress_bar("Collecting"))
        for demonstration in recorded:
            if demonstration:
                writer.add(demonstration)
                endings[demonstration.origin.ending.replace("_", " ")] += 1
                progress(endings.total() / episodes)
            if endings.total() == episodes or is_ending():
                break
    listed = ", ".join(f"{total} {ending}" for ending, total in endings.items()) or "none"
    say(f"Added {endings.total()} synthetic {group} episodes: {listed}.")
    say(f"Dataset: {out}, with {len(writer.origins)} episodes", "bold")
