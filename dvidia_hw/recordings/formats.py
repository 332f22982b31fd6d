"""Recordings in any supported format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dvidia_core.arm import Arm
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.bag_storage import METADATA, is_bag
from dvidia_core.neighbours import Neighbour
from dvidia_core.progress import Progress, quietly
from dvidia_core.traces.stretches import Stretch
from dvidia_core.traces.targets import command_level
from dvidia_core.traces.trace import Sides, Signal, Trace
from dvidia_hw.recordings import lerobot, sage
from dvidia_hw.recordings.bag_reader import read_bag
from dvidia_hw.recordings.bag_topics import BagOptions
from dvidia_hw.recordings.bag_writer import write_mcap
from dvidia_hw.recordings.paired_json import read_paired
from dvidia_hw.recordings.unit_check import check_units
from dvidia_hw.ur.rtde_csv import read_rtde_csv, write_rtde_csv
from dvidia_hw.ur.servoj_settings import SETTINGS

_WRITERS = {".csv": write_rtde_csv, ".mcap": write_mcap}
_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
_OPTIONS = {
    "table": {"columns"},
    "dataset": {"adapter", "episode"},
    "paired file": set(),
    "SAGE run": set(),
}


def read_recording(
    path: str | Path, *, joint_names: Sequence[str] | None = None, **bag_options: Any
) -> Trace:
    """Read a recording of one arm.

    Args:
        path: A CSV log with RTDE's column names, a rosbag2, a ROS 1 bag, a LeRobot dataset, the
            folder of a SAGE run, or a paired-fidelity file.
        joint_names: The arm's joints without any prefix, in the order that the trace is to have.
            By default they are those that the file declares, or else a UR's.
        **bag_options: For any format, `arm`: a profile's `arm`, which gives the joints, their
            ranges and the usual unit of effort; and `servoj_gain` and `servoj_lookahead_time`,
            which state the settings that it was recorded with.
            For bags: `joint_states_topic`, `targets_topic`,
            `tcp_pose_topic`, `wrench_topic`, `imu_topic`, `object_topic`, `marker_topic`,
            `tcp_frames`,
            `effort_unit` ("A" or "Nm") and `tf_prefix`, which chooses among several arms.
            With `neighbours`, the other arms' positions are read too, for a clearance guard.
            For tables and bags, `columns`: the path of a map of columns or of joint names.
            For datasets: `adapter` and `episode`. docs/recordings.md describes each.

    Returns:
        The whole recording in SI units. Its `warnings` say what was converted or left out.

    Raises:
        InputError: The file is missing or damaged, lacks the arm's joints, or is in other units.
    """
    return Trace.join([*read_chunks(path, joint_names=joint_names, **bag_options)])


def read_chunks(
    path: str | Path,
    progress: Progress = quietly,
    *,
    joint_names: Sequence[str] | None = None,
    arm: Arm | None = None,
    neighbours: Sequence[Neighbour] = (),
    **options: Any,
) -> Iterator[Trace]:
    """Yield what `read_recording` returns a chunk at a time, in bounded memory."""
    path, kind, given = _checked_request(Path(path), options)
    stated = {name: options[name] for name in SETTINGS if options.get(name) is not None}
    names = _chosen_joints(joint_names, arm)
    chunks: Iterable[Trace]
    if kind == "bag":
        bag_options = BagOptions(**given, joint_names=names, arm=arm, neighbours=neighbours)
        chunks = (robot for (robot,) in read_bag(path, bag_options, progress))
    elif kind == "dataset":
        adapter = Path(given["adapter"]) if "adapter" in given else None
        chunks = lerobot.read_lerobot(path, adapter, given.get("episode"), names, arm)
    elif kind == "SAGE run":
        chunks = [sage.read_sage(path, arm)]
    elif kind == "table":
        column_map = Path(given["columns"]) if "columns" in given else None
        chunks = read_rtde_csv(path, column_map, progress, names, arm)
    else:
        chunks = [read_paired(path, names)[0][0]]
    if names:
        chunks = (chunk.with_joint_order(names) for chunk in chunks)
    has_joints = False
    for chunk in chunks:
        check_units(chunk, arm)
        has_joints |= Signal.POSITION in chunk or command_level(chunk) is not None
        yield replace(chunk, about={**chunk.about, **stated})
    if not has_joints:
        raise InputError(path, "holds no joint positions", "record actual_q and target_q")


def read_sides(
    path: Path,
    twin: str,
    progress: Progress = quietly,
    *,
    joint_names: Sequence[str] | None = None,
    arm: Arm | None = None,
    neighbours: Sequence[Neighbour] = (),
    **options: Any,
) -> Iterator[Sides]:
    """Yield the chunks of a bag's robot, each with that of the robot in namespace `twin`."""
    path, kind, given = _checked_request(path, options)
    if kind != "bag":
        raise InputError(path, f"is a {kind}, which has no namespaces", "leave out --twin")
    bag_options = BagOptions(
        **given, joint_names=_chosen_joints(joint_names, arm), arm=arm, neighbours=neighbours
    )
    for real, sim in read_bag(path, bag_options, progress, twin):
        check_units(real, arm)
        check_units(sim, arm)
        yield real, sim


def _chosen_joints(joint_names: Sequence[str] | None, arm: Arm | None) -> tuple[str, ...]:
    if joint_names is None:
        return arm.joint_names if arm else ()
    if isinstance(joint_names, str) or len({*joint_names}) < max(len(joint_names), 1):
        raise InputError("joint_names", "is not a list of distinct names", "name each joint once")
    return tuple(joint_names)


def kind_of(path: Path) -> str | None:
    """Return the kind of recording at `path`, or None for a folder that is not one itself."""
    if is_bag(path):
        return "bag"
    if path.is_dir():
        if sage.is_run(path):
            return "SAGE run"
        return "dataset" if (path / lerobot.INFO).exists() else None
    return "paired file" if path.suffix.lower() == ".json" else "table"


def recordings_in(folder: Path) -> Iterator[Path]:
    """Yield the bags, datasets, runs and tables in a folder, at any depth, going by their names."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        kind = kind_of(path)
        if kind in ("bag", "dataset", "SAGE run") or path.name.lower().endswith(_TABLES):
            yield path
        elif kind is None and not path.is_symlink():
            yield from recordings_in(path)


def recording_at(path: Path) -> tuple[Path, str]:
    """Return a recording's own path and its kind, given that path or a file that describes it."""
    if not path.exists():
        raise InputError(path, "no such file or folder", "check the path")
    path = path.parent if path.name == METADATA else path
    if path.name in (sage.COMMANDS, sage.STATES) and sage.is_run(path.parent):
        path = path.parent
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(path, "is empty", "record again")
    if (kind := kind_of(path)) is None:
        cause = f"is a folder with no {METADATA}, and no bag's numbered files"
        raise InputError(path, cause, "name a file in it")
    return path, kind


def _checked_request(path: Path, options: dict[str, Any]) -> tuple[Path, str, dict[str, Any]]:
    """Return the recording's own path, its kind, and the options that were given."""
    path, kind = recording_at(path)
    options = {name: value for name, value in options.items() if name not in SETTINGS}
    of_others = {name for names in _OPTIONS.values() for name in names}
    BagOptions(**{name: value for name, value in options.items() if name not in of_others})
    given = {name: value for name, value in options.items() if value is not None}
    if kind != "bag" and given.get("effort_unit") == "A":
        del given["effort_unit"]
    if kind == "table" and "effort_unit" in given:
        cause = "is an RTDE log, which holds current in amperes"
        raise InputError(path, cause, "leave out --effort-unit, and name torques actual_torque")
    unused = given.keys() & _OPTIONS["dataset"] if kind == "bag" else given.keys() - _OPTIONS[kind]
    for name in unused:
        cause = f"is a {kind}, to which --{name.replace('_', '-')} does not apply"
        remedy = "leave it out" if name in of_others else "leave out the options for bags"
        raise InputError(path, cause, remedy)
    return path, kind, given


def write_recording(trace: Trace, path: str | Path) -> None:
    """Write a trace to a file, which is replaced whole or not at all.

    The joints' names and the synthetic mark are stored, so `read_recording` needs no options.

    Args:
        trace: The recording, of any arm.
        path: A `.csv` file, which gets RTDE's columns and a row for each position sample, or an
            `.mcap` file, which gets the driver's topics.

    Raises:
        InputError: The name has another suffix, or the format cannot hold the trace.
    """
    write_stretches(trace, [Stretch(trace)], Path(path))


def write_stretches(outline: Trace, stretches: Iterable[Stretch], path: Path) -> None:
    """Do what `write_recording` does, for a recording that need not fit into memory."""
    outline.with_joint_order(outline.columns(Signal.POSITION))  # Checks the channels' widths.
    write = writer_for(path)
    with replacing(path) as scratch:
        write(outline, stretches, scratch)


def check_replaceable(path: Path) -> None:
    """Refuse to replace a file unless it is marked synthetic, and so can be made again."""
    if not path.exists() or path.stat().st_size == 0:
        return
    with suppress(InputError):
        if next(read_chunks(path)).synthetic:
            return
    cause = "exists, and may be a physical recording"
    raise InputError(path, cause, "choose another name, or pass --overwrite")


def writer_for(path: Path) -> Callable[[Trace, Iterable[Stretch], Path], None]:
    """Return the writer for a file name's suffix."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            path, "is not in a format that dvidia writes", "end the name in .csv or .mcap"
        )
    return _WRITERS[path.suffix.lower()]
