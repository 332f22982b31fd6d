"""The arm that is about to be moved, and the conditions for moving a real one."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.nodes.remote_parameters import ControllerSettings
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.nodes.commander import Aborted, Commander, State
from dvidia_hw.enforcer.enforcer import HARDWARE_SPEED
from dvidia_hw.nodes.enforce import HEARTBEAT
from dvidia_hw.nodes.listener import Listener
from dvidia_hw.nodes.record import Recording
from dvidia_hw.nodes.session import Session
from dvidia_hw.nodes.streams import Inbox
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.graph import Topic

LOOKING_S, DISCOVERY_S, SILENCE_S = 10.0, 1.5, 1.0
SAME_POSE_RAD = 0.005


@dataclass(frozen=True, kw_only=True)
class Permit:
    """What the user has said of the robot, and how to ask them for the rest."""

    robot: str
    tf_prefix: str | None
    hardware: bool
    has_scene: bool
    speed: float | None
    confirm: Callable[[str], bool]


class LiveArm:
    """Listens to the robot and its enforcer, and keeps any open recording fed."""

    def __init__(
        self,
        session: Session,
        permit: Permit,
        topics: Sequence[Topic] = (),
        *,
        arm: Arm | None = None,
    ) -> None:
        self.session, self._permit, robot = session, permit, permit.robot
        self.namespace = robot
        decoder = Decoder(robot, tf_prefix=permit.tf_prefix, arm=arm)
        self._inbox = Inbox(Listener(session.node, robot, [graph.JOINT_STATES, *topics]), decoder)
        self._beats = Listener(session.node, robot, [HEARTBEAT])
        self.recent, self._heard_s = Trace("", {}), -inf
        self.chunk = self.recent  # the samples of the last poll
        self.enforcer, self._beat_s = "", -inf
        self.recording: Recording | None = None
        self.controllers, self.is_twin, first_s = ControllerSettings(session.node), False, inf
        for now_s in session.ticks(LOOKING_S):
            self._listen()
            self.controllers.ask()
            first_s = min(first_s, now_s if Signal.VELOCITY in self.recent else inf)
            nodes = session.node.get_node_names_and_namespaces()
            self.is_twin = self.recent.synthetic and (graph.TWIN_NODE, robot) in nodes
            if (
                self.is_twin and now_s > first_s + DISCOVERY_S
            ) or now_s > first_s + 3 * DISCOVERY_S:  # Fast DDS repeats itself after 3 s.
                break
        if first_s == inf:
            raise InputError(
                robot, "has no joint states", "start the robot or the sim, or use --dry-run"
            )
        self.tf_prefix = str(self.recent.about.get("tf_prefix", ""))
        self.speed = permit.speed or (1.0 if self.is_twin else HARDWARE_SPEED)
        for missing, remedy in (
            (not permit.hardware, "allow that with --hardware"),
            (not permit.has_scene, "give your cell with --scene, to rehearse in"),
            (
                not self.enforcer.startswith("armed"),
                "run `dvidia enforce`, and wait until it is armed",
            ),
        ):
            if missing and not self.is_twin:
                raise InputError(robot, "is not our sim, so it may be a real robot", remedy)

    @contextmanager
    def commanded(self, start_rad: Floats, precaution: str) -> Iterator[Commander]:
        """Yield a commander, if the arm is still at `start_rad` and the user has confirmed.

        After a success the controllers are restored. After a failure none is active.
        """
        robot = self._permit.robot
        if not self.is_twin and not self._permit.confirm(
            f"This moves the REAL robot. {precaution}"
        ):
            raise InputError(robot, "the motion was not confirmed", "nothing was moved")
        if abs(self.at_rest()[0] - start_rad).max() > SAME_POSE_RAD:
            raise InputError(robot, "has moved since the rehearsal", "run this again")
        commander = Commander(
            self.session, robot, self.tf_prefix, self.recent.joint_names, self.state
        )
        before = commander.active()
        try:
            yield commander
        except BaseException as error:  # With no controller the arm brakes and holds.
            with suppress(Aborted):
                commander.use([])
            if isinstance(error, Aborted):
                cause = f"was stopped, as {error}"
                raise InputError(robot, cause, "no controller is active now") from None
            raise
        commander.use(before)

    def state(self) -> State:
        """Return the newest joint state. Raises `Aborted` if the arm must not go on."""
        self._listen()
        if time.monotonic() > self._heard_s + SILENCE_S:
            raise Aborted("the joint states stopped")
        silent = time.monotonic() > self._beat_s + SILENCE_S
        if (self.enforcer or not self.is_twin) and (
            silent or not self.enforcer.startswith("armed")
        ):
            raise Aborted(f"the enforcer is {'silent' if silent else self.enforcer}")
        return self.recent[Signal.POSITION].values[-1], self.recent[Signal.VELOCITY].values[-1]

    def at_rest(self) -> State:
        """Wait until the arm is at rest, and return its state."""
        for _ in self.session.ticks(LOOKING_S):
            self._listen()
            if (
                time.monotonic() < self._heard_s + 0.1
                and abs(self.recent[Signal.VELOCITY].values).max() < MOVING_RAD_S
            ):
                return self.state()
        raise Aborted("the arm does not come to rest")

    def _listen(self) -> None:
        self.chunk = chunk = self._inbox.take()
        self._heard_s = time.monotonic() if Signal.POSITION in chunk else self._heard_s
        self.recent = Trace.join([self.recent, chunk]).tail(0.1)
        for _, topic, messages in self._beats.take():
            if topic == HEARTBEAT:
                self.enforcer = wire.deserialize(messages[-1][0], topic.type).status[0].message
                self._beat_s = time.monotonic()
        if self.recording:
            self.recording.turn()
