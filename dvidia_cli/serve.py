"""dvidia serve"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import graphics, options


def serve(
    socket: Annotated[Path, Option(metavar="PATH", help="Where the plugin will connect.")],
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    gripper: options.Gripper = None,
    description: options.Description = None,
    namespace: Annotated[str, Option(help="The robot's namespace.")] = "/",
    tf_prefix: Annotated[str, Option(help="Of the joints and interfaces.")] = "",
    effort_unit: options.EffortUnit = "A",
    lockstep: Annotated[
        float | None,
        Option(
            min=0, metavar="FACTOR", help="Publish /clock at this pace; 0 is as fast as it can."
        ),
    ] = None,
    viewer: Annotated[bool, Option("--viewer", help="Open MuJoCo's viewer.")] = False,
    ground_truth: Annotated[
        bool, Option("--ground-truth", help="Publish the solver's values.")
    ] = False,
    dashboard: Annotated[bool, Option(help="Offer the dashboard client's services.")] = True,
) -> None:
    """Be the robot behind the ros2_control plugin. sim.launch.py runs this."""
    options.require_ros("serve")
    from dvidia_hw import InputError
    from dvidia_hw.nodes.session import ros_session
    from dvidia_sim import Twin
    from dvidia_sim.nodes import serve as node
    from dvidia_sim.profile.loader import changed

    if viewer and not graphics.can_draw("glfw"):
        raise InputError("viewer", "cannot open a window here", "leave it out")
    chosen = options.profile_named(profile, gripper)
    if description:
        chosen = changed(chosen, description={"file": description, "tf_prefix": tf_prefix})
    described = chosen.description
    settings = node.Settings(
        socket=socket,
        tf_prefix=tf_prefix,
        gripper_prefix=described.gripper_prefix if described else None,
        effort_in_amperes=effort_unit == "A",
        real_time_factor=lockstep,
        viewer=viewer,
        ground_truth=ground_truth,
        dashboard=dashboard,
    )
    with ros_session(node.NODE, namespace=options.robot_namespace(namespace) or "/") as session:
        if described:
            for sentence in described.notices:
                session.node.get_logger().warning(sentence)
        node.serve(session, lambda: Twin(chosen, scene, seed), settings)
