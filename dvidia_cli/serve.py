"""dvidia serve"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_core import graphics


def serve(
    socket: Annotated[Path, Option(metavar="PATH", help="The socket that the plugins connect to.")],
    profile: options.ProfileName = None,
    world: options.World = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    gripper: options.Gripper = None,
    description: options.Description = None,
    simulate_description: Annotated[
        bool,
        Option(
            "--simulate-description",
            help="Take the arms, tools and fixtures from the description, not only the kinematics.",
        ),
    ] = False,
    namespace: Annotated[str, Option(help="The robot's namespace, or the world's.")] = "/",
    tf_prefix: Annotated[
        str, Option(help="The prefix of a single arm's joints and interfaces.")
    ] = "",
    effort_unit: options.EffortUnit = "A",
    lockstep: Annotated[
        float | None,
        Option(
            min=0,
            metavar="FACTOR",
            help="Publish /clock at this multiple of real time; 0 is as fast as possible.",
        ),
    ] = None,
    viewer: Annotated[bool, Option("--viewer", help="Open MuJoCo's viewer.")] = False,
    ground_truth: Annotated[
        bool, Option("--ground-truth", help="Publish the simulation's true state.")
    ] = False,
    dashboard: Annotated[bool, Option(help="Offer the dashboard client's services.")] = True,
    tick_socket: Annotated[
        Path | None,
        Option(metavar="PATH", help="The socket on which each lockstep_node gets the time."),
    ] = None,
    robots_file: Annotated[
        Path | None, Option(metavar="JSON", help="Describe the robots here, once they are ready.")
    ] = None,
    world_file: Annotated[
        Path | None,
        Option(metavar="YAML", help="Write the world here, with its profiles, for a shadow."),
    ] = None,
) -> None:
    """Serve one or more robots to the ros2_control plugin. sim.launch.py runs this."""
    options.require_ros("serve")
    from dvidia_hw import InputError
    from dvidia_hw.nodes.session import ros_session
    from dvidia_hw.ros.graph import TWIN_NODE

    if viewer and not graphics.can_draw("glfw"):
        raise InputError("viewer", "cannot open a window here", "leave it out")
    if tick_socket and lockstep is None:
        raise InputError("--tick-socket", "is only for lockstep", "add --lockstep 0")
    # The node comes first, so that it discovers the graph while the twin loads.
    with ros_session(TWIN_NODE, namespace=options.robot_namespace(namespace) or "/") as session:
        from dvidia_sim.nodes import serve as node
        from dvidia_sim.ros2_control.world_plan import plan_world
        from dvidia_sim.world_file import WorldFile, write_world

        plan = plan_world(
            profile=profile,
            gripper=gripper,
            world=world,
            scene=scene,
            description=description,
            simulate_description=simulate_description,
            tf_prefix=tf_prefix,
        )
        if world_file:
            served = WorldFile(plan.profiles, plan.tf_prefixes, plan.scene, plan.cameras)
            write_world(served, world_file)
        settings = node.Settings(
            socket=socket,
            seed=seed,
            effort_in_amperes=effort_unit == "A",
            real_time_factor=lockstep,
            tick_socket=tick_socket,
            robots_file=robots_file,
            viewer=viewer,
            ground_truth=ground_truth,
            dashboard=dashboard,
            camera_backend=graphics.offscreen_backend() if plan.has_cameras else None,
        )
        node.serve(session, plan, settings)
