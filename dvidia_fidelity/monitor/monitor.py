"""The monitor's running figures, and its report at the end."""

from collections import defaultdict, deque
from dataclasses import replace
from math import inf

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.guards.engine import PATIENCE_S, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.io.spool import Spool
from dvidia_core.io.yaml_file import validated
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.trace import Sides, Signal, Trace, joined
from dvidia_core.traces.whole_turns import Unwinder
from dvidia_fidelity.alignment.shift import Shift
from dvidia_fidelity.monitor.estimators import Estimate
from dvidia_fidelity.monitor.side import MAX_EVENTS, Side
from dvidia_fidelity.monitor.trends import RecentRms, Trend
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.schema import GuardResults, ScoreData
from dvidia_fidelity.scoring.activations import Span, matched, with_commands_of, with_neighbours_of
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_fidelity.scoring.joints import units_of
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_fidelity.scoring.score import compare
from dvidia_fidelity.scoring.sources import Run
from dvidia_fidelity.verdicts.next_steps import Invocation, profile_argument
from dvidia_hw.ur.wrenches import BothWrenches
from dvidia_sim.playback.signals import effort_signal
from dvidia_sim.profile.loader import load_profile
from dvidia_sim.profile.schema import Profile

NEW_CLOCK_S = 0.01  # An offset that changes by more voids the figures so far.
_GAP_S = 0.5


class Monitor:
    """Compares two live streams.

    `pair` is quick, so that residuals are published at once. `accumulate` does the rest, less
    often. With `replayed`, the simulated side is a shadow on the real side's clock and commands.
    """

    def __init__(
        self, profile: Profile | None, guards: Guards, spool: Spool[Sides], *, replayed: bool
    ) -> None:
        self.guards, self.spool, self.replayed = guards, spool, replayed
        self._is_profile_given, self._announced = profile is not None, None
        self.comparison = Comparison(profile or load_profile(), exact_rows=0)
        self.sides = [Side(guards, self.profile) for _ in range(2)]
        self.recent: dict[Signal, RecentRms] = defaultdict(RecentRms)
        self.trends = _new_trends(self.profile)
        self.estimate: Estimate | None = None
        self.real, self.sim = Trace("", {}), Trace("", {})  # the newest chunks
        self.residuals: dict[Signal, Floats] = {}  # those that `accumulate` last added
        self.paired_at_s = -inf
        self._wrenches = BothWrenches(), BothWrenches()
        self._unwinder = Unwinder(self.profile.arm.is_slide)
        self._chunks: list[Sides] = []
        self._heard = set[Signal](), set[Signal]()
        self._paired: dict[Signal, list[Paired]] = defaultdict(list)
        self._spans: deque[Span] = deque(maxlen=MAX_EVENTS)
        self._clock, self._sim_s = Shift(0.0), dict.fromkeys(Signal, -inf)
        self._has_requests = False

    @property
    def profile(self) -> Profile:
        return self.comparison.profile

    @property
    def knows_profile(self) -> bool:
        """Whether a profile was given or announced. Until then, the default one is assumed."""
        return self._is_profile_given or self._announced is not None

    def adopt_profile(self, sim: Trace) -> None:
        """Use the profile that the simulated side announces, unless one was given."""
        announced = sim.about.get("profile")
        if self._is_profile_given or not announced or announced is self._announced:
            return
        before, self._announced = units_of(self.profile.arm), announced
        self.comparison.profile = profile = validated(Profile, announced, sim.name)
        self.guards = self.guards.for_arm(profile.arm)
        for side in self.sides:
            side.use(self.guards, profile)
        if units_of(profile.arm) != before:  # The statistics were sized for another arm.
            self._unwinder = Unwinder(profile.arm.is_slide)
            self._forget_statistics()

    def pair(self, real: Trace, sim: Trace, now_s: float) -> dict[Signal, Paired]:
        """Add a chunk of each side, and return the samples that now have a counterpart."""
        if "stopped" in sim.about:
            cause = f"stopped ({sim.about['stopped']})"
            raise InputError(sim.name, cause, "a failed run is not scored")
        self.adopt_profile(sim)
        # Most warnings are repeated in every chunk, even while the robot is silent.
        warnings_changed = (real.warnings, sim.warnings) != (self.real.warnings, self.sim.warnings)
        self.real, self.sim = real, sim
        if not (warnings_changed or any(s.channels or any(s.flaws.values()) for s in (real, sim))):
            return {}
        real, sim = (self._in_joint_order(side) for side in (real, sim))
        real = self._unwinder.apply(real)
        self._has_requests |= Signal.GRIPPER_REQUEST in real
        real, sim = (
            wrenches.of(side, self.profile.arm, self.profile.tool0_T_tcp)
            for wrenches, side in zip(self._wrenches, (real, sim), strict=True)
        )
        self._chunks.append((real, sim))
        paired = self.comparison.pair(real, self._on_the_real_clock(sim))
        if self.replayed and not self._has_requests:
            paired.pop(Signal.GRIPPER_POSITION, None)
        for signal, pair in paired.items():
            self._paired[signal].append(pair)
        if Signal.POSITION in paired:
            self.paired_at_s = now_s
        return paired

    def accumulate(self, now_s: float, *, last: bool = False) -> list[list[Event]]:
        """Add the paired samples to the figures, and return each side's new guard events."""
        if not (self._chunks or last):
            return [[], []]
        real, sim = joined(self._chunks or [(self.real.only(), self.sim.only())])
        self.spool.add((real, sim))
        self._heard = self._heard[0].union(real.channels), self._heard[1].union(sim.channels)
        paired = {
            signal: Paired(*map(np.concatenate, zip(*parts, strict=True)))
            for signal, parts in self._paired.items()
        }
        self._chunks, self._paired = [], defaultdict(list)
        self.residuals = residuals = self.comparison.add(paired)
        for signal, residual in residuals.items():
            self.recent[signal].add(now_s, residual)
        if position := paired.get(Signal.POSITION):
            self._note_motion(position, residuals)
        if self.replayed:
            sim = replace(with_neighbours_of(real, with_commands_of(real, sim)), flaws=sim.flaws)
        return [
            s.update(chunk, last=last) for s, chunk in zip(self.sides, (real, sim), strict=True)
        ]

    def use(self, estimate: Estimate) -> None:
        """Take a new estimate. A large change of the clock offset restarts the figures."""
        self.estimate, clock = estimate, estimate.timing.clock
        if self.replayed or estimate.timing.source != "arrivals":
            return
        if abs(self._clock.restated_at(clock.start_s).offset_s - clock.offset_s) > NEW_CLOCK_S:
            self._forget_statistics()
        self._clock = clock

    def activations(self) -> GuardResults:
        """Match the recent guard events. Those that may still find a match are uncompared."""
        real, sim = self.sides
        shifted = [
            e._replace(time_s=float(self._clock.real_s(np.array(e.time_s)))) for e in sim.events
        ]
        settled_s = (self._spans[-1][1] if self._spans else 0.0) - self.guards.match_s - PATIENCE_S
        spans = [(start_s, min(end_s, settled_s)) for start_s, end_s in self._spans]
        lacking = [side.engine.lacking() for side in self.sides]
        return matched([real.events, shifted], lacking, spans, self.guards)

    def report(self, profile_name: str | None = None) -> Report[ScoreData]:
        """Return the report of the whole run. Call it after the last `accumulate`."""
        if not any(self._heard):
            raise InputError("monitor", "heard nothing", "start the robot or `dvidia play`")
        remedy = "run `dvidia shadow` on the robot's commands" if self.replayed else "check --twin"
        advices = ((self.real, "check --robot"), (self.sim, remedy))
        for heard, (side, advice) in zip(self._heard, advices, strict=True):
            if Signal.POSITION not in heard:
                raise InputError(side.name, "published no joint states", advice)
        sides = ((_named(real), _named(sim)) for real, sim in self.spool.read(0, self.spool.size))
        run = Run(sides, "live" if self.replayed else "namespaces")
        invocation = Invocation(profile=profile_argument(profile_name, self.profile))
        return compare(run, self.profile, self.guards, invocation)

    def _forget_statistics(self) -> None:
        self.comparison = Comparison(self.profile, exact_rows=0)
        self.trends = _new_trends(self.profile)
        self._sim_s = dict.fromkeys(Signal, -inf)
        for kept in (self.recent, self._paired, self._spans):
            kept.clear()

    def _in_joint_order(self, side: Trace) -> Trace:
        if not any(signal.is_per_joint for signal in side.channels):
            return replace(side, joint_names=self.profile.arm.joint_names)
        try:
            return side.with_joint_order(self.profile.arm.joint_names)
        except InputError as error:
            remedy = "give this arm's --profile, or start its shadow before the monitor"
            raise InputError(error.where, error.cause, remedy) from None

    def _on_the_real_clock(self, sim: Trace) -> Trace:
        """Return `sim` on the real side's clock, without samples that would go back in time."""
        if self.replayed:
            return sim
        moved = self._clock.applied(sim).channels.items()
        channels = {s: new for s, c in moved if (new := c[c.time_s >= self._sim_s[s]])}
        self._sim_s |= {signal: channel.time_s[-1] for signal, channel in channels.items()}
        return replace(sim, channels=channels)

    def _note_motion(self, position: Paired, residuals: dict[Signal, Floats]) -> None:
        start_s, end_s = position.time_s[[0, -1]].tolist()
        joins = self._spans and start_s < self._spans[-1][1] + _GAP_S
        self._spans.append((self._spans.pop()[0] if joins else start_s, end_s))
        # At rest the residuals are of another size, and more rest would look like a trend.
        if np.ptp(position.real, axis=0).max() > MOVING_RAD_S * (end_s - start_s) > 0:
            for signal in self.trends.keys() & residuals.keys():
                self.trends[signal].add(end_s - start_s, residuals[signal])


def _new_trends(profile: Profile) -> dict[Signal, Trend]:
    return {Signal.POSITION: Trend(), effort_signal(profile.arm): Trend()}


def _named(side: Trace) -> Trace:
    source = side.about.get("source")
    return replace(side, name=f"{source} on {side.name}") if source else side
