"""Writing a dataset, or adding to one."""

import csv
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.json_file import write_json
from dvidia_core.io.video import Frame, require_ffmpeg, write_mp4
from dvidia_core.io.yaml_file import write_mapping
from dvidia_hw.recordings.lerobot import ADAPTER, ADAPTER_SCHEMA, INFO, TIMING
from dvidia_hw.robotiq.registers import CLOSED_RAD
from dvidia_skills.datasets import layout
from dvidia_skills.datasets.reader import read_columns, reading
from dvidia_skills.datasets.sidecar import (
    FILE,
    SCHEMA,
    EpisodeOrigin,
    Interface,
    Sidecar,
    read_sidecar,
)
from dvidia_skills.datasets.statistics import ColourSample, pooled, statistics_of

_VIDEO_OPTIONS = "-c:v libx264 -crf 14 -g 2"  # Many key frames make any one frame quick to read.
# LeRobot reads the tasks with pandas, and needs their texts as the index.
_TASKS_INDEX = {
    "index_columns": ["task"],
    "columns": [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": held,
            "metadata": None,
        }
        for name, kind, held in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class Demonstration(NamedTuple):
    """One episode, with a row for each frame.

    Attributes:
        actions, sent: The commands as they were requested, and the setpoints that they led to.
        times: The columns of the timing file. NaN is not known.
    """

    origin: EpisodeOrigin
    observations: Mapping[str, Floats]
    states: Floats
    actions: Floats
    sent: Floats
    times: Mapping[str, Floats]
    images: Mapping[str, Iterable[Frame]]


class DatasetWriter:
    """The folder is a whole dataset before the first `add`, if it was one, and after `close`."""

    def __init__(self, folder: Path, interface: Interface) -> None:
        self._folder, self._interface = folder, interface
        self.origins: list[EpisodeOrigin] = []
        self._episodes: list[dict[str, Any]] = []
        self._timing: list[dict[str, Any]] = []
        for key in interface.observations:
            if layout.feature(key) in (layout.STATE, layout.ENVIRONMENT):
                cause = f"observes {key}, which is a name that LeRobot keeps for itself"
                raise InputError(interface.task, cause, "rename it")
        if interface.cameras:
            require_ffmpeg(folder, "record no cameras")
        for name, camera in interface.cameras.items():
            if camera.width % 2 or camera.height % 2:
                cause = f"is {camera.width}×{camera.height}, which H.264 cannot hold"
                raise InputError(f"camera {name}", cause, "give it an even width and height")
        if (folder / FILE).exists():
            self._resume()
        elif folder.exists() and {each.name for each in folder.iterdir()} - {"data", "videos"}:
            raise InputError(folder, "holds other files", "name a new folder")
        self._stored = len(self.origins)

    def add(self, demonstration: Demonstration) -> None:
        origins = (*self.origins, demonstration.origin)
        Sidecar(interface=self._interface, episodes=origins).check_groups(self._folder)
        number, count = len(self.origins), len(demonstration.actions)
        rate_hz = self._interface.control.rate_hz
        first = self._episodes[-1]["dataset_to_index"] if self._episodes else 0
        columns = self._columns(demonstration, number, first)
        with replacing(self._folder / layout.data_file(number)) as scratch:
            pq.write_table(pa.table({n: _arrow(rows) for n, rows in columns.items()}), scratch)
        statistics = {name: statistics_of(rows) for name, rows in columns.items()}
        place = dict(zip(("chunk_index", "file_index"), divmod(number, layout.CHUNK), strict=True))
        row: dict[str, Any] = {
            "episode_index": number,
            "tasks": [self._interface.goal],
            "length": count,
        }
        row |= {f"data/{key}": value for key, value in place.items()}
        row |= {"dataset_from_index": first, "dataset_to_index": first + count}
        for camera, frames in demonstration.images.items():
            colours, name = ColourSample(), layout.image_feature(camera)
            with replacing(self._folder / layout.video_file(number, camera)) as scratch:
                write_mp4(colours.passing(frames), scratch, rate_hz, _VIDEO_OPTIONS)
            statistics[name] = colours.statistics()
            span = {"from_timestamp": 0.0, "to_timestamp": count / rate_hz}
            row |= {f"videos/{name}/{key}": value for key, value in (place | span).items()}
        row |= {f"stats/{n}/{k}": v for n, own in statistics.items() for k, v in own.items()}
        row |= {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
        timing = [
            {"episode_index": number, "frame_index": frame}
            | {
                n: "" if np.isnan(t[frame]) else f"{t[frame]:.6f}"
                for n, t in demonstration.times.items()
            }
            for frame in range(count)
        ]
        self.origins.append(demonstration.origin)
        self._episodes.append(row)
        self._timing += timing

    def close(self) -> None:
        """Write what describes the episodes. The sidecar comes last, and counts them."""
        if len(self.origins) == self._stored:
            return
        folder, features = self._folder, layout.features_of(self._interface)
        tasks = pa.table({"task_index": [0], "task": [self._interface.goal]})
        for name, table in (
            (layout.EPISODES, pa.Table.from_pylist(self._episodes)),
            (layout.TASKS, tasks.replace_schema_metadata({"pandas": json.dumps(_TASKS_INDEX)})),
        ):
            with replacing(folder / name) as scratch:
                pq.write_table(table, scratch)
        with replacing(folder / TIMING) as scratch, scratch.open("w", newline="") as file:
            rows = csv.DictWriter(file, [*{name: 0 for row in self._timing for name in row}])
            rows.writeheader()
            rows.writerows(self._timing)
        write_json({name: self._pooled(name) for name in features}, folder / "meta/stats.json")
        write_mapping(self._adapter(), folder / ADAPTER)
        write_json(self._info(features), folder / INFO)
        sidecar = Sidecar(interface=self._interface, episodes=tuple(self.origins))
        write_json({"schema": SCHEMA, **sidecar.model_dump(mode="json")}, folder / FILE)

    def _resume(self) -> None:
        stored = read_sidecar(self._folder)
        for key, value in self._interface:
            if getattr(stored.interface, key) != value:
                cause = f"holds a dataset that differs in its {key.removesuffix('_sha256')}"
                raise InputError(self._folder, cause, "name a new folder")
        self.origins, count = [*stored.episodes], len(stored.episodes)
        read_columns(self._folder, count - 1, [layout.ACTION])
        with reading(self._folder / layout.EPISODES):
            self._episodes = pq.read_table(self._folder / layout.EPISODES).to_pylist()[:count]
        with reading(self._folder / TIMING), (self._folder / TIMING).open(newline="") as file:
            self._timing = [r for r in csv.DictReader(file) if int(r["episode_index"]) < count]

    def _columns(self, demonstration: Demonstration, number: int, first: int) -> dict[str, Any]:
        observations, frames = demonstration.observations, np.arange(len(demonstration.actions))
        vectors = {
            layout.STATE: demonstration.states,
            layout.ACTION: demonstration.actions,
            layout.SENT: demonstration.sent,
        }
        if keys := layout.environment_keys(self._interface):
            vectors[layout.ENVIRONMENT] = np.hstack([observations[key] for key in keys])
        vectors |= {layout.feature(key): observations[key] for key in self._interface.observations}
        return {name: np.asarray(rows, np.float32) for name, rows in vectors.items()} | {
            "next.success": (frames == frames[-1]) & (demonstration.origin.ending == "done"),
            "timestamp": (frames / self._interface.control.rate_hz).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(len(frames), number),
            "index": first + frames,
            "task_index": 0 * frames,
        }

    def _pooled(self, feature: str) -> dict[str, Any]:
        start = f"stats/{feature}/"
        keys = [key for key in self._episodes[0] if key.startswith(start)]
        return pooled([{k.removeprefix(start): row[k] for k in keys} for row in self._episodes])

    def _info(self, features: dict[str, Any]) -> dict[str, Any]:
        interface, count = self._interface, len(self._episodes)
        return {
            "codebase_version": "v3.0",
            "robot_type": "+".join(part.model for part in interface.embodiment.components),
            "fps": interface.control.rate_hz,
            "features": features,
            "total_episodes": count,
            "total_frames": self._episodes[-1]["dataset_to_index"],
            "total_tasks": 1,
            "chunks_size": layout.CHUNK,
            "data_path": layout.DATA_PATH,
            "video_path": layout.VIDEO_PATH if interface.cameras else None,
            "splits": {"train": f"0:{count}"},
        }

    def _adapter(self) -> dict[str, Any]:
        """Return the adapter by which `score` reads the first arm."""
        interface = self._interface
        count = len(interface.embodiment.components[0].actuators)

        def of(feature: str, names: tuple[str, ...]) -> dict[str, Any]:
            joints, others = [*names[:count]], [*names[count:]]
            entries: dict[str, Any] = {"feature": feature, "joints": joints, "unit": "rad"}
            if others and others[0].endswith("gripper.pos"):
                entries["gripper"] = {"name": others.pop(0), "open": 0, "closed": CLOSED_RAD}
            return entries | {"unused": others}

        return {
            "schema": ADAPTER_SCHEMA,
            "state": of(layout.STATE, interface.states),
            "action": of(layout.SENT, interface.sent) | {"level": "setpoint"},
            "synthetic": any(origin.synthetic for origin in self.origins),
        }


def _arrow(rows: Any) -> Any:
    if rows.ndim == 1 or rows.shape[1] == 1:  # LeRobot stores a single number bare.
        return pa.array(rows.ravel())
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
