"""The fields that RTDE gives out, and their values from the twin."""

import struct
from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import accumulate
from typing import Any

from dvidia_hw.ur import marks
from dvidia_hw.ur.rtde_protocol import CODES
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.controller.registers import register_types
from dvidia_sim.ur.arm_outputs import ArmMeter, ArmOutputs
from dvidia_sim.ur.readouts import SUPPLY_V, bits, joint_mode, program_scaling, supply_v

ZERO = -1  # The place of a number that is always zero.


class OutputSample:
    """The outputs after the latest cycle. They are computed once, and only if a client asks."""

    def __init__(self, box: ControlBox, stamp_s: float) -> None:
        self.box, self._meter = box, ArmMeter(box.twin)
        self._status_source: tuple[object, ...] = ()
        self._status: list[Any] = []
        self.renew(stamp_s)
        self._meter.measure(box.arm)  # This loads the compiled code before the first cycle.

    def renew(self, stamp_s: float) -> None:
        self._stamp_s, self._values = stamp_s, list[Any]()

    @property
    def values(self) -> list[Any]:
        """The numbers of all fields but the registers, at their `places`."""
        if not self._values:
            box = self.box
            self._meter.measure(box.arm)
            self._values = [
                *self._meter.numbers.tolist(),
                *(self._stamp_s, round(box.twin.time_s / CYCLE_S), box.script_line),
                *(program_scaling(box), box.slider, *box.payload.tolist()),
                *self._status_values(),
                0,
            ]
        return self._values

    def _status_values(self) -> list[Any]:
        box = self.box
        source = box.robot_mode, box.safety_mode, box.program, box.pins
        if source != self._status_source:
            self._status_source, self._status = deepcopy(source), []
            for kind, read in _STATUS.values():
                self._status += [read(box)] * _width(kind)
        return self._status


class OutputRecipe:
    """The names in a client's output packets."""

    def __init__(self, names: Sequence[str]) -> None:
        self._layout = struct.Struct(">" + "".join(CODES[OUTPUTS[name]] for name in names))
        self._registers = [name for name in names if name in _REGISTERS]
        self._unwritten = [_MARKED.get(name, 0) for name in self._registers]
        # The recipe's registers are put before the sample's values.
        count, self._places = len(self._registers), list[int]()
        for name in names:
            if name in _REGISTERS:
                self._places.append(self._registers.index(name))
            else:
                self._places += [at if at == ZERO else count + at for at in places(name)]

    def packed(self, sample: OutputSample) -> bytes:
        registers = map(sample.box.registers.values.get, self._registers, self._unwritten)
        values = [*registers, *sample.values]
        return self._layout.pack(*[values[place] for place in self._places])


def places(name: str) -> Sequence[int]:
    """Return where a field's numbers are among a sample's `values`."""
    width = _width(OUTPUTS[name])
    return range(_FIRST[name], _FIRST[name] + width) if name in _FIRST else [ZERO] * width


def _width(kind: str) -> int:
    return int(CODES[kind][:-1] or 1)


_VECTORS = {(): "DOUBLE", (3,): "VECTOR3D", (6,): "VECTOR6D"}
_ARM = {name: _VECTORS[ArmOutputs.dtype()[name].shape] for name in ArmOutputs.dtype().names or ()}
_PROGRESS = {
    "timestamp": "DOUBLE",
    "control_step": "UINT64",
    "script_control_line": "UINT32",
    "speed_scaling": "DOUBLE",
    "target_speed_fraction": "DOUBLE",
    "payload": "DOUBLE",
    "payload_cog": "VECTOR3D",
    "payload_inertia": "VECTOR6D",
}
# These follow from the modes and the pins alone. All the numbers of a vector are the same.
_STATUS: dict[str, tuple[str, Callable[[ControlBox], Any]]] = {
    "robot_mode": ("INT32", lambda box: box.robot_mode),
    "joint_mode": ("VECTOR6INT32", joint_mode),
    "tool_mode": ("UINT32", lambda box: box.tool_mode),
    "safety_mode": ("INT32", lambda box: box.safety_mode),
    "safety_status": ("INT32", lambda box: box.safety_mode),
    "runtime_state": ("UINT32", lambda box: box.program),
    "robot_status_bits": ("UINT32", lambda box: bits(box.robot_bits)),
    "safety_status_bits": ("UINT32", lambda box: bits(box.safety_bits)),
    "actual_digital_input_bits": ("UINT64", lambda box: bits(box.pins.digital_in)),
    "actual_digital_output_bits": ("UINT64", lambda box: bits(box.pins.digital_out)),
    "actual_configurable_digital_output_bits": (
        "UINT64",
        lambda box: bits(box.pins.digital_out[8:16]),
    ),
    "actual_configurable_digital_input_bits": (
        "UINT64",
        lambda box: bits(box.pins.digital_in[8:16]),
    ),
    "analog_io_types": (
        "UINT32",
        lambda box: bits([*box.pins.analog_in_domains[:2], *box.pins.analog_out_domains]),
    ),
    "standard_analog_input0": ("DOUBLE", lambda box: box.pins.analog_in[0]),
    "standard_analog_input1": ("DOUBLE", lambda _: marks.ANALOG_INPUT),
    "tool_analog_input0": ("DOUBLE", lambda box: box.pins.analog_in[2]),
    "tool_analog_input1": ("DOUBLE", lambda box: box.pins.analog_in[3]),
    "tool_analog_input_types": ("UINT32", lambda box: bits(box.pins.analog_in_domains[2:])),
    "standard_analog_output0": ("DOUBLE", lambda box: box.pins.analog_out[0]),
    "standard_analog_output1": ("DOUBLE", lambda box: box.pins.analog_out[1]),
    "tool_output_voltage": ("INT32", lambda box: box.pins.tool_v),
    "actual_main_voltage": ("DOUBLE", lambda _: SUPPLY_V),
    "actual_robot_voltage": ("DOUBLE", supply_v),
    "actual_joint_voltage": ("VECTOR6D", supply_v),
}
# The twin does not model these, so they are zero.
_UNMODELLED = {
    "VECTOR6D": """actual_current_window actual_TCP_acceleration target_TCP_acceleration
        wrench_calc_from_currents target_base_acceleration target_base_wrench""",
    "DOUBLE": """actual_execution_time target_execution_time actual_momentum actual_robot_current
        io_current actual_robot_energy_consumed actual_robot_braking_energy_dissipated
        euromap67_24V_voltage euromap67_24V_current tool_output_current
        joint_position_deviation_ratio collision_detection_ratio""",
    "UINT32": "euromap67_input_bits euromap67_output_bits",
    "INT32": "encoder0_raw encoder1_raw time_scale_source",
    "UINT8": "tool_output_mode tool_digital_output0_mode tool_digital_output1_mode",
}
_REGISTERS = register_types("output") | register_types("input")
_MARKED = {marks.REGISTER_FIELD: marks.REGISTER_VALUE}  # until a program writes to that register
# This is the order of a sample's values.
_SAMPLED = _ARM | _PROGRESS | {name: kind for name, (kind, _) in _STATUS.items()}
_FIRST = dict(zip(_SAMPLED, accumulate(map(_width, _SAMPLED.values()), initial=0), strict=False))
OUTPUTS = {name: kind for kind, names in _UNMODELLED.items() for name in names.split()}
OUTPUTS |= _REGISTERS | _SAMPLED
