"""A recording's moments, found by the same twin and monitor that run live."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from math import inf

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.guards.loader import Guards
from dvidia_core.io.spool import Spool
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_fidelity.dashboard.moments import (
    MOMENT_S,
    GuardEvent,
    Moment,
    Playback,
    RobotPose,
    peaks_of,
)
from dvidia_fidelity.monitor.diagnostics import (
    SIDES,
    STALE_S,
    Diagnosis,
    diagnose,
    diagnose_alignment,
    is_stale,
)
from dvidia_fidelity.monitor.estimators import WINDOW_S, RecentEstimates
from dvidia_fidelity.monitor.monitor import Monitor
from dvidia_fidelity.monitor.thresholds import Thresholds
from dvidia_sim.model.contacts import contacts_of
from dvidia_sim.model.display import Configuration
from dvidia_sim.playback.logged_servoj import with_servoj_of_first_chunk
from dvidia_sim.playback.recordings import feed_in_pieces
from dvidia_sim.playback.replayer import TOUCHED, Replayer
from dvidia_sim.robot import Robot
from dvidia_sim.twin import Twin
from dvidia_sim.viewer.posing import twin_addresses

STATUS_S = 0.5
_MOTION = (Signal.POSITION, Signal.TCP_POSE)


def replay_recording(
    chunks: Iterable[Trace],
    robot: Robot,
    guards: Guards,
    limits: Thresholds,
    *,
    follow_measured: bool = False,
) -> Playback:
    """Replay a recording as `score` does, and keep what the dashboard shows of it."""
    profile = robot.profile
    if not follow_measured:
        profile, chunks = with_servoj_of_first_chunk(profile, chunks)
    replayer = Replayer(Twin(profile, robot.scene), reseed=True)
    with tempfile.TemporaryFile() as file:
        monitor = Monitor(profile, guards, Spool(file), replayed=True)
        collector = _Collector(robot, replayer, monitor, limits)
        for real, sim in feed_in_pieces(replayer, chunks, MOMENT_S, follow_measured):
            collector.add(real, sim)
        if len(collector.moments) < 2:
            cause = "has too few joint positions to show"
            raise InputError(monitor.real.name, cause, "record the joint states for longer")
        collector.finish()
    notes = [each.message for each in collector.notices if each != TOUCHED or not robot.scene]
    arm = f"{robot.name}, with " if robot.name else ""
    title = f"{monitor.real.name}, on {arm}the profile {robot.profile.name}"
    events, starts_s = sorted(collector.events), (collector.start_s, collector.start_arrival_s)
    return Playback(title, notes, robot, collector.moments, events, *starts_s)


class _Collector:
    """Makes a moment of each piece of a replay. Times count from the first joint state."""

    def __init__(
        self, robot: Robot, replayer: Replayer, monitor: Monitor, limits: Thresholds
    ) -> None:
        self.moments: list[Moment] = []
        self.events: list[GuardEvent] = []
        self.notices: dict[Notice, None] = {}  # each once, in order
        self._replayer, self._monitor, self._limits = replayer, monitor, limits
        self._home, self._addresses = Configuration.of(robot.data), twin_addresses(robot)
        self._estimates = RecentEstimates(monitor.spool, replayed=True)
        self.start_s, self._diagnosed_s, self._estimated_s = inf, 0.0, 0.0
        self.start_arrival_s: float | None = None
        self._unaligned: list[dict[str, Diagnosis]] = []  # the statuses since the last estimate
        self._statuses: dict[str, Diagnosis] = {}
        self._gap_m: float | None = None
        self._residual_rad: Floats | None = None

    def add(self, real: Trace, sim: Trace) -> None:
        monitor, states = self._monitor, real.channels.get(Signal.POSITION)
        self.notices |= dict.fromkeys((*real.warnings, *sim.warnings))
        if states and not self.moments:
            self.start_s = states.time_s[0]
            self.start_arrival_s = None if states.arrival_s is None else states.arrival_s[0]
        time_s = float(states.time_s[-1] - self.start_s) if states else self._newest_s
        if time_s > self._newest_s + STATUS_S:  # The moments before a gap must not see beyond it.
            self._diagnose(self._newest_s)
        monitor.pair(real, replace(sim, about={**sim.about, "state": self._replayer.state}), time_s)
        self._accumulate(time_s)
        if knuckle := real.channels.get(Signal.GRIPPER_POSITION):
            self._gap_m = float(monitor.profile.gripper.gap_m(knuckle.values[-1])[0])
        if states:
            self.moments.append(self._moment(time_s, states.values[-1].copy(), real.synthetic))
            if time_s >= self._diagnosed_s + STATUS_S:
                self._diagnose(time_s)

    def finish(self) -> None:
        self._accumulate(self._newest_s, last=True)
        self._diagnose(self._newest_s)
        self._align()

    @property
    def _newest_s(self) -> float:
        return self.moments[-1].time_s if self.moments else 0.0

    def _accumulate(self, time_s: float, *, last: bool = False) -> None:
        monitor = self._monitor
        for side, events in zip(SIDES, monitor.accumulate(time_s, last=last), strict=True):
            self.events += [GuardEvent.of(e, side, self.start_s, monitor.guards) for e in events]
        for signal in _MOTION if monitor.real.follows_measured else ():
            monitor.recent.pop(signal, None)
            monitor.residuals.pop(signal, None)

    def _diagnose(self, time_s: float) -> None:
        """Fill in the statuses of the moments since the last call, so that they cover those."""
        self._statuses.update({d.name: d for d in diagnose(self._monitor, self._limits, time_s)})
        if self._monitor.real.follows_measured:  # A twin that is given the motion has no lag.
            del self._statuses["clock"], self._statuses["frames"]
        else:
            self._unaligned.append(self._statuses)
        self._statuses, self._diagnosed_s = {}, time_s
        if time_s >= self._estimated_s + WINDOW_S:
            self._estimated_s = time_s
            self._align()

    def _align(self) -> None:
        """Estimate clock, lag and frames, and give them to the moments that they are made of."""
        monitor = self._monitor
        size = monitor.spool.size
        if self._unaligned and (estimate := self._estimates.estimate(size, monitor.profile)):
            monitor.use(estimate)
            found = {d.name: d for d in diagnose_alignment(monitor, self._limits)}
            for statuses in self._unaligned:
                statuses.update(found)
        self._unaligned.clear()

    def _moment(self, time_s: float, q_rad: Floats, is_synthetic: bool) -> Moment:
        monitor, data, stale = self._monitor, self._replayer.twin.data, None
        if Signal.POSITION in monitor.residuals:
            self._residual_rad = monitor.residuals[Signal.POSITION][-1].copy()
        elif is_stale(monitor, time_s) and time_s > STALE_S:
            self._residual_rad, stale = None, f"Nothing is compared here: {self._replayer.state}."
        qpos, contacts = self._home.qpos.copy(), contacts_of(data)
        qpos[self._addresses] = data.qpos
        return Moment(
            time_s,
            self._home._replace(qpos=qpos),
            contacts,
            peaks_of(monitor.residuals, contacts),
            self._statuses,
            is_synthetic,
            RobotPose(q_rad, self._gap_m, self._residual_rad),
            stale,
        )
