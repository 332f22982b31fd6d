"""Made-up arms, for tests that need a layout and no simulation."""

from dvidia_core.arm import Arm


def arm_with(names, **changes):
    """Return an arm of hinges that all lie at the origin, but for `changes`."""
    zero = [[0, 0, 0]] * len(names)
    values = {
        "model": "test", "joint_names": names, "joint_types": "hinge", "link_names": names,
        "base_rpy_rad": zero[0], "tool_link": names[-1], "tool0_xyz_m": zero[0],
        "tool0_rpy_rad": zero[0], "control_period_s": 0.01, "effort": "torque",
        "has_wrench_sensor": False, "origin_xyz_m": zero, "origin_rpy_rad": zero, "mass_kg": 1,
        "com_m": zero, "inertia_rpy_rad": zero, "inertia_kgm2": [[1, 1, 1, 0, 0, 0]] * len(names),
        "max_effort_nm": 100, "max_velocity_rad_s": 3, "range_rad": [[-3, 3]] * len(names),
        "home_rad": 0,
    }  # fmt: skip
    return Arm(**values | changes)
