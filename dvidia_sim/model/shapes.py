"""The shapes of a robot and its fixtures: its description's, or else plain ones."""

from collections.abc import Mapping
from itertools import combinations

import mujoco
import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.errors import InputError, suggest
from dvidia_hw.ur.joints import LINKS
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.description.shape import Shape
from dvidia_sim.model.geoms import BASE as BASE
from dvidia_sim.model.geoms import COLLISION_GROUP as COLLISION_GROUP
from dvidia_sim.model.geoms import VISUAL_GROUP as VISUAL_GROUP
from dvidia_sim.model.geoms import add_rod, add_shape
from dvidia_sim.model.overlaps import overlapping_pairs
from dvidia_sim.model.scenes import apply_fitted_contact
from dvidia_sim.model.ur_shapes import add_ur_shapes
from dvidia_sim.profile.schema import Profile

FIXTURE_PREFIX = "fixture/"
_RADIUS_SHARE = 0.035  # A plain capsule's radius, as a share of the arm's length.

# The overlaps of each geometry that was seen. A sweep builds the same one very often.
_OVERLAPS: dict[object, list[tuple[str, str]]] = {}
_MAX_KEPT = 16


def add_shapes(spec: mujoco.MjSpec, profile: Profile, visual: bool) -> None:
    """Add collision shapes to a robot's own spec, and with `visual` those that a picture needs.

    Each fixture becomes a body of the world, `fixture/NAME`, in the frame of the robot's base.
    """
    arm, shapes = profile.arm, _completed(profile.shapes)
    shaped = {shape.link for shape in shapes if shape.part == "link"}
    is_plain_ur = is_ur(arm) and arm.link_names == LINKS and not shaped
    if is_plain_ur:
        add_ur_shapes(spec, arm, visual)
    else:
        if any(shape.part == "base" for shape in shapes):
            shaped.add(BASE)
        _add_capsules(spec, arm, shaped)
        _exclude_capsules(spec, arm, shaped)
    for shape in shapes:
        add_shape(spec, _body_of(spec, shape, profile), shape, profile.mesh_anchor, visual)
    for body in spec.worldbody.bodies:
        if body.name.startswith(FIXTURE_PREFIX):
            for geom in body.geoms:
                apply_fitted_contact(geom, profile.collision)
    if shapes:
        _exclude_overlaps(spec, arm, shapes)


def with_fixtures_once(profiles: Mapping[str, Profile]) -> dict[str, Profile]:
    """Return the profiles of a world's robots, with no fixtures in those that would repeat them.

    Different arms of one description share their fixtures. Two copies of one arm each have theirs.
    """
    owners: dict[object, str] = {}
    kept = dict(profiles)
    for name, profile in profiles.items():
        if (description := profile.description) is None:
            continue
        cell = (description.file, *sorted(description.arguments.items()))
        arm = f"{description.tf_prefix} {description.tip}"
        if owners.setdefault(cell, arm) != arm:
            shapes = tuple(shape for shape in description.shapes if shape.part != "fixture")
            bare = description.model_copy(update={"shapes": shapes})
            kept[name] = profile.model_copy(update={"description": bare})
    return kept


def _completed(shapes: tuple[Shape, ...]) -> list[Shape]:
    """Draw a body that has only collision shapes. If no link has any, its visuals collide."""
    drawn = {(shape.part, shape.link) for shape in shapes if shape.visible}
    links_collide = any(shape.collides for shape in shapes if shape.part == "link")
    completed = []
    for shape in shapes:
        if (shape.part, shape.link) not in drawn:
            shape = shape.model_copy(update={"visible": True})
        if shape.part in ("base", "link") and not links_collide:
            shape = shape.model_copy(update={"collides": True})
        completed.append(shape)
    return completed


def _body_of(spec: mujoco.MjSpec, shape: Shape, profile: Profile) -> mujoco.MjsBody:
    base, links = spec.body(BASE), profile.arm.link_names
    if shape.part == "fixture":
        name = FIXTURE_PREFIX + shape.link
        return spec.body(name) or spec.worldbody.add_body(name=name, pos=base.pos, quat=base.quat)
    if shape.part != "link":
        return base if shape.part == "base" else spec.body("tool0")
    if shape.link not in links:
        cause = f"has a shape for the unknown link {shape.link}"
        raise InputError(f"{profile.name}, description", cause, suggest(shape.link, links))
    return spec.body(shape.link)


def _add_capsules(spec: mujoco.MjSpec, arm: Arm, shaped: set[str]) -> None:
    """Give each body that is not `shaped` a capsule from its joint to the next."""
    origins_m = np.array(arm.origin_xyz_m)
    ends_m = np.vstack([origins_m, 2 * np.array(arm.com_m[-1])])
    if any(arm.tool0_xyz_m):
        ends_m[1 + arm.tool_link_index] = arm.tool0_xyz_m
    lengths_m = np.linalg.norm(ends_m, axis=1)
    radius_m = float(np.clip(_RADIUS_SHARE * lengths_m.sum(), 0.005, 0.1))
    last = (arm.tool_link, arm.link_names[-1])
    for name, end_m, length_m in zip((BASE, *arm.link_names), ends_m, lengths_m, strict=True):
        if name in shaped or length_m < 1e-4:
            continue
        # The caps reach neither below the base nor beyond the tool.
        own_radius_m = min(radius_m, 0.45 * length_m) if name in last else radius_m
        inset_m = end_m * min(own_radius_m / length_m, 0.45)
        start_m = inset_m if name == arm.link_names[0] else np.zeros(3)
        end_m = end_m - inset_m if name in last else end_m
        kind = "cylinder" if name == BASE else "capsule"
        add_rod(spec.body(name), kind, own_radius_m, start_m, end_m, VISUAL_GROUP)


def _exclude_capsules(spec: mujoco.MjSpec, arm: Arm, shaped: set[str]) -> None:
    """Let the capsules pass through their own arm. They are guesses, and may block a real pose."""
    for first, second in combinations((BASE, *arm.link_names, "tool0"), 2):
        if not shaped.issuperset({first, second} - {"tool0"}):
            spec.add_exclude(bodyname1=first, bodyname2=second)


def _exclude_overlaps(spec: mujoco.MjSpec, arm: Arm, shapes: list[Shape]) -> None:
    # Masses do not matter, and neither does the fraction of a millimetre of a calibration.
    frames = np.round([*arm.origin_xyz_m, *arm.origin_rpy_rad, arm.tool0_xyz_m], 3).tobytes()
    meshes = tuple(geom.meshname for geom in spec.geoms if geom.contype)
    key = (frames, arm.link_names, arm.joint_types, arm.range_rad, arm.home_rad, meshes, *shapes)
    if key not in _OVERLAPS:
        if len(_OVERLAPS) >= _MAX_KEPT:
            _OVERLAPS.clear()
        _OVERLAPS[key] = overlapping_pairs(spec, arm)
    excluded = {frozenset((pair.bodyname1, pair.bodyname2)) for pair in spec.excludes}
    for first, second in _OVERLAPS[key]:
        if frozenset((first, second)) not in excluded:
            spec.add_exclude(bodyname1=first, bodyname2=second)
