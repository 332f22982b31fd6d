"""dvidia rtde"""

from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options
from dvidia_cli.terminal import say


def rtde(
    host: Annotated[str, Argument(help="The control box's address.")],
    robot: Annotated[
        str, Option(metavar="NAMESPACE", help="Its ROS driver's namespace, for the gripper.")
    ] = "/",
    tf_prefix: options.TfPrefix = None,
    rtde_hz: Annotated[
        float | None,
        Option(
            min=1, max=500, metavar="HZ", help="The sample rate. By default, the controller's own."
        ),
    ] = None,
    name: Annotated[
        str, Option(help="Publish under /fidelity/rtde/NAME, to run one for each arm.")
    ] = "",
) -> None:
    """Publish a controller's own targets and signals under /fidelity/rtde. It only reads."""
    options.require_ros("rtde")
    from dvidia_hw.nodes import rtde as node
    from dvidia_hw.ros.instance import Instance

    node.relay(host, options.robot_namespace(robot) or "/", tf_prefix, rtde_hz, Instance(name), say)
