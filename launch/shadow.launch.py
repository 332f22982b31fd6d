"""A shadow twin and the fidelity nodes, beside a running stack. They only listen."""

import sys
from pathlib import Path

from launch import LaunchDescription
from launch.actions import OpaqueFunction

sys.path.insert(0, str(Path(__file__).parent))
from dvidia_launch.arguments import declarations
from dvidia_launch.fidelity import SHADOW, shadow


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declarations(of=SHADOW), OpaqueFunction(function=shadow)])
