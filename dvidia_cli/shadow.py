"""dvidia shadow"""

from dvidia_cli import arm_choice, options
from dvidia_cli.terminal import say


def shadow(
    profile: options.ProfileName = None,
    world: options.World = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    robot: options.Robot = None,
    tf_prefix: options.TfPrefix = None,
    name: arm_choice.Name = None,
) -> None:
    """Run the twin on a robot's commands, and publish it under /twin."""
    options.require_ros("shadow")
    from dvidia_hw.ros.instance import Instance
    from dvidia_sim.nodes import shadow as node
    from dvidia_sim.playback.replayer import Replayer
    from dvidia_sim.twin import Twin

    namespace = options.robot_namespace(robot)
    arm = arm_choice.choose_arm(world, tf_prefix, profile, scene, calibration)
    instance = Instance(arm.name if name is None else name)
    replayer = Replayer(Twin(arm.profile, arm.scene), reseed=True)
    node.shadow(replayer, namespace, arm.tf_prefix, instance, say)
