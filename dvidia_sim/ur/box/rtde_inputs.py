"""The fields that RTDE takes in, and what they do."""

import struct
from collections.abc import Sequence
from typing import Any

from dvidia_hw.ur.rtde_protocol import CODES
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.controller.registers import INPUT_TYPES, OUTPUT_BANKS

_VECTOR = "external_force_torque"  # the only input that is not one number


class InputRecipe:
    """The names in one kind of input packet."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        codes = ("48s" if name == _VECTOR else CODES[INPUT_TYPES[name]] for name in names)
        self._layout = struct.Struct(">" + "".join(codes))
        self.has_masks = any(name.endswith("_mask") for name in names)

    def unpacked(self, body: bytes) -> dict[str, Any]:
        if len(body) != self._layout.size:
            raise ValueError(f"the data has {len(body)} bytes, and its recipe {self._layout.size}")
        values = dict(zip(self.names, self._layout.unpack(body), strict=True))
        if _VECTOR in values:
            values[_VECTOR] = struct.unpack(">6d", values[_VECTOR])
        return values


class Inputs:
    """RTDE's inputs. Each belongs to the first client that asks for it, until that one leaves."""

    def __init__(self, box: ControlBox) -> None:
        self._box = box
        self.owners: dict[str, object] = {}

    def release(self, owner: object) -> None:
        self.owners = {name: who for name, who in self.owners.items() if who is not owner}

    def apply(self, recipe: InputRecipe, body: bytes) -> None:
        box, given = self._box, recipe.unpacked(body)
        box.registers.values.update(given)
        box.registers.updated.update(recipe.names)
        if not recipe.has_masks:
            return
        for bank, pins in OUTPUT_BANKS.items():
            if mask := given.get(f"{bank}_digital_output_mask"):
                levels = given.get(f"{bank}_digital_output", 0)
                for bit in (bit for bit in range(len(pins)) if mask >> bit & 1):
                    box.pins.digital_out[pins[bit]] = bool(levels >> bit & 1)
        if given.get("speed_slider_mask", 0) & 1:
            box.set_slider(given.get("speed_slider_fraction", 0.0))
        for pin in range(2):
            if given.get("standard_analog_output_mask", 0) >> pin & 1:
                domain = given.get("standard_analog_output_type", 0) >> pin & 1
                share = given.get(f"standard_analog_output_{pin}", 0.0)
                box.pins.set_analog_output(pin, share, domain)
