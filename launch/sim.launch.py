"""The twin, behind the UR and Robotiq drivers' graph."""

import sys
from pathlib import Path

from launch import LaunchDescription
from launch.actions import OpaqueFunction

sys.path.insert(0, str(Path(__file__).parent))
from dvidia_launch.arguments import declarations
from dvidia_launch.sim import sim


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declarations(), OpaqueFunction(function=sim)])
