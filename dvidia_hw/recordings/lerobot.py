"""One episode of a local LeRobotDataset, v2 or v3. Nothing about its values is guessed."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator

from dvidia_core.arm import MAX_JOINTS, Arm
from dvidia_core.arrays import Floats
from dvidia_core.config import Number, Section
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.compression import MAX_BYTES
from dvidia_core.io.json_file import parsed_json
from dvidia_core.io.table import read_table
from dvidia_core.io.yaml_file import read_versioned, validated
from dvidia_core.traces.trace import Channel, Notice, Signal, Trace
from dvidia_hw.robotiq.registers import CLOSED_RAD
from dvidia_hw.ros.fields import DRIVER_REQUEST
from dvidia_hw.ur.joints import JOINTS

INFO, ADAPTER, TIMING = "meta/info.json", "meta/dvidia_adapter.yaml", "meta/dvidia_timing.csv"
ADAPTER_SCHEMA = "dvidia.lerobot-adapter/v1"
_EPISODE, _FRAME = "episode_index", "frame_index"
SO101_JOINTS = (
    "shoulder_pan",
    "shoulder_lift",
    "elbow_flex",
    "wrist_flex",
    "wrist_roll",
    "gripper",
)
_UNTIMED = Notice(
    "untimed",
    f"With no {TIMING}, its stamps are only frame numbers over a rate. No delay can be measured, "
    "and the residuals of a moving arm include whatever delay there was.",
)


# A value's name, or its position from 1 if the dataset does not name each of its values.
ValueName = Annotated[str, Field(coerce_numbers_to_str=True)]


class Jaws(Section):
    """A 2F-85's value in a feature, and what it reads when open and when closed."""

    name: ValueName
    open: Number
    closed: Number


class Span(Section):
    """Two values of a normalised joint, and the joint's positions at them."""

    values: tuple[Number, Number]
    rad: tuple[Number, Number]

    @model_validator(mode="after")
    def _is_a_span(self) -> Self:
        if self.values[0] == self.values[1] or self.rad[0] == self.rad[1]:
            raise ValueError("needs two different values, and two different positions")
        return self

    def in_rad(self, values: Floats) -> Floats:
        share = (values - self.values[0]) / (self.values[1] - self.values[0])
        return self.rad[0] + share * (self.rad[1] - self.rad[0])


class Feature(Section):
    """How to read one vector of the dataset."""

    feature: str
    # From base to tip. By default, every value that is neither the gripper nor unused.
    joints: Annotated[tuple[ValueName, ...], Field(max_length=MAX_JOINTS)] = ()
    unit: Literal["rad", "deg"]
    spans: dict[ValueName, Span] = Field(default_factory=dict)  # for joints in neither unit
    gripper: Jaws | None = None
    unused: tuple[ValueName, ...] = ()

    @property
    def others(self) -> list[str]:
        """The values that are not joints of the arm."""
        return [*self.unused, self.gripper.name] if self.gripper else [*self.unused]


class Action(Feature):
    """The feature that holds the commands."""

    level: Literal["held_setpoint", "setpoint", "target_position"]


class Adapter(Section):
    """The content of an adapter file, which states the dataset's names and units."""

    state: Feature
    action: Action | None = None
    synthetic: bool = False


def read_lerobot(
    folder: Path,
    adapter_path: Path | None,
    episode: int | None,
    joint_names: Sequence[str] = (),
    arm: Arm | None = None,
) -> Iterator[Trace]:
    """Yield one episode as a single chunk."""
    info = parsed_json(folder / INFO)
    version, fps = (
        info.get(key) if isinstance(info, dict) else None for key in ("codebase_version", "fps")
    )
    if not str(version).startswith(("v2.", "v3.")):
        remedy = "convert it to v3 with LeRobot, or upgrade dvidia"
        raise InputError(folder / INFO, f"is of LeRobotDataset {str(version)[:20]}", remedy)
    if not isinstance(fps, int | float) or fps <= 0:
        raise InputError(folder / INFO, "has no fps", "write the dataset again")
    if not (adapter_path := adapter_path or folder / ADAPTER).exists():
        cause = "is a LeRobot dataset, which does not say its units"
        raise InputError(folder, cause, f"write {adapter_path}; see docs/exchange.md")
    adapter = validated(Adapter, read_versioned(adapter_path, ADAPTER_SCHEMA), adapter_path)
    features = [adapter.state, *filter(None, [adapter.action])]
    names = [_names(folder / INFO, info, feature) for feature in features]
    episode, rows = _episode(folder, [feature.feature for feature in features], episode)

    frames = rows[_FRAME].to_numpy()
    times = _times(folder / TIMING, episode, frames) if (folder / TIMING).exists() else None
    channels: dict[Signal, Channel] = {}
    slides = np.array(arm.joint_names)[arm.is_slide].tolist() if arm else []
    for feature, own in zip(features, names, strict=True):
        values = dict(zip(own, _matrix(folder, rows, feature.feature, len(own)).T, strict=True))
        where = f"{adapter_path}, {feature.feature}"
        joints = _joints(where, feature, own, joint_names)
        joint_names = tuple(joints)  # The action then has the state's order.
        q_rad = np.column_stack(
            [_in_rad(feature, name, values[name], j in slides) for j, name in joints.items()]
        )
        channels |= _channels(feature, q_rad, values, times or {"stamp_s": frames / fps})
    about = {} if times else {"is_timed": False}
    name, warnings = f"{folder}, episode {episode}", () if times else (_UNTIMED,)
    yield Trace(name, channels, adapter.synthetic, about, warnings, joint_names=tuple(joint_names))


def _joint_of(value_name: str) -> str:
    """LeRobot calls a joint's position `elbow_flex.pos`, and formerly `main_elbow_flex`."""
    return value_name.removesuffix(".pos").removeprefix("main_")


def _joints(
    where: str, feature: Feature, names: list[str], joint_names: Sequence[str]
) -> dict[str, str]:
    """Return the dataset's name for each joint, by name where possible and else by order."""
    given = feature.joints or [name for name in names if name not in feature.others]
    by_joint = {_joint_of(name): name for name in given}
    for name in sorted(feature.spans.keys() - {*given, *by_joint}):
        raise InputError(
            where, f"has a span for {name}, which is not a joint", suggest(name, by_joint)
        )
    if not given or len(by_joint) < len(given):
        raise InputError(where, "has no joints, or one twice", "list each once under `joints`")
    if not joint_names:
        # A list of six is a UR's joints under other names, unless it has an SO-101's.
        is_ur = len(feature.joints) == len(JOINTS) and not {*by_joint} <= {*SO101_JOINTS}
        joint_names = JOINTS if is_ur else [*by_joint]
    if by_joint.keys() >= {*joint_names}:
        return {joint: by_joint[joint] for joint in joint_names}
    if len(feature.joints) != len(joint_names):
        cause = f"has the joints {', '.join(by_joint)}, but the arm has {', '.join(joint_names)}"
        raise InputError(where, cause, "use the right profile, or list them in order as `joints`")
    return dict(zip(joint_names, feature.joints, strict=True))


def _in_rad(feature: Feature, name: str, values: Floats, is_slide: bool) -> Floats:
    if span := feature.spans.get(name, feature.spans.get(_joint_of(name))):
        return span.in_rad(values)
    return np.radians(values) if feature.unit == "deg" and not is_slide else values


def _names(path: Path, info: dict[str, Any], feature: Feature) -> list[str]:
    """Return a feature's value names in order, and check the adapter against them."""
    features = info["features"] if isinstance(info.get("features"), dict) else {}
    if not isinstance(found := features.get(feature.feature), dict):
        cause = f"has no feature {feature.feature}"
        raise InputError(path, cause, suggest(feature.feature, features))
    names, where = found.get("names"), f"{path}, {feature.feature}"
    if isinstance(names, dict) and len(names) == 1:  # Older datasets have {"motors": [...]}.
        (names,) = names.values()
    used = [*feature.joints, *feature.others]
    if isinstance(names, list) and found.get("shape") == [len({*map(str, names)})]:
        names = [*map(str, names)]
    elif found.get("shape") == [len(used)] and all(name.isdecimal() for name in used):
        names = [str(position + 1) for position in range(len(used))]
    else:
        remedy = "in the adapter, give every value by its position, from 1"
        raise InputError(where, "does not name each of its values once", remedy)
    for name in used:
        if name not in names:
            raise InputError(where, f"has no {name}", suggest(name, names))
    for name in names:
        if (count := used.count(name)) > 1 or (feature.joints and not count):
            cause = f"has {name}, which the adapter names {count} times"
            raise InputError(where, cause, "name it once: as a joint, the gripper or unused")
    return names


def _episode(folder: Path, features: list[str], episode: int | None) -> tuple[int, pa.Table]:
    try:
        files = {
            file: pc.unique(_columns(file, [_EPISODE])[_EPISODE]).to_pylist()
            for file in sorted(folder.glob("data/**/*.parquet"))
        }
        episodes = sorted({number for own in files.values() for number in own})
        if episode is None and len(episodes) == 1:
            (episode,) = episodes
        if episode not in episodes or episode is None:
            held = f"episodes {episodes[0]} to {episodes[-1]}" if episodes else "no episodes"
            raise InputError(folder, f"has {held}", "choose one with --episode")
        wanted = [_EPISODE, _FRAME, *dict.fromkeys(features)]
        rows = pa.concat_tables(_columns(f, wanted) for f, own in files.items() if episode in own)
        return episode, rows.filter(pc.field(_EPISODE) == episode).sort_by(_FRAME)
    except (pa.ArrowException, OSError, KeyError, TypeError) as error:
        cause = f"has data that cannot be read ({str(error)[:120]})"
        raise InputError(folder, cause, "check that its writer was finalised") from None


def _columns(file: Path, names: list[str]) -> pa.Table:
    import pyarrow.parquet as pq  # Only now, since it costs every other reader 13 MB.

    with pq.ParquetFile(file) as parquet:
        if missing := [name for name in names if name not in parquet.schema_arrow.names]:
            raise InputError(file, f"has no column {missing[0]}", "write the dataset again")
        if 8 * parquet.metadata.num_rows * len(names) > MAX_BYTES:
            raise InputError(file, f"has {parquet.metadata.num_rows} rows", "write smaller files")
        return parquet.read(names)


def _matrix(folder: Path, rows: pa.Table, feature: str, width: int) -> Floats:
    cells = rows[feature].to_pylist()
    for frame, cell in zip(rows[_FRAME].to_pylist(), cells, strict=True):
        is_row = isinstance(cell, list) and len(cell) == width
        if not (is_row and all(isinstance(v, int | float) and np.isfinite(v) for v in cell)):
            where = f"{folder}, frame {frame}, {feature}"
            raise InputError(where, f"is not {width} finite numbers", "correct the dataset")
    return np.array(cells, float)


def _times(path: Path, episode: int, frames: np.ndarray) -> dict[str, Floats]:
    known = ["stamp_s", "arrival_s", "action_stamp_s"]
    columns = read_table(path, _FRAME, lambda _: [_EPISODE, *known]).columns
    if missing := [name for name in (_EPISODE, "stamp_s") if name not in columns]:
        raise InputError(path, f"has no column {missing[0]}", "add it")
    rows = np.flatnonzero(columns[_EPISODE] == episode)
    rows = rows[np.argsort(columns[_FRAME][rows])]
    if not np.array_equal(columns[_FRAME][rows], frames):
        cause = f"has {len(rows)} rows for the {len(frames)} frames of episode {episode}"
        raise InputError(path, cause, "give each frame one row")
    times = {name: columns[name][rows] for name in known if name in columns}
    for name, time_s in times.items():
        if np.isnan(time_s).any() or (np.diff(time_s) < 0).any():
            raise InputError(path, f"has a {name} that is empty or goes back", "correct it")
    return times


def _channels(
    feature: Feature, q_rad: Floats, values: dict[str, Floats], times: dict[str, Floats]
) -> dict[Signal, Channel]:
    time_s, arrival_s, arm = times["stamp_s"], times.get("arrival_s"), Signal.POSITION
    if isinstance(feature, Action):
        time_s, arrival_s, arm = (
            times.get("action_stamp_s", time_s),
            None,
            Signal[feature.level.upper()],
        )
    rows = {arm: q_rad}
    if jaws := feature.gripper:
        if jaws.open == jaws.closed:
            raise InputError(
                jaws.name, "has the same value for open and closed", "correct the adapter"
            )
        knuckle_rad = CLOSED_RAD * (values[jaws.name] - jaws.open) / (jaws.closed - jaws.open)
        if arm is Signal.POSITION:
            rows[Signal.GRIPPER_POSITION] = knuckle_rad[:, None]
        else:
            rows[Signal.GRIPPER_REQUEST] = np.array([(k, *DRIVER_REQUEST[1:]) for k in knuckle_rad])
    return {signal: Channel(time_s, own, "dataset", arrival_s) for signal, own in rows.items()}
