"""Virtual control boxes, and the one thread that steps their world between clients' messages."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from pathlib import Path

from dvidia_core.errors import DvidiaError
from dvidia_hw.robotiq.urcap_client import URCAP_PORT
from dvidia_hw.ur import rtde_protocol
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import ControlBox, cycle_together
from dvidia_sim.ros2_control.clocks import WallClock
from dvidia_sim.scene.feed import SceneFeed
from dvidia_sim.ur.box import dashboard, gripper, primary, realtime, rtde
from dvidia_sim.ur.box.faults import Fault, NetworkFaults, drive_input
from dvidia_sim.ur.box.network import PeerNetwork
from dvidia_sim.ur.box.rtde_inputs import Inputs
from dvidia_sim.ur.box.rtde_outputs import OutputSample
from dvidia_sim.ur.box.switchboard import Switchboard, serve_clients
from dvidia_sim.ur.box.terminal import pseudo_terminal

BOOTED_S = 100.0  # The UR driver waits for a controller that has been up for under 40 s.
MAX_PLANNED = 100


class VirtualBox:
    """The servers of one UR arm, at one address. What it opens is closed with `stack`."""

    def __init__(
        self,
        box: ControlBox,
        stack: ExitStack,
        say: Callable[[str], None],
        *,
        host: str,
        patience_s: float = 0.0,
        terminal_link: Path | None = None,
        allowed_hosts: Collection[str] = (),
    ) -> None:
        box.stop()
        self._box, self._say, self.switchboard = box, say, Switchboard(host, box.warn)
        self._network, self._inputs = NetworkFaults(box.twin.seed or 0), Inputs(box)
        self._registers = gripper.Registers(box.twin) if box.twin.profile.gripper.enabled else None
        servers = gripper.local_servers(self._registers)
        self._primary = primary.Primary(
            box,
            lambda peer: PeerNetwork(self.switchboard, {peer, *allowed_hosts}, servers, patience_s),
            say,
        )
        self._streams: list[rtde.RtdeSession] = []
        self._planned: list[tuple[float, Fault]] = []
        self._cycle, self._cycles_per_period = 0, round(box.step_s / CYCLE_S)
        self._sample = OutputSample(box, self._stamp_s)
        self.terminal: Path | None = None

        stack.callback(self.switchboard.close)
        self.switchboard.listen(dashboard.PORT, "dashboard", self._answer_dashboard)
        self.switchboard.listen(primary.PRIMARY_PORT, "primary", self._primary.answer)
        self.switchboard.listen(primary.SECONDARY_PORT, "primary", self._primary.answer_secondary)
        self.switchboard.listen(realtime.PORT, "primary", self._primary.answer_realtime)
        self.switchboard.listen(rtde_protocol.PORT, "rtde", self._answer_rtde)
        if registers := self._registers:
            self.switchboard.listen(
                URCAP_PORT, "gripper", lambda _: gripper.UrcapSession(registers)
            )
            self.switchboard.listen(
                gripper.TOOL_PORT, "gripper", lambda _: gripper.ModbusSession(registers)
            )
            fd, self.terminal = stack.enter_context(pseudo_terminal(terminal_link))
            self.switchboard.add_terminal(fd, "gripper", gripper.ModbusSession(registers))

    def inject(self, fault: Fault) -> None:
        if len(self._planned) >= MAX_PLANNED:
            raise DvidiaError(f"{MAX_PLANNED} faults are waiting already")
        self._planned.append((self._cycle * CYCLE_S + fault.after_s, fault))
        self._planned.sort(key=lambda entry: entry[0])

    @property
    def _stamp_s(self) -> float:
        return BOOTED_S + self._cycle * CYCLE_S + self._network.levels["clock_offset"]

    def before_cycle(self) -> None:
        while self._planned and self._planned[0][0] <= self._cycle * CYCLE_S:
            self._apply(self._planned.pop(0)[1])
        if self._registers:
            self._registers.before_cycle()

    def after_cycle(self) -> None:
        self._cycle += 1
        sample = self._sample
        sample.renew(self._stamp_s)
        if self._cycle % self._cycles_per_period == 0:
            self._primary.after_period(sample)
        is_lost, delay_s = self._network.loses_packet(), self._network.levels["delay"]
        for session in self._streams:
            if session.is_open:
                session.stream(self._cycle, None if is_lost else sample, delay_s)

    def after_turn(self) -> None:
        """Send what the cycles of this turn have produced."""
        self._primary.after_cycles(self._stamp_s)
        self.switchboard.flush()
        self.switchboard.next_cycle()

    def _apply(self, fault: Fault) -> None:
        self._say(f"Injected {fault}.")
        if isinstance(fault.value, float) and fault.pin is not None:
            drive_input(self._box.pins, fault.kind, fault.pin, fault.value)
        elif isinstance(fault.value, float):
            self._network.levels[fault.kind] = fault.value
        elif fault.value:
            self.switchboard.drop(fault.value)
        else:
            self._box.stop_protectively("it was injected")

    def _answer_dashboard(self, _: str) -> dashboard.DashboardSession:
        return dashboard.DashboardSession(self._box, self._primary.play, self.inject)

    def _answer_rtde(self, _: str) -> rtde.RtdeSession:
        session = rtde.RtdeSession(self._box, self._inputs)
        self._streams = [*(each for each in self._streams if each.is_open), session]
        return session


def run_boxes(
    servers: Sequence[VirtualBox],
    boxes: Sequence[ControlBox],
    is_stopping: Callable[[], bool],
    feed: SceneFeed | None,
) -> None:
    """Step the world in real time. `boxes` control all its robots, whether served or not."""
    clock, boards = WallClock(), [server.switchboard for server in servers]
    while not is_stopping():
        serve_clients(boards, clock.until_due_s())
        if not (cycles := clock.cycles_alone()):
            continue
        for _ in range(cycles):
            for server in servers:
                server.before_cycle()
            cycle_together(boxes)
            for server in servers:
                server.after_cycle()
        for server in servers:
            server.after_turn()
        if feed:
            feed.after_step(clock.reading_ns)
