"""DVIDIA's paired-fidelity JSON: both sides of one run, on one clock."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from dvidia_core.arrays import Floats
from dvidia_core.config import Section
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.json_file import read_json
from dvidia_core.io.yaml_file import validated
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.ros.joints import find_arms
from dvidia_hw.ur.joints import JOINTS

SCHEMA = "dvidia.paired-fidelity/v1"
MAX_BYTES, MAX_SAMPLES = 4 << 20, 100_000
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/@+-]{0,199}$")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Value = Annotated[float, Field(strict=True, ge=-1e6, le=1e6)]


class _State(Section):
    joint_position_rad: tuple[Value, ...]
    tcp_position_m: tuple[Value, Value, Value]
    tcp_quaternion_wxyz: tuple[Value, Value, Value, Value]
    gripper_gap_m: Value

    @model_validator(mode="after")
    def _is_unit(self) -> Self:
        if abs(sum(part**2 for part in self.tcp_quaternion_wxyz) ** 0.5 - 1) > 1e-6:
            raise ValueError("has a quaternion that is not of unit length")
        return self


class _Sample(Section):
    t_seconds: Value
    simulator: _State
    physical: _State


class _Alignment(Section):
    time_alignment_reviewed: StrictBool
    coordinate_alignment_reviewed: StrictBool


class _Document(Section):
    time_basis: Literal["shared_elapsed_seconds"]
    coordinate_frame: Literal["robot_base"]
    reference_profile: Name
    physical_hardware_id: Name
    protocol_id: Name
    source_group: Name
    model_sha256: Digest
    command_replay_sha256: Digest
    provenance: Literal["synthetic_fixture", "declared_physical_replay"]
    alignment: _Alignment
    joint_names: tuple[str, ...]
    samples: Annotated[list[_Sample], Field(min_length=2, max_length=MAX_SAMPLES)]

    @model_validator(mode="after")
    def _is_one_run(self) -> Self:
        time_s = [sample.t_seconds for sample in self.samples]
        if time_s[0] != 0 or not (np.diff(time_s) > 0).all():
            raise ValueError("has t_seconds that do not rise from 0")
        sides = (side for sample in self.samples for side in (sample.simulator, sample.physical))
        if any(len(side.joint_position_rad) != len(self.joint_names) for side in sides):
            raise ValueError("has a sample without one position for each of joint_names")
        if self.provenance != "synthetic_fixture" and not all(dict(self.alignment).values()):
            raise ValueError("declares a physical replay whose alignment was not reviewed")
        return self


class Side(NamedTuple):
    """The samples of the robot or of the simulator."""

    q_rad: Floats
    base_T_tcp: Floats
    gap_m: Floats


def write_paired(
    about: dict[str, Any],
    time_s: Floats,
    real: Side,
    sim: Side,
    path: Path,
    joint_names: Sequence[str] = JOINTS,
) -> None:
    """Write both sides. `about` has the names, hashes, `provenance` and `alignment`."""
    samples = [
        {"t_seconds": t, "simulator": simulator, "physical": physical}
        for t, simulator, physical in zip(
            _rounded(time_s - time_s[0]), _states(sim), _states(real), strict=True
        )
    ]
    document = {"time_basis": "shared_elapsed_seconds", "coordinate_frame": "robot_base", **about}
    document |= {"joint_names": tuple(joint_names), "samples": samples}
    validated(_Document, document, path)
    text = json.dumps({"schema": SCHEMA, **document}, separators=(",", ":"))
    if len(text) > MAX_BYTES:
        raise InputError(path, "would be over the format's 4 MiB", "export fewer samples")
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_paired(path: Path, joint_names: Sequence[str] | None = None) -> list[tuple[Trace, Floats]]:
    """Return the physical side and the simulator's, each with its gripper's gaps."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(path, "is over the format's 4 MiB", "check that it is the file you meant")
    given = {key: value for key, value in read_json(path, SCHEMA).items() if key != "schema"}
    document = validated(_Document, given, path)
    names = tuple(
        joint_names or (JOINTS if find_arms(document.joint_names) else document.joint_names)
    )
    if not names or len(arms := find_arms(document.joint_names, names)) != 1:
        cause = f"has the joints {', '.join(document.joint_names[:8])}"
        raise InputError(path, cause, f"expected one arm with {', '.join(names or JOINTS)}")
    (columns,), time_s = arms.values(), np.array([s.t_seconds for s in document.samples])

    def side(name: str, states: list[_State], synthetic: bool) -> tuple[Trace, Floats]:
        q_rad, xyz_m, wxyz, gap_m = map(
            np.array, zip(*(dict(s).values() for s in states), strict=True)
        )
        values = {
            Signal.POSITION: q_rad[:, columns],
            Signal.TCP_POSE: np.c_[xyz_m, np.roll(wxyz, -1, 1)],
        }
        channels = {signal: Channel(time_s, own, "shared") for signal, own in values.items()}
        about = {"source_group": document.source_group}
        return Trace(name, channels, synthetic, about, joint_names=names), gap_m

    is_synthetic = document.provenance == "synthetic_fixture"
    return [
        side(str(path), [sample.physical for sample in document.samples], is_synthetic),
        side(f"simulator in {path}", [sample.simulator for sample in document.samples], True),
    ]


def _rounded(values: Floats) -> list[Any]:
    return list(values.round(9).tolist())


def _states(side: Side) -> list[dict[str, Any]]:
    xyz_m, xyzw = np.split(side.base_T_tcp, [3], axis=1)
    wxyz = np.roll(xyzw / np.linalg.norm(xyzw, axis=1, keepdims=True), 1, axis=1)
    rows = zip(*map(_rounded, (side.q_rad, xyz_m, wxyz, side.gap_m)), strict=True)
    return [dict(zip(_State.model_fields, row, strict=True)) for row in rows]
