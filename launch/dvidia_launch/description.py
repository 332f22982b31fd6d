"""The cell's URDF, and the same with the twin in place of the drivers."""

from pathlib import Path
from xml.etree import ElementTree

import xacro
from ament_index_python import get_package_share_path

from dvidia_launch import installed
from dvidia_launch.arguments import DESCRIPTION, Arguments, LaunchError
from dvidia_launch.robots import Robot

TWIN, MOCK = "dvidia/TwinSystem", "mock_components/GenericSystem"
KNUCKLE, FIRST_UR_JOINT = "robotiq_85_left_knuckle_joint", "shoulder_pan_joint"
GRIPPER_RATE_HZ = 100  # The Robotiq driver polls at this rate.
# In lockstep the clock waits for the twin, so a machine that stalls is no reason to fail.
LOCKSTEP_TIMEOUT_MS = 60_000


def expanded(arguments: Arguments, ur_type: str, gripper: bool | None) -> str:
    """Return the URDF. An empty `ur_type`, or a `gripper` of None, is left to the xacro."""
    recipes = get_package_share_path("ur_robot_driver") / "resources"
    script = get_package_share_path("ur_client_library") / "resources/external_control.urscript"
    through_tool = arguments.flag("use_tool_communication") and arguments["tool_device_name"]
    given = {
        **{name.removesuffix("_file"): arguments[name] for name in DESCRIPTION},
        **installed.macro_signatures(),
        "name": ur_type,
        "ur_type": ur_type,
        "tf_prefix": arguments["tf_prefix"],
        "gripper": "" if gripper is None else str(gripper).lower(),
        "robot_ip": arguments["robot_ip"],
        "com_port": arguments["com_port"] or through_tool,
        "script_filename": script,
        "input_recipe_filename": recipes / "rtde_input_recipe.txt",
        "output_recipe_filename": recipes / "rtde_output_recipe.txt",
    }
    for name in DESCRIPTION:
        if name.endswith("_file") and arguments[name]:  # xacro would look beside its own file.
            given[name.removesuffix("_file")] = arguments.file(name, "")
    path = arguments.file("description_file", "urdf/cell.urdf.xacro")
    try:
        mappings = {name: str(value) for name, value in given.items() if value}
        document = xacro.process_file(str(path), mappings=mappings)
    except Exception as error:  # xacro passes on whatever the file's expressions raise.
        raise LaunchError(f"{path} cannot be expanded: {error}") from None
    for mesh in document.getElementsByTagName("mesh"):  # The twin reads a copy in another folder.
        if (name := mesh.getAttribute("filename")) and "://" not in name:
            mesh.setAttribute("filename", f"file://{path.parent / name}")
    return str(document.toxml())


def placed(urdf: str, robot: Robot) -> str:
    """Return the bundled description with its arm moved to the robot's place in the world."""
    root = ElementTree.fromstring(urdf)
    for origin in root.findall(f"joint[@name='{robot.tf_prefix}base_joint']/origin"):
        origin.set("xyz", " ".join(map(str, robot.xyz_m)))
        origin.set("rpy", " ".join(map(str, robot.rpy_rad)))
    return ElementTree.tostring(root, encoding="unicode")


def is_ur(joint_names: list[str]) -> bool:
    return joint_names[0] == FIRST_UR_JOINT


def count_ur_arms(urdf: str) -> int:
    joints = ElementTree.fromstring(urdf).findall("joint")
    return sum(joint.get("name", "").endswith(FIRST_UR_JOINT) for joint in joints)


def has_gripper(urdf: str) -> bool:
    joints = ElementTree.fromstring(urdf).findall("ros2_control/joint")
    return any(joint.get("name", "").endswith(KNUCKLE) for joint in joints)


def hardware_plugins(urdf: str) -> list[str]:
    plugins = ElementTree.fromstring(urdf).findall("ros2_control/hardware/plugin")
    return [(plugin.text or "").strip() for plugin in plugins]


def with_twin(
    urdf: str, socket: Path, robots: list[Robot], *, in_lockstep: bool = False
) -> tuple[str, list[str]]:
    """Return the URDF with the twin as its hardware, and the components that became mocks."""
    root, mocked = ElementTree.fromstring(urdf), []
    listed = {joint.get("name") for joint in root.findall("ros2_control/joint")}
    if not any(robot.joints[0] in listed for robot in robots):
        raise LaunchError(f"the description has no <ros2_control> with {robots[0].joints[0]}")
    connection = {"socket": str(socket)}
    if in_lockstep:
        connection["timeout_ms"] = str(LOCKSTEP_TIMEOUT_MS)
    for component in root.findall("ros2_control"):
        names = {part.get("name") for part in component if part.tag in ("joint", "sensor", "gpio")}
        if owners := [robot for robot in robots if not names.isdisjoint(_parts_of(robot))]:
            if not any(robot.is_ur or robot.knuckle for robot in owners):
                mocked += _split_off_mock(root, component, owners)
            # An asynchronous component could not keep in step with the world.
            component.attrib.pop("is_async", None)
            if len(robots) > 1:
                component.attrib.pop("rw_rate", None)
            component.set("type", "system")
            _replace_hardware(component, TWIN, connection | _twin_parameters(owners, names))
        elif component.findtext("hardware/plugin", "").strip() != MOCK:
            mocked.append(component.get("name", ""))  # Its own plugin would reach a real device.
            component.set("type", "system")
            _replace_hardware(component, MOCK, {})
    return ElementTree.tostring(root, encoding="unicode"), mocked


def _parts_of(robot: Robot) -> set[str]:
    return {*robot.joints, *robot.tool_joints, *robot.touch_sensors}


def _twin_parameters(owners: list[Robot], names: set[str | None]) -> dict[str, str]:
    parameters = {}
    if len(owners) == 1 and owners[0].name:
        parameters["robot"] = owners[0].name
    if knuckles := [robot.knuckle for robot in owners if robot.knuckle and robot.knuckle in names]:
        parameters["unlisted_commands"] = " ".join(
            f"{knuckle}/set_gripper_max_{limit}"
            for knuckle in knuckles
            for limit in ("velocity", "effort")
        )
        if all(names.isdisjoint(robot.joints) for robot in owners):
            parameters["rate_hz"] = str(GRIPPER_RATE_HZ)
    return parameters


def _split_off_mock(
    root: ElementTree.Element, component: ElementTree.Element, owners: list[Robot]
) -> list[str]:
    """Move the joints that the twin does not simulate to a mock, and return their names."""
    simulated = {name for robot in owners for name in _parts_of(robot)}
    others = [joint for joint in component.findall("joint") if joint.get("name") not in simulated]
    if others:
        name = f"{component.get('name')}_mock"
        mock = ElementTree.SubElement(root, "ros2_control", name=name, type="system")
        for joint in others:
            component.remove(joint)
            mock.append(joint)
        _replace_hardware(mock, MOCK, {})
    return [joint.get("name", "") for joint in others]


def _replace_hardware(
    component: ElementTree.Element, plugin: str, parameters: dict[str, str]
) -> None:
    for old in component.findall("hardware"):
        component.remove(old)
    component.insert(0, hardware := ElementTree.Element("hardware"))
    ElementTree.SubElement(hardware, "plugin").text = plugin
    for name, value in parameters.items():
        ElementTree.SubElement(hardware, "param", name=name).text = value
