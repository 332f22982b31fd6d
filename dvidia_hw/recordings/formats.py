"""Recordings in any supported format."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.bag_storage import METADATA, is_bag
from dvidia_core.progress import Progress, quietly
from dvidia_core.traces.targets import command_level
from dvidia_core.traces.trace import Sides, Signal, Trace
from dvidia_hw.recordings import lerobot
from dvidia_hw.recordings.bag_reader import read_bag
from dvidia_hw.recordings.bag_topics import BagOptions
from dvidia_hw.recordings.bag_writer import write_mcap
from dvidia_hw.recordings.paired_json import read_paired
from dvidia_hw.recordings.unit_check import check_units
from dvidia_hw.ur.rtde_csv import read_rtde_csv, write_rtde_csv

_WRITERS = {".csv": write_rtde_csv, ".mcap": write_mcap}
_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
_OPTIONS = {"table": {"columns"}, "dataset": {"adapter", "episode"}, "paired file": set()}


def read_recording(path: str | Path, **bag_options: Any) -> Trace:
    """Read an RTDE CSV file, a rosbag2, a ROS 1 bag, a LeRobot episode or a paired-fidelity file.

    For bags: `joint_states_topic`, `targets_topic`, `tcp_pose_topic`, `wrench_topic`,
    `imu_topic`, `object_topic`, `tcp_frames`, `tf_prefix` and `effort_unit`.
    For tables and bags: `columns`, the path of a map of columns or of joint names.
    For datasets: `adapter` and `episode`.
    """
    return Trace.join([*read_chunks(path, **bag_options)])


def read_chunks(path: str | Path, progress: Progress = quietly, **options: Any) -> Iterator[Trace]:
    """`read_recording`, in bounded memory."""
    path, kind, given = _examined(Path(path), options)
    chunks: Iterable[Trace]
    if kind == "bag":
        chunks = (robot for (robot,) in read_bag(path, BagOptions(**given), progress))
    elif kind == "dataset":
        adapter = Path(given["adapter"]) if "adapter" in given else None
        chunks = lerobot.read_lerobot(path, adapter, given.get("episode"))
    elif kind == "table":
        chunks = read_rtde_csv(
            path, Path(given["columns"]) if "columns" in given else None, progress
        )
    else:
        chunks = [read_paired(path)[0][0]]
    has_joints = False
    for chunk in chunks:
        check_units(chunk)
        has_joints |= Signal.POSITION in chunk or command_level(chunk) is not None
        yield chunk
    if not has_joints:
        raise InputError(path, "holds no joint positions", "record actual_q and target_q")


def read_sides(
    path: Path, twin: str, progress: Progress = quietly, **options: Any
) -> Iterator[Sides]:
    """A bag's robot, and beside it the one in namespace `twin`."""
    path, kind, given = _examined(path, options)
    if kind != "bag":
        raise InputError(path, f"is a {kind}, which has no namespaces", "leave out --twin")
    for real, sim in read_bag(path, BagOptions(**given), progress, twin):
        check_units(real)
        check_units(sim)
        yield real, sim


def kind_of(path: Path) -> str | None:
    """None for a folder that is no recording itself."""
    if is_bag(path):
        return "bag"
    if path.is_dir():
        return "dataset" if (path / lerobot.INFO).exists() else None
    return "paired file" if path.suffix.lower() == ".json" else "table"


def recordings_in(folder: Path) -> Iterator[Path]:
    """At any depth, by their names: bags, datasets and tables."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if (kind := kind_of(path)) in ("bag", "dataset") or path.name.lower().endswith(_TABLES):
            yield path
        elif kind is None and not path.is_symlink():
            yield from recordings_in(path)


def _examined(path: Path, options: dict[str, Any]) -> tuple[Path, str, dict[str, Any]]:
    """The recording's own path, its kind, and the options that were given."""
    if not path.exists():
        raise InputError(path, "no such file or folder", "check the path")
    path = path.parent if path.name == METADATA else path
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(path, "is empty", "record again")
    if (kind := kind_of(path)) is None:
        cause = f"is a folder with no {METADATA}, and no bag's numbered files"
        raise InputError(path, cause, "name a file in it")
    of_others = {name for names in _OPTIONS.values() for name in names}
    BagOptions(**{name: value for name, value in options.items() if name not in of_others})
    given = {name: value for name, value in options.items() if value is not None}
    if kind != "bag" and given.get("effort_unit") == "A":
        del given["effort_unit"]
    if kind == "table" and "effort_unit" in given:
        cause = "is an RTDE log, which holds current in amperes"
        raise InputError(path, cause, "leave out --effort-unit")
    unused = given.keys() & _OPTIONS["dataset"] if kind == "bag" else given.keys() - _OPTIONS[kind]
    for name in unused:
        cause = f"is a {kind}, for which --{name.replace('_', '-')} means nothing"
        remedy = "leave it out" if name in of_others else "leave out the options for bags"
        raise InputError(path, cause, remedy)
    return path, kind, given


def write_recording(trace: Trace, path: str | Path) -> None:
    """Write `.csv` (RTDE's columns) or `.mcap` (the driver's topics), whole or not at all."""
    write = writer_for(Path(path))
    with replacing(Path(path)) as scratch:
        write(trace, scratch)


def check_replaceable(path: Path) -> None:
    """Refuse to replace a file unless it is marked synthetic, and so can be made again."""
    if not path.exists() or path.stat().st_size == 0:
        return
    with suppress(InputError):
        if next(read_chunks(path)).synthetic:
            return
    cause = "exists, and may be a physical recording"
    raise InputError(path, cause, "choose another name, or pass --overwrite")


def writer_for(path: Path) -> Callable[[Trace, Path], None]:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(path, "is in no format that we write", "end the name in .csv or .mcap")
    return _WRITERS[path.suffix.lower()]
