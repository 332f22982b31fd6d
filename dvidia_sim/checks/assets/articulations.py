"""Checks that a USD stage's bodies and joints form articulations that PhysX accepts."""

from dataclasses import dataclass
from typing import Any

from pxr import UsdPhysics

from dvidia_sim.checks.assets.findings import Findings

_PROJECTION = "physxJoint:enableProjection"


@dataclass(frozen=True)
class _Joint:
    prim: Any
    bodies: tuple[str | None, str | None]  # None is the world.
    is_fixed: bool
    is_excluded: bool


def check_articulations(findings: Findings, prims: list[Any], arm_joints: tuple[str, ...]) -> None:
    bodies = {str(p.GetPath()): p for p in prims if p.HasAPI(UsdPhysics.RigidBodyAPI)}
    joints = [joint for prim in prims if (joint := _read_joint(findings, prim, bodies))]
    roots = {
        str(prim.GetPath()): _bodies_under_root(str(prim.GetPath()), bodies, joints)
        for prim in prims
        if prim.HasAPI(UsdPhysics.ArticulationRootAPI)
    }
    for root, claimed in roots.items():
        if not claimed:
            fix = "move it to the root link, or the joint that fixes that to the world"
            findings.error("articulation_root", root, "is an articulation root with no body", fix)
    inner = [joint for joint in joints if None not in joint.bodies]
    bridges = [joint for joint in inner if joint.is_fixed and _is_bridge(joint, inner, roots)]
    for bridge in bridges:
        _check_bridge(findings, bridge)
    tree, seen = [j for j in inner if not j.is_excluded and j not in bridges], set[str]()
    for body in bodies:
        if body not in seen:
            seen |= (group := _connected_bodies(body, tree))
            own_roots = [root for root, claimed in roots.items() if claimed & group]
            moving = [
                j for j in joints if not (j.is_fixed or j.is_excluded) and group & {*j.bodies}
            ]
            if own_roots or _is_robot(moving, arm_joints):
                _check_root(findings, group, tree, own_roots, roots)
                _check_kinematic(findings, [bodies[name] for name in sorted(group)])


def _is_robot(moving: list[_Joint], arm_joints: tuple[str, ...]) -> bool:
    """Return whether the joints look like a robot's, which Isaac Lab needs as an articulation.

    Other joints between rigid bodies are valid without one.
    """
    is_named = any(joint.prim.GetName().endswith(arm_joints) for joint in moving)
    return is_named or sum(joint.prim.HasAPI(UsdPhysics.DriveAPI) for joint in moving) > 1


def _read_joint(findings: Findings, prim: Any, bodies: dict[str, Any]) -> _Joint | None:
    if not (joint := UsdPhysics.Joint(prim)) or not joint.GetJointEnabledAttr().Get():
        return None
    ends: list[str | None] = []
    for relation in (joint.GetBody0Rel(), joint.GetBody1Rel()):
        target = next(iter(relation.GetTargets()), None)
        if target is not None and not prim.GetStage().GetPrimAtPath(target):
            says = f"joins {target}, which is not on the stage"
            findings.error("tree", str(prim.GetPath()), says, f"correct its {relation.GetName()}")
        above = () if target is None else map(str, reversed(target.GetPrefixes()))
        ends.append(next((path for path in above if path in bodies), None))
    is_excluded = joint.GetExcludeFromArticulationAttr().Get()
    return _Joint(prim, (ends[0], ends[1]), prim.IsA(UsdPhysics.FixedJoint), is_excluded)


def _bodies_under_root(root: str, bodies: dict[str, Any], joints: list[_Joint]) -> set[str]:
    """Return the bodies among which PhysX looks for this articulation root's link."""
    if root in bodies:
        return {root}
    ends = (body for joint in joints if str(joint.prim.GetPath()) == root for body in joint.bodies)
    return {*filter(None, ends), *(body for body in bodies if body.startswith(f"{root}/"))}


def _connected_bodies(body: str | None, joints: list[_Joint]) -> set[str]:
    group = {*filter(None, [body])}
    while new := {b for j in joints if group & {*j.bodies} for b in j.bodies if b} - group:
        group |= new
    return group


def _is_bridge(joint: _Joint, joints: list[_Joint], roots: dict[str, set[str]]) -> bool:
    """Return whether the joint fixes one articulation's root link to another articulation."""
    rest = [other for other in joints if other is not joint and not other.is_excluded]
    for held, holder in (joint.bodies, joint.bodies[::-1]):
        own_roots = {
            root for root, claimed in roots.items() if held in claimed and holder not in claimed
        }
        beyond = _connected_bodies(holder, rest)
        if own_roots and any(
            claimed & beyond for root, claimed in roots.items() if root not in own_roots
        ):
            return True
    return False


def _check_bridge(findings: Findings, joint: _Joint) -> None:
    where = str(joint.prim.GetPath())
    if not joint.is_excluded:
        says = "joins two articulations, and is not excluded from them"
        fix = "set physics:excludeFromArticulation, or remove the second ArticulationRootAPI"
        findings.error("joined_articulations", where, says, fix)
    if (projection := joint.prim.GetAttribute(_PROJECTION)) and not projection.Get():
        says = "joins two articulations with projection off, so they will drift apart"
        findings.error("joined_articulations", where, says, f"set {_PROJECTION}")
    elif not projection:
        findings.not_checked[f"projection of {where}"] = f"it has no {_PROJECTION}"


def _check_root(
    findings: Findings,
    group: set[str],
    tree: list[_Joint],
    own_roots: list[str],
    roots: dict[str, set[str]],
) -> None:
    top_links = sorted(group - {joint.bodies[1] for joint in tree}) or sorted(group)
    fix = (
        f"apply one ArticulationRootAPI, to {top_links[0]} or the joint that fixes it to the world"
    )
    if not own_roots:
        findings.error(
            "articulation_root", top_links[0], "has joints, but no articulation root", fix
        )
    elif len(own_roots) > 1:
        findings.error(
            "articulation_root", own_roots[1], f"is a second root, beside {own_roots[0]}", fix
        )
    elif not roots[own_roots[0]] & {*top_links}:
        findings.error("articulation_root", own_roots[0], "is a root part-way down the chain", fix)


def _check_kinematic(findings: Findings, bodies: list[Any]) -> None:
    for body in bodies:
        if UsdPhysics.RigidBodyAPI(body).GetKinematicEnabledAttr().Get():
            fix = (
                "clear physics:kinematicEnabled, and hold the base with a fixed joint to the world"
            )
            says = "is kinematic, inside an articulation"
            findings.error("kinematic_body", str(body.GetPath()), says, fix)
