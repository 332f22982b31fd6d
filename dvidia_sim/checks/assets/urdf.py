"""URDF: as it is written, and then as MuJoCo loads it."""

import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_core.errors import suggest
from dvidia_sim.checks.assets import physical
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.checks.assets.simulated import Declared, check_running

_ONE_AXIS = ("revolute", "continuous", "prismatic")
_TYPES = (*_ONE_AXIS, "fixed", "floating", "planar")
_MUJOCO_READS = (".stl", ".obj")


class _Unreadable(Exception):
    """What is wrong with an element."""


def check_urdf(out: Findings, path: Path, robot: Element) -> None:
    links, joints = robot.findall("link"), robot.findall("joint")
    if not _is_tree(out, links, joints):
        out.not_checked["the rest"] = "the tree must be corrected first"
        return
    declared = Declared()
    for element in (*links, *joints):
        name, where = element.attrib["name"], f"{element.tag} {element.attrib['name']}"
        try:
            if element.tag == "joint":
                if given := _joint(out, where, element):
                    declared.joints[name] = given
            elif given := _link(out, where, element):
                declared.bodies[name] = given
            _find_meshes(out, where, element, path.absolute().parent)
        except _Unreadable as error:
            out.error("loads", where, str(error), "write numbers with a point, and spaces between")
    _check_moved_mass(out, joints, {e.attrib["name"] for e in links if _weighs(e)})
    declared.bodies.pop("world", None)  # MuJoCo takes that name for its own.
    try:
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode"))
    except ValueError as error:
        if not out.count("error"):
            out.error(
                "loads", "MuJoCo", f"refuses it ({str(error)[:240]})", "correct what it names"
            )
        return
    check_running(out, spec, declared)


def _is_tree(out: Findings, links: list[Element], joints: list[Element]) -> bool:
    for tag, elements in (("link", links), ("joint", joints)):
        for name, count in Counter(element.get("name") for element in elements).items():
            if name is None:
                out.error("tree", f"a {tag}", "has no name", "give it one")
            elif count > 1:
                out.error("tree", f"{tag} {name}", f"is defined {count} times", "rename the others")
    names, above = [str(link.get("name")) for link in links], dict[str, str]()
    for joint in joints:
        where, (parent, child) = f"joint {joint.get('name')}", _ends(joint)
        if (kind := joint.get("type", "")) not in _TYPES:
            out.error("tree", where, f"has the type {kind!r}", suggest(kind, _TYPES))
        for end in {parent, child} - {*names}:
            out.error("tree", where, f"names no known link ({end!r})", suggest(end, names))
        if above.setdefault(child, parent) != parent:
            out.error("tree", f"link {child}", "has two parents", "open the loop: URDF is a tree")
    if out.count("error"):
        return False
    roots = [name for name in names if name not in above]
    if len(roots) != 1:
        says = f"has {len(roots)} root links ({', '.join(roots[:5])})"
        out.error("tree", "the robot", says, "join the links into one tree")
    elif apart := {*names} - _below(roots[0], joints, _TYPES):
        out.error("tree", f"link {min(apart)}", "is in a loop", "open the loop: URDF is a tree")
    return not out.count("error")


def _ends(joint: Element) -> tuple[str, str]:
    parent, child = (joint.find(side) for side in ("parent", "child"))
    return (
        "" if parent is None else parent.get("link", ""),
        "" if child is None else child.get("link", ""),
    )


def _below(link: str, joints: list[Element], through: tuple[str, ...]) -> set[str]:
    steps = [_ends(joint) for joint in joints if joint.get("type") in through]
    found = {link}
    while new := {child for parent, child in steps if parent in found} - found:
        found |= new
    return found


def _weighs(link: Element) -> bool:
    """Or has a mass that is wrong, which has been reported."""
    mass = link.find("inertial/mass")
    return mass is not None and bool(mass.get("value", "").strip("0. "))


def _check_moved_mass(out: Findings, joints: list[Element], weighing: set[str]) -> None:
    for joint in joints:
        child = _ends(joint)[1]
        if joint.get("type") != "fixed" and not _below(child, joints, ("fixed",)) & weighing:
            says = f"has no mass, though {joint.get('name')} moves it"
            out.error("mass", f"link {child}", says, "give it an <inertial> with its real mass")


def _numbers(element: Element | None, key: str, default: str | None = None) -> Floats:
    text = default if element is None else element.get(key, default)
    if text is None:
        raise _Unreadable(f"has no {key}")
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.empty(0)
    if len(values) != len((default or "0").split()) or np.isnan(values).any():
        raise _Unreadable(f"has {key}={text[:60]!r}")
    return values


def _link(out: Findings, where: str, link: Element) -> dict[str, Floats | float]:
    if not _weighs(link):  # A frame. What a joint moves is checked apart.
        return {}
    mass_kg, origin = _numbers(link.find("inertial/mass"), "value")[0], link.find("inertial/origin")
    if not physical.check_mass(out, where, mass_kg):
        return {}
    keys = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    own_kgm2 = np.reshape([_numbers(link.find("inertial/inertia"), key) for key in keys], (3, 3))
    physical.check_inertia(out, where, mass_kg, own_kgm2)
    com_m = _numbers(origin, "xyz", "0 0 0")
    physical.check_length(out, where, "a centre of mass at an offset", float(np.linalg.norm(com_m)))
    link_R_own = Rotation.from_euler("xyz", _numbers(origin, "rpy", "0 0 0")).as_matrix()
    inertia_kgm2 = link_R_own @ own_kgm2 @ link_R_own.T
    return {"mass": mass_kg, "centre of mass": com_m, "inertia": inertia_kgm2}


def _joint(out: Findings, where: str, joint: Element) -> dict[str, Floats | float]:
    kind, origin, limit = joint.get("type"), joint.find("origin"), joint.find("limit")
    offset_m = float(np.linalg.norm(_numbers(origin, "xyz", "0 0 0")))
    physical.check_length(out, where, "an offset", offset_m)
    if (most := abs(_numbers(origin, "rpy", "0 0 0")).max()) > physical.MAX_RAD:
        out.error("units", where, f"is turned by {most:g} rad", "write radians, not degrees")
    if kind not in _ONE_AXIS:
        return {}
    given: dict[str, Floats | float] = {
        key: _numbers(joint.find("dynamics"), key, "0")[0] for key in ("damping", "friction")
    }
    if kind != "continuous":
        given["range"] = ends = np.hstack([_numbers(limit, key, "0") for key in ("lower", "upper")])
        physical.check_limits(out, where, ends[0], ends[1], kind == "revolute")
    return given


def _find_meshes(out: Findings, where: str, link: Element, folder: Path) -> None:
    """Gives MuJoCo the collision meshes' paths, and takes out those that it cannot read."""
    for visual in link.findall("visual"):
        link.remove(visual)
    for collision in link.findall("collision"):
        if (mesh := collision.find("geometry/mesh")) is None:
            continue
        name = mesh.get("filename", "")
        if (path := _resolved(name, folder)) is None:
            fix = "correct the path, or source the workspace that has its package"
            out.error("collision", where, f"has a mesh that is not there ({name})", fix)
        elif path.suffix.lower() in _MUJOCO_READS:
            mesh.set("filename", str(path))
            continue
        else:
            out.not_checked[f"collision of {where}"] = f"MuJoCo reads no {path.suffix} meshes"
        link.remove(collision)


def _resolved(name: str, folder: Path) -> Path | None:
    places = [folder / name.removeprefix("file://")]
    if name.startswith("package://"):
        within = name.removeprefix("package://")
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        roots = (*(Path(prefix) / "share" for prefix in prefixes), folder, *folder.parents)
        places = [root / within for root in roots]
    return next((place for place in places if place.is_file()), None)
