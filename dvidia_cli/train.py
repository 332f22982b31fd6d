"""dvidia train"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options, task_options
from dvidia_cli.terminal import say

REPORTS = 10


@options.locks_out_folder
def train(
    dataset: Annotated[
        Path, Argument(metavar="DATASET", help="A dataset from `collect` or `export lerobot`.")
    ],
    out: Annotated[
        Path,
        Option(metavar="DIR", help="The folder for the policy. An existing training is resumed."),
    ],
    inputs: Annotated[
        str,
        Option(
            help="What the policy sees: state; images, with the robot's own sensors; "
            "or a comma-separated list of observations."
        ),
    ] = "state",
    steps: Annotated[
        int, Option(min=1, max=10**7, help="How many batches to learn from.")
    ] = 10_000,
    chunk: Annotated[int, Option(min=1, max=200, help="How many actions it predicts at once.")] = 8,
    executed: Annotated[
        int, Option(min=1, help="How many actions it executes before it predicts again.")
    ] = 2,
    with_failures: Annotated[
        bool, Option("--with-failures", help="Imitate the episodes that failed, too.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="The seed of the weights and the batches.")] = 0,
    task: task_options.OptionalTask = None,
    profile: options.ProfileName = None,
    world: options.World = None,
) -> None:
    """Train a small action-chunking policy on a dataset, on the CPU."""
    options.require_extra("train", "torch", "train")
    import torch

    from dvidia_sim.model.embodiment import embodiment_of
    from dvidia_skills.datasets.sidecar import read_sidecar
    from dvidia_skills.training import folder

    if task:
        cell = task_options.cell_named(task, profile, world)
        profiles, own = cell.profiles, read_sidecar(dataset).interface
        if own.task_sha256 not in (None, cell.task_sha256):
            say(f"Warning: It was collected on another task or version: {own.task}.", "yellow")
    else:
        profiles = options.robots_named(world, profile).profiles
    if "image" not in inputs:  # Threads gain little then, and lose much on a busy computer.
        torch.set_num_threads(1)
    losses: list[float] = []

    def progress(step: int, loss: float) -> None:
        losses.append(loss)
        if step % max(steps // REPORTS, 1) == 0:
            say(f"Step {step} of {steps}: the loss is {sum(losses) / len(losses):.3f}.")
            losses.clear()

    settings = folder.Settings(inputs, steps, seed, chunk, executed, with_failures)
    result = folder.train(dataset, out, settings, embodiment_of(profiles), progress)
    for name in ("training", "validation"):
        if side := result[name]:
            sources = f"{side['episodes']} episodes from {len(side['source_groups'])} sources"
            say(f"The {name} loss is {side['loss']:.3f}, on {sources}.")
        else:
            say("Warning: All episodes have one source, so none could be held out.", "yellow")
    say(f"Policy: {out}. The loss says little about success, so run `dvidia sweep` next.", "bold")
