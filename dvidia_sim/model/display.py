"""Copies of a world's model with meshes and lights. They are posed, but never stepped."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.model.assembly import world_spec
from dvidia_sim.model.geoms import COLLISION_GROUP, VISUAL_GROUP
from dvidia_sim.model.scenes import PREFIX, SceneEdit
from dvidia_sim.profile.schema import Profile

KEY_DIRECTION = np.array([-0.25, 0.25, -1.0])
_FILL_DIRECTIONS = ((1.0, 0.4, -0.5), (-0.7, -0.8, -0.5))
_SHADOW_M, _LAMP_M = 1.5, 3.0  # around the robots, and above them
_SUN = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL


class Source(NamedTuple):
    """What a world's model is built from."""

    profiles: Mapping[str, Profile]
    scene: str | Path | None
    world_T_scene: Floats | None
    edit_scene: SceneEdit | None = None

    def spec(self, *, visual: bool = False) -> mujoco.MjSpec:
        return world_spec(
            self.profiles,
            self.scene,
            visual=visual,
            world_T_scene=self.world_T_scene,
            edit_scene=self.edit_scene,
        )


class Configuration(NamedTuple):
    """Where everything in a world is at one instant, with any fixed body that was moved."""

    qpos: Floats
    mocap_pos: Floats
    mocap_quat: Floats
    body_pos: Floats
    body_quat: Floats

    @classmethod
    def of(cls, data: mujoco.MjData) -> "Configuration":
        return cls(*(array.copy() for array in _arrays_of(data)))

    def apply(self, data: mujoco.MjData) -> None:
        for array, values in zip(_arrays_of(data), self, strict=True):
            array[:] = values
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_flex):
            stage(data.model, data)
        mujoco.mj_tendon(data.model, data)


def _arrays_of(data: mujoco.MjData) -> tuple[Floats, ...]:
    return data.qpos, data.mocap_pos, data.mocap_quat, data.model.body_pos, data.model.body_quat


def display_spec(source: Source, *, visual: bool = True) -> mujoco.MjSpec:
    """Return the world with its visual meshes, which its own model leaves out to load faster."""
    spec = source.spec(visual=visual)
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=(1, 1, 1),
        rgb2=(0.86, 0.88, 0.92),
        width=64,
        height=64,
    )
    return spec


def add_key_light(spec: mujoco.MjSpec) -> mujoco.MjsLight:
    return spec.worldbody.add_light(name="key", type=_SUN, dir=KEY_DIRECTION, diffuse=(0.45,) * 3)


def camera_spec(source: Source, *, plain: bool = False) -> mujoco.MjSpec:
    """Return the world as cameras see it. No light moves with a camera, as a viewer's does."""
    spec = display_spec(source, visual=not plain)
    headlight, quality = spec.visual.headlight, spec.visual.quality
    headlight.ambient, headlight.diffuse, headlight.specular = (0.35,) * 3, (0,) * 3, (0,) * 3
    if not spec.lights:
        centre_m = np.mean([profile.mount.xyz_m for profile in source.profiles.values()], axis=0)
        key = add_key_light(spec)
        key.pos, key.specular = centre_m - _LAMP_M * KEY_DIRECTION, (0.05,) * 3
        for direction in _FILL_DIRECTIONS:
            colours = {"diffuse": (0.22,) * 3, "specular": (0,) * 3}
            spec.worldbody.add_light(type=_SUN, dir=direction, castshadow=False, **colours)
        spec.stat.extent, quality.shadowsize = _SHADOW_M, 2048
    if plain:
        make_plain(spec)
    quality.offsamples = 0  # Multisampling would take each depth from beside the pixel's centre.
    return spec


def make_plain(spec: mujoco.MjSpec) -> None:
    """Make a world without visual meshes quick to draw: by its collision shapes, with no shadow."""
    for light in spec.lights:
        light.castshadow = False
    for geom in spec.geoms:
        if geom.group == COLLISION_GROUP and not geom.parent.name.startswith(PREFIX):
            geom.group = VISUAL_GROUP
    quality = spec.visual.quality
    quality.shadowsize, quality.offsamples, quality.numslices, quality.numstacks = 0, 0, 12, 6
