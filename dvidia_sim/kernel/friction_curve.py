"""The kernel's friction law, evaluated on arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats
from dvidia_core.compiler import entry_point
from dvidia_sim.kernel.friction import Friction, friction_parts_nm


def friction_curve_nm(
    friction: Any,
    speed_rad_s: Floats,
    load_nm: ArrayLike = 0.0,
    viscosity: ArrayLike = 1.0,
    **changes: ArrayLike,
) -> Floats:
    """Return the size of the friction torque, shaped (sample, joint) like `speed_rad_s`.

    Args:
        friction: A profile's `friction` section.
        speed_rad_s: The joint speeds. Their sign does not matter.
        load_nm: The torque that each gear carries.
        viscosity: The viscous friction as a multiple of that at 25 °C.
        changes: Values that replace those of `friction`, such as `coulomb_nm`.
    """
    records = Friction.zeros(speed_rad_s.shape[1])
    for name in records.dtype.names:
        records[name] = changes.pop(name, getattr(friction, name))
    if changes:
        raise TypeError(f"friction has no value named {', '.join(changes)}")
    inputs = np.empty((3, *speed_rad_s.shape))
    inputs[0], inputs[1], inputs[2] = speed_rad_s, load_nm, viscosity
    torque_nm = np.empty(speed_rad_s.shape)
    _evaluate(records, inputs[0], inputs[1], inputs[2], torque_nm)
    return torque_nm


@entry_point
def _evaluate(
    records: Any, speed_rad_s: Floats, load_nm: Floats, viscosity: Floats, torque_nm: Floats
) -> None:
    for row in range(len(torque_nm)):
        for j in range(len(records)):
            dry_nm, viscous_nm = friction_parts_nm(
                records[j], speed_rad_s[row, j], load_nm[row, j], viscosity[row, j]
            )
            torque_nm[row, j] = dry_nm + viscous_nm
