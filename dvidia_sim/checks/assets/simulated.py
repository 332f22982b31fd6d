"""Checks that need a running MuJoCo: that shapes collide, and that declared values are used."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.checks.assets.physical import check_length, check_mass
from dvidia_sim.checks.audit.structure import touched_by_probe

_DISABLE = mujoco.mjtDisableBit
_UNBOUNDED = (int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD))
_BODY_FIX = "remove the compiler's inertiafromgeom, boundmass, boundinertia and settotalmass"
_FIXES = {
    "mass": _BODY_FIX,
    "centre of mass": _BODY_FIX,
    "inertia": f"{_BODY_FIX}, and balanceinertia",
    "range": 'remove limited="false", and the flags that disable limits and constraints',
    "damping": "remove the flag that disables dampers",
    "friction": "remove the flags that disable frictionloss and constraints",
    "armature": "remove what overrides it",
}


@dataclass
class DeclaredValues:
    """The values that a file gives its bodies and joints, by name and by key of `_FIXES`."""

    bodies: dict[str, dict[str, Floats | float]] = field(default_factory=dict)
    joints: dict[str, dict[str, Floats | float]] = field(default_factory=dict)


def check_in_simulation(findings: Findings, spec: mujoco.MjSpec, declared: DeclaredValues) -> None:
    if findings.count("error"):
        findings.not_checked["collision, read_back"] = "the errors must be corrected first"
        return
    spec.compiler.fusestatic = False  # A fused link would have no values to read back.
    try:
        model = spec.compile()
    except ValueError as error:
        findings.error(
            "loads", "MuJoCo", f"refuses it ({str(error)[:240]})", "correct what it names"
        )
        return
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data)
    mujoco.mj_resetData(model, data)
    mujoco.mj_forward(model, data)
    for where, key, given, simulated in _read_back(model, declared):
        if not np.allclose(
            simulated, given, rtol=0, atol=2e-4 * abs(np.asarray(given)).max() + 1e-12
        ):
            says = (
                f"has the {key} {_format(given)} in the file, "
                f"and {_format(simulated)} in the simulator"
            )
            findings.error("read_back", where, says, _FIXES[key])
    for body in map(model.body, range(1, model.nbody)):
        if body.name not in declared.bodies and body.mass[0] > 0:  # It comes from its shapes.
            check_mass(findings, f"body {body.name}", body.mass[0])
    for geom in range(model.ngeom):
        if model.geom_type[geom] not in _UNBOUNDED:
            check_length(
                findings, _describe_geom(model, geom), "a size", 2 * model.geom_aabb[geom, 3:].max()
            )
    _check_collisions(findings, spec, model)


def _read_back(
    model: mujoco.MjModel, declared: DeclaredValues
) -> Iterator[tuple[str, str, Floats | float, Floats | float]]:
    def is_enabled(flags: int) -> bool:
        return not model.opt.disableflags & int(flags)

    for name, given in declared.bodies.items():
        body = model.body(name)
        axes = Rotation.from_quat(body.iquat, scalar_first=True).as_matrix()
        inertia_kgm2 = axes * body.inertia @ axes.T
        simulated = {"mass": body.mass[0], "centre of mass": body.ipos, "inertia": inertia_kgm2}
        yield from ((f"body {name}", key, given[key], simulated[key]) for key in given)
    for name, given in declared.joints.items():
        joint, solved = model.joint(name), is_enabled(_DISABLE.mjDSBL_CONSTRAINT)
        limited = joint.limited[0] and solved and is_enabled(_DISABLE.mjDSBL_LIMIT)
        has_friction = solved and is_enabled(_DISABLE.mjDSBL_FRICTIONLOSS)
        simulated = {
            "range": joint.range if limited else np.array([-np.inf, np.inf]),
            "damping": joint.damping[0] if is_enabled(_DISABLE.mjDSBL_DAMPER) else 0.0,
            "friction": joint.frictionloss[0] if has_friction else 0.0,
            "armature": joint.armature[0],
        }
        yield from ((f"joint {name}", key, given[key], simulated[key]) for key in given)


def _check_collisions(findings: Findings, spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    if model.opt.disableflags & int(_DISABLE.mjDSBL_CONTACT | _DISABLE.mjDSBL_CONSTRAINT):
        findings.error("collision", "option", "disables all contact", "remove that flag")
        return
    contype, conaffinity = model.geom_contype, model.geom_conaffinity
    welded_to = model.body_weldid[model.geom_bodyid]
    touched = touched_by_probe(spec, 1)
    collides = np.isin(range(model.ngeom), [*model.pair_geom1, *model.pair_geom2])
    for geom, by_probe in touched.items():
        meets = (contype[geom] & conaffinity) | (conaffinity[geom] & contype)
        collides[geom] |= by_probe or meets[welded_to != welded_to[geom]].any()
        if not collides[geom]:
            says = (
                f"has contype {contype[geom]} and conaffinity {conaffinity[geom]}, which meet no "
                "other shape's, and a probe passed through it"
            )
            fix = "give it a bit that the other's conaffinity has, or set both to 0 for a visual"
            findings.error("collision", _describe_geom(model, geom), says, fix)
    masked = {model.body_weldid[model.geom_bodyid[geom]] for geom in touched}
    solid_roots = {*model.body_rootid[welded_to[collides]]}
    for body in sorted({*welded_to} - {0, *masked, *welded_to[collides]}):
        if model.body_jntnum[body] == 0:  # A mocap body stays where it is put.
            continue
        free = model.jnt_type[model.body_jntadr[body]] == mujoco.mjtJoint.mjJNT_FREE
        free &= body not in solid_roots  # It may stand on its wheels or legs.
        says = f"has only visual shapes, so it {'falls' if free else 'moves'} through everything"
        report = findings.error if free else findings.warning
        report("collision", f"body {model.body(body).name}", says, "add a collision shape")


def _describe_geom(model: mujoco.MjModel, geom: int) -> str:
    body = model.body(model.geom_bodyid[geom]).name
    return f"shape {model.geom(geom).name or geom} of {body}"


def _format(values: Floats | float) -> str:
    values = np.diag(values) if np.ndim(values) == 2 else values
    return " ".join(f"{value:.5g}" for value in np.atleast_1d(values))
