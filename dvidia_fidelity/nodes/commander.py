"""Carrying out one plan through the stock controllers."""

import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from posixpath import join
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError
from dvidia_fidelity.experiments.plan import PERIOD_S, Plan
from dvidia_fidelity.experiments.rehearsal import STRAY_RAD
from dvidia_hw.nodes.session import Session, message_class
from dvidia_hw.ros import graph, wire
from dvidia_hw.ur.controllers import moving_controllers

_SCALED = "scaled_joint_trajectory_controller"
_CONTROLLERS = {
    "trajectory": "joint_trajectory_controller",  # where the driver has no scaled one
    "position": "forward_position_controller",
    "effort": "forward_effort_controller",
}
GRIPPER = "robotiq_gripper_controller/gripper_cmd"
TICK_S, PATIENCE_S = 0.004, 10.0
_SUCCEEDED, _POINTS_EVERY = 4, 2
_SETTLE_S = 0.3  # A reply is lost if the server has not yet discovered us in poll.

State = tuple[Floats, Floats]  # the joints' positions and velocities
Grip = Callable[[float, float, float], None]  # It is given a position, a speed and a force.


class Aborted(DvidiaError):
    """The experiment was stopped before its end."""


class Commander:
    """Commands the arm through ros2_control.

    `poll` is called every tick. It returns the arm's state, or raises if the run must end.
    """

    def __init__(
        self,
        session: Session,
        namespace: str,
        tf_prefix: str,
        joint_names: Sequence[str],
        poll: Callable[[], State],
    ) -> None:
        self._namespace, self._joint_names = namespace, joint_names
        self._joints = [tf_prefix + name for name in joint_names]
        self._session, self._node, self._prefix, self._poll = session, session.node, tf_prefix, poll
        self._managing = import_module("controller_manager_msgs.srv")
        self._actions = import_module("control_msgs.action")
        self._endpoints: dict[str, Any] = {}

    def active(self) -> list[str]:
        """Return the controllers that can now move the arm."""
        listed = self.call("controller_manager/list_controllers", self._managing.ListControllers)
        claims = {each.name: each.claimed_interfaces for each in listed.controller}
        return moving_controllers(claims, self._prefix, self._joint_names)

    def controller_for(self, kind: str) -> str:
        """Return the name of the trajectory, position or effort controller."""
        listed = self.call("controller_manager/list_controllers", self._managing.ListControllers)
        has_scaled = any(each.name == _SCALED for each in listed.controller)
        return _SCALED if kind == "trajectory" and has_scaled else _CONTROLLERS[kind]

    def use(self, controllers: list[str]) -> None:
        """Activate these controllers, and deactivate any other that can move the arm."""
        before = self.active()
        start = [name for name in controllers if name not in before]
        stop = [name for name in before if name not in controllers]
        if start or stop:
            kind = self._managing.SwitchController
            answer = self.call(
                "controller_manager/switch_controller",
                kind,
                activate_controllers=start,
                deactivate_controllers=stop,
                strictness=kind.Request.STRICT,
            )
            if not answer.ok:
                raise Aborted(f"the controller manager would not switch to {controllers or 'none'}")

    def call(self, name: str, kind: Any, **fields: Any) -> Any:
        """Call a service. This does not poll the arm, so it also works after an abort."""
        client = self._endpoint(
            name,
            lambda: self._node.create_client(kind, join(self._namespace, name)),
            lambda c: c.service_is_ready(),
        )
        asked, end_s = client.call_async(kind.Request(**fields)), time.monotonic() + PATIENCE_S
        while not asked.done():
            if time.monotonic() > end_s:
                raise Aborted(f"{name} does not answer")
            self._session.answer()
            time.sleep(TICK_S)
        return asked.result()

    def prepare(self, plan: Plan) -> Callable[[], None]:
        """Do the slow set-up for a plan, and return a function that runs it to its end."""
        name = self.controller_for(plan.controller)
        if plan.grips:
            grip = self.gripper()
            return lambda: self._grip(plan, grip)
        if plan.controller == "trajectory":
            kind = self._actions.FollowJointTrajectory
            client = self._action(f"{name}/follow_joint_trajectory", kind)
            goal = kind.Goal(trajectory=_trajectory(plan, self._joints))
            return lambda: self._follow(plan, client, goal)
        send = self.streamer(name)
        return lambda: self._stream(plan, send)

    def streamer(self, controller: str) -> Callable[[Floats], None]:
        """Return a function that sends one command to a forward controller."""
        topic = graph.FORWARD_COMMANDS
        publisher = self._endpoint(
            controller,
            lambda: self._node.create_publisher(
                message_class(topic), join(self._namespace, controller, topic.name), 1
            ),
            lambda made: made.get_subscription_count(),
        )
        return lambda values: publisher.publish(publisher.msg_type(data=values.tolist()))

    def gripper(self) -> Grip:
        """Return a function that sends one goal to the gripper."""
        served = import_module("rclpy.action").get_action_names_and_types(self._node)
        types = next(
            (types for name, types in served if name.endswith(GRIPPER)), ["/ParallelGripperCommand"]
        )
        kind = getattr(self._actions, types[0].rpartition("/")[2])
        client = self._action(GRIPPER, kind)

        def grip(position_rad: float, speed_m_s: float, force_n: float) -> None:
            command = (goal := kind.Goal()).command
            if kind is self._actions.GripperCommand:
                command.position, command.max_effort = position_rad, force_n
            else:
                command.position, command.velocity = [position_rad], [speed_m_s]
                command.effort = [force_n]
            client.send_goal_async(goal)

        return grip

    def ticks(self, duration_s: float, period_s: float = TICK_S) -> Iterator[tuple[float, State]]:
        """Yield the elapsed time and the arm's state every `period_s`."""
        started_s = time.monotonic()
        for now_s in self._session.ticks(duration_s, period_s):
            yield now_s - started_s, self._poll()
        if self._session.stopping:
            raise Aborted("it was interrupted")

    def _result(self, future: Any, patience_s: float) -> Any:
        for _ in self.ticks(patience_s):
            if future.done():
                return future.result()
        raise Aborted("a controller does not answer")

    def _follow(self, plan: Plan, client: Any, goal: Any) -> None:
        handle = self._result(client.send_goal_async(goal), PATIENCE_S)
        # The speed slider may stretch it a long way.
        done = handle.accepted and self._result(handle.get_result_async(), 100 * plan.duration_s)
        if not done or done.status != _SUCCEEDED:
            raise Aborted(
                f"its trajectory failed: {(done and done.result.error_string) or 'refused'}"
            )

    def _stream(self, plan: Plan, send: Callable[[Floats], None]) -> None:
        for since_s, (q, qd) in self.ticks(plan.duration_s):
            row = min(int(since_s / PERIOD_S), len(plan.q_rad) - 1)
            if abs(q - plan.q_rad[row]).max() > STRAY_RAD:
                raise Aborted(f"a joint strayed by over {STRAY_RAD} rad")
            values = plan.effort_nm(row, q, qd) if plan.controller == "effort" else plan.q_rad[row]
            send(values)

    def _grip(self, plan: Plan, grip: Grip) -> None:
        waiting = [*plan.grips]
        for since_s, _ in self.ticks(plan.duration_s):
            if waiting and since_s >= waiting[0][0]:
                grip(*waiting.pop(0)[1:])

    def _action(self, name: str, kind: Any) -> Any:
        make = import_module("rclpy.action").ActionClient
        return self._endpoint(
            name,
            lambda: make(self._node, kind, join(self._namespace, name)),
            lambda c: c.server_is_ready(),
        )

    def _endpoint(
        self, name: str, make: Callable[[], Any], is_ready: Callable[[Any], object]
    ) -> Any:
        if name not in self._endpoints:
            made, end_s = make(), time.monotonic() + PATIENCE_S
            while not is_ready(made):
                if time.monotonic() > end_s:
                    raise Aborted(f"there is no {name}")
                time.sleep(TICK_S)
            time.sleep(_SETTLE_S)
            self._endpoints[name] = made
        return self._endpoints[name]


def _trajectory(plan: Plan, joint_names: list[str]) -> Any:
    messages, rows = import_module("trajectory_msgs.msg"), slice(_POINTS_EVERY, None, _POINTS_EVERY)
    trajectory = messages.JointTrajectory(joint_names=joint_names)
    velocities = np.gradient(plan.q_rad, PERIOD_S, axis=0)
    for time_s, q, qd in zip(plan.time_s[rows], plan.q_rad[rows], velocities[rows], strict=True):
        point = messages.JointTrajectoryPoint(positions=q.tolist(), velocities=qd.tolist())
        since = point.time_from_start
        since.sec, since.nanosec = divmod(wire.nanoseconds(time_s), wire.NANOSECONDS)
        trajectory.points.append(point)
    return trajectory
