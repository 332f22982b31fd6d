"""USD, for assets that go on to Isaac Lab. They are read with usd-core, and never simulated."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdPhysics

from dvidia_hw.ros.joints import find_arms
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.checks.assets import physical
from dvidia_sim.checks.assets.articulations import check_articulations
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.profile.schema import Profile

_AXIS = "physxJointAxis:angular:"
_LEGACY_FRICTION = "physxJoint:jointFriction"  # a share of the load, and no torque
_SAME = 0.01


def check_usd(out: Findings, path: Path, profile: Profile) -> bool:
    """Returns whether it had an arm to hold against the profile."""
    try:
        stage = Usd.Stage.Open(str(path.absolute()))
    except (Tf.ErrorException, UnicodeError) as error:
        cause = " ".join(getattr(first := error.args[0], "commentary", first).split())[:240]
        out.error("loads", "USD", f"refuses it ({cause})", "correct it, and save text as UTF-8")
        return False
    for fault in stage.GetCompositionErrors():
        out.error("loads", "the stage", f"is incomplete ({fault})", "correct the reference")
    prims = [*stage.Traverse(Usd.TraverseInstanceProxies())]
    unit_m = UsdGeom.GetStageMetersPerUnit(stage)
    unit_kg = UsdPhysics.GetStageKilogramsPerUnit(stage)
    for key, unit in (("metersPerUnit", unit_m), ("kilogramsPerUnit", unit_kg)):
        if unit != 1:
            fix = f"set {key} = 1, with values to match: Isaac Lab converts nothing"
            out.error("units", "the stage", f"has {key} = {unit:g}", fix)
    bodies = [prim for prim in prims if prim.HasAPI(UsdPhysics.RigidBodyAPI)]
    if not bodies:
        out.warning("mass", "the stage", "has no rigid body", "apply RigidBodyAPI to what moves")
    for body in bodies:
        _check_body(out, body, unit_kg, unit_m)
    check_articulations(out, prims)
    has_arm = _check_arms(out, [p for p in prims if p.IsA(UsdPhysics.RevoluteJoint)], profile)
    for joint in (prim for prim in prims if prim.IsA(UsdPhysics.Joint)):
        _check_friction(out, joint)
    return has_arm


def _check_body(out: Findings, body: Any, unit_kg: float, unit_m: float) -> None:
    where, mass_kg = str(body.GetPath()), unit_kg * (_value(body, "physics:mass") or 0.0)
    below = Usd.PrimRange(body, Usd.TraverseInstanceProxies())
    if mass_kg == 0 and any(prim.HasAPI(UsdPhysics.CollisionAPI) for prim in below):
        says = "has no mass of its own, so a density decides it"
        out.warning("mass", where, says, "apply MassAPI with its real mass")
    elif physical.check_mass(out, where, mass_kg):
        moments = np.array(_value(body, "physics:diagonalInertia") or (0, 0, 0))
        if moments.any():  # Zeros ask for them to be computed.
            physical.check_inertia(out, where, mass_kg, np.diag(moments) * unit_kg * unit_m**2)


def _check_friction(out: Findings, joint: Any) -> None:
    """Report the joint friction that PhysX would discard without a word."""
    # usd-core does not know PhysX's schemas, so they are only in the prim's metadata.
    applied, where = joint.GetPrimTypeInfo().GetAppliedAPISchemas(), str(joint.GetPath())
    authored = joint.GetAuthoredPropertiesInNamespace("physxJointAxis")
    for axis in sorted({attribute.SplitName()[1] for attribute in authored}):
        schema, key = f"PhysxJointAxisAPI:{axis}", f"physxJointAxis:{axis}"
        if schema not in applied:
            says = f"has {key} values without their schema, so PhysX ignores them"
            out.error("joint_values", where, says, f"add {schema} to its apiSchemas")
        static, dynamic = (
            _value(joint, f"{key}:{kind}FrictionEffort") or 0.0 for kind in ("static", "dynamic")
        )
        if static < dynamic:
            says = (
                f"has a static friction of {static:.5g}, below its dynamic friction of "
                f"{dynamic:.5g}, so PhysX discards both"
            )
            fix = f"set {key}:staticFrictionEffort to {dynamic:.5g} or more"
            out.error("joint_values", where, says, fix)


def _check_arms(out: Findings, joints: list[Any], profile: Profile) -> bool:
    families: dict[str, list[Any]] = {}  # Two arms may use the same names, under other prims.
    for joint in joints:
        if joint.GetName().endswith(JOINTS):
            count = sum(
                other.GetName() == joint.GetName() for f in families.values() for other in f
            )
            families.setdefault(str(count), []).append(joint)
    arms = [
        [family[i] for i in places]
        for family in families.values()
        for places in find_arms([joint.GetName() for joint in family]).values()
    ]
    if not arms:
        out.not_checked["joint_values"] = "it has no arm with UR's six joint names"
        return False
    for j, joint in (pair for arm in arms for pair in enumerate(arm)):
        for key, wanted in _wanted(joint, profile, j):
            given = _value(joint, key) or 0.0
            if not np.isclose(given, wanted, rtol=_SAME, atol=1e-6):
                says = f"has {key} = {given:.5g}, unlike {profile.name}"
                out.error("joint_values", str(joint.GetPath()), says, f"set it to {wanted:.5g}")
    says = "may have its joints' friction, limits and damping overwritten by Isaac Lab on reset"
    fix = "leave them out of the actuator's configuration, and read them back after a reset"
    out.note("joint_values", "the arm", says, fix)
    return True


def _wanted(joint: Any, profile: Profile, j: int) -> Iterator[tuple[str, float]]:
    """In USD's units, where angles are degrees."""
    lower_rad, upper_rad = profile.arm.range_rad[j] or (-np.inf, np.inf)
    yield "physics:lowerLimit", np.degrees(lower_rad)
    yield "physics:upperLimit", np.degrees(upper_rad)
    friction, on = profile.friction, profile.friction.enabled
    yield f"{_AXIS}dynamicFrictionEffort", on * friction.coulomb_nm[j]
    yield f"{_AXIS}viscousFrictionCoefficient", on * np.radians(friction.viscous_nm[j])
    if _value(joint, _LEGACY_FRICTION):
        yield _LEGACY_FRICTION, on * friction.load_share[j]


def _value(prim: Any, key: str) -> Any:
    attribute = prim.GetAttribute(key)
    return attribute.Get() if attribute else None
