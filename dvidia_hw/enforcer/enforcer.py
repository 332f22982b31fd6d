"""Stops the arm when a guard says so, and keeps it stopped. It is not safety-rated."""

from collections.abc import Callable
from math import inf
from typing import Any, Protocol

import numpy as np

from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.guards.status import Dead, Stale
from dvidia_core.skeleton import ArmWithTool
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.targets import IN_FLIGHT_S
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.enforcer.denials import Denial

HARDWARE_SPEED = 0.25  # of full speed, for a physical robot whose user has not said otherwise
EVIDENCE_S = 2.0
RETRY_S = 0.1
SWITCH_PATIENCE_S = 0.5
BRAKING_S = 1.0  # The driver's program needs 0.8 s from the highest speed.
STILL_S = 0.05
STATUS_STALE_S = 0.35  # Those signals may come only ten times a second.
FROZEN = "frozen joint states"
# These are published only when they change, or only while there is something to say.
_ONCE, _OPTIONAL = (Signal.SAFETY_MODE,), (Signal.GRIPPER_REQUEST, Signal.TARGET_POSITION)
_REMEDIES = {
    Signal.TEMPERATURE: "; run `dvidia rtde`, or give its guard `stop: false`",
    Signal.NEIGHBOUR_POSITION: "; check the other arms' tf_prefix and namespace",
}


class Robot(Protocol):
    """What the enforcer needs of a robot or a twin. No call may block."""

    @property
    def moving_controllers(self) -> list[str] | None:
        """The active controllers that can move the arm, or None if that is unknown."""

    def deactivate_them(self) -> None: ...

    def stop_program(self) -> None: ...


class Enforcer:
    """A state machine: `starting`, then `armed`, and `latched` from a stop until a reset."""

    def __init__(
        self,
        guards: Guards,
        geometry: ArmWithTool,
        robot: Robot,
        log: Callable[[Denial], None],
        ready_by_s: float,
    ) -> None:
        self._guards = {**guards.by_name, FROZEN: Dead(debounce_s=guards.stale_s)}
        self._engine = Engine(self._guards, geometry, max(guards.stale_s, IN_FLIGHT_S))
        self._engine.compile()
        self._robot, self._log = robot, log
        self._stale_s, self._ready_by_s = guards.stale_s, ready_by_s
        self._patience_s: dict[Signal, float] = {}
        for guard in (guard for guard in self._guards.values() if guard.stop):
            for signal in (signal for signal in guard.needs if signal not in _OPTIONAL):
                own_s = guard.timeout_s if isinstance(guard, Stale) else guards.stale_s
                own_s = max(own_s, STATUS_STALE_S * signal.is_held)
                self._patience_s[signal] = min(own_s, self._patience_s.get(signal, inf))
        self._heard_s = dict.fromkeys(self._patience_s, -inf)
        self._silence_s, self._updated_s = dict.fromkeys(self._patience_s, 0.0), inf
        self._recent = Trace("", {})
        self._denial: Denial | None = None
        self._denied_s = self._switched_s = self._halted_s = -inf
        self.state, self.cause = "starting", ""

    def update(self, chunk: Trace, now_s: float) -> list[Event]:
        """Check a chunk, and stop the arm if need be. `now_s` is on the arrival times' clock."""
        self._remember(chunk, now_s)
        events = self._engine.update(chunk)
        stop = next((e for e in events if e.active and self._guards[e.guard].stop), None)
        missing = self._missing_data(now_s)
        if self.state == "starting" and (not missing or now_s > self._ready_by_s):
            self.state = "armed"
        if stop:
            self.trip(str(stop), now_s, stop)
        elif missing and self.state == "armed":
            self.trip(missing, now_s)
        if self.state == "latched":
            self._keep_stopped(now_s)
        return events

    def trip(self, cause: str, now_s: float, event: Event | None = None) -> None:
        """Stop the arm and latch, unless it is latched already."""
        if self.state != "latched":
            self.state, self.cause = "latched", cause
            self._deny(cause, now_s, event)

    def reset(self, now_s: float) -> str | None:
        """Re-arm, or return the reason why that is refused. No controller is started."""
        active = [name for name in self._engine.active if self._guards[name].stop]
        if refusal := self._missing_data(now_s) or (
            active and f"{', '.join(active)} is still active"
        ):
            return refusal
        stopped = not (self._robot.moving_controllers or self._denial or self._is_moving())
        if self.state == "latched" and not stopped:
            return "the stop is not complete"
        self.state, self.cause = "armed", ""
        return None

    def idle_guards(self) -> list[str]:
        """Return the stopping guards that have had no commands to check the arm against."""
        return [name for name in self._engine.lacking() if self._guards[name].stop]

    def _remember(self, chunk: Trace, now_s: float) -> None:
        # Fast DDS can hold up this whole process for a third of a second when a node joins, and
        # delivers its backlog only afterwards. One such pause must not pass for a silent robot.
        listened_s = min(max(now_s - self._updated_s, 0.0), self._stale_s / 2)
        self._silence_s = {signal: s + listened_s for signal, s in self._silence_s.items()}
        self._updated_s = now_s
        for signal in self._heard_s.keys() & chunk.channels.keys():
            before_s = self._recent[signal].time_s[-1] if signal in self._recent else -inf
            if chunk[signal].time_s[-1] > before_s:  # A repeated stamp is not new data.
                self._heard_s[signal], self._silence_s[signal] = now_s, 0.0
        self._recent = Trace.join([self._recent, chunk])
        self._recent = self._recent.tail(EVIDENCE_S)

    def _missing_data(self, now_s: float) -> str | None:
        """Return what the enforcer is missing, if any data is stale or absent."""
        for signal, heard_s in self._heard_s.items():
            if heard_s == -inf:
                return f"no {signal} has been heard" + _REMEDIES.get(signal, "")
            if signal not in _ONCE and self._silence_s[signal] > self._patience_s[signal]:
                return f"no new {signal} for {now_s - heard_s:.2f} s"
        if self._robot.moving_controllers is None:
            return "the controller manager does not answer"
        return None

    def _deny(self, cause: str, now_s: float, event: Event | None) -> None:
        controllers = self._robot.moving_controllers
        self._robot.deactivate_them()
        self._denied_s = self._switched_s = now_s
        self._denial = Denial.of(cause, event, controllers, self._recent, now_s)
        self._log(self._denial)

    def _keep_stopped(self, now_s: float) -> None:
        controllers = self._robot.moving_controllers
        if not self._denial and (controllers or self._is_moving()):
            self._deny(f"started while latched by: {self.cause}", now_s, None)
        elif controllers != [] and now_s > self._switched_s + RETRY_S:
            self._switched_s = now_s
            self._robot.deactivate_them()

        denial, still_s, since_s = self._denial, self._still_since_s(now_s), now_s - self._denied_s
        switch_is_overdue = controllers != [] and since_s > SWITCH_PATIENCE_S
        # No controller is behind a pendant's program, so there is no braking to wait for.
        braking_s = BRAKING_S if denial and denial.controllers else 0.0
        braking_is_overdue = denial and still_s is None and since_s >= braking_s
        if (switch_is_overdue or braking_is_overdue) and now_s > self._halted_s + BRAKING_S:
            self._halted_s = now_s
            self._robot.stop_program()
            self._amend(program_stopped=True)
        if denial and controllers == []:
            if denial.deactivation_s is None:
                self._amend(deactivation_s=now_s - self._denied_s)
            if still_s is not None:
                self._amend(
                    **denial.outcome(still_s, self._recent, self._engine.skeleton.base_T_tcp)
                )
                self._denial = None

    def _amend(self, **facts: Any) -> None:
        if self._denial:
            self._denial = self._denial._replace(**facts)
            self._log(self._denial)

    def _is_moving(self) -> bool:
        qd = self._recent.channels.get(Signal.VELOCITY)
        return qd is not None and bool(abs(qd.values[-1]).max() > MOVING_RAD_S)

    def _still_since_s(self, now_s: float) -> float | None:
        """Return when the arm stopped, on its own clock, or None if it may be moving."""
        if now_s - self._heard_s[Signal.VELOCITY] > self._stale_s:
            return None
        qd = self._recent[Signal.VELOCITY]
        moving = np.flatnonzero(abs(qd.values).max(axis=1) > MOVING_RAD_S)
        since_s = qd.time_s[moving[-1] if len(moving) else 0]
        return float(since_s) if qd.time_s[-1] - since_s >= STILL_S else None
