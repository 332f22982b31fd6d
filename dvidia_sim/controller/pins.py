"""The control box's digital and analog inputs and outputs."""

from dataclasses import dataclass, field

from dvidia_core.modes import DIGITAL_PINS

CURRENT, VOLTAGE = 0, 1  # An analog pin's domain, numbered as in ur_msgs.
ANALOG_INPUTS = 4  # Two are on the box, and two on the tool.
MAX_INPUT = {CURRENT: 0.020, VOLTAGE: 10.0}  # amperes and volts
_OUTPUT_SPANS = {CURRENT: (0.004, 0.020), VOLTAGE: (0.0, 10.0)}


@dataclass
class Pins:
    """Digital pins 0 to 7 are standard, 8 to 15 configurable, and 16 and 17 on the tool."""

    digital_in: list[bool] = field(default_factory=lambda: [False] * DIGITAL_PINS)
    digital_out: list[bool] = field(default_factory=lambda: [False] * DIGITAL_PINS)
    analog_in: list[float] = field(default_factory=lambda: [0.0] * ANALOG_INPUTS)
    analog_in_domains: list[int] = field(default_factory=lambda: [CURRENT] * ANALOG_INPUTS)
    analog_out: list[float] = field(default_factory=lambda: [_OUTPUT_SPANS[CURRENT][0]] * 2)
    analog_out_domains: list[int] = field(default_factory=lambda: [CURRENT] * 2)
    tool_v: int = 0

    def set_digital_input(self, pin: int, high: bool) -> None:
        """Drive a digital input, as a switch or a light curtain would."""
        if not 0 <= pin < DIGITAL_PINS:
            raise ValueError(f"the digital inputs are 0 to {DIGITAL_PINS - 1}, not {pin}")
        self.digital_in[pin] = bool(high)

    def set_analog_input(self, pin: int, value: float, domain: int = VOLTAGE) -> None:
        """Drive an analog input with a value in volts, or in amperes for `CURRENT`."""
        if not 0 <= pin < ANALOG_INPUTS:
            raise ValueError(f"the analog inputs are 0 to {ANALOG_INPUTS - 1}, not {pin}")
        # ROS carries the value in 32 bits, which can round it to just above the limit.
        if domain not in MAX_INPUT or not 0 <= value <= MAX_INPUT[domain] * (1 + 1e-6):
            raise ValueError("an analog input takes 0 to 10 V, or 0 to 0.02 A")
        self.analog_in[pin], self.analog_in_domains[pin] = float(value), domain

    def set_analog_output(self, pin: int, share: float, domain: int | None) -> None:
        """Set an output to a share of its span. It reads back in amperes or volts."""
        domain = self.analog_out_domains[pin] if domain is None else domain
        if domain not in _OUTPUT_SPANS or not 0 <= share <= 1:
            raise ValueError("an analog output takes a share of its span, from 0 to 1")
        low, high = _OUTPUT_SPANS[domain]
        self.analog_out_domains[pin], self.analog_out[pin] = domain, low + share * (high - low)

    def set_tool_voltage(self, volts: float) -> None:
        if volts not in (0, 12, 24):
            raise ValueError("the tool takes 0, 12 or 24 V")
        self.tool_v = int(volts)
