"""How the twin's time keeps up with the controller manager's."""

import gc
import os
import resource
import signal
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from math import inf

from threadpoolctl import threadpool_limits

from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import Refusal

CYCLE_NS = round(1e9 * CYCLE_S)
MAX_CATCH_UP_S = 0.1
# rclcpp can sleep through a tick, or lose it. After this long, a nanosecond's tick wakes it.
NUDGE_S = 0.05
# The manager skips a cycle in which a service holds its hardware, and then waits for the next tick.
# That is found by counting nudges, since seconds would also pass while the twin itself is stalled.
MAX_NUDGES = 20
MAX_BUSY_S = 1.0  # at real-time priority, without a pause
# Nudges leave managers a few nanoseconds apart. Cycles this close together share one tick.
_SAME_TICK_NS = 100_000


@dataclass
class Schedule:
    """The cycles of one plugin that drives an arm."""

    period_s: float
    manager_ns: int = 0  # When its latest cycle began, on its manager's clock.
    due_ns: int = 0  # When its next cycle is due, in lockstep.
    has_written: bool = False  # It has sent commands for the coming step.
    is_stalled: bool = False  # Another plugin has cycled twice since this one did.


def keep_real_time(at_priority: bool = True) -> None:
    """Keep the garbage collector and other threads from holding up a cycle."""
    gc.freeze()
    sys.setswitchinterval(2e-4)
    # Some BLAS builds share out even a 6 by 6 solve, and spin while a lower priority works.
    threadpool_limits(1)
    if not at_priority:
        return
    # A twin that cannot keep up never sleeps, and at this priority would starve its core.
    signal.signal(signal.SIGXCPU, lambda *_: _schedule(os.SCHED_OTHER, 0))
    with suppress(ValueError):
        hard_us = resource.getrlimit(resource.RLIMIT_RTTIME)[1]
        resource.setrlimit(resource.RLIMIT_RTTIME, (round(1e6 * MAX_BUSY_S), hard_us))
    _schedule(os.SCHED_FIFO, 49)  # Just below the manager's loop, which waits for us.


def _schedule(policy: int, priority: int) -> None:
    with suppress(OSError):  # Where allowed.
        os.sched_setscheduler(0, policy, os.sched_param(priority))


class WallClock:
    """The twin keeps real time, as a robot does: a late manager finds that it has moved on."""

    paused = False

    def __init__(self) -> None:
        self._owed_s, self._last_s = 0.0, time.monotonic()
        self._stepped_ns = -inf  # The managers' time at the last step.
        self._period_s = 0.0  # the manager's

    @property
    def now_ns(self) -> int:
        return time.time_ns()

    @property
    def reading_ns(self) -> int:
        """When the readings of the last step will be stamped, which is at the next cycle."""
        return self.now_ns + round(1e9 * self._period_s)

    def note_cycle(self, schedule: Schedule, others: Collection[Schedule]) -> None:
        """Record that a plugin has sent its commands."""
        if schedule.has_written:
            for other in others:
                other.is_stalled = not other.has_written
        # A cycle that began together with the last step belongs to that step. Counting it would
        # leave the arms of one manager a cycle apart for good.
        is_new = schedule.manager_ns > self._stepped_ns + 0.25e9 * schedule.period_s
        schedule.has_written, schedule.is_stalled = is_new or not others, False

    def cycles_due(self, schedules: Collection[Schedule]) -> int | None:
        """Return how many cycles to take now, or None while one of the fastest plugins is awaited.

        A stalled plugin is not awaited, so one slow manager does not hold up another's arm.
        """
        running = [schedule for schedule in schedules if not schedule.is_stalled]
        period_s = min((schedule.period_s for schedule in running), default=None)
        fastest = [schedule for schedule in running if schedule.period_s == period_s]
        if period_s is None or not all(schedule.has_written for schedule in fastest):
            return None
        self._stepped_ns = manager_ns = max(schedule.manager_ns for schedule in fastest)
        return self.cycles_for(manager_ns, period_s)

    def cycles_for(self, manager_ns: int, period_s: float) -> int:
        """Return how many cycles to take for one of the manager's. Jitter does not change it."""
        self._period_s = period_s
        usual, owed = round(period_s / CYCLE_S), self._owed_cycles(period_s)
        return self._take(usual if abs(owed - usual) < max(usual, 1.5) else max(round(owed), 0))

    def cycles_alone(self) -> int:
        """Return how many cycles to take while no manager drives an arm."""
        return self._take(max(int(self._owed_cycles(0.0)), 0))

    def tick(self, driven: bool) -> float:
        """Return how long to wait for packets before the next tick."""
        return 0.05 if driven else CYCLE_S

    def until_due_s(self) -> float:
        """Return the time until the next cycle."""
        return max(CYCLE_S - self._owed_s - (time.monotonic() - self._last_s), 0.0)

    def pause(self) -> None:
        raise Refusal("the twin keeps real time; start it with use_sim_time:=true")

    resume = step = pause

    def _owed_cycles(self, period_s: float) -> float:
        before_s, self._last_s = self._last_s, time.monotonic()
        self._owed_s = min(self._owed_s + self._last_s - before_s, MAX_CATCH_UP_S + period_s)
        return self._owed_s / CYCLE_S

    def _take(self, cycles: int) -> int:
        self._owed_s -= cycles * CYCLE_S
        return cycles


class Lockstep:
    """The twin owns the clock, and moves it only when every manager has finished its cycle."""

    def __init__(self, publish: Callable[[int], None], real_time_factor: float) -> None:
        self.now_ns = self._next_ns = 0
        self._publish, self._factor = publish, real_time_factor or inf
        self._ticks_left, self._owed_s = inf, 0.0
        self._due_s = self._ticked_s = time.monotonic()
        self._period_s = CYCLE_S  # the manager's
        self.is_held: Callable[[], bool] = lambda: False  # by something else that must keep up

    @property
    def reading_ns(self) -> int:
        return self._next_ns

    def note_cycle(self, schedule: Schedule, others: Collection[Schedule]) -> None:
        """Record that a plugin has sent its commands."""
        schedule.due_ns = min(schedule.manager_ns, self.now_ns) + round(1e9 * schedule.period_s)
        schedule.has_written = True

    def cycles_due(self, schedules: Collection[Schedule]) -> int | None:
        """Return how many cycles to take now, or None while a plugin that is due is awaited."""
        first = min(schedules, key=lambda schedule: schedule.due_ns)
        if len(schedules) == 1 and first.has_written:
            return self.cycles_for(first.manager_ns, first.period_s)
        if self._next_ns > self.now_ns or first.due_ns <= self.now_ns + _SAME_TICK_NS:
            return None
        due_ns = max(s.due_ns for s in schedules if s.due_ns <= first.due_ns + _SAME_TICK_NS)
        return self.cycles_for(self.now_ns, 1e-9 * (due_ns - self.now_ns))

    def cycles_for(self, manager_ns: int, period_s: float) -> int:
        # A manager that has only just joined may be behind, and then needs no new tick.
        self._next_ns = max(min(manager_ns, self.now_ns) + round(1e9 * period_s), self._next_ns)
        self._owed_s, self._period_s = self._owed_s + period_s, period_s
        cycles = round(self._owed_s / CYCLE_S)
        self._owed_s -= cycles * CYCLE_S
        return cycles

    def cycles_alone(self) -> int:
        """Keep time moving with no manager, since a manager starts only once the clock runs."""
        if self._next_ns > self.now_ns:
            return 0
        self._next_ns = self.now_ns + CYCLE_NS
        return 1

    def tick(self, driven: bool) -> float:
        now_s, nudges = time.monotonic(), self.now_ns - self._next_ns
        if driven and nudges >= MAX_NUDGES:
            self._next_ns = self.now_ns + round(1e9 * self._period_s)
            self._owed_s += self._period_s  # The twin makes it up in the manager's next cycle.
        if self._next_ns <= self.now_ns:
            if driven and now_s > self._ticked_s + NUDGE_S:
                self._advance(self.now_ns + 1, now_s)
            return NUDGE_S if driven else 0.0
        if self._ticks_left == 0 or self.is_held():
            return CYCLE_S
        if now_s < self._due_s:
            return self._due_s - now_s
        factor = self._factor if driven else min(self._factor, 1.0)
        self._due_s = max(self._due_s, now_s - 0.02) + 1e-9 * (self._next_ns - self.now_ns) / factor
        self._ticks_left -= 1
        self._advance(self._next_ns, now_s)
        return NUDGE_S if driven else 0.0

    @property
    def paused(self) -> bool:
        return self._ticks_left != inf

    def pause(self) -> None:
        self._ticks_left = 0

    def resume(self) -> None:
        self._ticks_left = inf

    @property
    def is_still(self) -> bool:
        """Whether it is paused, and the managers have finished their last cycle."""
        return self._ticks_left == 0 and self._next_ns > self.now_ns

    def step(self, periods: int = 1) -> None:
        if not self.paused:
            raise Refusal("the twin is running; pause it first")
        self._ticks_left += periods

    def _advance(self, to_ns: int, now_s: float) -> None:
        self.now_ns, self._ticked_s = to_ns, now_s
        self._publish(to_ns)
