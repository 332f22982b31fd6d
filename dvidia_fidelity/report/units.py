"""Formatting numbers with their units."""

from collections.abc import Sequence
from math import floor, isfinite, log10
from statistics import median

MAX_DECIMALS = 3
_PREFIXES = ((1.0, ""), (1e-3, "m"), (1e-6, "µ"))


def scale_for(value: float, unit: str) -> tuple[float, str]:
    """Return the factor to divide by, and the prefixed unit, that make `value` easy to read."""
    factor, prefix = next((p for p in _PREFIXES if abs(value) >= 0.9995 * p[0]), _PREFIXES[-1])
    return factor, prefix + unit


def percentage(share: float) -> str:
    """Format a share of a whole, without rounding it up to all."""
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def quantity(value: float, unit: str) -> str:
    """Format a value with three digits and an SI prefix: 0.000322 rad gives `322 µrad`."""
    factor, unit = scale_for(value or 1.0, unit)
    scaled = value / factor + 0.0  # Adding zero turns -0 into 0.
    return f"{scaled:.0f} {unit}" if abs(scaled) >= 999.5 else f"{scaled:.3g} {unit}"


def quantities(values: Sequence[float | None], units: Sequence[str]) -> list[str]:
    """Format a terminal's column, where each cell names its unit. They share its prefix."""
    sizes = [abs(value) for value in values if value and isfinite(value)]
    factor, prefix = scale_for(median(sizes or [1.0]), "")
    scaled = [size / factor for size in sizes]
    decimals = MAX_DECIMALS if min(scaled, default=1.0) < 0.1 else decimals_for(scaled)
    return [
        "–" if value is None else f"{value / factor:z.{decimals}f} {prefix}{unit}"
        for value, unit in zip(values, units, strict=True)
    ]


def decimals_for(sizes: Sequence[float]) -> int:
    """Return how many decimals give the usual number three digits, or four if some are small."""
    if not sizes:
        return 0
    usual, smallest = floor(log10(median(sizes))), floor(log10(min(sizes)))
    wanted = 2 - usual + (smallest < usual - 1)
    return min(max(wanted, 0), MAX_DECIMALS)
