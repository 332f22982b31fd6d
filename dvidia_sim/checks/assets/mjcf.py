"""Checks of MJCF, as MuJoCo's own parser reads it."""

from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_sim.checks.assets import physical
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.checks.assets.simulated import DeclaredValues, check_in_simulation
from dvidia_sim.description.mjcf_file import read_spec

_MAX_GRAVITY_M_S2 = 30.0
_MIN_RANGE_DEG = 6.3  # A smaller range in degrees was probably meant in radians.


def check_mjcf(findings: Findings, path: Path) -> None:
    try:
        spec = read_spec(path)
    except (ValueError, UnicodeError) as error:
        findings.error("loads", "MuJoCo", f"refuses it ({str(error)[:240]})", "correct it")
        return
    check_spec(findings, spec)


def check_spec(findings: Findings, spec: mujoco.MjSpec) -> None:
    declared = DeclaredValues()
    if (gravity := np.linalg.norm(spec.option.gravity)) > _MAX_GRAVITY_M_S2:
        findings.error("units", "option", f"has a gravity of {gravity:g} m/s²", "write 0 0 -9.81")
    for number, body in enumerate(spec.bodies[1:], start=1):
        body.name = body.name or f"#{number}"
        where = f"body {body.name}"
        physical.check_length(findings, where, "an offset", float(np.linalg.norm(body.pos)))
        is_frame = body.mass == 0 and not body.joints
        if (
            body.explicitinertial
            and not is_frame
            and physical.check_mass(findings, where, body.mass)
        ):
            own_kgm2, body_R_own = _inertial(spec, body)
            physical.check_inertia(findings, where, body.mass, own_kgm2)
            declared.bodies[body.name] = {
                "mass": body.mass,
                "centre of mass": body.ipos.copy(),
                "inertia": body_R_own @ own_kgm2 @ body_R_own.T,
            }
    for number, joint in enumerate(spec.joints):
        joint.name = joint.name or f"#{number}"
        declared.joints[joint.name] = _check_joint(findings, joint)
    check_in_simulation(findings, spec, declared)


def _inertial(spec: mujoco.MjSpec, body: mujoco.MjsBody) -> tuple[Floats, Floats]:
    if not np.isnan(body.fullinertia[0]):
        xx, yy, zz, xy, xz, yz = body.fullinertia
        return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]), np.eye(3)
    quat = body.iquat
    if body.ialt.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
        quat = spec.resolve_orientation(body.compiler.degree, body.compiler.eulerseq, body.ialt)
    return np.diag(body.inertia), Rotation.from_quat(quat, scalar_first=True).as_matrix()


def _check_joint(findings: Findings, joint: mujoco.MjsJoint) -> dict[str, Floats | float]:
    """Check a joint's range, and return the values that the file declares for it."""
    given: dict[str, Floats | float] = {
        "damping": np.ravel(joint.damping)[0],
        "friction": joint.frictionloss,
        "armature": joint.armature,
    }
    if joint.range.any():
        where, is_angular = f"joint {joint.name}", joint.type != mujoco.mjtJoint.mjJNT_SLIDE
        in_degrees = is_angular and joint.compiler.degree
        lower, upper = np.radians(joint.range) if in_degrees else joint.range
        given["range"] = np.array([lower, upper])
        physical.check_limits(findings, where, lower, upper, is_angular)
        if in_degrees and abs(joint.range).max() < _MIN_RANGE_DEG:
            says = "has a range of {:g}° to {:g}°".format(*joint.range)
            findings.warning(
                "units", where, says, 'if those are radians, add <compiler angle="radian"/>'
            )
    return given
