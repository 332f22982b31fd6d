"""The real UR and Robotiq drivers, with the same description and controllers as the twin."""

import sys
from pathlib import Path

from launch import LaunchDescription
from launch.actions import OpaqueFunction

sys.path.insert(0, str(Path(__file__).parent))
from dvidia_launch.arguments import declarations
from dvidia_launch.hardware import hardware


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declarations("robot_ip"), OpaqueFunction(function=hardware)])
