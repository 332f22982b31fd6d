"""The launch arguments. Twin and robot take the same ones, so one command line fits either."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ament_index_python import get_package_share_path
from launch import LaunchContext
from launch.actions import DeclareLaunchArgument
from launch.frontend.parse_substitution import parse_substitution
from launch.utilities import perform_substitutions

from dvidia_launch import installed

# Name: default and meaning. The UR driver's keep its names and defaults.
GENERAL = {
    "ur_type": ("", "The type of arm. In sim, by default that of the profile or description."),
    "tf_prefix": ("", "The prefix of every joint, link and interface."),
    "namespace": ("", "The namespace of every node."),
    "profile": ("", "A YAML file or a bundled name. By default, the one for ur_type."),
    "gripper": ("", "Whether there is a 2F-85. By default the profile says; with none, true."),
    "gripper_action": (
        "ParallelGripperCommand",
        "The gripper's action type: ParallelGripperCommand or GripperCommand.",
    ),
    "description_file": ("", "A xacro or URDF of your own cell, written for the real drivers."),
    "controllers_file": ("", "The controllers file, in place of config/controllers.yaml."),
    "update_rate_config_file": (
        "",
        "The file with the manager's update_rate. By default the driver's, for ur_type.",
    ),
    "initial_joint_controller": (
        installed.default_controller(),
        "The controller that starts active. Several arms each add their prefix, or give a list.",
    ),
    "activate_joint_controller": (
        "true",
        "If false, the arm holds still until you start a controller.",
    ),
    "controller_spawner_timeout": (
        "10",
        "The seconds that a spawner waits for the controller manager.",
    ),
    "launch_rviz": ("true", "Start RViz, if it is installed."),
    "rviz_config_file": ("", "RViz's configuration, in place of config/cell.rviz."),
    "moveit": ("false", "Start MoveIt's move_group for the arm and its gripper."),
    "srdf_file": ("", "MoveIt's SRDF, in place of config/moveit/cell.srdf.xacro."),
    "moveit_params_file": ("", "MoveIt's parameters, in place of config/moveit/planning.yaml."),
    "launch_dashboard_client": ("true", "Offer the services under dashboard_client/."),
    "dashboard": ("false", "Run a shadow twin and a monitor, and show them in a browser."),
    "record": ("", "A new folder for a bag that `dvidia score` can read."),
}
SIM = {
    "world": ("", "A world file, with several robots or a profile for each arm of a description."),
    "scene": ("", "An MJCF file, or table, press_fit, shoe or shoe_slot."),
    "viewer": ("false", "Open MuJoCo's viewer."),
    "seed": ("", "Add the sensors' noise, from this seed."),
    "use_sim_time": ("false", "Run in lockstep with the manager, and publish /clock."),
    "real_time_factor": ("0", "In lockstep, the multiple of real time. 0 is as fast as possible."),
    "fast_lockstep": ("false", "In lockstep, run a manager that takes its time from the twin."),
    "use_currents_as_efforts": ("true", "If false, efforts are in N·m."),
    "ground_truth": (
        "false",
        "Publish the solver's own values and objects' frames, as ground_truth/.",
    ),
    "localhost_only": ("true", "Keep discovery on this host. If false, your environment decides."),
}
HARDWARE = {
    "robot_ip": ("", "The control box's address."),
    "com_port": (
        "",
        "The gripper's serial port. By default /dev/ttyUSB0, or the tool's device if that is used.",
    ),
    "dashboard_receive_timeout": ("20.0", "As for the UR driver."),
}
# These go to the description under their own names, or without `_file`.
DESCRIPTION = {
    **dict.fromkeys(
        (f"{kind}_params_file" for kind in ("kinematics", "joint_limit", "physical", "visual")), ""
    ),
    "safety_limits": "true",
    "safety_pos_margin": "0.15",
    "safety_k_position": "20",
    "headless_mode": "false",
    "verify_robot_model": str(installed.driver_verifies_model()).lower(),
    "reverse_ip": "0.0.0.0",
    "reverse_port": "50001",
    "script_sender_port": "50002",
    "trajectory_port": "50003",
    "script_command_port": "50004",
    "use_tool_communication": "false",
    "tool_voltage": "0",
    "tool_parity": "0",
    "tool_baud_rate": "115200",
    "tool_stop_bits": "1",
    "tool_rx_idle_chars": "1.5",
    "tool_tx_idle_chars": "3.5",
    "tool_device_name": "/tmp/ttyUR",
    "tool_tcp_port": "54321",
}
ALL = GENERAL | SIM | HARDWARE | {n: (d, "As for the UR driver.") for n, d in DESCRIPTION.items()}


class LaunchError(RuntimeError):
    """An argument cannot be used."""


def declarations(
    *required: str, of: Mapping[str, tuple[str, str]] = ALL
) -> list[DeclareLaunchArgument]:
    return [
        DeclareLaunchArgument(
            name, default_value=None if name in required else default, description=meaning
        )
        for name, (default, meaning) in of.items()
    ]


@dataclass(frozen=True)
class Arguments:
    context: LaunchContext
    # Given to each process, since some start after an including launch file's scope has ended.
    environment: dict[str, str] | None = None
    overrides: dict[str, str] = field(default_factory=dict)  # for one robot of several

    def __getitem__(self, name: str) -> str:
        if name in self.overrides:
            return self.overrides[name]
        return str(self.context.launch_configurations[name])

    def kept(self) -> "Arguments":
        """Return arguments that outlast the scope of an including launch file."""
        present = {"ros_namespace": "", **self.context.launch_configurations}
        return replace(self, overrides=present | self.overrides)

    def overridden(self, **values: str) -> "Arguments":
        return replace(self, overrides=self.overrides | values)

    def within(self, name: str) -> "Arguments":
        """Return these arguments for the nodes of a namespace below ours."""
        return self.overridden(namespace=self.absolute(name))

    def absolute(self, name: str) -> str:
        return f"{self.namespace.rstrip('/')}/{name}"

    def substituted(self, text: str) -> str:
        """Return the text with its launch substitutions, such as `$(var tf_prefix)`, performed."""
        configurations = self.context.launch_configurations
        before = dict(configurations)
        configurations.update(self.overrides)
        try:
            return str(perform_substitutions(self.context, parse_substitution(text)))
        finally:
            configurations.clear()
            configurations.update(before)

    def flag(self, name: str) -> bool:
        if self[name].lower() not in ("true", "false", "1", "0"):
            raise LaunchError(f"{name}:={self[name]} is neither true nor false")
        return self[name].lower() in ("true", "1")

    def file(self, name: str, default: str, package: str = "dvidia") -> Path:
        path = (
            Path(self[name]).expanduser()
            if self[name]
            else get_package_share_path(package) / default
        )
        if not path.is_file():
            raise LaunchError(f"{name}: there is no file {path}")
        return path.absolute()

    @property
    def namespace(self) -> str:
        """Our namespace, within any that an including launch file has pushed."""
        pushed = self.kept()["ros_namespace"]
        parts = (
            (self["namespace"],)
            if self["namespace"].startswith("/")
            else (pushed, self["namespace"])
        )
        return "/" + "/".join(part.strip("/") for part in parts if part.strip("/"))
