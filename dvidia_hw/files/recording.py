"""Recordings in any supported format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dvidia_hw.errors import InputError
from dvidia_hw.files.atomic import replacing
from dvidia_hw.files.bag_reader import BagOptions, read_bag
from dvidia_hw.files.bag_writer import write_mcap
from dvidia_hw.files.rtde_csv import read_rtde_csv, write_rtde_csv
from dvidia_hw.traces.plausibility import check_units
from dvidia_hw.traces.targets import command_level
from dvidia_hw.traces.trace import Signal, Trace

_BAG_SUFFIXES = (".mcap", ".db3", ".bag")
_WRITERS = {".csv": write_rtde_csv, ".mcap": write_mcap}


def read_recording(path: str | Path, **bag_options: Any) -> Trace:
    """Read an RTDE CSV file, a rosbag2 or a ROS 1 bag.

    For bags: `joint_states_topic`, `targets_topic`, `tcp_pose_topic`, `wrench_topic`,
    `imu_topic`, `object_topic`, `tcp_frames`, `tf_prefix` and `effort_unit`.
    """
    path, options = Path(path), BagOptions(**bag_options)
    if not path.exists():
        raise InputError(path, "no such file or folder", "check the path")
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise InputError(path, "is a folder with no metadata.yaml", "name a file in it")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(path, "is empty", "record again")

    if path.is_dir() or path.suffix in _BAG_SUFFIXES:
        trace = read_bag(path, options)
    elif options not in (BagOptions(), BagOptions(effort_unit="A")):
        cause = "is an RTDE log, which has no topics and holds current in amperes"
        raise InputError(path, cause, "leave out the options for bags")
    else:
        trace = read_rtde_csv(path)
    if Signal.POSITION not in trace and command_level(trace) is None:
        raise InputError(path, "holds no joint positions", "record actual_q and target_q")
    check_units(trace)
    return trace


def write_recording(trace: Trace, path: str | Path) -> None:
    """Write `.csv` (RTDE's columns) or `.mcap` (the driver's topics), whole or not at all."""
    write = writer_for(Path(path))
    with replacing(Path(path)) as scratch:
        write(trace, scratch)


def writer_for(path: Path) -> Callable[[Trace, Path], None]:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(path, "is in no format that we write", "end the name in .csv or .mcap")
    return _WRITERS[path.suffix.lower()]
