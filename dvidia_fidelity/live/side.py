"""What the monitor keeps of one side."""

from collections import deque
from collections.abc import Callable

from dvidia_hw.arrays import Floats
from dvidia_hw.guards.engine import Engine, Event
from dvidia_hw.guards.loading import Guards
from dvidia_hw.traces.health import Health
from dvidia_hw.traces.trace import Trace

MOST_EVENTS = 500  # The report has all of them.


class Side:
    def __init__(self, guards: Guards, base_T_tcp: Callable[[Floats], Floats]) -> None:
        self.engine, self.health = Engine(guards.by_name, base_T_tcp), Health()
        self.events: deque[Event] = deque(maxlen=MOST_EVENTS)

    def update(self, chunk: Trace, *, last: bool) -> list[Event]:
        self.health.update(chunk, last=last)
        self.events += (events := self.engine.update(chunk, last=last))
        return events
