"""The world that `dvidia serve` simulates, from a profile, a world file and a description."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.description.reader import list_arms, read_tree
from dvidia_sim.profile.cameras import Cameras
from dvidia_sim.profile.disagreements import disagreements
from dvidia_sim.profile.loader import DEFAULT_PROFILE, changed, load_profile
from dvidia_sim.profile.schema import Profile, notices_of
from dvidia_sim.ros2_control.end_effector_system import EndEffectorSystem, touch_sensor_names
from dvidia_sim.scene.protocol import Setup
from dvidia_sim.world import World
from dvidia_sim.world_file import read_world

MAX_UPRIGHT_TILT_RAD = np.radians(1)
_UR_BASES = ("base_link", "base_link_inertia")


@dataclass
class WorldPlan:
    """The arguments of a `World`, and what ROS needs to know besides. Keys are robots' names."""

    profiles: dict[str, Profile]
    tf_prefixes: dict[str, str]
    scene: str | Path | None = None
    cameras: Cameras | None = None
    world_T_scene: Floats | None = None
    gripper_prefixes: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    description: Path | None = None

    @property
    def has_cameras(self) -> bool:
        return bool(self.cameras or any(profile.cameras for profile in self.profiles.values()))

    def build(self, seed: int | None = None) -> World:
        return World(
            self.profiles,
            self.scene,
            seed,
            tf_prefixes=self.tf_prefixes,
            world_T_scene=self.world_T_scene,
            cameras=self.cameras,
        )

    def scene_setup(self, namespace: str, ground_truth: bool) -> Setup:
        """Return how the scene fits into tf. With no description, that has the bundled one."""
        if self.description is None:
            bases = (prefix + link for prefix in self.tf_prefixes.values() for link in _UR_BASES)
            return Setup(namespace, "world", tuple(bases), ground_truth)
        tree = read_tree(self.description)
        fixed = (link.name for link in tree.fixed_to(tree.root) if link.shapes)
        return Setup(namespace, tree.root.name, tuple(fixed), ground_truth)

    def summary(self, world: World) -> list[dict[str, Any]]:
        """Return what the launch files need to know of each robot, with names as on ROS."""
        robots = []
        for name, profile in self.profiles.items():
            prefix, hand_joints, touch_sensors = self.tf_prefixes[name], [], []
            if profile.end_effector:
                hand_joints = EndEffectorSystem(world.robots[name]).joint_names
                touch_sensors = touch_sensor_names(world.robots[name])
            knuckle = self.gripper_prefixes.get(name, prefix) + KNUCKLE
            robots.append(
                {
                    "name": name,
                    "tf_prefix": prefix,
                    "model": profile.arm.model,
                    "is_ur": is_ur(profile.arm),
                    "rate_hz": round(1 / profile.arm.control_period_s),
                    "xyz_m": profile.mount.xyz_m,
                    "rpy_rad": profile.mount.rpy_rad,
                    "joints": [prefix + joint for joint in profile.arm.joint_names],
                    "knuckle": knuckle if profile.gripper.enabled else None,
                    "end_effector_joints": hand_joints,
                    "touch_sensors": touch_sensors,
                }
            )
        return robots


def plan_world(
    *,
    profile: str | None = None,
    gripper: bool | None = None,
    world: Path | None = None,
    scene: str | None = None,
    description: Path | None = None,
    simulate_description: bool = False,
    tf_prefix: str = "",
) -> WorldPlan:
    """Return the world that the options of `dvidia serve` describe."""
    if simulate_description and description is None:
        raise InputError("--simulate-description", "has no description", "add --description URDF")
    if world and (profile or gripper is not None):
        remedy = "give each robot's profile in that file"
        raise InputError("--world", "cannot go with --profile or --gripper", remedy)
    changes = {} if gripper is None else {"gripper": {"enabled": gripper}}
    if world:
        plan = WorldPlan(*read_world(world))
        if description:
            plan = _with_description(plan, description, world)
    elif description and simulate_description:
        plan = _from_description(description, profile, changes)
    else:
        plan = WorldPlan({"": load_profile(profile or DEFAULT_PROFILE, **changes)}, {"": tf_prefix})
        if description:
            _take_kinematics(plan, description)
    plan.scene, plan.description = scene or plan.scene, description
    for name, each in plan.profiles.items():
        if len(plan.profiles) > 1 and not re.fullmatch(r"(?!.*__)[A-Za-z]\w*", name):
            remedy = "start its name with a letter, and put no two underscores together"
            raise InputError(f"robot {name}", "cannot be a ROS namespace", remedy)
        if description and each.description and each.description.gripper_prefix is not None:
            plan.gripper_prefixes.setdefault(name, each.description.gripper_prefix)
        plan.notices += [notice.message for notice in notices_of(each)]
    plan.notices = list(dict.fromkeys(plan.notices))  # Arms of one description share some.
    return plan


def _take_kinematics(plan: WorldPlan, description: Path) -> None:
    """Give a lone arm the description's joint origins, since those are what tf uses."""
    profile = plan.profiles[""]
    described = changed(
        profile, description={"file": description, "tf_prefix": plan.tf_prefixes[""]}
    )
    if described.arm.joint_names != profile.arm.joint_names:
        remedy = "check tf_prefix, or add --simulate-description"
        raise InputError(description, f"does not have the joints of profile {profile.name}", remedy)
    if described.description and described.description.gripper_prefix is not None:
        plan.gripper_prefixes[""] = described.description.gripper_prefix
    found = disagreements(profile.model_dump(), described.model_dump())
    plan.notices += [disagreement.sentence for disagreement in found]
    origins = described.arm.model_dump(include={"origin_xyz_m", "origin_rpy_rad"})
    source = {"origin": "datasheet", "source": "the robot description"}
    plan.profiles[""] = changed(profile, arm=origins | source)


def _from_description(description: Path, profile: str | None, changes: dict[str, Any]) -> WorldPlan:
    prefixes = _arm_prefixes(description)
    if len(prefixes) > 1:
        if profile:
            remedy = "give each arm's profile in a world file"
            raise InputError(description, f"has {len(prefixes)} arms, but one profile", remedy)
        names = {_robot_name(prefix): prefix for prefix in prefixes}
        return WorldPlan({n: _described(description, p) for n, p in names.items()}, names)

    (prefix,) = prefixes
    if profile:
        request = {"file": description, "tf_prefix": prefix}
        chosen = changed(load_profile(profile), description=request, **changes)
    else:
        chosen = changed(_described(description, prefix), **changes)
    world_T_mount = poses.from_rpy(chosen.mount.xyz_m, chosen.mount.rpy_rad)
    is_upright = poses.rotation_of(world_T_mount).as_matrix()[2, 2] > np.cos(MAX_UPRIGHT_TILT_RAD)
    return WorldPlan(
        {"": chosen}, {"": prefix}, world_T_scene=world_T_mount if is_upright else None
    )


def _with_description(plan: WorldPlan, description: Path, world: Path) -> WorldPlan:
    """Return the description's arms, each with the profile that the world has for its prefix."""
    prefixes = _arm_prefixes(description)
    tf_prefixes = dict(plan.tf_prefixes)
    if len(prefixes) == len(tf_prefixes) == 1:
        tf_prefixes = dict.fromkeys(tf_prefixes, prefixes[0])
    profiles, unmatched = {}, list(prefixes)
    for name, prefix in tf_prefixes.items():
        if prefix not in unmatched:
            remedy = f"give each robot its own tf_prefix, from {', '.join(map(repr, prefixes))}"
            cause = f"the description has no further arm with the prefix {prefix!r}"
            raise InputError(f"{world}, robot {name}", cause, remedy)
        unmatched.remove(prefix)
        request = {"file": description, "tf_prefix": prefix}
        profiles[name] = changed(plan.profiles[name], description=request)
    for prefix in unmatched:
        if (name := _robot_name(prefix)) in profiles:
            cause = f"has the name of the description's arm {prefix!r}, but another tf_prefix"
            raise InputError(f"{world}, robot {name}", cause, "rename it")
        profiles[name], tf_prefixes[name] = _described(description, prefix), prefix
    return WorldPlan(profiles, tf_prefixes, plan.scene, plan.cameras)


def _arm_prefixes(description: Path) -> list[str]:
    if not (prefixes := list(list_arms(description))):
        raise InputError(description, "has no joint that moves", "give the description of an arm")
    return prefixes


def _described(description: Path, prefix: str) -> Profile:
    """Return the profile of one arm, from the description alone."""
    request = {"file": description, "tf_prefix": prefix}
    found = load_profile(description, description=request)
    default = load_profile(DEFAULT_PROFILE)
    if found.gripper.enabled and found.arm.model == default.arm.model:
        return changed(default, description=request)  # It has its TCP between the pads.
    return changed(found, name=found.arm.model)


def _robot_name(prefix: str) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", prefix)) or "arm"
