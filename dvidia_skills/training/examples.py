"""A dataset as arrays to learn from, split so that no source is on both sides."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.errors import InputError, suggest
from dvidia_core.io.video import require_ffmpeg
from dvidia_sim.tasks.observations import IMAGE, is_of_a_robot
from dvidia_skills.datasets import layout
from dvidia_skills.datasets.reader import read_columns, read_images
from dvidia_skills.datasets.sidecar import Interface, Sidecar
from dvidia_skills.training.network import Architecture, shrunk

HELD_OUT_SHARE = 0.1  # of the training sources, where there is no development group


class Examples(NamedTuple):
    """A row for each frame. Past an episode's end, a chunk repeats its last action."""

    inputs: Any
    chunks: Any  # shaped (row, step, action)
    hints: Any
    images: list[Any]  # of each camera

    @property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for array in (self.inputs, self.chunks, *self.images):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def split(sidecar: Sidecar, where: Path, *, with_failures: bool) -> tuple[list[int], list[int]]:
    """Return the episodes to train on, and those to validate on. None is for confirmation."""
    sidecar.check_groups(where)
    usable = {n: e for n, e in enumerate(sidecar.episodes) if with_failures or not e.has_failed}
    training, validation = (
        [n for n, each in usable.items() if each.group == group]
        for group in ("training", "development")
    )
    if not training:
        cause = "has no training episode that succeeded"
        raise InputError(where, cause, "collect some, or give --with-failures")
    sources = [*dict.fromkeys(usable[n].source_group for n in training)]
    if validation or len(sources) == 1:
        return training, validation
    held_out = sources[-max(round(HELD_OUT_SHARE * len(sources)), 1) :]
    validation = [n for n in training if usable[n].source_group in held_out]
    return [n for n in training if n not in validation], validation


def architecture_for(interface: Interface, inputs: str, chunk: int, executed: int) -> Architecture:
    """Size a network for `state`, `images`, or a list of observations with commas."""
    sizes, images = interface.observations, [name + IMAGE for name in interface.cameras]
    if inputs == "state":
        keys = [key for key in sizes if key != "time_s"]
    elif inputs == "images":
        if not images:
            raise InputError("--inputs images", "needs a dataset with video", "collect one")
        keys = [*filter(is_of_a_robot, sizes), *images]
    else:
        keys = [key.strip() for key in inputs.split(",")]
    for key in keys:
        if key not in (known := [*sizes, *images]):
            raise InputError(
                f"--inputs {key}",
                "is not in the dataset",
                suggest(key, ["state", "images", *known]),
            )
    if executed > chunk:
        raise InputError("--executed", "is more than --chunk", "lower it")
    cameras = {n: (c.height, c.width) for n, c in interface.cameras.items() if n + IMAGE in keys}
    return Architecture(
        inputs=tuple({key: sizes[key] for key in keys if key in sizes}.items()),
        cameras=tuple(cameras.items()),
        actions=len(interface.actions),
        chunk=chunk,
        executed=executed,
        hints=sum(sizes[key] for key in _hinted(interface, keys)) if cameras else 0,
    )


def load_examples(
    folder: Path, interface: Interface, episodes: Sequence[int], shape: Architecture
) -> Examples:
    keys = [key for key, _ in shape.inputs]
    hinted = _hinted(interface, keys) if shape.hints else []
    features = [layout.ACTION, *map(layout.feature, (*keys, *hinted))]
    if shape.cameras:
        require_ffmpeg(folder, "train from its state")
    rows, images = [], list[list[Any]]([] for _ in shape.cameras)
    for episode in episodes:
        actions, *columns = read_columns(folder, episode, features)
        count, given = len(actions), len(shape.inputs)
        nothing = np.empty((count, 0), np.float32)
        inputs, hints = (np.hstack([nothing, *part]) for part in (columns[:given], columns[given:]))
        widths = inputs.shape[1], actions.shape[1], hints.shape[1]
        if widths != (shape.input_count, shape.actions, shape.hints):
            cause = "has features of other sizes than its sidecar says"
            raise InputError(folder / layout.data_file(episode), cause, "write the dataset again")
        steps = np.minimum(np.arange(count)[:, None] + np.arange(shape.chunk), count - 1)
        rows.append((inputs, actions[steps], hints))
        for own, (name, _) in zip(images, shape.cameras, strict=True):
            own.append(shrunk(read_images(folder, episode, name, interface.cameras[name], count)))
    inputs, chunks, hints = map(np.concatenate, zip(*rows, strict=True))
    return Examples(inputs, chunks, hints, [*map(np.concatenate, images)])


def _hinted(interface: Interface, inputs: Sequence[str]) -> list[str]:
    return [key for key in layout.environment_keys(interface) if key not in inputs]
