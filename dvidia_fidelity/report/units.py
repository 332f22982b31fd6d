"""Formatting numbers with their units."""

_PREFIXES = ((1.0, ""), (1e-3, "m"), (1e-6, "µ"))


def scale_for(value: float, unit: str) -> tuple[float, str]:
    """Return the factor to divide by, and the prefixed unit, that make `value` easy to read."""
    factor, prefix = next((p for p in _PREFIXES if abs(value) >= 0.9995 * p[0]), _PREFIXES[-1])
    return factor, prefix + unit


def quantity(value: float, unit: str) -> str:
    """Format a value with three digits and an SI prefix: 0.000322 rad gives `322 µrad`."""
    factor, unit = scale_for(value or 1.0, unit)
    scaled = value / factor + 0.0  # Adding zero turns -0 into 0.
    return f"{scaled:.0f} {unit}" if abs(scaled) >= 999.5 else f"{scaled:.3g} {unit}"
