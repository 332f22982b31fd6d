"""MJCF, as MuJoCo's own parser reads it."""

from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_sim.checks.assets import physical
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.checks.assets.simulated import Declared, check_running

_MAX_M_S2 = 30.0
_MIN_DEG = 6.3  # A range within a turn's worth of radians was hardly meant in degrees.


def check_mjcf(out: Findings, path: Path, text: str) -> None:
    try:
        spec = mujoco.MjSpec.from_file(str(path.absolute()))
    except (ValueError, UnicodeError) as error:
        try:  # MuJoCo opens only UTF-8 files that end in .xml. Includes need the folder, though.
            spec = mujoco.MjSpec.from_string(text)
            spec.modelfiledir = f"{path.absolute().parent}/"
        except ValueError:
            says = f"refuses it ({str(error)[:240]})"
            out.error("loads", "MuJoCo", says, "correct it, and save it as UTF-8 .xml")
            return
    check_spec(out, spec)


def check_spec(out: Findings, spec: mujoco.MjSpec) -> None:
    declared = Declared()
    if (gravity := np.linalg.norm(spec.option.gravity)) > _MAX_M_S2:
        out.error("units", "option", f"has a gravity of {gravity:g} m/s²", "write 0 0 -9.81")
    for number, body in enumerate(spec.bodies[1:], start=1):
        body.name = body.name or f"#{number}"
        where = f"body {body.name}"
        physical.check_length(out, where, "an offset", float(np.linalg.norm(body.pos)))
        is_frame = body.mass == 0 and not body.joints
        if body.explicitinertial and not is_frame and physical.check_mass(out, where, body.mass):
            own_kgm2, body_R_own = _inertial(spec, body)
            physical.check_inertia(out, where, body.mass, own_kgm2)
            declared.bodies[body.name] = {
                "mass": body.mass,
                "centre of mass": body.ipos.copy(),
                "inertia": body_R_own @ own_kgm2 @ body_R_own.T,
            }
    for number, joint in enumerate(spec.joints):
        joint.name = joint.name or f"#{number}"
        declared.joints[joint.name] = _joint(out, joint)
    check_running(out, spec, declared)


def _inertial(spec: mujoco.MjSpec, body: mujoco.MjsBody) -> tuple[Floats, Floats]:
    if not np.isnan(body.fullinertia[0]):
        xx, yy, zz, xy, xz, yz = body.fullinertia
        return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]), np.eye(3)
    quat = body.iquat
    if body.ialt.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
        quat = spec.resolve_orientation(body.compiler.degree, body.compiler.eulerseq, body.ialt)
    return np.diag(body.inertia), Rotation.from_quat(quat, scalar_first=True).as_matrix()


def _joint(out: Findings, joint: mujoco.MjsJoint) -> dict[str, Floats | float]:
    given: dict[str, Floats | float] = {
        "damping": np.ravel(joint.damping)[0],
        "friction": joint.frictionloss,
        "armature": joint.armature,
    }
    if joint.range.any():
        where, turns = f"joint {joint.name}", joint.type != mujoco.mjtJoint.mjJNT_SLIDE
        in_degrees = turns and joint.compiler.degree
        given["range"] = lower, upper = (np.radians if in_degrees else np.array)(joint.range)
        physical.check_limits(out, where, lower, upper, turns)
        if in_degrees and abs(joint.range).max() < _MIN_DEG:
            says = "has a range of {:g}° to {:g}°".format(*joint.range)
            out.warning(
                "units", where, says, 'if those are radians, add <compiler angle="radian"/>'
            )
    return given
