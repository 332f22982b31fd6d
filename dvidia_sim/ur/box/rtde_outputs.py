"""The fields that RTDE gives out, and their values from the twin."""

import struct
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.kinematics import Tcp
from dvidia_core.modes import RobotMode
from dvidia_hw.ur import marks
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import ControlBox

FORMATS = {
    name: struct.Struct(f">{code}")
    for name, code in {
        "BOOL": "?",
        "UINT8": "B",
        "UINT32": "I",
        "UINT64": "Q",
        "INT32": "i",
        "DOUBLE": "d",
        "VECTOR3D": "3d",
        "VECTOR6D": "6d",
        "VECTOR6INT32": "6i",
    }.items()
}
_SUPPLY_V, _JOINT_RUNNING, _JOINT_IDLE = 48.0, 253, 255


def registers(side: str) -> dict[str, str]:
    """Return the types of the general-purpose `input` or `output` registers."""
    return {
        **{f"{side}_bit_registers{span}": "UINT32" for span in ("0_to_31", "32_to_63")},
        **{f"{side}_bit_register_{number}": "BOOL" for number in range(64, 128)},
        **{f"{side}_int_register_{number}": "INT32" for number in range(48)},
        **{f"{side}_double_register_{number}": "DOUBLE" for number in range(48)},
    }


class OutputSample:
    """The outputs after one cycle. A field is computed once, and only if a client wants it."""

    def __init__(self, box: ControlBox, stamp_s: float, inputs: dict[str, bytes]) -> None:
        self.box, self.arm, self.reading, self.stamp_s = box, box.arm, box.arm.reading, stamp_s
        self._packed = dict(inputs)

    def packed(self, names: Iterable[str]) -> bytes:
        known = self._packed
        return b"".join(
            [known.get(name) or _CONSTANTS.get(name) or self._pack(name) for name in names]
        )

    @cached_property
    def target_tcp(self) -> Tcp:
        return self.arm.tcp_at(self.reading["target"][0])

    @cached_property
    def flange_wrench_base(self) -> Floats:
        """The wrench at the flange. A CB3 has no sensor there, and gives it at the TCP."""
        wrench = self.arm.wrench_base()
        if self.arm.profile.arm.has_wrench_sensor:
            tcp_m, tool0_R_tcp = self.arm.tool0_T_tcp
            lever_m, moment_nm = self.arm.tcp.base_R_tcp @ (tcp_m @ tool0_R_tcp), np.empty(3)
            mujoco.mju_cross(moment_nm, lever_m, wrench[:3])
            wrench[3:] += moment_nm
        return wrench

    def _pack(self, name: str) -> bytes:
        kind, value_of = _LIVE[name]
        value = value_of(self)
        if isinstance(value, np.ndarray):
            packed = self._packed[name] = FORMATS[kind].pack(*value.tolist())
        else:
            packed = self._packed[name] = FORMATS[kind].pack(value)
        return packed


def rtde_pose(xyz_m: Floats, rotation: Floats) -> Floats:
    pose, quat = np.empty(6), np.empty(4)
    mujoco.mju_mat2Quat(quat, rotation.ravel())
    mujoco.mju_quat2Vel(pose[3:], quat, 1.0)
    pose[:3] = xyz_m
    return pose


def joint_mode(box: ControlBox) -> int:
    is_idle = box.is_powered and box.robot_mode != RobotMode.RUNNING
    return _JOINT_IDLE if is_idle else box.tool_mode


def program_scaling(box: ControlBox) -> float:
    """Return the speed scaling apart from the slider. Clients multiply the two."""
    return min(box.speed_scaling / box.slider, 1.0) if box.slider else 1.0


def _supply_v(box: ControlBox) -> float:
    return _SUPPLY_V if box.is_powered else 0.0


def _bits(levels: Iterable[int]) -> int:
    return sum(1 << place for place, level in enumerate(levels) if level)


_LIVE: dict[str, tuple[str, Callable[[OutputSample], Any]]] = {
    "timestamp": ("DOUBLE", lambda m: m.stamp_s),
    "control_step": ("UINT64", lambda m: round(m.box.twin.time_s / CYCLE_S)),
    "target_q": ("VECTOR6D", lambda m: m.reading["target"][0]),
    "target_qd": ("VECTOR6D", lambda m: m.reading["target"][1]),
    "target_qdd": ("VECTOR6D", lambda m: m.reading["target"][2]),
    "target_current": ("VECTOR6D", lambda m: m.reading["target_current_a"]),
    "target_moment": (
        "VECTOR6D",
        lambda m: m.reading["target_current_a"] * m.arm.profile.motor.torque_nm_a,
    ),
    "actual_q": ("VECTOR6D", lambda m: m.arm.q_rad),
    "actual_qd": ("VECTOR6D", lambda m: m.arm.qd_rad_s),
    "actual_current": ("VECTOR6D", lambda m: m.reading["current_a"]),
    "joint_control_output": ("VECTOR6D", lambda m: m.reading["current_a"]),
    "actual_current_as_torque": (
        "VECTOR6D",
        lambda m: m.reading["current_a"] * m.arm.profile.motor.torque_nm_a,
    ),
    "joint_temperatures": ("VECTOR6D", lambda m: m.reading["temperature_c"]),
    "tool_temperature": ("DOUBLE", lambda m: m.reading["temperature_c"][5]),
    "actual_TCP_pose": ("VECTOR6D", lambda m: rtde_pose(*m.arm.tcp[:2])),
    "actual_TCP_speed": ("VECTOR6D", lambda m: m.arm.tcp.jacobian @ m.arm.qd_rad_s),
    "target_TCP_pose": ("VECTOR6D", lambda m: rtde_pose(*m.target_tcp[:2])),
    "target_TCP_speed": ("VECTOR6D", lambda m: m.target_tcp.jacobian @ m.reading["target"][1]),
    "tcp_offset": ("VECTOR6D", lambda m: rtde_pose(*m.arm.tool0_T_tcp)),
    "actual_TCP_force": ("VECTOR6D", lambda m: m.flange_wrench_base),
    "tcp_force_scalar": ("DOUBLE", lambda m: np.linalg.norm(m.reading["wrench"][:3])),
    "payload": ("DOUBLE", lambda m: m.box.payload[0]),
    "payload_cog": ("VECTOR3D", lambda m: m.box.payload[1:4]),
    "payload_inertia": ("VECTOR6D", lambda m: m.box.payload[4:]),
    "target_gravity": ("VECTOR3D", lambda m: -m.arm.gravity_base_m_s2),
    "robot_mode": ("INT32", lambda m: m.box.robot_mode),
    "joint_mode": ("VECTOR6INT32", lambda m: np.full(6, joint_mode(m.box))),
    "tool_mode": ("UINT32", lambda m: m.box.tool_mode),
    "safety_mode": ("INT32", lambda m: m.box.safety_mode),
    "safety_status": ("INT32", lambda m: m.box.safety_mode),
    "runtime_state": ("UINT32", lambda m: m.box.program),
    "robot_status_bits": ("UINT32", lambda m: _bits(m.box.robot_bits)),
    "safety_status_bits": ("UINT32", lambda m: _bits(m.box.safety_bits)),
    "speed_scaling": ("DOUBLE", lambda m: program_scaling(m.box)),
    "target_speed_fraction": ("DOUBLE", lambda m: m.box.slider),
    "actual_digital_input_bits": ("UINT64", lambda m: _bits(m.box.pins.digital_in)),
    "actual_digital_output_bits": ("UINT64", lambda m: _bits(m.box.pins.digital_out)),
    "actual_configurable_digital_output_bits": (
        "UINT64",
        lambda m: _bits(m.box.pins.digital_out[8:16]),
    ),
    "actual_configurable_digital_input_bits": (
        "UINT64",
        lambda m: _bits(m.box.pins.digital_in[8:16]),
    ),
    "analog_io_types": (
        "UINT32",
        lambda m: _bits([*m.box.pins.analog_in_domains[:2], *m.box.pins.analog_out_domains]),
    ),
    "standard_analog_input0": ("DOUBLE", lambda m: m.box.pins.analog_in[0]),
    "tool_analog_input0": ("DOUBLE", lambda m: m.box.pins.analog_in[2]),
    "tool_analog_input1": ("DOUBLE", lambda m: m.box.pins.analog_in[3]),
    "tool_analog_input_types": ("UINT32", lambda m: _bits(m.box.pins.analog_in_domains[2:])),
    "standard_analog_output0": ("DOUBLE", lambda m: m.box.pins.analog_out[0]),
    "standard_analog_output1": ("DOUBLE", lambda m: m.box.pins.analog_out[1]),
    "tool_output_voltage": ("INT32", lambda m: m.box.pins.tool_v),
    "actual_robot_voltage": ("DOUBLE", lambda m: _supply_v(m.box)),
    "actual_joint_voltage": ("VECTOR6D", lambda m: np.full(6, _supply_v(m.box))),
}
# The twin does not model these, so they are zero.
_UNMODELLED = {
    "VECTOR6D": """actual_current_window actual_TCP_acceleration target_TCP_acceleration
        ft_raw_wrench wrench_calc_from_currents target_base_acceleration target_base_wrench""",
    "VECTOR3D": "actual_tool_accelerometer elbow_position elbow_velocity",
    "DOUBLE": """actual_execution_time target_execution_time actual_momentum actual_main_voltage
        actual_robot_current standard_analog_input1 io_current
        actual_robot_energy_consumed actual_robot_braking_energy_dissipated euromap67_24V_voltage
        euromap67_24V_current tool_output_current
        joint_position_deviation_ratio collision_detection_ratio""",
    "UINT32": "euromap67_input_bits euromap67_output_bits script_control_line",
    "INT32": "encoder0_raw encoder1_raw time_scale_source",
    "UINT8": "tool_output_mode tool_digital_output0_mode tool_digital_output1_mode",
}
_CONSTANT_TYPES = {name: kind for kind, names in _UNMODELLED.items() for name in names.split()}
_CONSTANT_TYPES |= registers("output") | registers("input")
_CONSTANTS = {name: bytes(FORMATS[kind].size) for name, kind in _CONSTANT_TYPES.items()} | {
    marks.REGISTER_FIELD: FORMATS["INT32"].pack(marks.REGISTER_VALUE),
    "standard_analog_input1": FORMATS["DOUBLE"].pack(marks.ANALOG_INPUT),
    "actual_main_voltage": FORMATS["DOUBLE"].pack(_SUPPLY_V),
}
OUTPUTS = _CONSTANT_TYPES | {name: kind for name, (kind, _) in _LIVE.items()}
