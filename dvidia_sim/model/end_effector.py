"""A gripper or a hand from its own MJCF, fixed to the flange with its actuators and tendons."""

from pathlib import Path

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.errors import InputError, suggest
from dvidia_sim.description.mjcf_file import read_spec
from dvidia_sim.model.specs import adopt_solver_options, attach, ids_by_name, placed, subtree_end
from dvidia_sim.profile.schema import EndEffector

PREFIX = "end_effector/"


def add_end_effector(spec: mujoco.MjSpec, settings: EndEffector) -> None:
    hand = _read(Path(settings.file))
    # A hand often names none of its parts, but ours are found by their prefix.
    for kind, elements in (
        ("body", hand.bodies),
        ("joint", hand.joints),
        ("actuator", hand.actuators),
    ):
        for index, element in enumerate(elements):
            element.name = element.name or f"{kind}_{index}"
    adopt_solver_options(spec, hand)
    tool0_T_mount = poses.from_rpy(settings.xyz_m, settings.rpy_rad)
    attach(spec, hand, PREFIX, frame=spec.body("tool0").add_frame(**placed(tool0_T_mount)))


def touch_bodies(model: mujoco.MjModel, prefix: str, settings: EndEffector | None) -> list[int]:
    """Return the bodies that feel touch: those that are named, or else the fingertips."""
    if settings is None:
        return []
    bodies = named_under(model, mujoco.mjtObj.mjOBJ_BODY, model.nbody, prefix)
    if settings.touch_bodies is None:
        flange = model.body_weldid[model.body(f"{prefix}tool0").id]
        collides = (model.body_contype | model.body_conaffinity).astype(bool)
        return [
            body
            for body in bodies.values()
            if collides[body]
            and model.body_weldid[body] != flange
            and not collides[body + 1 : subtree_end(model, body)].any()
        ]
    for name in settings.touch_bodies:
        if name not in bodies:
            raise InputError(
                settings.file, f"has no body {name} for touch_bodies", suggest(name, bodies)
            )
    return [bodies[name] for name in settings.touch_bodies]


def named_under(model: mujoco.MjModel, kind: int, count: int, prefix: str) -> dict[str, int]:
    """Return a robot's end effector's elements of one kind, by their names in its own file."""
    return ids_by_name(model, kind, count, prefix + PREFIX)


def _read(path: Path) -> mujoco.MjSpec:
    if not path.is_file():
        raise InputError(path, "no such end effector", "give the path of its MJCF file")
    try:
        hand = read_spec(path)
        for key in hand.keys:
            hand.delete(key)
        for joint in hand.joints:
            if joint.type == mujoco.mjtJoint.mjJNT_FREE:
                if len(hand.worldbody.bodies) > 1:
                    cause = f"has the loose body {joint.parent.name}, so it is a scene"
                    raise InputError(path, cause, "give the file of the hand alone")
                hand.delete(joint)  # The flange holds it instead.
        model = hand.copy().compile()  # Alone, so that its faults are reported as its own.
    except (ValueError, UnicodeError) as error:
        cause = f"is not a model that MuJoCo can load ({str(error)[:240]})"
        raise InputError(path, cause, "correct it") from None
    if np.any(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE):
        raise InputError(path, "has a floor, so it is a scene", "give the file of the hand alone")
    for joint in map(model.joint, np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_BALL)):
        raise InputError(path, f"has the ball joint {joint.name}", "replace it with three hinges")
    return hand
