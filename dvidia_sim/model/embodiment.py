"""Derives the embodiment of a world's robots from its compiled model."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import mujoco
import numpy as np

from dvidia_core.embodiment import Component, Embodiment
from dvidia_core.io.xml_file import read_xml
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_sim.model import end_effector, robotiq
from dvidia_sim.model.assembly import prefix_of, world_spec
from dvidia_sim.model.specs import ids_by_name
from dvidia_sim.profile.schema import EndEffector, Profile

_OBJECT, _EQUALITY = mujoco.mjtObj, mujoco.mjtEq
_SIDE = re.compile(r"(?<![a-z])(left|right)(?![a-z])", re.IGNORECASE)


def embodiment_of(
    profiles: Mapping[str, Profile], model: mujoco.MjModel | None = None
) -> Embodiment:
    """Return each robot's arm, followed by its end effector if it has one.

    An arm's side comes from its robot's name, and a hand's from its MJCF's model name.

    Args:
        profiles: The robots by name. A `Twin`'s name is empty.
        model: Their compiled model, if it is at hand.
    """
    if model is None:
        model = world_spec(profiles).compile()
    components = []
    for name, profile in profiles.items():
        prefix = prefix_of(name)
        components.append(_arm(model, name, profile))
        if profile.gripper.enabled:
            components.append(_robotiq(model, prefix))
        if profile.end_effector:
            components.append(_hand(model, prefix, profile.end_effector))
    return Embodiment(components=tuple(components))


def _arm(model: mujoco.MjModel, name: str, profile: Profile) -> Component:
    arm, prefix = profile.arm, prefix_of(name)
    links = [model.body(prefix + link) for link in arm.link_names]
    joints = tuple(model.joint(link.jntadr[0]).name.removeprefix(prefix) for link in links)
    sensors = ["joint_position", "joint_velocity", arm.effort]
    if arm.has_wrench_sensor:
        sensors.append("wrench")
    return Component(
        model=arm.model,
        side=_side_in(name),
        mount="base",
        joints=joints,
        actuators=joints,  # The kernel has a drive for each, in place of MuJoCo's actuators.
        sensors=tuple(sensors),
    )


def _robotiq(model: mujoco.MjModel, prefix: str) -> Component:
    joints = ids_by_name(model, _OBJECT.mjOBJ_JOINT, model.njnt, prefix + robotiq.PREFIX)
    driver = next(iter(joints.values()))  # The kernel's one motor moves this joint.
    return Component(
        model="robotiq_2f85",
        mount="tool0",
        joints=tuple(joints),
        actuators=(KNUCKLE,),
        couplings={KNUCKLE: _coupled_joints(model, {driver}, joints)},
        sensors=("position",),
    )


def _hand(model: mujoco.MjModel, prefix: str, settings: EndEffector) -> Component:
    start = prefix + end_effector.PREFIX
    joints = ids_by_name(model, _OBJECT.mjOBJ_JOINT, model.njnt, start)
    actuators = ids_by_name(model, _OBJECT.mjOBJ_ACTUATOR, model.nu, start)
    couplings = {}
    for name, actuator in actuators.items():
        moved = _coupled_joints(model, _driven_joints(model, actuator), joints)
        if len(moved) > 1:
            couplings[name] = moved
    sensors = ["joint_position", "joint_velocity", "actuator_force"]
    for body in end_effector.touch_bodies(model, prefix, settings):
        sensors.append(f"touch/{model.body(body).name.removeprefix(start)}")
    sensors += ids_by_name(model, _OBJECT.mjOBJ_SENSOR, model.nsensor, start)
    path = Path(settings.file)
    title = read_xml(path)[0].get("model") or path.stem
    return Component(
        model=_SIDE.sub("", title).strip("_- ")[:100] or "hand",
        side=_side_in(title),
        mount="tool0",
        joints=tuple(joints),
        actuators=tuple(actuators),
        couplings=couplings,
        sensors=tuple(sensors),
    )


def _driven_joints(model: mujoco.MjModel, actuator: int) -> set[int]:
    """Return the joints on which an actuator has a moment arm, whatever its transmission."""
    data = mujoco.MjData(model)
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_transmission):
        stage(model, data)
    start = data.moment_rowadr[actuator]
    row = slice(start, start + data.moment_rownnz[actuator])
    dofs = data.moment_colind[row][np.abs(data.actuator_moment[row]) > 1e-12]
    return set(model.dof_jntid[dofs].tolist())


def _coupled_joints(
    model: mujoco.MjModel, driven: set[int], joints: Mapping[str, int]
) -> tuple[str, ...]:
    """Return the names of the driven joints, and of those that constraints tie to them."""
    groups, moved = list(_constrained_groups(model)), set(driven)
    while tied := {joint for group in groups if group & moved for joint in group} - moved:
        moved |= tied
    return tuple(name for name, joint in joints.items() if joint in moved)


def _constrained_groups(model: mujoco.MjModel) -> Iterator[set[int]]:
    """Yield the joints that each equality constraint ties together."""
    for equality in np.flatnonzero(model.eq_active0):
        kind = _EQUALITY(model.eq_type[equality])
        ends = [int(end) for end in (model.eq_obj1id[equality], model.eq_obj2id[equality])]
        if kind == _EQUALITY.mjEQ_JOINT:
            yield {joint for joint in ends if joint >= 0}
        elif kind == _EQUALITY.mjEQ_TENDON:
            yield {joint for end in ends if end >= 0 for joint in _tendon_joints(model, end)}
        elif kind in (_EQUALITY.mjEQ_CONNECT, _EQUALITY.mjEQ_WELD):
            if model.eq_objtype[equality] == _OBJECT.mjOBJ_SITE:
                ends = model.site_bodyid[ends].tolist()
            yield _joints_above(model, ends[0]) ^ _joints_above(model, ends[1])


def _tendon_joints(model: mujoco.MjModel, tendon: int) -> list[int]:
    path = model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon])
    is_joint = model.wrap_type[path] == mujoco.mjtWrap.mjWRAP_JOINT
    return [int(joint) for joint in model.wrap_objid[path[is_joint]]]


def _joints_above(model: mujoco.MjModel, body: int) -> set[int]:
    joints = set[int]()
    while body:
        joints.update(np.flatnonzero(model.jnt_bodyid == body).tolist())
        body = model.body_parentid[body]
    return joints


def _side_in(name: str) -> Literal["left", "right"] | None:
    if match := _SIDE.search(name):
        return "left" if match[1].lower() == "left" else "right"
    return None
