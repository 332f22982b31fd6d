"""What any body, joint and length must obey, whatever the format. Values are in SI units."""

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.model.specs import principal_axes

# Beyond these, a part of a lab's cell is more likely in other units than real.
MAX_KG, MAX_M, MAX_GYRATION_M, MAX_RAD = 2000.0, 20.0, 3.0, 4.5 * np.pi
NEGLIGIBLE = 0.05  # of the largest moment
_ROUNDING = 1e-4  # People write a flat plate's moments with few digits.


def check_mass(out: Findings, where: str, mass_kg: float) -> bool:
    if not 0 < mass_kg < np.inf:
        out.error("mass", where, f"has a mass of {mass_kg:g} kg", "give it its real, positive mass")
    elif mass_kg > MAX_KG:
        fix = f"if that is grams, write {mass_kg / 1000:g}"
        out.warning("units", where, f"has a mass of {mass_kg:g} kg", fix)
    return bool(0 < mass_kg < np.inf)


def check_inertia(out: Findings, where: str, mass_kg: float, inertia_kgm2: Floats) -> None:
    if not np.isfinite(inertia_kgm2).all():
        out.error("inertia", where, "has an inertia that is not finite", "write its numbers")
        return
    least, middle, most = moments = np.linalg.eigvalsh(inertia_kgm2)
    listed = ", ".join(f"{moment:.4g}" for moment in moments)
    if least <= 0:
        says = f"has an inertia that is not positive definite (principal moments {listed})"
        fix = "take it about the centre of mass, and check the signs of the off-diagonal terms"
        out.error("inertia", where, says, fix)
    elif most > (least + middle) * (1 + _ROUNDING):
        says = f"has principal moments {listed}, which break the triangle inequality"
        fix = f"no body has those: the largest can be at most {least + middle:.4g}"
        out.error("inertia", where, says, fix)
    elif (gyration_m := np.sqrt(moments.sum() / (2 * mass_kg))) > MAX_GYRATION_M:
        says = f"has the inertia of a mass {gyration_m:.3g} m from its centre"
        out.error("units", where, says, "write kg·m²: divide kg·mm² by 1e6, and g·mm² by 1e9")
    elif (share := abs(np.triu(inertia_kgm2, 1)).max() / most) > NEGLIGIBLE:
        principal, quat = principal_axes(inertia_kgm2)
        rpy_rad = Rotation.from_quat(quat, scalar_first=True).as_euler(
            "xyz", suppress_warnings=True
        )
        says = (
            f"has an off-diagonal term of {share:.0%} of its largest moment, which importers drop"
        )
        fix = f"write the moments {_listed(principal)}, in axes turned by rpy {_listed(rpy_rad)}"
        out.warning("products", where, says, fix)


def check_length(out: Findings, where: str, what: str, length_m: float) -> None:
    if not length_m <= MAX_M:
        fix = "write metres: scale millimetres by 0.001"
        out.error("units", where, f"has {what} of {length_m:.4g} m", fix)


def check_limits(out: Findings, where: str, lower: float, upper: float, turns: bool) -> None:
    if not lower < upper:
        says = f"has a lower limit of {lower:g}, and an upper one of {upper:g}"
        out.error("limits", where, says, "put the lower one below the upper, or fix the joint")
    elif turns and MAX_RAD < max(-lower, upper) <= 720:
        fix = f"if those are degrees, write {_listed(np.radians([lower, upper]))}"
        out.error("units", where, f"has limits of {lower:g} and {upper:g} rad", fix)


def _listed(values: Floats) -> str:
    return " ".join(f"{value + 0.0:.6g}" for value in values)
