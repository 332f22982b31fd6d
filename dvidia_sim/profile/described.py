"""A profile beside the URDF that ROS uses for the same cell."""

from collections.abc import Iterator

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_hw.ur.description import Description
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile

COUPLING_M = 0.011  # from the gripper's mount to its base
SAME_M, SAME_RAD, SAME_KG = 0.002, np.radians(1), 0.05
CALIBRATION_M = 0.01  # No calibration moves a joint this far.


def with_kinematics_of(profile: Profile, description: Description) -> Profile:
    """The description's joint origins are what tf uses, so the twin takes them too."""
    origins = {key: getattr(description, key) for key in ("origin_xyz_m", "origin_rpy_rad")}
    return changed(
        profile, arm={**origins, "origin": "datasheet", "source": "the robot description"}
    )


def disagreements(profile: Profile, description: Description) -> Iterator[str]:
    apart_m = abs(np.subtract(description.origin_xyz_m, profile.arm.origin_xyz_m)).max()
    if apart_m > CALIBRATION_M:
        yield f"The description is no {profile.arm.model}: a joint is {1e3 * apart_m:.0f} mm off."

    gravity = np.array(profile.mount.gravity_base_m_s2)
    down = poses.rotation_of(description.root_T_base).inv().apply([0, 0, -1])
    tilt_rad = np.arctan2(np.linalg.norm(np.cross(down, gravity)), down @ gravity)
    if tilt_rad > SAME_RAD:
        yield (
            f"The description's mount is {np.degrees(tilt_rad):.0f}° from the profile's. For it, "
            f"mount.gravity_base_m_s2 would be {((9.81 * down).round(2) + 0.0).tolist()}."
        )

    if abs(description.tool_mass_kg - profile.tool.mass_kg) > SAME_KG:
        yield (
            f"The description's tool has {description.tool_mass_kg:.2f} kg, and the profile's "
            f"{profile.tool.mass_kg:.2f} kg, the gripper aside."
        )
    if description.tool0_T_tcp is not None:
        yield from _apart("TCP", description.tool0_T_tcp, profile.tool0_T_tcp)

    if profile.gripper.enabled != (description.tool0_T_gripper is not None):
        sides = ("profile", "description")[:: 1 if profile.gripper.enabled else -1]
        yield "The {} has a gripper, and the {} has none.".format(*sides)
    elif description.tool0_T_gripper is not None:
        mount = poses.from_rpy(profile.gripper.mount_xyz_m, profile.gripper.mount_rpy_rad)
        base = poses.compose(mount, poses.from_rpy((0, 0, COUPLING_M), (0, 0, 0)))
        yield from _apart("gripper", description.tool0_T_gripper, base)


def _apart(what: str, described: Floats, profiled: Floats) -> Iterator[str]:
    far_m, far_rad = poses.distance_m(described, profiled), poses.geodesic_rad(described, profiled)
    if far_m > SAME_M or far_rad > SAME_RAD:
        yield (
            f"The description's {what} is {1e3 * far_m:.0f} mm and {np.degrees(far_rad):.0f}° from "
            "the profile's."
        )
