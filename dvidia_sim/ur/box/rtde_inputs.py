"""The fields that RTDE takes in, and what they do."""

from typing import Any

from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.ur.box.rtde_outputs import FORMATS, registers

_REGISTERS = registers("input")
_PINS = {"standard": range(8), "configurable": range(8, 16), "tool": range(16, 18)}
INPUTS = {
    "speed_slider_mask": "UINT32",
    "speed_slider_fraction": "DOUBLE",
    **{f"{bank}_digital_output{part}": "UINT8" for bank in _PINS for part in ("", "_mask")},
    "standard_analog_output_mask": "UINT8",
    "standard_analog_output_type": "UINT8",
    "standard_analog_output_0": "DOUBLE",
    "standard_analog_output_1": "DOUBLE",
    "external_force_torque": "VECTOR6D",  # Only a program reads it.
    **_REGISTERS,
}


class Inputs:
    """RTDE's inputs. Each belongs to the first client that asks for it, until that one leaves."""

    def __init__(self, box: ControlBox) -> None:
        self._box = box
        self.owners: dict[str, object] = {}
        self.registers: dict[str, bytes] = {}  # as they were sent, to be given out again

    def release(self, owner: object) -> None:
        self.owners = {name: who for name, who in self.owners.items() if who is not owner}

    def apply(self, packed: dict[str, bytes]) -> None:
        self.registers |= {name: raw for name, raw in packed.items() if name in _REGISTERS}

        def given(name: str) -> Any:
            return FORMATS[INPUTS[name]].unpack(packed[name])[0] if name in packed else 0

        box = self._box
        for bank, pins in _PINS.items():
            mask, levels = given(f"{bank}_digital_output_mask"), given(f"{bank}_digital_output")
            for bit, pin in enumerate(pins):
                if mask >> bit & 1:
                    box.pins.digital_out[pin] = bool(levels >> bit & 1)
        if given("speed_slider_mask") & 1:
            box.set_slider(given("speed_slider_fraction"))
        for pin in range(2):
            if given("standard_analog_output_mask") >> pin & 1:
                domain = given("standard_analog_output_type") >> pin & 1
                box.pins.set_analog_output(pin, given(f"standard_analog_output_{pin}"), domain)
