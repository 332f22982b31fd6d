"""dvidia shadow"""

from dvidia_cli import options
from dvidia_cli.terminal import say


def shadow(
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    robot: options.Robot = None,
    tf_prefix: options.TfPrefix = None,
) -> None:
    """Run the twin on a robot's commands, and publish it under /twin."""
    options.require_ros("shadow")
    from dvidia_sim.nodes import shadow as node
    from dvidia_sim.playback.replayer import Replayer
    from dvidia_sim.twin import Twin

    namespace = options.robot_namespace(robot)
    node.shadow(
        Replayer(Twin(options.profile_named(profile, calibration=calibration), scene), reseed=True),
        namespace,
        tf_prefix,
        say,
    )
