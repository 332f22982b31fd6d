"""Checks of URDF: first as it is written, and then as MuJoCo loads it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_sim.checks.assets import physical
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.checks.assets.simulated import DeclaredValues, check_in_simulation
from dvidia_sim.description.packages import PACKAGE_SCHEME, find_file, portable_name
from dvidia_sim.description.tree import MAX_ANGLE_RAD

_ONE_AXIS = ("revolute", "continuous", "prismatic")
_TYPES = (*_ONE_AXIS, "fixed", "floating", "planar")
_MUJOCO_READS = (".stl", ".obj")


class _UnreadableElement(Exception):
    """An element's attribute is missing or is not a number."""


def check_urdf(findings: Findings, path: Path, robot: Element) -> None:
    links, joints = robot.findall("link"), robot.findall("joint")
    if not _is_tree(findings, links, joints):
        findings.not_checked["the rest"] = "the tree must be corrected first"
        return
    declared = DeclaredValues()
    for element in (*links, *joints):
        name, where = element.attrib["name"], f"{element.tag} {element.attrib['name']}"
        try:
            if element.tag == "joint":
                if given := _check_joint(findings, where, element):
                    declared.joints[name] = given
            elif given := _check_link(findings, where, element):
                declared.bodies[name] = given
            _find_meshes(findings, where, element, path.absolute())
        except _UnreadableElement as error:
            findings.error(
                "loads", where, str(error), "write numbers with a point, and spaces between"
            )
    _check_moved_mass(findings, joints, {e.attrib["name"] for e in links if _has_mass(e)})
    declared.bodies.pop("world", None)  # MuJoCo takes that name for its own.
    try:
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode"))
    except ValueError as error:
        if not findings.count("error"):
            findings.error(
                "loads", "MuJoCo", f"refuses it ({str(error)[:240]})", "correct what it names"
            )
        return
    check_in_simulation(findings, spec, declared)


def _is_tree(findings: Findings, links: list[Element], joints: list[Element]) -> bool:
    for tag, elements in (("link", links), ("joint", joints)):
        for name, count in Counter(element.get("name") for element in elements).items():
            if name is None:
                findings.error("tree", f"a {tag}", "has no name", "give it one")
            elif count > 1:
                findings.error(
                    "tree", f"{tag} {name}", f"is defined {count} times", "rename the others"
                )
    names, parents = [str(link.get("name")) for link in links], dict[str, str]()
    for joint in joints:
        where, (parent, child) = f"joint {joint.get('name')}", _parent_and_child(joint)
        if (kind := joint.get("type", "")) not in _TYPES:
            findings.error("tree", where, f"has the type {kind!r}", suggest(kind, _TYPES))
        for end in {parent, child} - {*names}:
            findings.error("tree", where, f"names no known link ({end!r})", suggest(end, names))
        if parents.setdefault(child, parent) != parent:
            findings.error(
                "tree", f"link {child}", "has two parents", "open the loop: URDF is a tree"
            )
    if findings.count("error"):
        return False
    roots = [name for name in names if name not in parents]
    if len(roots) != 1:
        says = f"has {len(roots)} root links ({', '.join(roots[:5])})"
        findings.error("tree", "the robot", says, "join the links into one tree")
    elif unreachable := {*names} - _descendants(roots[0], joints, _TYPES):
        findings.error(
            "tree", f"link {min(unreachable)}", "is in a loop", "open the loop: URDF is a tree"
        )
    return not findings.count("error")


def _parent_and_child(joint: Element) -> tuple[str, str]:
    parent, child = (joint.find(side) for side in ("parent", "child"))
    return (
        "" if parent is None else parent.get("link", ""),
        "" if child is None else child.get("link", ""),
    )


def _descendants(link: str, joints: list[Element], through: tuple[str, ...]) -> set[str]:
    """Return the link and all that hang from it through joints of the given types."""
    steps = [_parent_and_child(joint) for joint in joints if joint.get("type") in through]
    found = {link}
    while new := {child for parent, child in steps if parent in found} - found:
        found |= new
    return found


def _has_mass(link: Element) -> bool:
    """Return whether the link declares a mass other than zero, even an invalid one."""
    mass = link.find("inertial/mass")
    return mass is not None and bool(mass.get("value", "").strip("0. "))


def _check_moved_mass(findings: Findings, joints: list[Element], with_mass: set[str]) -> None:
    for joint in joints:
        child = _parent_and_child(joint)[1]
        if joint.get("type") != "fixed" and not _descendants(child, joints, ("fixed",)) & with_mass:
            says = f"has no mass, though {joint.get('name')} moves it"
            findings.error(
                "mass", f"link {child}", says, "give it an <inertial> with its real mass"
            )


def _numbers(element: Element | None, key: str, default: str | None = None) -> Floats:
    text = default if element is None else element.get(key, default)
    if text is None:
        raise _UnreadableElement(f"has no {key}")
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.empty(0)
    if len(values) != len((default or "0").split()) or np.isnan(values).any():
        raise _UnreadableElement(f"has {key}={text[:60]!r}")
    return values


def _check_link(findings: Findings, where: str, link: Element) -> dict[str, Floats | float]:
    if not _has_mass(link):  # It is only a frame. `_check_moved_mass` checks moving links.
        return {}
    mass_kg, origin = _numbers(link.find("inertial/mass"), "value")[0], link.find("inertial/origin")
    if not physical.check_mass(findings, where, mass_kg):
        return {}
    keys = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    own_kgm2 = np.reshape([_numbers(link.find("inertial/inertia"), key) for key in keys], (3, 3))
    physical.check_inertia(findings, where, mass_kg, own_kgm2)
    com_m = _numbers(origin, "xyz", "0 0 0")
    physical.check_length(
        findings, where, "a centre of mass at an offset", float(np.linalg.norm(com_m))
    )
    link_R_own = Rotation.from_euler("xyz", _numbers(origin, "rpy", "0 0 0")).as_matrix()
    inertia_kgm2 = link_R_own @ own_kgm2 @ link_R_own.T
    return {"mass": mass_kg, "centre of mass": com_m, "inertia": inertia_kgm2}


def _check_joint(findings: Findings, where: str, joint: Element) -> dict[str, Floats | float]:
    kind, origin, limit = joint.get("type"), joint.find("origin"), joint.find("limit")
    offset_m = float(np.linalg.norm(_numbers(origin, "xyz", "0 0 0")))
    physical.check_length(findings, where, "an offset", offset_m)
    if (angle_rad := abs(_numbers(origin, "rpy", "0 0 0")).max()) > MAX_ANGLE_RAD:
        findings.error(
            "units", where, f"is turned by {angle_rad:g} rad", "write radians, not degrees"
        )
    if kind not in _ONE_AXIS:
        return {}
    given: dict[str, Floats | float] = {
        key: _numbers(joint.find("dynamics"), key, "0")[0] for key in ("damping", "friction")
    }
    if kind != "continuous":
        given["range"] = ends = np.hstack([_numbers(limit, key, "0") for key in ("lower", "upper")])
        physical.check_limits(findings, where, ends[0], ends[1], kind == "revolute")
    return given


def _find_meshes(findings: Findings, where: str, link: Element, urdf: Path) -> None:
    """Resolve the collision meshes' paths, and remove the shapes that MuJoCo cannot read."""
    for visual in link.findall("visual"):
        link.remove(visual)
    for collision in link.findall("collision"):
        if (mesh := collision.find("geometry/mesh")) is None:
            continue
        name = mesh.get("filename", "")
        if (path := _resolve_mesh(name, urdf)) is None:
            fix = "correct the path, or source the workspace that has its package"
            findings.error("collision", where, f"has a mesh that cannot be found ({name})", fix)
        elif path.suffix.lower() in _MUJOCO_READS:
            mesh.set("filename", str(path))
            continue
        else:
            findings.not_checked[f"collision of {where}"] = f"MuJoCo reads no {path.suffix} meshes"
        link.remove(collision)


def _resolve_mesh(name: str, urdf: Path) -> Path | None:
    """Find a mesh as the twin does, or in a folder above the URDF that is named as its package."""
    with suppress(InputError):
        return find_file(portable_name(name, urdf.parent), urdf)
    if not name.startswith(PACKAGE_SCHEME):
        return None
    places = (folder / name.removeprefix(PACKAGE_SCHEME) for folder in urdf.parents)
    return next((place for place in places if place.is_file()), None)
