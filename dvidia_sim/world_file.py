"""World files, which place robots in a scene."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from dvidia_core.config import Section, Text, Vector
from dvidia_core.errors import InputError
from dvidia_core.io.yaml_file import read_versioned, validated, write_mapping
from dvidia_sim.cameras.mounts import mounted_cameras
from dvidia_sim.description.reader import SUFFIXES, list_arms
from dvidia_sim.description.tree import MAX_ANGLE_RAD
from dvidia_sim.model.membership import MAX_ROBOTS, fitted_together
from dvidia_sim.model.scenes import bundled_scenes, scene_path
from dvidia_sim.profile.cameras import Cameras, overlay_cameras
from dvidia_sim.profile.loader import bundled_profiles, changed, load_profile
from dvidia_sim.profile.schema import Place, Profile
from dvidia_sim.profile.writer import write_profile
from dvidia_sim.world import World

SCHEMA = "dvidia.world/v1"


class _Entry(Section):
    profile: Text
    xyz_m: tuple[Place, Place, Place] | None = None  # With none, the profile's mount stands.
    rpy_rad: Vector | None = None
    tf_prefix: Annotated[str, Field(max_length=100)] | None = None


class _File(Section):
    robots: dict[Any, Any]
    scene: Text | None = None
    cameras: Cameras = Field(default={})


class WorldFile(NamedTuple):
    """What a world file says, for those who need no simulation of it."""

    profiles: dict[str, Profile]
    tf_prefixes: dict[str, str]
    scene: str | Path | None
    cameras: Cameras | None = None

    def build(self, seed: int | None = None) -> World:
        return World(
            self.profiles, self.scene, seed, tf_prefixes=self.tf_prefixes, cameras=self.cameras
        )


def load_world(path: str | Path, seed: int | None = None) -> World:
    """Load a world file.

    Args:
        path: A YAML file with `robots` and perhaps a `scene` and `cameras`. Its own paths are
            relative to it.
        seed: Of the sensors' noise. Without one, they add no noise, rounding or dropouts.

    Returns:
        The world, with each robot at home.

    Raises:
        InputError: The file, or one that it names, cannot be used.
    """
    return read_world(path).build(seed)


def read_world(path: str | Path) -> WorldFile:
    path = Path(path).expanduser()
    document = read_versioned(path, SCHEMA)
    document["cameras"] = overlay_cameras({}, document.get("cameras"), path, path.parent)
    given = validated(_File, document, path)
    if not 0 < len(given.robots) <= MAX_ROBOTS:
        raise InputError(path, f"has {len(given.robots)} robots", f"list 1 to {MAX_ROBOTS}")
    profiles, prefixes = {}, dict[str, str]()
    for name, values in ((str(key), value) for key, value in given.robots.items()):
        where = f"{path}, robot {name}"
        if not isinstance(values, dict):
            raise InputError(where, "is not a mapping", "write it like {profile: ur5e}")
        entry = validated(_Entry, values, where)
        if any(abs(angle) > MAX_ANGLE_RAD for angle in entry.rpy_rad or ()):
            raise InputError(f"{where}, rpy_rad", "is over two turns", "write radians, not degrees")
        try:
            profiles[name] = _placed(entry, path.parent)
        except InputError as error:
            raise InputError(f"{where}, profile {error.where}", error.cause, error.remedy) from None
        usual = f"{name}_" if len(given.robots) > 1 else ""
        prefixes[name] = usual if entry.tf_prefix is None else entry.tf_prefix
    scene: str | Path | None = given.scene
    if scene is not None and scene not in bundled_scenes():
        scene = scene_path(path.parent / Path(scene).expanduser())
    try:
        mounted_cameras(profiles, prefixes, given.cameras)
        return WorldFile(fitted_together(profiles), prefixes, scene, given.cameras)
    except InputError as error:
        raise InputError(f"{path}, {error.where}", error.cause, error.remedy) from None


def write_world(world: WorldFile, path: Path) -> None:
    """Write a world file, and each robot's profile beside it."""
    robots: dict[str, dict[str, str]] = {}
    for name, profile in world.profiles.items():
        write_profile(profile, own := path.with_name(f"{path.stem}_{len(robots)}.yaml"))
        robots[name or "robot"] = {"profile": own.name, "tf_prefix": world.tf_prefixes[name]}
    document: dict[str, Any] = {"schema": SCHEMA, "robots": robots}
    if world.scene is not None:
        is_bundled = world.scene in bundled_scenes()
        document["scene"] = str(world.scene if is_bundled else scene_path(world.scene).absolute())
    if world.cameras:
        cameras = world.cameras.items()
        document["cameras"] = {n: c.model_dump(mode="json", exclude_unset=True) for n, c in cameras}
    write_mapping(document, path)


def _placed(entry: _Entry, folder: Path) -> Profile:
    is_bundled = entry.profile in bundled_profiles()
    path = folder / Path(entry.profile).expanduser()
    changes = {}
    if entry.tf_prefix and path.suffix.lower() in SUFFIXES and entry.tf_prefix in list_arms(path):
        changes["description"] = {"tf_prefix": entry.tf_prefix}  # It is one arm of that cell.
    profile = load_profile(entry.profile if is_bundled else path, **changes)
    mount = entry.model_dump(include={"xyz_m", "rpy_rad"}, exclude_none=True)
    return changed(profile, mount=mount) if mount else profile
