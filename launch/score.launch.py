"""A recording, replayed under /replay through the live nodes."""

import sys
from pathlib import Path

from launch import LaunchDescription
from launch.actions import OpaqueFunction

sys.path.insert(0, str(Path(__file__).parent))
from dvidia_launch.arguments import declarations
from dvidia_launch.fidelity import SCORE, score


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declarations("bag", of=SCORE), OpaqueFunction(function=score)])
