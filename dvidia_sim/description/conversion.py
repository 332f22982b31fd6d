"""One arm of a description, as the values of a profile."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_sim.description.frames import Inertial, lumped, relative, rounded, xyz_rpy
from dvidia_sim.description.parts import Parts
from dvidia_sim.description.shape import Part, Shape
from dvidia_sim.description.tree import MAX_ANGLE_RAD, MAX_LENGTH_M, Joint, Link

MIN_MASS_KG = 1e-3
MIN_GYRATION_M = 1e-3
ROD_KG_M = 4.0  # A link with no mass is assumed to be a rod as heavy as this.
_SHORTEST_SHARE = 0.1  # Of the arm's length.
# The twin's model has bodies of its own by these names.
_RESERVED_BODIES = ("world", "base_link_inertia", "tool0", "tool", "payload")


@dataclass
class Converted:
    """What a description says about one arm.

    Attributes:
        sections: Profile values by section and key. A missing effort or speed limit is 0.
        assumed: The `section.key` of values that had to be completed or repaired.
        notices: A sentence for each thing that could not be converted.
        mass_notices: A sentence for each link whose mass is missing, and so is assumed.
    """

    sections: dict[str, dict[str, Any]] = field(default_factory=dict)
    assumed: set[str] = field(default_factory=set)
    shapes: list[Shape] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    mass_notices: list[str] = field(default_factory=list)


def convert(parts: Parts) -> Converted:
    """Return the `arm`, `mount`, `tool` and `gripper` sections, and the shapes."""
    result = Converted(notices=[*parts.tree.notices, *_unconverted(parts), *_in_degrees(parts)])
    base_rpy_rad = (0.0, 0.0, math.pi if parts.is_ur else 0.0)
    base_T_mount = poses.invert(poses.from_rpy((0, 0, 0), base_rpy_rad))
    xyz_m, rpy_rad = xyz_rpy(poses.compose(parts.root_T_base, base_T_mount))
    arm = {"base_rpy_rad": base_rpy_rad, **_joints(parts), **_inertias(parts, result)}
    result.sections = {
        "arm": arm,
        "mount": {"xyz_m": xyz_m, "rpy_rad": rpy_rad},
        "tool": _tool(parts, result),
        "gripper": {"enabled": parts.root_T_gripper is not None},
    }
    if parts.root_T_gripper is not None:
        xyz_m, rpy_rad = xyz_rpy(relative(parts.root_T_tool0, parts.root_T_gripper))
        result.sections["gripper"] |= {"mount_xyz_m": xyz_m, "mount_rpy_rad": rpy_rad}
    result.shapes = list(_shapes(parts, arm["link_names"]))
    return result


def _joints(parts: Parts) -> dict[str, Any]:
    joints, frames = [link.joint for link in parts.chain.links], parts.root_T_links
    origins = [*map(xyz_rpy, map(relative, [parts.root_T_base, *frames], frames))]
    for joint, (xyz_m, _) in zip(joints, origins, strict=True):
        if (length_m := math.hypot(*xyz_m)) > MAX_LENGTH_M:
            where = f"{parts.tree.path}, joint {joint.name}"
            cause = f"is {length_m:.4g} m from the link before it"
            raise InputError(where, cause, "write its origin in metres, not millimetres")
    names = [link.name.removeprefix(parts.chain.tf_prefix) for link in parts.chain.links]
    names = [f"{name}_link" if name in _RESERVED_BODIES else name for name in names]
    tool0_xyz_m, tool0_rpy_rad = xyz_rpy(relative(frames[parts.tool_index], parts.root_T_tool0))
    return {
        "joint_names": parts.chain.joint_names,
        "joint_types": [joint.kind for joint in joints],
        "link_names": names,
        "tool_link": names[parts.tool_index],
        "tool0_xyz_m": tool0_xyz_m,
        "tool0_rpy_rad": tool0_rpy_rad,
        "origin_xyz_m": [xyz_m for xyz_m, _ in origins],
        "origin_rpy_rad": [rpy_rad for _, rpy_rad in origins],
        "max_effort_nm": [joint.max_effort_nm for joint in joints],
        "max_velocity_rad_s": [joint.max_velocity_rad_s for joint in joints],
        "range_rad": [joint.range_rad for joint in joints],
        "home_rad": [_home_rad(joint) for joint in joints],
    }


def _home_rad(joint: Joint) -> float:
    """Return the stated start, or else zero if it is inside the range, or else the middle."""
    lower, upper = joint.range_rad or (-math.inf, math.inf)
    if joint.home_rad is not None and lower <= joint.home_rad <= upper:
        return joint.home_rad
    return 0.0 if lower < 0 < upper else (lower + upper) / 2


def _inertias(parts: Parts, result: Converted) -> dict[str, Any]:
    bodies, frames = [], parts.root_T_links
    reach_m = float(np.linalg.norm(np.diff([each[:3] for each in frames], axis=0), axis=1).sum())
    for links, frame, following in zip(
        parts.moving, frames, [*frames[1:], parts.root_T_tool0], strict=True
    ):
        body = _lump(parts, links, frame)
        if body.mass_kg == 0:
            # A link with shapes is a real part, even if its two joints are at one point.
            min_length_m = _SHORTEST_SHARE * reach_m if any(x.shapes for x in links) else 0.0
            body = _rod(relative(frame, following)[:3], min_length_m)
            result.assumed |= {"arm.mass_kg", "arm.com_m", "arm.inertia_kgm2"}
            result.mass_notices.append(
                f"Link {links[0].name} has no mass, so {body.mass_kg:.3g} kg is assumed."
            )
        bodies.append(_physical(body, f"link {links[0].name}", "arm", result))
    return {
        "mass_kg": [round(body.mass_kg, 12) for body in bodies],
        "com_m": [rounded(body.com_m) for body in bodies],
        "inertia_kgm2": [body.entries_kgm2 for body in bodies],
        "inertia_rpy_rad": [(0.0, 0.0, 0.0)] * len(bodies),
    }


def _tool(parts: Parts, result: Converted) -> dict[str, Any]:
    tool: dict[str, Any] = {}
    if (body := _lump(parts, parts.tool, parts.root_T_tool0)).mass_kg >= MIN_MASS_KG:
        body = _physical(body, "the tool", "tool", result)
        tool["mass_kg"], tool["com_tool0_m"] = round(body.mass_kg, 12), rounded(body.com_m)
        tool["inertia_kgm2"] = body.entries_kgm2
    if parts.root_T_tcp is not None:
        tool0_T_tcp = relative(parts.root_T_tool0, parts.root_T_tcp)
        tool["tcp_xyz_m"], tool["tcp_rpy_rad"] = xyz_rpy(tool0_T_tcp)
    return tool


def _lump(parts: Parts, links: list[Link], root_T_frame: Floats) -> Inertial:
    root_T = parts.tree.root_T
    return lumped(link.inertial.moved(relative(root_T_frame, root_T[link.name])) for link in links)


def _rod(end_m: Floats, min_length_m: float) -> Inertial:
    """Return a rod from the origin to a point, with a radius of a tenth of its length."""
    length_m = max(float(np.linalg.norm(end_m)), min_length_m)
    mass_kg = max(ROD_KG_M * length_m, MIN_MASS_KG)
    across_m2 = (end_m @ end_m * np.eye(3) - np.outer(end_m, end_m)) / 12
    radial_m2 = max(0.005 * length_m**2, MIN_GYRATION_M**2) * np.eye(3)
    return Inertial(mass_kg, end_m / 2, mass_kg * (across_m2 + radial_m2))


def _physical(body: Inertial, what: str, section: str, result: Converted) -> Inertial:
    """Return the body, with its inertia raised if no real body could have it."""
    mass_kg = max(body.mass_kg, MIN_MASS_KG)
    moments, axes = np.linalg.eigh(body.inertia_kgm2)
    repaired = np.maximum(moments, mass_kg * MIN_GYRATION_M**2)
    repaired[:2] += max(repaired[2] - repaired[0] - repaired[1], 0) / 2
    if not np.allclose(repaired, moments, rtol=1e-6, atol=0):
        result.assumed.add(f"{section}.inertia_kgm2")
        result.notices.append(
            f"No real body has the inertia of {what}, so its smaller moments are raised."
        )
    elif np.array_equal(repaired, moments):
        return body._replace(mass_kg=mass_kg)
    return Inertial(mass_kg, body.com_m, axes @ np.diag(repaired) @ axes.T)


def _shapes(parts: Parts, link_names: list[str]) -> Iterator[Shape]:
    groups: list[tuple[Part, str | None, list[Link], Floats]] = [
        ("fixture", None, parts.fixtures, parts.root_T_base),
        ("base", "base", parts.base, parts.root_T_base),
        ("tool", "tool0", parts.tool, parts.root_T_tool0),
    ]
    for name, links, frame in zip(link_names, parts.moving, parts.root_T_links, strict=True):
        groups.append(("link", name, links, frame))
    for part, body, links, frame in groups:
        for link in links:
            frame_T_link = relative(frame, parts.tree.root_T[link.name])
            for shape in link.shapes:
                yield shape.moved(frame_T_link, part, body or link.name)


def _in_degrees(parts: Parts) -> Iterator[str]:
    for joint in (link.joint for link in parts.chain.links):
        lower, upper = joint.range_rad or (0.0, 0.0)
        if joint.kind == "hinge" and MAX_ANGLE_RAD < max(-lower, upper) <= 720:
            yield (
                f"Joint {joint.name} has limits of {lower:g} and {upper:g} rad. "
                "If those are degrees, convert them."
            )


def _unconverted(parts: Parts) -> Iterator[str]:
    for link in parts.kept:
        yield from link.notices
    for joint in (link.joint for link in parts.frozen):
        if joint.mimics is not None:
            reason = f"it mimics {joint.mimics}"
        elif joint.is_driven:
            reason = "it is not on the arm's chain"
        else:
            reason = f"it is a {joint.kind} joint"
        yield f"Joint {joint.name} is frozen at zero: {reason}."
    for link in parts.loose:
        yield (
            f"Link {link.name} is left out: its joint {link.joint.name} is floating. "
            "Put loose objects in a scene."
        )
    for link in (*parts.fixtures, *parts.tool):
        if link.shapes and not any(shape.collides for shape in link.shapes):
            yield f"Link {link.name} has no collision shape, so nothing can touch it."
