"""Reading the episodes of one of our datasets, to learn from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dvidia_core.errors import InputError
from dvidia_core.io.video import Frame, read_mp4
from dvidia_skills.datasets import layout
from dvidia_skills.datasets.sidecar import DatasetCamera


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        cause = f"cannot be read ({str(error)[:120]})"
        raise InputError(path, cause, "restore it, or write the dataset again") from None


def read_columns(folder: Path, episode: int, features: Sequence[str]) -> list[NDArray[np.float32]]:
    """Return each feature's values, with a row for each frame."""
    with reading(path := folder / layout.data_file(episode)):
        table = pq.read_table(path, columns=[*features])
        columns = [
            np.array(table[n].to_pylist(), np.float32).reshape(len(table), -1) for n in features
        ]
    for name, values in zip(features, columns, strict=True):
        if not np.isfinite(values).all():
            raise InputError(path, f"has a value of {name} that is not finite", "correct it")
    return columns


def read_images(folder: Path, episode: int, name: str, camera: DatasetCamera, count: int) -> Frame:
    frames = read_mp4(
        path := folder / layout.video_file(episode, name), camera.width, camera.height
    )
    if len(frames) != count:
        cause = f"has {len(frames)} frames, and its episode {count}"
        raise InputError(path, cause, "write the dataset again")
    return frames
