"""Two sides' samples, in other tools' formats."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.traces.inspection import Inspection
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.sample import Sample
from dvidia_core.traces.targets import command_level
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal
from dvidia_fidelity.alignment.tracker import Tracker
from dvidia_fidelity.report.schema import REPLAYED
from dvidia_fidelity.scoring.comparison import Comparison, pose_residual
from dvidia_fidelity.scoring.joints import (
    scored_signals,
    unit_of,
)
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_fidelity.scoring.sources import Run, prepared_windows
from dvidia_hw.recordings.paired_json import Side
from dvidia_sim.profile.schema import Profile

RESIDUALS_SCHEMA = "dvidia.residuals/v1"
TUM_FILES = ("real.tum", "sim.tum")
PAIRED_SAMPLES = 7500  # as many as are sure to fit the format's 4 MiB
_SUFFIXES = {"rad/s": "rad_s", "m/s": "m_s", "N·m": "nm"}


class Pairs:
    """The paired samples of a run, a window at a time. The gripper's are gaps, in metres."""

    def __init__(self, run: Run, profile: Profile) -> None:
        self._run, self.profile = run, profile
        self.real, self.commands = Inspection(profile.arm), hashlib.sha256()

    def __iter__(self) -> Iterator[dict[Signal, Paired]]:
        replayed, profile, is_empty = self._run.mode in REPLAYED, self.profile, True
        tracker, comparison = Tracker(self._run.clock, replayed=replayed), Comparison(profile, 0)
        for window in prepared_windows(self._run, profile, tracker):
            real, sim = window.real, window.sim
            self.real.add(own := window.own(real), last=window.is_last)
            if level := command_level(own):
                self.commands.update(
                    np.c_[own[level].time_s, own[level].values].astype("<f8").tobytes()
                )
            if Signal.POSITION not in own or Signal.POSITION not in sim:
                continue
            if not replayed:
                sim = tracker.add(real, sim).clock.applied(sim)
            if position := (paired := comparison.add_window(own, sim)[0]).get(Signal.POSITION):
                if Signal.TCP_POSE not in paired:
                    paired[Signal.TCP_POSE] = comparison.tool_poses(position)
                if knuckle := paired.get(Signal.GRIPPER_POSITION):
                    paired[Signal.GRIPPER_POSITION] = comparison.gaps(knuckle)
                is_empty = False
                yield paired
        if is_empty:
            cause = "has no joint positions that the other side has too"
            raise InputError(self.real.whole.name, cause, "see what dvidia score says of it")

    @property
    def is_synthetic(self) -> bool:
        return self.real.provenance == "simulated"


def write_tum(pairs: Pairs, folder: Path) -> int:
    """Write each side's TCP poses in `base`, and return their number."""
    count, newest_s = 0, -np.inf
    with ExitStack() as stack:
        scratches = [stack.enter_context(replacing(folder / name)) for name in TUM_FILES]
        files = [stack.enter_context(scratch.open("w")) for scratch in scratches]
        for paired in pairs:
            time_s, *sides = _distinct(paired[Signal.TCP_POSE], newest_s)
            count, newest_s = count + len(time_s), time_s.max(initial=newest_s)
            for file, base_T_tcp in zip(files, sides, strict=True):
                np.savetxt(file, np.c_[time_s, base_T_tcp], ["%.6f"] + ["%.9f"] * 7)
        notes = (", of a synthetic robot" if pairs.is_synthetic else "", "")
        for file, note in zip(files, notes, strict=True):
            file.write(f"# timestamp x y z qx qy qz qw{note}\n")
    return count


def _column_names(arm: Arm) -> dict[Signal, list[str]]:
    def name(signal: Signal, joint: int) -> str:
        unit = unit_of(arm, joint, signal.unit)
        return f"{arm.joint_names[joint]}.{signal}_{_SUFFIXES.get(unit, unit.lower())}"

    wrench = [f"wrench.{c}_{'n' if c[0] == 'f' else 'nm'}" for c in Signal.WRENCH.columns]
    return {
        **{s: [name(s, j) for j in range(arm.joint_count)] for s in scored_signals(arm)},
        Signal.TCP_POSE: ["tcp.translation_m", "tcp.rotation_rad"],
        Signal.WRENCH: wrench,
        Signal.GRIPPER_POSITION: ["gripper.gap_m"],
    }


def write_residuals(pairs: Pairs, path: Path) -> int:
    """Write a row for each joint state, and return their number.

    A residual that was not measured is null.
    """
    by_signal = _column_names(pairs.profile.arm)
    names = ["time_s", *(name for own in by_signal.values() for name in own)]
    schema, count = pa.schema([(name, pa.float64()) for name in names]), 0
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema) as writer:
        for paired in pairs:
            time_s = paired[Signal.POSITION].time_s
            parts = [_residual(s, paired.get(s), time_s, len(own)) for s, own in by_signal.items()]
            columns = [
                pa.array(own, mask=np.isnan(own)) for own in np.column_stack([time_s, *parts]).T
            ]
            writer.write_table(pa.table(columns, schema=schema))
            count += len(time_s)
        about = {"schema": RESIDUALS_SCHEMA, "profile_sha256": pairs.profile.sha256}
        writer.add_key_value_metadata(about | {"synthetic": str(pairs.is_synthetic).lower()})
    return count


class Thinned(NamedTuple):
    """The samples of a paired-fidelity file."""

    time_s: Floats
    real: Side
    sim: Side
    has_gripper: bool


def thinned(pairs: Pairs) -> Thinned:
    """Thin the samples evenly, to fit a paired-fidelity file. With no gripper, both gaps are 0."""
    sample, has_gripper, newest_s = Sample(PAIRED_SAMPLES), False, -np.inf
    for paired in pairs:
        time_s, *q_rad = _distinct(paired[Signal.POSITION], newest_s)
        newest_s = time_s.max(initial=newest_s)
        has_gripper |= Signal.GRIPPER_POSITION in paired
        gap = paired.get(Signal.GRIPPER_POSITION, Paired(time_s, *np.zeros((2, len(time_s), 1))))
        columns = [time_s[:, None]]
        for i, own_rad in enumerate(q_rad, start=1):
            others = ((paired[Signal.TCP_POSE], Signal.TCP_POSE), (gap, Signal.GRIPPER_POSITION))
            columns += [own_rad, *(resample(Channel(p.time_s, p[i]), time_s, s) for p, s in others)]
        sample.add(np.hstack(columns))
    count = pairs.profile.arm.joint_count
    real, sim = (
        Side(own[:, :count], own[:, count:-1], own[:, -1])
        for own in np.hsplit(sample.rows[:, 1:], 2)
    )
    return Thinned(sample.rows[:, 0], real, sim, has_gripper)


def _distinct(pair: Paired, after_s: float) -> Paired:
    is_new = np.diff(pair.time_s, prepend=after_s) > SAME_INSTANT_S
    return Paired(*(part[is_new] for part in pair))


def _residual(signal: Signal, pair: Paired | None, time_s: Floats, width: int) -> Floats:
    if pair is None:
        return np.full((len(time_s), width), np.nan)
    own = Channel(pair.time_s, pose_residual(pair) if signal.is_pose else pair.residual)
    return np.where(covers(own, time_s)[:, None], resample(own, time_s, Signal.POSITION), np.nan)
