"""The cell's URDF, and the same with the twin in place of the drivers."""

from pathlib import Path
from xml.etree import ElementTree

import xacro
from ament_index_python import get_package_share_path

from dvidia_launch import installed
from dvidia_launch.arguments import DESCRIPTION, Arguments, LaunchError

TWIN, MOCK = "dvidia/TwinSystem", "mock_components/GenericSystem"
KNUCKLE = "robotiq_85_left_knuckle_joint"


def expanded(arguments: Arguments, ur_type: str, gripper: bool) -> str:
    recipes = get_package_share_path("ur_robot_driver") / "resources"
    script = get_package_share_path("ur_client_library") / "resources/external_control.urscript"
    through_tool = arguments.flag("use_tool_communication") and arguments["tool_device_name"]
    given = {
        **{name.removesuffix("_file"): arguments[name] for name in DESCRIPTION},
        **installed.macro_signatures(),
        "name": ur_type,
        "ur_type": ur_type,
        "tf_prefix": arguments["tf_prefix"],
        "gripper": str(gripper).lower(),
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
        return str(xacro.process_file(str(path), mappings=mappings).toxml())
    except Exception as error:  # xacro passes on whatever the file's expressions raise.
        raise LaunchError(f"{path} cannot be expanded: {error}") from None


def has_gripper(urdf: str) -> bool:
    joints = ElementTree.fromstring(urdf).findall("ros2_control/joint")
    return any(joint.get("name", "").endswith(KNUCKLE) for joint in joints)


def hardware_plugins(urdf: str) -> list[str]:
    plugins = ElementTree.fromstring(urdf).findall("ros2_control/hardware/plugin")
    return [(plugin.text or "").strip() for plugin in plugins]


def with_twin(urdf: str, socket: Path, prefix: str) -> tuple[str, list[str]]:
    """Returns the new URDF, and the components that are not the twin's and so became mocks."""
    robot, mocked, has_arm = ElementTree.fromstring(urdf), [], False
    for component in robot.findall("ros2_control"):
        joints = [joint.get("name", "") for joint in component.findall("joint")]
        is_arm = f"{prefix}shoulder_pan_joint" in joints
        knuckle = next((joint for joint in joints if joint.endswith(KNUCKLE)), None)
        has_arm |= is_arm
        if is_arm or knuckle:
            parameters = {"socket": str(socket)}
            if knuckle:
                names = (f"{knuckle}/set_gripper_max_{what}" for what in ("velocity", "effort"))
                parameters["unlisted_commands"] = " ".join(names)
                parameters |= {} if is_arm else {"rate_hz": "100"}  # as its driver polls it
            _replace_hardware(component, TWIN, parameters)
        elif (
            component.findtext("hardware/plugin", "").strip() != MOCK
        ):  # It would reach a real device.
            mocked.append(component.get("name", ""))
            component.set("type", "system")
            _replace_hardware(component, MOCK, {})
    if not has_arm:
        raise LaunchError(f"the description has no <ros2_control> with {prefix}shoulder_pan_joint")
    return ElementTree.tostring(robot, encoding="unicode"), mocked


def _replace_hardware(
    component: ElementTree.Element, plugin: str, parameters: dict[str, str]
) -> None:
    for old in component.findall("hardware"):
        component.remove(old)
    component.insert(0, hardware := ElementTree.Element("hardware"))
    ElementTree.SubElement(hardware, "plugin").text = plugin
    for name, value in parameters.items():
        ElementTree.SubElement(hardware, "param", name=name).text = value
