"""A comparison that runs while the robot does."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np

from dvidia_fidelity.report.document import Report
from dvidia_fidelity.residuals.comparison import JOINT_SIGNALS, Comparison
from dvidia_fidelity.scoring import compare
from dvidia_hw.errors import InputError
from dvidia_hw.files.yaml_file import validated
from dvidia_hw.robot.joints import JOINTS
from dvidia_hw.traces.trace import Channel, Signal, Trace
from dvidia_sim.profile.loader import load_profile
from dvidia_sim.profile.schema import Profile

STALE_S = 2.0
_CHUNKS_PER_SPILL = 250


class JointStatus(NamedTuple):
    rmse: dict[Signal, float]
    max_abs: dict[Signal, float]


class Status(NamedTuple):
    """The residuals so far."""

    samples: int
    stale: bool
    synthetic: bool
    joints: dict[str, JointStatus]


class Watch:
    """Running residuals now, and a file's report at the end. Samples wait for it in `spool`."""

    def __init__(self, profile: Profile | None, spool: IO[bytes]) -> None:
        self._given, self._spool = profile, spool
        self._comparison = Comparison(profile or load_profile())
        self._unspilled: list[tuple[Trace, Trace]] = []
        self._synthetic = False
        self._paired_at_s = -np.inf

    def update(self, real: Trace, sim: Trace, now_s: float) -> dict[Signal, Channel]:
        """Add a chunk of each side. Returns the new joint residuals."""
        if "stopped" in sim.about:
            cause = f"stopped ({sim.about['stopped']})"
            raise InputError(sim.name, cause, "a failed run is not scored")
        self._synthetic |= real.synthetic
        if not (real.channels or sim.channels):
            return {}
        self._unspilled.append((real, sim))
        if len(self._unspilled) >= _CHUNKS_PER_SPILL:
            self._spill()
        paired = self._comparison.update(real, sim)
        if Signal.POSITION in paired:
            self._paired_at_s = now_s
        return {s: Channel(p.time_s, p.residual) for s, p in paired.items() if s in JOINT_SIGNALS}

    def status(self, now_s: float) -> Status:
        measured = self._comparison.measured()
        joints = {
            joint: JointStatus(
                {signal: float(blocks.rmse[j]) for signal, blocks in measured.items()},
                {signal: float(blocks.max_abs[j]) for signal, blocks in measured.items()},
            )
            for j, joint in enumerate(JOINTS)
        }
        samples = measured[Signal.POSITION].rows if Signal.POSITION in measured else 0
        return Status(samples, now_s - self._paired_at_s > STALE_S, self._synthetic, joints)

    def report(self) -> Report:
        self._spill()
        if not (chunks := list(self._spilled())):
            raise InputError("monitor", "heard nothing", "start the robot or `dvidia play`")
        real, sim = (Trace.join(side) for side in zip(*chunks, strict=True))
        for side, remedy in ((real, "check --robot"), (sim, "run `dvidia shadow` on its commands")):
            if Signal.POSITION not in side:
                raise InputError(side.name, "published no joint states", remedy)
        profile = self._given
        if profile is None and "profile" in sim.about:
            profile = validated(Profile, sim.about["profile"], sim.name)
        return compare(_named(real), _named(sim), profile or load_profile(), "live")

    def _spill(self) -> None:
        if self._unspilled:
            sides = tuple(Trace.join(side) for side in zip(*self._unspilled, strict=True))
            pickle.dump(sides, self._spool)
            self._unspilled.clear()

    def _spilled(self) -> Iterator[tuple[Trace, Trace]]:
        end = self._spool.tell()
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)


def _named(side: Trace) -> Trace:
    source = side.about.get("source")
    return replace(side, name=f"{source} on {side.name}") if source else side
