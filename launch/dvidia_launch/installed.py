"""What the installed drivers and controllers offer, which differs between releases.

Run as a program, it prints the xacro file of defaults that the build installs.
"""

import re
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import get_packages_with_prefixes, get_resource, get_resources

SCALED_TYPE = "ur_controllers/ScaledJointTrajectoryController"
_DRIVER_MACRO = ("ur_robot_driver", "urdf/ur.ros2_control.xacro")


@cache
def plugins(base_package: str) -> frozenset[str]:
    """Return the names of the installed plugins, such as those of `controller_interface`."""
    resource, names = f"{base_package}__pluginlib__plugin", set()
    for package in get_resources(resource):
        paths, prefix = get_resource(resource, package)
        for path in paths.split():
            classes = ElementTree.parse(Path(prefix, path)).iter("class")
            names |= {each.get("name") or each.get("type", "") for each in classes}
    return frozenset(names)


def ur_types() -> list[str]:
    """Return the types of arm that ur_description has."""
    prefix = get_packages_with_prefixes().get("ur_description", "")
    return [path.name for path in Path(prefix, "share/ur_description/config").glob("ur*/")]


def default_controller() -> str:
    """Return the driver's own default. From Lyrical on it has no scaled controller."""
    if SCALED_TYPE in plugins("controller_interface"):
        return "scaled_joint_trajectory_controller"
    return "joint_trajectory_controller"


def stock_controller_scales() -> bool:
    """From Kilted on, the driver has the stock trajectory controller read the speed scaling."""
    config = _text("ur_robot_driver", "config/ur_controllers.yaml")
    return bool(re.search(r"^\s+speed_scaling:", config, re.MULTILINE))


def driver_verifies_model() -> bool:
    """From Lyrical on, the driver checks by default that the robot is of type `ur_type`."""
    return "verify_robot_model:=true" in _text(*_DRIVER_MACRO)


def macro_signatures() -> dict[str, str]:
    """Return the xacro arguments that say which parameters the upstream macros take."""
    adapter = _text("robotiq_description", "urdf/ur_to_robotiq_adapter.urdf.xacro")
    takes_ur_type = re.search(r"^\s*ur_type(:=.*)?$", _text(*_DRIVER_MACRO), re.MULTILINE)
    return {
        "driver_takes_ur_type": str(bool(takes_ur_type)).lower(),
        "adapter_takes_connected_to": str("connected_to" in adapter).lower(),
    }


def _text(package: str, name: str) -> str:
    """Return a package's file, or nothing without the package. `dvidia doctor` reports that."""
    prefix = get_packages_with_prefixes().get(package)
    return Path(prefix, "share", package, name).read_text(encoding="utf-8") if prefix else ""


if __name__ == "__main__":
    print('<robot xmlns:xacro="http://www.ros.org/wiki/xacro">')
    for argument, value in macro_signatures().items():
        print(f'  <xacro:arg name="{argument}" default="{value}"/>')
    print("</robot>")
