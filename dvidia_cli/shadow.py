"""dvidia shadow"""

from dvidia_cli import options
from dvidia_cli.printing import say


def shadow(
    profile: options.ProfileName = None,
    robot: options.Robot = None,
    tf_prefix: options.TfPrefix = None,
) -> None:
    """Run the twin on a robot's joint_targets, and publish it under /twin."""
    options.require_ros("shadow")
    from dvidia_sim.nodes import shadow as node

    node.shadow(options.profile_named(profile), options.robot_namespace(robot), tf_prefix, say)
