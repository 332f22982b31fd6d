"""The control box's inputs and outputs. Nothing is wired to them."""

from dataclasses import dataclass, field

CURRENT, VOLTAGE = 0, 1
_SPANS = {CURRENT: (0.004, 0.020), VOLTAGE: (0.0, 10.0)}  # amperes and volts


@dataclass
class Pins:
    # Eight standard, eight configurable, and two on the tool.
    digital_in: list[bool] = field(default_factory=lambda: [False] * 18)
    digital_out: list[bool] = field(default_factory=lambda: [False] * 18)
    analog_domains: list[int] = field(default_factory=lambda: [CURRENT] * 2)
    analog_out: list[float] = field(default_factory=lambda: [_SPANS[CURRENT][0]] * 2)
    tool_v: int = 0

    def set_analog(self, pin: int, share: float, domain: int | None) -> None:
        """Set an output to a share of its span. It reads back in amperes or volts."""
        domain = self.analog_domains[pin] if domain is None else domain
        if domain not in _SPANS or not 0 <= share <= 1:
            raise ValueError("an analog output takes a share of its span, from 0 to 1")
        low, high = _SPANS[domain]
        self.analog_domains[pin], self.analog_out[pin] = domain, low + share * (high - low)

    def set_tool_voltage(self, volts: float) -> None:
        if volts not in (0, 12, 24):
            raise ValueError("the tool takes 0, 12 or 24 V")
        self.tool_v = int(volts)
