"""What robots must have in common to stand in one world."""

import re
from collections.abc import Mapping

import numpy as np

from dvidia_core.errors import InputError
from dvidia_sim.model.assembly import gravity_world_m_s2
from dvidia_sim.profile.loader import GRAVITY_M_S2, changed
from dvidia_sim.profile.schema import Profile

MAX_ROBOTS = 16  # Each 2F-85 needs a collision bit.
MAX_TILT_M_S2 = 0.5  # about 3°, which is more than a fit finds in a level mount
MIN_APART_M = 0.01


def fitted_together(profiles: Mapping[str, Profile]) -> dict[str, Profile]:
    """Return the profiles, checked, and all in one gravity.

    A fitted profile's gravity is slightly tilted. One world cannot tilt it in two ways, so where
    the robots disagree their mounts' poses decide.
    """
    _check(profiles)
    if len(profiles) == 1:
        return dict(profiles)
    gravities = np.array([gravity_world_m_s2(profile) for profile in profiles.values()])
    if np.allclose(gravities, gravities[0], rtol=0, atol=1e-9):
        return dict(profiles)
    for name, gravity_m_s2 in zip(profiles, gravities, strict=True):
        if np.linalg.norm(gravity_m_s2 - (0, 0, -GRAVITY_M_S2)) > MAX_TILT_M_S2:
            cause = "has a mount.gravity_base_m_s2 that does not point down in the world"
            raise InputError(f"robot {name}", cause, "give its mount's rpy_rad instead")
    return {n: changed(p, mount={"rpy_rad": p.mount.rpy_rad}) for n, p in profiles.items()}


def _check(profiles: Mapping[str, Profile]) -> None:
    if not 0 < len(profiles) <= MAX_ROBOTS:
        raise InputError("the world", f"has {len(profiles)} robots", f"give 1 to {MAX_ROBOTS}")
    earlier: dict[str, Profile] = {}
    for name, profile in profiles.items():
        is_lone_twin = name == "" and len(profiles) == 1
        if not is_lone_twin and (name == "scene" or not re.fullmatch(r"\w{1,40}", name, re.ASCII)):
            remedy = "use up to 40 letters, digits and underscores, and not `scene`"
            raise InputError(f"robot {name[:60]!r}", "cannot have that name", remedy)
        for other_name, other in earlier.items():
            if profile.step_s != other.step_s:
                cause = f"has a step_s of {profile.step_s:g}, and {other_name} {other.step_s:g}"
                raise InputError(f"robot {name}", cause, "give every robot the same step_s")
            if np.linalg.norm(np.subtract(profile.mount.xyz_m, other.mount.xyz_m)) < MIN_APART_M:
                raise InputError(
                    f"robot {name}", f"stands where {other_name} does", "set its xyz_m"
                )
        earlier[name] = profile
