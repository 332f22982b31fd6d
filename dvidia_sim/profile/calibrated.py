"""A profile with one arm's own kinematics."""

from pathlib import Path

from dvidia_core import poses
from dvidia_hw.ur.calibration import read_calibration
from dvidia_sim.profile.loader import bundled_profiles, changed, load_profile
from dvidia_sim.profile.schema import Profile


def with_calibration(profile: Profile, path: Path) -> Profile:
    """Return the profile with the joint origins of a UR calibration file."""
    model = profile.arm.model
    nominal = load_profile(model) if model in bundled_profiles() else profile
    origins, name = read_calibration(path, nominal.arm)
    arm = {
        "origin_xyz_m": origins[:, :3].tolist(),
        "origin_rpy_rad": poses.rotation_of(origins).as_euler("xyz").tolist(),
        "calibration_hash": name,
    }
    return changed(profile, arm={**arm, "origin": "datasheet", "source": path.name})
