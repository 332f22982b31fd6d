"""What the monitor keeps of one side."""

from collections import deque
from collections.abc import Callable

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.health import Health
from dvidia_core.traces.trace import Trace

MAX_EVENTS = 500  # The report has all of them.


class Side:
    def __init__(self, guards: Guards, base_T_tcp: Callable[[Floats], Floats]) -> None:
        self.engine, self.health = Engine(guards.by_name, base_T_tcp), Health()
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)

    def update(self, chunk: Trace, *, last: bool) -> list[Event]:
        self.health.update(chunk, last=last)
        self.events += (events := self.engine.update(chunk, last=last))
        return events
