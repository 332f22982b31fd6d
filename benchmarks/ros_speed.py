"""Lockstep and start-up on ROS, each beside its rival. It needs a sourced ROS.

Usage: ros_speed.py [lockstep|start]... The rival of lockstep is the stock manager on /clock, which
is how release 2ee3c09 runs. The rival of start-up is the UR driver's mock hardware.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test/launch"))
from client import HOME, JOINTS, SCALED, Client
from control_msgs.action import FollowJointTrajectory
from harness import CONTROLLERS, Launched, new_domain, written
from rclpy.action import ActionClient
from release import ratio

ROUNDS, MEASURED_S = 3, 3.0
MIN_GAIN_WITH_TWO, MIN_GAIN_WITH_ALL, MAX_START = 2.0, 1.5, 1.5
TWO_CONTROLLERS = f"""controller_manager:
  ros__parameters:
    joint_state_broadcaster: {{type: joint_state_broadcaster/JointStateBroadcaster}}
    {SCALED}: {{type: joint_trajectory_controller/JointTrajectoryController}}
{SCALED}:
  ros__parameters:
    joints: {json.dumps(JOINTS)}
    command_interfaces: [position]
    state_interfaces: [position, velocity]
"""
MOCK = ("ur_control.launch.py", "ur_type:=ur5e", "robot_ip:=127.0.0.1", "use_mock_hardware:=true")


@contextmanager
def launched(*words: str, package: str = "dvidia") -> Iterator[Client]:
    domain = new_domain()
    with closing(Client(domain=domain)) as ros, Launched(*words, package=package, domain=domain):
        yield ros


def cycles_1_s(controllers: int, *arguments: str) -> float:
    """Return the rate of cycles in lockstep, during one long move."""
    with launched("sim.launch.py", "use_sim_time:=true", *arguments) as ros:
        ros.wait_until_up(controllers)
        ros.start_move(HOME + 1.0, 1000.0)
        first = json.loads(ros.call("dvidia_twin/statistics").message)
        time.sleep(MEASURED_S)
        last = json.loads(ros.call("dvidia_twin/statistics").message)
    cycles, twin_s, wall_s = (last[key] - first[key] for key in ("cycles", "twin_s", "wall_s"))
    assert abs(0.002 * cycles - twin_s) < 0.01, "cycles were skipped"
    return cycles / wall_s


def first_goal_s(*words: str, package: str = "dvidia") -> float:
    """Return the time from `ros2 launch` until a trajectory is accepted."""
    with launched(*words, package=package) as ros:
        started_s, name = time.monotonic(), f"{SCALED}/follow_joint_trajectory"
        client = ActionClient(ros.node, FollowJointTrajectory, name)
        goal = FollowJointTrajectory.Goal(trajectory=ros.trajectory(HOME, 5.0))
        while time.monotonic() < started_s + 60:
            time.sleep(0.05)
            if client.server_is_ready():
                sent = client.send_goal_async(goal)
                ros.executor.spin_until_future_complete(sent, timeout_sec=0.2)
                if sent.done() and sent.result().accepted:
                    return time.monotonic() - started_s
    raise TimeoutError(words)


def lockstep() -> bool:
    def gain(label: str, *words: object) -> float:
        rounds = range(ROUNDS)
        pairs = [(cycles_1_s(*words, "fast_lockstep:=true"), cycles_1_s(*words)) for _ in rounds]
        return ratio(label, pairs, "cycles/s")

    two = f"controllers_file:={written('two.yaml', TWO_CONTROLLERS)}"
    with_two = gain("Lockstep with two controllers", 2, two, "gripper:=false")
    with_all = gain("Lockstep with all the drivers' controllers", CONTROLLERS)
    return with_two >= MIN_GAIN_WITH_TWO and with_all >= MIN_GAIN_WITH_ALL


def start() -> bool:
    pairs = [
        (first_goal_s("sim.launch.py"), first_goal_s(*MOCK, package="ur_robot_driver"))
        for _ in range(ROUNDS)
    ]
    return ratio("From `ros2 launch` to the first accepted goal", pairs, "s") <= MAX_START


if __name__ == "__main__":
    cases = {"lockstep": lockstep, "start": start}
    met = [cases[name]() for name in sys.argv[1:] or cases]
    sys.exit(int(not all(met)))
