"""Whether the sourced ROS has what the nodes and the launch files need."""

import os
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from packaging.version import Version

from dvidia_cli.installation.finding import CheckResult, ProbeError, probe

ROBOTIQ_PROJECT = "https://github.com/PickNikRobotics/ros2_robotiq_gripper"
_TOO_OLD = ("foxy", "galactic", "humble", "iron")
_MOVEIT = """moveit_kinematics moveit_msgs moveit_planners_ompl moveit_ros_move_group
    moveit_simple_controller_manager shape_msgs"""
# Without one of these, the rest still works.
_OPTIONAL = {
    "rviz2": "RViz is not started",
    "ros2bag": "record:= does not work",
    "rosbag2_storage_mcap": "record:= does not work",
    "gripper_controllers": "gripper_action:=GripperCommand does not work",
    "position_controllers": "forward_command_controller takes its place",
    "velocity_controllers": "forward_command_controller takes its place",
    "effort_controllers": "forward_command_controller takes its place",
    "parallel_gripper_controller": "the launch files need gripper:=false",
    "robotiq_controllers": "there is no reactivate_gripper service",
    "robotiq_description": "the launch files need gripper:=false",
    "simulation_interfaces": "the twin lacks the standard simulator services",
    "visualization_msgs": "the scene is not shown in RViz",
    **dict.fromkeys(_MOVEIT.split(), "moveit:=true does not work"),
}
_MIDDLEWARE = """
import rclpy, sensor_msgs.msg, rclpy.utilities
print(rclpy.utilities.get_rmw_implementation_identifier())
"""


def check_packages() -> Iterator[CheckResult]:
    """Compare the installed packages with those that our package.xml depends on."""
    distribution = os.environ.get("ROS_DISTRO")
    if distribution is None:
        yield _without_ros()
        return
    if distribution in _TOO_OLD:
        yield CheckResult(
            "ROS",
            "failed",
            f"{distribution} is sourced, and the nodes and launch files need Jazzy or later. In a "
            "shell without it, `box`, `record --rtde` and `score` work; see docs/install.md.",
        )
        return
    if _has_wheels():
        message = f"The ros-* wheels are installed on top of {distribution}. Make a new venv."
        yield CheckResult("ROS", "failed", f"{message} Leave out the `ros-wheels` extra.")
        return
    yield CheckResult("ROS", "ok", f"{distribution} is sourced.")
    if ours := _manifest("dvidia"):
        yield from _check_dependencies(ElementTree.parse(ours).getroot(), distribution)
    else:
        remedy = "Run `python -m colcon build`, and source install/setup.bash."
        yield CheckResult("ROS packages", "warning", f"The dvidia package is not sourced. {remedy}")
    yield _check_robotiq_driver()


def check_middleware() -> Iterator[CheckResult]:
    if "ROS_DISTRO" not in os.environ and not _has_wheels():
        return
    try:
        name = probe(_MIDDLEWARE)
    except ProbeError as error:
        remedy = "Check RMW_IMPLEMENTATION, and make the venv with the Python that ROS uses."
        yield CheckResult("Middleware", "failed", f"rclpy does not start ({error}). {remedy}")
        return
    if name == "rmw_cyclonedds_cpp":
        message = (
            "CycloneDDS does not number messages or say when they arrived, so losses and latency "
            "are reported as unknown. To measure them, use rmw_fastrtps_cpp or rmw_zenoh_cpp."
        )
        yield CheckResult("Middleware", "warning", message)
    else:
        yield CheckResult("Middleware", "ok", f"rclpy runs on {name}.")


def _without_ros() -> CheckResult:
    remedy = "For the launch files, source ROS 2 Jazzy or later."
    if _has_wheels():
        return CheckResult(
            "ROS", "warning", f"Only the ros-* wheels are installed. They run the nodes. {remedy}"
        )
    message = f"None is sourced. {remedy} For the nodes alone, install the `ros-wheels` extra."
    return CheckResult("ROS", "warning", message)


def _has_wheels() -> bool:
    """The wheels install this file, which starts every Python process again with their paths."""
    return Path(sysconfig.get_path("purelib"), "ros_wheels_bootstrapper.pth").exists()


def _check_dependencies(manifest: ElementTree.Element, distribution: str) -> Iterator[CheckResult]:
    findings = []
    for entry in [*manifest.iterfind("depend"), *manifest.iterfind("exec_depend")]:
        name, minimum = entry.text or "", entry.get("version_gte")
        # A key with a hyphen is one of the system's packages, which rosdep alone can look up.
        if "-" in name or not _applies(entry.get("condition"), distribution):
            continue
        install = f"`sudo apt install ros-{distribution}-{name.replace('_', '-')}`"
        if (theirs := _manifest(name)) is None and name in _OPTIONAL:
            message = f"It is not installed, so {_OPTIONAL[name]}. Run {install}."
            findings.append(CheckResult(name, "warning", message))
        elif theirs is None:
            findings.append(CheckResult(name, "failed", f"It is not installed. Run {install}."))
        elif minimum and (version := _version_in(theirs)) < Version(minimum):
            message = f"It is {version}, and {minimum} or later is needed. Upgrade with {install}."
            findings.append(CheckResult(name, "failed", message))
    if all(finding.status == "warning" for finding in findings):
        yield CheckResult("ROS packages", "ok", "Those that the arm needs are installed.")
    yield from findings


def _check_robotiq_driver() -> CheckResult:
    if _manifest("robotiq_driver"):
        return CheckResult("robotiq_driver", "ok", "It is installed.")
    return CheckResult(
        "robotiq_driver",
        "warning",
        "It is not installed. Only hw.launch.py with a gripper needs it, and it has no released "
        f"package. Build {ROBOTIQ_PROJECT} in your workspace, or launch with gripper:=false.",
    )


def _applies(condition: str | None, distribution: str) -> bool:
    """Our conditions only list distributions, as in `$ROS_DISTRO == a or $ROS_DISTRO == b`."""
    return condition is None or distribution in condition.split()


def _manifest(package: str) -> Path | None:
    """Return the package.xml that ROS would use, which is the first on its path."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    paths = (Path(prefix, "share", package, "package.xml") for prefix in prefixes if prefix)
    return next(filter(Path.is_file, paths), None)


def _version_in(manifest: Path) -> Version:
    return Version(ElementTree.parse(manifest).findtext("version", "0"))
