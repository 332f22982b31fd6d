"""A user's node. It knows the drivers' graph, and nothing of the twin."""

import copy
import time
from contextlib import suppress

import numpy as np
import rclpy
from ament_index_python import get_package_share_path
from control_msgs.action import FollowJointTrajectory, ParallelGripperCommand
from controller_manager_msgs.srv import ListControllers, SwitchController
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectoryPoint
from ur_msgs.action import FollowJointTrajectoryUntil as Until

JOINTS = [f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow")]
JOINTS += [f"wrist_{number}_joint" for number in "123"]
HOME = np.array([0, -1.5708, 1.5708, -1.5708, -1.5708, 0])
KNUCKLE, IO = "robotiq_85_left_knuckle_joint", "io_and_status_controller"
# The driver's default controller. From Lyrical on, the stock one follows the speed scaling.
_TYPES = (get_package_share_path("ur_controllers") / "controller_plugins.xml").read_text()
SCALED = f"{'scaled_' if 'ScaledJointTrajectory' in _TYPES else ''}joint_trajectory_controller"
PATIENCE_S = 90
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def floats(values):
    return Float64MultiArray(data=list(map(float, values)))


class Client:
    def __init__(self, namespace="", prefix="", domain=None, joints=JOINTS):
        self.context = rclpy.Context()
        no_signals = rclpy.SignalHandlerOptions.NO
        rclpy.init(
            args=[], context=self.context, domain_id=domain, signal_handler_options=no_signals
        )
        self.node = rclpy.create_node("client", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.joints, self._endpoints = [prefix + joint for joint in joints], {}

    def arm(self, prefix):
        """Return a view of this client for the UR arm with another prefix."""
        view = copy.copy(self)
        view.joints = [prefix + joint for joint in JOINTS]
        return view

    def close(self):
        """Leave the graph now. Fast DDS can crash if that happens after a peer was killed."""
        for endpoint in self._endpoints.values():
            if isinstance(endpoint, ActionClient):  # The node does not destroy these itself.
                endpoint.destroy()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    def until(self, done, patience_s=PATIENCE_S):
        deadline_s = time.monotonic() + patience_s
        while not (result := done()):
            assert time.monotonic() < deadline_s, "waited in vain"
            self.executor.spin_once(timeout_sec=0.01)
        return result

    def result_of(self, future):
        self.until(future.done)
        return future.result()

    def call(self, name, kind=Trigger, /, **fields):
        client = self._endpoint(name, lambda: self.node.create_client(kind, name), "service")
        return self.result_of(client.call_async(kind.Request(**fields)))

    def send(self, name, kind, **fields):
        """Returns the accepted goal."""
        client = self._endpoint(name, lambda: ActionClient(self.node, kind, name), "server")
        goal = self.result_of(client.send_goal_async(kind.Goal(**fields)))
        assert goal.accepted
        return goal

    def outcome(self, goal):
        return self.result_of(goal.get_result_async())

    def publish(self, name, message):
        if name not in self._endpoints:
            publisher = self._endpoints[name] = self.node.create_publisher(type(message), name, 10)
            self.until(publisher.get_subscription_count)
            time.sleep(0.3)
        self._endpoints[name].publish(message)

    def listen(self, name, kind, count=1, qos=1):
        """The next messages. Nothing stays subscribed, since rclpy cannot keep up with 500 Hz."""
        heard = []
        subscription = self.node.create_subscription(kind, name, heard.append, qos)
        self.until(lambda: len(heard) >= count)
        self.node.destroy_subscription(subscription)
        return heard[:count]

    def latched(self, name, kind):
        return self.listen(name, kind, qos=LATCHED)[0]

    def state(self, field="position", names=None, topic="joint_states"):
        (message,) = self.listen(topic, JointState)
        return [getattr(message, field)[message.name.index(n)] for n in names or self.joints]

    def now_s(self):
        """On the robot's clock, which in lockstep is the twin's."""
        return (
            Time.from_msg(self.listen("joint_states", JointState)[0].header.stamp).nanoseconds / 1e9
        )

    def sleep(self, duration_s):
        end_s = self.now_s() + duration_s
        self.until(lambda: time.sleep(min(duration_s, 0.05)) or self.now_s() >= end_s)

    def grip(self, angle_rad):
        name, command = "robotiq_gripper_controller/gripper_cmd", JointState(position=[angle_rad])
        return self.outcome(self.send(name, ParallelGripperCommand, command=command)).result

    def controllers(self):
        listed = self.call("controller_manager/list_controllers", ListControllers).controller
        return {controller.name: controller.state for controller in listed}

    def wait_until_up(self, count):
        def up():
            time.sleep(0.2)
            states = self.controllers()
            return (
                len(states) >= count
                and states.get("joint_state_broadcaster") == "active"
                and set(states.values()) <= {"active", "inactive"}
            )

        with suppress(AssertionError):  # Fast DDS drops a reply to a client that is new to it.
            self.controllers()
        self.until(up)
        time.sleep(0.5)

    def switch(self, start=(), stop=()):
        lists = {"activate_controllers": list(start), "deactivate_controllers": list(stop)}
        return self.call(
            "controller_manager/switch_controller", SwitchController, strictness=2, **lists
        ).ok

    def trajectory(self, q_rad, duration_s):
        goal = FollowJointTrajectory.Goal()
        point = JointTrajectoryPoint(
            positions=list(map(float, q_rad)), velocities=[0.0] * len(q_rad)
        )
        point.time_from_start = Duration(seconds=duration_s).to_msg()
        goal.trajectory.joint_names, goal.trajectory.points = self.joints, [point]
        return goal.trajectory

    def start_move(self, q_rad, duration_s, controller=SCALED):
        name = f"{controller}/follow_joint_trajectory"
        return self.send(name, FollowJointTrajectory, trajectory=self.trajectory(q_rad, duration_s))

    def move_until_contact(self, q_rad, duration_s):
        """Returns whether it touched something."""
        trajectory = self.trajectory(q_rad, duration_s)
        goal = self.send("trajectory_until_node/execute", Until, trajectory=trajectory)
        done = self.outcome(goal)
        assert done.status == 4
        return done.result.until_condition_result == Until.Result.TRIGGERED

    def move(self, q_rad, duration_s, controller=SCALED):
        """Returns whether it succeeded."""
        return self.outcome(self.start_move(q_rad, duration_s, controller)).status == 4

    def _endpoint(self, name, make, kind):
        if name not in self._endpoints:
            self._endpoints[name] = make()
            assert getattr(self._endpoints[name], f"wait_for_{kind}")(PATIENCE_S), name
            time.sleep(0.2)  # A reply is lost if the server has not yet discovered us in turn.
        return self._endpoints[name]
