"""Physical checks of bodies, joints and lengths, for every format. Values are in SI units."""

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.description.tree import MAX_ANGLE_RAD, MAX_LENGTH_M
from dvidia_sim.model.specs import principal_axes

# A value above these is probably in the wrong unit.
MAX_KG, MAX_GYRATION_M = 2000.0, 3.0
MAX_PRODUCT_FRACTION = 0.05  # Products of inertia below this part of the largest moment pass.
_ROUNDING = 1e-4  # People write a flat plate's moments with few digits.


def check_mass(findings: Findings, where: str, mass_kg: float) -> bool:
    """Report a mass that is impossible or implausible, and return whether it is positive."""
    if not 0 < mass_kg < np.inf:
        findings.error(
            "mass", where, f"has a mass of {mass_kg:g} kg", "give it its real, positive mass"
        )
    elif mass_kg > MAX_KG:
        fix = f"if that is grams, write {mass_kg / 1000:g}"
        findings.warning("units", where, f"has a mass of {mass_kg:g} kg", fix)
    return bool(0 < mass_kg < np.inf)


def check_inertia(findings: Findings, where: str, mass_kg: float, inertia_kgm2: Floats) -> None:
    if not np.isfinite(inertia_kgm2).all():
        findings.error("inertia", where, "has an inertia that is not finite", "write its numbers")
        return
    smallest, middle, largest = moments = np.linalg.eigvalsh(inertia_kgm2)
    listed = ", ".join(f"{moment:.4g}" for moment in moments)
    if smallest <= 0:
        says = f"has an inertia that is not positive definite (principal moments {listed})"
        fix = "take it about the centre of mass, and check the signs of the off-diagonal terms"
        findings.error("inertia", where, says, fix)
    elif largest > (smallest + middle) * (1 + _ROUNDING):
        says = f"has principal moments {listed}, which break the triangle inequality"
        fix = f"the largest moment can be at most {smallest + middle:.4g}"
        findings.error("inertia", where, says, fix)
    elif (gyration_m := np.sqrt(moments.sum() / (2 * mass_kg))) > MAX_GYRATION_M:
        says = f"has the inertia of a mass {gyration_m:.3g} m from its centre"
        findings.error("units", where, says, "write kg·m²: divide kg·mm² by 1e6, and g·mm² by 1e9")
    elif (share := abs(np.triu(inertia_kgm2, 1)).max() / largest) > MAX_PRODUCT_FRACTION:
        principal, quat = principal_axes(inertia_kgm2)
        rpy_rad = Rotation.from_quat(quat, scalar_first=True).as_euler(
            "xyz", suppress_warnings=True
        )
        says = (
            f"has an off-diagonal term of {share:.0%} of its largest moment, which importers drop"
        )
        fix = f"write the moments {_format(principal)}, in axes turned by rpy {_format(rpy_rad)}"
        findings.warning("products", where, says, fix)


def check_length(findings: Findings, where: str, what: str, length_m: float) -> None:
    if not length_m <= MAX_LENGTH_M:
        fix = "write metres: scale millimetres by 0.001"
        findings.error("units", where, f"has {what} of {length_m:.4g} m", fix)


def check_limits(
    findings: Findings, where: str, lower: float, upper: float, is_angular: bool
) -> None:
    if not lower < upper:
        says = f"has a lower limit of {lower:g}, and an upper one of {upper:g}"
        findings.error("limits", where, says, "put the lower one below the upper, or fix the joint")
    elif is_angular and MAX_ANGLE_RAD < max(-lower, upper) <= 720:
        fix = f"if those are degrees, write {_format(np.radians([lower, upper]))}"
        findings.error("units", where, f"has limits of {lower:g} and {upper:g} rad", fix)


def _format(values: Floats) -> str:
    return " ".join(f"{value + 0.0:.6g}" for value in values)
