"""The twin, served to a controller manager."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from dvidia_core.arrays import Floats
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.ros2_control.clocks import Lockstep, WallClock
from dvidia_sim.ros2_control.connection import Connection
from dvidia_sim.ros2_control.robotiq_system import RobotiqSystem
from dvidia_sim.ros2_control.server import Server
from dvidia_sim.ros2_control.system import System
from dvidia_sim.ur.system import UrSystem


class Cell:
    """One thread calls `turn`. Any other must hold `lock` to touch the box or the clock."""

    def __init__(
        self,
        box: ControlBox,
        clock: WallClock | Lockstep,
        path: Path,
        *,
        tf_prefix: str = "",
        gripper_prefix: str | None = None,
        effort_in_amperes: bool = True,
        on_grip: Callable[[list[float]], None] = lambda _: None,
        on_setpoint: Callable[[Floats], None] = lambda _: None,
    ) -> None:
        self.box, self.clock, self.lock = box, clock, threading.Lock()
        self._arm = UrSystem(
            box, tf_prefix, effort_in_amperes=effort_in_amperes, on_setpoint=on_setpoint
        )
        self._systems: dict[str, UrSystem | RobotiqSystem] = {"arm": self._arm}
        if box.twin.profile.gripper.enabled:
            prefix = tf_prefix if gripper_prefix is None else gripper_prefix
            self._systems["gripper"] = RobotiqSystem(box.twin.gripper, prefix, on_grip, box.warn)
        self._server = Server(path, lambda: Connection(self._free, self._on_cycle, box.warn))
        self._cycled, self._wait_s = False, 0.0
        self._cycles = self._late_cycles = self._manager_ns = 0
        self._reset_s = time.monotonic()

    def turn(self) -> None:
        """Answer the plugins, or with none to drive the arm, let time pass for it."""
        self._server.serve(self._wait_s, self.lock)
        with self.lock:
            self._cycled &= any(c.active for c in self._server.connections if c.system is self._arm)
            if not self._cycled:
                for _ in range(self.clock.cycles_alone()):
                    self.box.cycle()
            self._wait_s = self.clock.tick(self._cycled)

    def reset(self) -> Callable[[], bool]:
        """Put everything back but the clock. Returns a test of whether the controllers are back."""
        modes = self._arm.working_modes
        self.box.reset()
        self._cycles, self._late_cycles, self._reset_s = 0, 0, time.monotonic()
        for system in self._systems.values():
            system.restart()
        return lambda: modes <= self._arm.working_modes

    def statistics(self) -> dict[str, float]:
        """Return counts and times since the start or the last reset.

        A cycle is late if it began over half a period late, by the manager's own clock.
        """
        return {
            "cycles": self._cycles,
            "late_cycles": self._late_cycles,
            "twin_s": self.box.twin.time_s,
            "wall_s": time.monotonic() - self._reset_s,
        }

    def close(self) -> None:
        self._server.close()

    def _free(self) -> dict[str, System]:
        taken = [connection.system for connection in self._server.connections]
        return {name: system for name, system in self._systems.items() if system not in taken}

    def _on_cycle(self, system: System, manager_ns: int, period_s: float) -> None:
        if system is not self._arm:
            system.obey(period_s)
            return
        self._cycles += 1
        self._late_cycles += self._cycled and manager_ns - self._manager_ns > 1.5e9 * period_s
        self._manager_ns = manager_ns
        self._cycled, cycles = True, self.clock.cycles_for(manager_ns, period_s)
        system.obey(max(cycles * CYCLE_S, period_s))  # The clock still shows this cycle's time.
        self.clock.tick(True)  # It travels while the twin steps. The manager waits for both.
        for _ in range(cycles):
            self.box.cycle()
