"""The names of the UR driver's interfaces, with those of its releases after 3.8."""

from collections.abc import Iterable

from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.ros2_control.system import Interfaces, joint_interfaces, wrench_interfaces

AXES = ("x", "y", "z", "rx", "ry", "rz")
_COG = [f"cog.{axis}" for axis in "xyz"]
_INERTIA = [f"inertia.i{axes}" for axes in ("xx", "yy", "zz", "xy", "xz", "yz")]


def _of(component: str, *names: str) -> list[str]:
    return [f"{component}/{name}" for name in names]


def _suffixed(stem: str, endings: int | Iterable[str]) -> list[str]:
    return [
        f"{stem}{ending}" for ending in (range(endings) if isinstance(endings, int) else endings)
    ]


def _prefixed(prefix: str, groups: dict[str, list[str]]) -> Interfaces:
    return Interfaces({key: [prefix + name for name in names] for key, names in groups.items()})


def ur_states(prefix: str) -> Interfaces:
    groups = {
        "wrench": wrench_interfaces("tcp_fts_sensor"),
        "tcp_position": _suffixed("tcp_pose/position.", "xyz"),
        "tcp_orientation": _suffixed("tcp_pose/orientation.", "wxyz"),
        "scaling": ["speed_scaling/speed_scaling_factor"],
        "digital_in": _suffixed("gpio/digital_input_", 18),
        "digital_out": _suffixed("gpio/digital_output_", 18),
        "analog_out": _suffixed("gpio/standard_analog_output_", 2),
        "analog_domains": _suffixed("gpio/analog_io_type_", "23"),
        "tool_voltage": ["gpio/tool_output_voltage"],
        "tool_temperature": ["gpio/tool_temperature"],
        "tool_current": ["gpio/tool_output_current"],
        "analog_in": _suffixed("gpio/standard_analog_input_", 2)
        + _suffixed("gpio/tool_analog_input_", 2),
        "analog_in_domains": [
            *_suffixed("gpio/analog_io_type_", 2),
            *_suffixed("gpio/tool_analog_input_type_", 2),
        ],
        "modes": _of("gpio", "robot_mode", "safety_mode", "program_running", "tool_mode"),
        "robot_bits": _suffixed("gpio/robot_status_bit_", 4),
        "safety_bits": _suffixed("gpio/safety_status_bit_", 11),
        "initialized": ["system_interface/initialized"],
        "version": _suffixed(
            "get_robot_software_version/get_version_", ("major", "minor", "bugfix", "build")
        ),
        "contact_state": ["tool_contact/tool_contact_state"],
        "contact_result": ["tool_contact/tool_contact_result"],
        "payload": _of("payload", "mass", *_COG, *_INERTIA),
    }
    return _prefixed(prefix, joint_interfaces(JOINTS) | groups)


def ur_commands(prefix: str) -> Interfaces:
    """Return the commands. From `digital_out` on they are one-off requests and their answers."""
    groups = {
        "point": _suffixed("trajectory_passthrough/setpoint_positions_", 6),
        "point_velocity": _suffixed("trajectory_passthrough/setpoint_velocities_", 6),
        "point_acceleration": _suffixed("trajectory_passthrough/setpoint_accelerations_", 6),
        "point_time": ["trajectory_passthrough/time_from_start"],
        "points": ["trajectory_passthrough/trajectory_size"],
        "transfer": ["trajectory_passthrough/transfer_state"],
        "abort": ["trajectory_passthrough/abort"],
        "contact": ["tool_contact/tool_contact_set_state"],
        "digital_out": _suffixed("gpio/standard_digital_output_cmd_", 18),
        "analog_out": _suffixed("gpio/standard_analog_output_cmd_", 2),
        "analog_domain": ["gpio/analog_output_domain_cmd"],
        "tool_voltage": ["gpio/tool_voltage_cmd"],
        "io_answer": ["gpio/io_async_success"],
        "slider": ["speed_scaling/target_speed_fraction_cmd"],
        "slider_answer": ["speed_scaling/target_speed_fraction_async_success"],
        "payload": _of("payload", "mass", *_COG),
        "payload_extras": _of("payload", *_INERTIA, "transition_time"),
        "payload_answer": ["payload/payload_async_success"],
        "gravity": _suffixed("gravity/", "xyz"),
        "gravity_answer": ["gravity/gravity_async_success"],
        "friction": _suffixed("friction_model/coulomb_", 6)
        + _suffixed("friction_model/viscous_", 6),
        "friction_answer": ["friction_model/async_success"],
        "force": [
            *(
                name
                for part in ("task_frame", "selection_vector", "wrench", "limits")
                for name in _suffixed(f"force_mode/{part}_", AXES)
            ),
            *_of("force_mode", "type", "damping", "gain_scaling"),
        ],
        "force_off": ["force_mode/disable_cmd"],
        "force_answer": ["force_mode/force_mode_async_success"],
        "freedrive": ["freedrive_mode/enable"],
        "freedrive_off": ["freedrive_mode/abort"],
        "freedrive_answer": ["freedrive_mode/async_success"],
    }
    for name in ("zero_ftsensor", "resend_robot_program", "hand_back_control"):
        groups[name] = [f"{name}/{name}_cmd"]
        groups[f"{name}_answer"] = [f"{name}/{name}_async_success"]
    return _prefixed(prefix, joint_interfaces(JOINTS) | groups)
