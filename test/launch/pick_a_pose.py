"""A script as a lab would write it for the UR driver. It moves, and prints where the arm ended."""

import json
import time

from client import SCALED, Client
from ur_msgs.srv import GetRobotSoftwareVersion

ros = Client()
start = ros.state()
assert ros.move([q + 0.2 for q in start], 1.0)
assert ros.switch([], [SCALED])
assert ros.switch(["joint_trajectory_controller"])
assert ros.move([q + 0.1 for q in start], 0.5, "joint_trajectory_controller")
time.sleep(0.5)
ros.call("ur_configuration_controller/get_robot_software_version", GetRobotSoftwareVersion)
print(json.dumps([end - q for end, q in zip(ros.state(), start, strict=True)]))
