"""The real UR and Robotiq drivers, under the same controllers as the twin."""

from pathlib import Path

import yaml
from ament_index_python import get_package_prefix
from launch import Action, LaunchContext
from launch.actions import ExecuteProcess, LogInfo

from dvidia_launch import description, installed
from dvidia_launch.arguments import SIM, Arguments, LaunchError
from dvidia_launch.controllers import GRIPPER_PACKAGES, controllers
from dvidia_launch.fidelity import with_dashboard
from dvidia_launch.moveit import move_group
from dvidia_launch.program import ask_profile, bundled_profile, require
from dvidia_launch.stack import (
    check_arm,
    check_installation,
    manager_nodes,
    node,
    observers,
    private_folder,
)


def hardware(context: LaunchContext) -> list[Action]:
    arguments, folder = Arguments(context), private_folder()
    address, headless = arguments["robot_ip"], arguments.flag("headless_mode")
    if not address:
        raise LaunchError("robot_ip is empty; give the control box's address")
    if arguments.flag("use_sim_time") or not arguments.flag("use_currents_as_efforts"):
        raise LaunchError(
            "a real robot keeps real time, and its driver's efforts are in amperes; "
            "leave out use_sim_time and use_currents_as_efforts"
        )
    notes = [
        f"{name} is only for the twin, and is ignored."
        for name, (default, _) in SIM.items()
        if arguments[name].lower() != default
    ]

    check_installation(arguments)
    ur_type, gripper = arguments["ur_type"], True
    if arguments["profile"]:
        profile = ask_profile(arguments["profile"])["profile"]
        ur_type, gripper = check_arm(arguments, profile), profile["gripper"]["enabled"]
    elif not ur_type:
        raise LaunchError("ur_type is needed, unless a profile gives it")
    if arguments["gripper"]:
        gripper = arguments.flag("gripper")
    if gripper and not arguments["description_file"]:
        require(*GRIPPER_PACKAGES)
    urdf = description.expanded(arguments, ur_type, gripper)
    for plugin in description.hardware_plugins(urdf):
        if plugin not in installed.plugins("hardware_interface"):
            require(plugin.partition("/")[0])  # It may know the remedy.
            raise LaunchError(f"the description needs the plugin {plugin}, which is not installed")
    if arguments["profile"]:
        (path := folder / "cell.urdf").write_text(urdf, encoding="utf-8")
        words = (f"--description={path}", f"--tf-prefix={arguments['tf_prefix']}")
        notes += ask_profile(arguments["profile"], *words)["warnings"]

    chosen = controllers(arguments, ur_type, description.has_gripper(urdf), folder)
    robot = {"robot_ip": address}
    actions = [
        *(LogInfo(msg=f"Warning: {note}") for note in notes),
        node(arguments, "ur_robot_driver", "urscript_interface", robot),
        node(
            arguments,
            "ur_robot_driver",
            "robot_state_helper",
            robot,
            {"headless_mode": headless},
            name="ur_robot_state_helper",
        ),
    ]
    if arguments.flag("launch_dashboard_client"):
        patience = {"receive_timeout": float(arguments["dashboard_receive_timeout"])}
        actions.append(
            node(
                arguments,
                "ur_robot_driver",
                "dashboard_client",
                robot,
                patience,
                name="dashboard_client",
            )
        )
    if arguments.flag("use_tool_communication"):
        bridge = Path(
            get_package_prefix("ur_client_library"), "lib/ur_client_library/tool_communication.py"
        )
        device = [
            "--tcp-port",
            arguments["tool_tcp_port"],
            "--device-name",
            arguments["tool_device_name"],
        ]
        actions.append(
            ExecuteProcess(
                cmd=[str(bridge), address, *device], name="ur_tool_comm", output="screen"
            )
        )
    actions += manager_nodes(arguments, urdf, chosen, program_runs=headless)
    actions += move_group(arguments, urdf, folder, sim_time=False)
    if arguments.flag("dashboard"):
        actions += _dashboard(arguments, ur_type, urdf, folder)
    return actions + observers(arguments, sim_time=False)


def _dashboard(arguments: Arguments, ur_type: str, urdf: str, folder: Path) -> list[Action]:
    """With no profile, the shadow gets what the other arguments say of the robot."""
    prefix = arguments["tf_prefix"]
    if arguments["profile"]:
        return with_dashboard(arguments, [f"--profile={arguments['profile']}"], prefix)
    has_gripper = description.has_gripper(urdf)
    profile: dict[str, object] = {"extends": bundled_profile(ur_type, has_gripper)}
    calibration = []
    if arguments["description_file"]:
        (path := folder / "cell.urdf").write_text(urdf, encoding="utf-8")
        profile["description"] = {"file": str(path), "tf_prefix": prefix}
    else:
        profile["gripper"] = {"enabled": has_gripper}
        if arguments["kinematics_params_file"]:
            calibration = [f"--calibration={arguments.file('kinematics_params_file', '')}"]
    (path := folder / f"{ur_type}.yaml").write_text(yaml.safe_dump(profile), encoding="utf-8")
    return with_dashboard(arguments, [f"--profile={path}"], prefix, shadow_options=calibration)
