"""dvidia serve"""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_core import graphics


def serve(
    socket: Annotated[Path, Option(metavar="PATH", help="Where the plugins will connect.")],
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
    tf_prefix: Annotated[str, Option(help="Of a single arm's joints and interfaces.")] = "",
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
    list_robots: Annotated[
        bool, Option("--list-robots", help="Print the robots as JSON, and do not serve them.")
    ] = False,
) -> None:
    """Serve one or more robots to the ros2_control plugin. sim.launch.py runs this."""
    from dvidia_hw import InputError
    from dvidia_sim.ros2_control.world_plan import plan_world

    if not list_robots:
        options.require_ros("serve")
    if viewer and not graphics.can_draw("glfw"):
        raise InputError("viewer", "cannot open a window here", "leave it out")
    plan = plan_world(
        profile=profile,
        gripper=gripper,
        world=world,
        scene=scene,
        description=description,
        simulate_description=simulate_description,
        tf_prefix=tf_prefix,
    )
    if list_robots:
        print(json.dumps(plan.summary(), indent=1))
        return

    from dvidia_hw.nodes.session import ros_session
    from dvidia_sim.nodes import serve as node

    settings = node.Settings(
        socket=socket,
        seed=seed,
        effort_in_amperes=effort_unit == "A",
        real_time_factor=lockstep,
        viewer=viewer,
        ground_truth=ground_truth,
        dashboard=dashboard,
        camera_backend=graphics.offscreen_backend() if plan.has_cameras else None,
    )
    with ros_session(node.NODE, namespace=options.robot_namespace(namespace) or "/") as session:
        node.serve(session, plan, settings)
