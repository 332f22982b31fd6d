"""The statistics by which LeRobot normalises each feature."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.io.video import Frame

Statistics = dict[str, Any]
_PERCENTILES = (1, 10, 50, 90, 99)
_PIXELS_PER_SIDE = 16


def statistics_of(rows: Floats) -> Statistics:
    """Return those of each column."""
    rows = np.asarray(rows, float).reshape(len(rows), -1)
    found = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    found |= zip(
        (f"q{p:02}" for p in _PERCENTILES), np.percentile(rows, _PERCENTILES, 0), strict=True
    )
    return {name: values.tolist() for name, values in found.items()} | {"count": [len(rows)]}


def pooled(parts: Sequence[Statistics]) -> Statistics:
    """Join the statistics of several episodes. As in LeRobot, percentiles are only averaged."""
    values = {name: np.array([part[name] for part in parts]) for name in parts[0]}
    counts = values.pop("count").ravel()
    found = {name: np.average(own, 0, counts) for name, own in values.items()}
    spread = values["std"] ** 2 + (values["mean"] - found["mean"]) ** 2
    found["std"] = np.sqrt(np.average(spread, 0, counts))
    found |= {"min": values["min"].min(axis=0), "max": values["max"].max(axis=0)}
    return {name: own.tolist() for name, own in found.items()} | {"count": [int(counts.sum())]}


class ColourSample:
    """Keeps a few pixels of each frame that passes through it."""

    def __init__(self) -> None:
        self._pixels: list[Frame] = []

    def passing(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            step = max(len(frame) // _PIXELS_PER_SIDE, 1)
            self._pixels.append(frame[::step, ::step].reshape(-1, 3).copy())
            yield frame

    def statistics(self) -> Statistics:
        found = statistics_of(np.concatenate(self._pixels) / 255)
        shaped = {name: np.reshape(values, (-1, 1, 1)).tolist() for name, values in found.items()}
        return shaped | {"count": [len(self._pixels)]}
