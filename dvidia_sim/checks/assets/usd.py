"""Checks of USD assets for Isaac Lab. They are read with usd-core, and never simulated."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdPhysics

from dvidia_sim.checks.assets import physical
from dvidia_sim.checks.assets.articulations import check_articulations
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.profile.schema import Profile

_LEGACY_FRICTION = "physxJoint:jointFriction"  # This is a fraction of the load, not a torque.
_RELATIVE_TOLERANCE = 0.01


def check_usd(findings: Findings, path: Path, profile: Profile) -> bool:
    """Check a USD file, and return whether it has an arm that was compared with the profile."""
    try:
        stage = Usd.Stage.Open(str(path.absolute()))
    except (Tf.ErrorException, UnicodeError) as error:
        cause = " ".join(getattr(first := error.args[0], "commentary", first).split())[:240]
        findings.error(
            "loads", "USD", f"refuses it ({cause})", "correct it, and save text as UTF-8"
        )
        return False
    for fault in stage.GetCompositionErrors():
        findings.error("loads", "the stage", f"is incomplete ({fault})", "correct the reference")
    prims = [*stage.Traverse(Usd.TraverseInstanceProxies())]
    unit_m = UsdGeom.GetStageMetersPerUnit(stage)
    unit_kg = UsdPhysics.GetStageKilogramsPerUnit(stage)
    for key, unit in (("metersPerUnit", unit_m), ("kilogramsPerUnit", unit_kg)):
        if unit != 1:
            fix = f"set {key} = 1, with values to match: Isaac Lab converts nothing"
            findings.error("units", "the stage", f"has {key} = {unit:g}", fix)
    bodies = [prim for prim in prims if prim.HasAPI(UsdPhysics.RigidBodyAPI)]
    if not bodies:
        findings.warning(
            "mass", "the stage", "has no rigid body", "apply RigidBodyAPI to what moves"
        )
    for body in bodies:
        _check_body(findings, body, unit_kg, unit_m)
    check_articulations(findings, prims, profile.arm.joint_names)
    joints = [
        p for p in prims if p.IsA(UsdPhysics.RevoluteJoint) or p.IsA(UsdPhysics.PrismaticJoint)
    ]
    has_arm = _check_arms(findings, joints, profile)
    for joint in (prim for prim in prims if prim.IsA(UsdPhysics.Joint)):
        _check_friction(findings, joint)
    return has_arm


def _check_body(findings: Findings, body: Any, unit_kg: float, unit_m: float) -> None:
    where, mass_kg = str(body.GetPath()), unit_kg * (_value(body, "physics:mass") or 0.0)
    below = Usd.PrimRange(body, Usd.TraverseInstanceProxies())
    if mass_kg == 0 and any(prim.HasAPI(UsdPhysics.CollisionAPI) for prim in below):
        says = "has no mass of its own, so a density decides it"
        findings.warning("mass", where, says, "apply MassAPI with its real mass")
    elif physical.check_mass(findings, where, mass_kg):
        moments = np.array(_value(body, "physics:diagonalInertia") or (0, 0, 0))
        if moments.any():  # Zeros ask for them to be computed.
            physical.check_inertia(findings, where, mass_kg, np.diag(moments) * unit_kg * unit_m**2)


def _check_friction(findings: Findings, joint: Any) -> None:
    """Report the joint friction that PhysX would silently discard."""
    # usd-core does not know PhysX's schemas, so they are only in the prim's metadata.
    applied, where = joint.GetPrimTypeInfo().GetAppliedAPISchemas(), str(joint.GetPath())
    authored = joint.GetAuthoredPropertiesInNamespace("physxJointAxis")
    for axis in sorted({attribute.SplitName()[1] for attribute in authored}):
        schema, key = f"PhysxJointAxisAPI:{axis}", f"physxJointAxis:{axis}"
        if schema not in applied:
            says = f"has {key} values without their schema, so PhysX ignores them"
            findings.error("joint_values", where, says, f"add {schema} to its apiSchemas")
        static, dynamic = (
            _value(joint, f"{key}:{kind}FrictionEffort") or 0.0 for kind in ("static", "dynamic")
        )
        if static < dynamic:
            says = (
                f"has a static friction of {static:.5g}, below its dynamic friction of "
                f"{dynamic:.5g}, so PhysX discards both"
            )
            fix = f"set {key}:staticFrictionEffort to {dynamic:.5g} or more"
            findings.error("joint_values", where, says, fix)


def _find_arms(joints: list[Any], joint_names: tuple[str, ...]) -> list[list[Any]]:
    """Return the joints of each arm that has all these names, with any prefix."""
    # Two arms may use the same names under different prims. The nth joint of a name is the nth's.
    by_name: dict[str, list[Any]] = {}
    for joint in joints:
        by_name.setdefault(joint.GetName(), []).append(joint)
    arms: list[list[Any]] = []
    for first in by_name:
        if first.endswith(joint_names[0]):
            prefix = first.removesuffix(joint_names[0])
            namesakes = [by_name.get(prefix + name, []) for name in joint_names]
            arms += map(list, zip(*namesakes, strict=False))
    return arms


def _check_arms(findings: Findings, joints: list[Any], profile: Profile) -> bool:
    arms = _find_arms(joints, profile.arm.joint_names)
    if not arms:
        findings.not_checked["joint_values"] = f"it has no arm with {profile.name}'s joint names"
        return False
    for arm in arms:
        for j, joint in enumerate(arm):
            for key, expected in _expected_values(joint, profile, j):
                given = _value(joint, key) or 0.0
                if not np.isclose(given, expected, rtol=_RELATIVE_TOLERANCE, atol=1e-6):
                    says = f"has {key} = {given:.5g}, unlike {profile.name}"
                    fix = f"set it to {expected:.5g}"
                    findings.error("joint_values", str(joint.GetPath()), says, fix)
    says = "may have its joints' friction, limits and damping overwritten by Isaac Lab on reset"
    fix = "leave them out of the actuator's configuration, and read them back after a reset"
    findings.note("joint_values", "the arm", says, fix)
    return True


def _expected_values(joint: Any, profile: Profile, j: int) -> Iterator[tuple[str, float]]:
    """Yield the profile's values for joint `j` in USD's units, where angles are in degrees."""
    is_slide = profile.arm.is_slide[j]
    axis = "physxJointAxis:linear" if is_slide else "physxJointAxis:angular"
    scale = 1.0 if is_slide else np.degrees(1.0)
    lower, upper = profile.arm.range_rad[j] or (-np.inf, np.inf)
    yield "physics:lowerLimit", scale * lower
    yield "physics:upperLimit", scale * upper
    friction = profile.friction
    coulomb_nm, viscous_nm, load_share = 0.0, 0.0, 0.0
    if friction.enabled:
        coulomb_nm, viscous_nm = friction.coulomb_nm[j], friction.viscous_nm[j]
        load_share = friction.load_share[j]
    yield f"{axis}:dynamicFrictionEffort", coulomb_nm
    yield f"{axis}:viscousFrictionCoefficient", viscous_nm / scale
    if _value(joint, _LEGACY_FRICTION):
        yield _LEGACY_FRICTION, load_share


def _value(prim: Any, key: str) -> Any:
    attribute = prim.GetAttribute(key)
    return attribute.Get() if attribute else None
