"""Clock, lag and frames of the last minute, by the estimators that reports use."""

import multiprocessing
import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from multiprocessing.connection import Connection
from typing import NamedTuple

from dvidia_core.io.spool import Spool
from dvidia_core.traces.targets import SETPOINTS, with_one_level
from dvidia_core.traces.trace import Sides, Signal, Trace, joined
from dvidia_fidelity.alignment.aligned_residuals import Aligned
from dvidia_fidelity.alignment.steps import steps_in
from dvidia_fidelity.alignment.timing import Timing, timing_of
from dvidia_fidelity.report.schema import ClockStep, FrameOffsets
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_sim.profile.schema import Profile

WINDOW_S = 60.0
PAUSE_S, CORE_SHARE = 2.0, 0.05
_USED = (Signal.POSITION, Signal.TCP_POSE, Signal.TARGET_POSITION, *SETPOINTS)


class Estimate(NamedTuple):
    """The alignment of the two sides over the last minute."""

    timing: Timing  # with the clock's offset as it is now
    frames: FrameOffsets
    steps: Sequence[ClockStep] = ()


class RecentEstimates:
    """Reads the spool as it grows, and keeps its last minute."""

    def __init__(self, spool: Spool[Sides], *, replayed: bool) -> None:
        self._spool, self._replayed = spool, replayed
        self._sides, self._read = (Trace("", {}), Trace("", {})), 0

    def estimate(self, size: int, profile: Profile) -> Estimate | None:
        """Estimate the alignment from the first `size` bytes of the spool."""
        new = [(r.only(*_USED), s.only(*_USED)) for r, s in self._spool.read(self._read, size)]
        real, sim = (side.where(side.span_s[1] - WINDOW_S) for side in joined([self._sides, *new]))
        self._sides, self._read = (real, sim), size
        if Signal.POSITION not in real or Signal.POSITION not in sim:
            return None
        timing = timing_of(with_one_level(real), sim, replayed=self._replayed)
        aligned = Aligned(Comparison(profile))
        aligned.add(real, sim, timing)
        frames = aligned.frames()
        now = replace(timing, clock=timing.clock.restated_at(real.span_s[1]))
        return Estimate(now, frames, steps_in(real))


class Background:
    """Runs `RecentEstimates` in another process, so that its fits delay no residual.

    It forks, so make it before any thread is started.
    """

    def __init__(self, estimates: RecentEstimates) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        context.Process(target=self._serve, args=(estimates, theirs), daemon=True).start()
        theirs.close()
        self._due_s = time.monotonic() + PAUSE_S

    def poll(self, size: int, profile: Profile) -> Estimate | None:
        """Return a new estimate if one is ready. This never blocks."""
        with suppress(EOFError, OSError):  # The process has died, and printed why.
            if time.monotonic() > self._due_s:
                self._due_s = inf
                self._pipe.send((size, profile))
            elif self._due_s == inf and self._pipe.poll():
                estimate, cost_s = self._pipe.recv()
                self._due_s = time.monotonic() + max(PAUSE_S, cost_s / CORE_SHARE)
                return estimate if isinstance(estimate, Estimate) else None
        return None

    def close(self) -> None:
        self._pipe.close()

    def _serve(self, estimates: RecentEstimates, pipe: Connection) -> None:
        self._pipe.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.nice(10)
        with suppress(EOFError, OSError):  # The monitor has ended.
            while True:
                question, started_s = pipe.recv(), time.process_time()
                pipe.send((estimates.estimate(*question), time.process_time() - started_s))
