"""The moments of a running monitor, from its messages and those of the robot and the shadow."""

from collections import deque
from collections.abc import Mapping, Sequence
from math import hypot, inf
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.io.yaml_file import validated
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.dashboard.charts import SPAN_S
from dvidia_fidelity.dashboard.moments import GuardEvent, Moment, RobotPose, peaks_of
from dvidia_fidelity.dashboard.page import MAX_EVENTS
from dvidia_fidelity.monitor import messages
from dvidia_fidelity.monitor.diagnostics import STALE_S, Diagnosis
from dvidia_hw.ros import graph
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.instance import Instance
from dvidia_sim.model.contacts import CONTACT_WIDTH
from dvidia_sim.model.display import Configuration
from dvidia_sim.playback.signals import effort_signal
from dvidia_sim.profile.schema import Profile
from dvidia_sim.robot import Robot
from dvidia_sim.viewer.posing import twin_addresses

RESIDUALS = (
    messages.JOINT_RESIDUALS,
    messages.TCP_RESIDUAL,
    messages.WRENCH_RESIDUAL,
    messages.GAP_RESIDUAL,
)
_NO_CONTACTS = np.empty((0, CONTACT_WIDTH))
_OTHER_SCENE = "The shadow has another scene or tool. Give both the same --scene or --world."
_OTHER_ARM = "Another arm is being compared. Restart the dashboard, with the shadow's profile."


class LiveView:
    """Keeps the last seconds. Its times are this machine's monotonic ones.

    Attributes:
        recent: The moments to plot. The last is the present one.
    """

    def __init__(self, robot: Robot, instance: Instance) -> None:
        self.recent: deque[Moment] = deque()
        self.events: deque[GuardEvent] = deque(maxlen=MAX_EVENTS)
        self._announced: Mapping[str, Any] = {}
        self._misfits: set[str] = set()
        self._profile, self._instance, self._scene = robot.profile, instance, robot.scene
        self._configuration, self._addresses = Configuration.of(robot.data), twin_addresses(robot)
        self._contacts, self._statuses = _NO_CONTACTS, dict[str, Diagnosis]()
        self._q_rad: Floats | None = None
        self._gap_m: float | None = None
        self._residual_rad: Floats | None = None
        self._robot_s = self._monitor_s = self._paired_s = -inf  # when each was last heard
        # The monitor also hears the marks of the virtual control box.
        self._is_synthetic = self._was_called_synthetic = False

    @property
    def notes(self) -> list[str]:
        """What does not fit the model that the dashboard draws."""
        return sorted(self._misfits)

    def compare_with_shadow(self, about: Mapping[str, Any]) -> None:
        """Take the shadow's provenance, which is another after a restart."""
        announced = about.get("profile")
        if not announced or announced is self._announced:
            return
        self._announced, self._misfits = announced, set()
        if validated(Profile, announced, "the shadow").arm.model != self._profile.arm.model:
            self._misfits.add(_OTHER_ARM)
        if about.get("has_scene") != (self._scene is not None):
            self._misfits.add(_OTHER_SCENE)

    def add(self, now_s: float, real: Trace, heard: Mapping[Topic, Sequence[Any]]) -> Moment:
        """Return the present moment, given the robot's chunk and the messages since the last."""
        self._take_robot(now_s, real)
        self._take_shadow(heard)
        self._take_statuses(now_s, heard)
        residuals = self._residuals(heard)
        if Signal.POSITION in residuals:
            self._residual_rad, self._paired_s = residuals[Signal.POSITION][-1], now_s
        stale, pose = self._why_stale(now_s), None
        if self._q_rad is not None:
            pose = RobotPose(self._q_rad, self._gap_m, None if stale else self._residual_rad)
        contacts = _NO_CONTACTS if stale else self._contacts
        peaks = peaks_of(residuals, contacts)
        moment = Moment(
            now_s,
            self._configuration,
            contacts,
            peaks,
            self._statuses,
            self._is_synthetic or self._was_called_synthetic,
            pose,
            stale,
        )
        self.recent.append(moment)
        while self.recent[0].time_s < now_s - SPAN_S:
            self.recent.popleft()
        return moment

    def _why_stale(self, now_s: float) -> str | None:
        causes = (
            (
                self._robot_s,
                "The robot has published no joint states",
                "The page follows once it does.",
            ),
            (self._monitor_s, "No monitor has been heard", "Run `dvidia monitor`."),
            (self._paired_s, "The monitor has paired no samples", self._state_of_twin()),
        )
        for heard_s, cause, remedy in causes:
            if now_s - heard_s > STALE_S:
                since = "yet" if heard_s == -inf else f"for {now_s - heard_s:.0f} s"
                return f"{cause} {since}. {remedy}"
        return None

    def _state_of_twin(self) -> str:
        status = self._statuses.get("twin")
        return f"The twin's state is: {status.message}." if status else "Is the twin running?"

    def _take_robot(self, now_s: float, real: Trace) -> None:
        if states := real.channels.get(Signal.POSITION):
            self._is_synthetic = real.synthetic
            self._q_rad, self._robot_s = states.values[-1], now_s
        if knuckle := real.channels.get(Signal.GRIPPER_POSITION):
            self._gap_m = float(self._profile.gripper.gap_m(knuckle.values[-1])[0])

    def _take_shadow(self, heard: Mapping[Topic, Sequence[Any]]) -> None:
        for message in heard.get(graph.CONTACTS, ())[-1:]:
            self._contacts = message.data.reshape(-1, CONTACT_WIDTH)
        for message in heard.get(graph.QPOS, ())[-1:]:
            if len(message.data) != len(self._addresses):
                self._misfits.add(_OTHER_SCENE)
                continue
            qpos = self._configuration.qpos.copy()
            qpos[self._addresses] = message.data
            self._configuration = self._configuration._replace(qpos=qpos)

    def _take_statuses(self, now_s: float, heard: Mapping[Topic, Sequence[Any]]) -> None:
        for message in heard.get(graph.DIAGNOSTICS, ()):
            if found := messages.diagnoses_in(message, self._instance):
                self._statuses, self._monitor_s = {d.name: d for d in found}, now_s
                self._was_called_synthetic = found[0].values.get("synthetic") == "true"
        for message in heard.get(messages.GUARD_EVENTS, ()):
            self.events += [
                GuardEvent(now_s, s.hardware_id, s.message, s.name) for s in message.status
            ]

    def _residuals(self, heard: Mapping[Topic, Sequence[Any]]) -> dict[Signal, Floats]:
        """Return the residuals of these messages, as `Comparison.add` gives them."""
        joints, poses, wrenches, gaps = (heard.get(topic, ()) for topic in RESIDUALS)
        arm = self._profile.arm
        if any(tuple(message.name) != arm.joint_names for message in joints):
            self._misfits.add(_OTHER_ARM)
            joints = ()
        rows = {
            Signal.POSITION: [message.position for message in joints],
            effort_signal(arm): [message.effort for message in joints if len(message.effort)],
            Signal.TCP_POSE: [_size(message.pose.position) for message in poses],
            Signal.WRENCH: [_size(message.wrench.force) for message in wrenches],
            Signal.GRIPPER_POSITION: [message.position for message in gaps],
        }
        return {signal: np.array(own) for signal, own in rows.items() if own}


def _size(vector: Any) -> list[float]:
    return [hypot(vector.x, vector.y, vector.z)]
