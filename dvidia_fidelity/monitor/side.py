"""What the monitor keeps of one side."""

from collections import deque

from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.skeleton import ArmWithTool, Skeleton
from dvidia_core.traces.health import Health
from dvidia_core.traces.trace import Trace

MAX_EVENTS = 500  # The report has all of them.


class Side:
    """One side's guards, stream health and recent guard events."""

    def __init__(self, guards: Guards, robot: ArmWithTool) -> None:
        self.engine, self.health = Engine(guards.by_name, robot), Health()
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)

    def use(self, guards: Guards, robot: ArmWithTool) -> None:
        """Change to another profile. The guards start afresh only if the joints are others."""
        if robot.arm.joint_names == self.engine.skeleton.arm.joint_names:
            self.engine.skeleton = Skeleton(robot)
        else:
            self.engine = Engine(guards.by_name, robot)

    def update(self, chunk: Trace, *, last: bool) -> list[Event]:
        self.health.update(chunk, last=last)
        self.events += (events := self.engine.update(chunk, last=last))
        return events
