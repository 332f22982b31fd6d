"""The cell in a bundle: writing its robots, task and scene, and opening them to run."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from dvidia_core.errors import InputError
from dvidia_core.io.yaml_file import write_mapping
from dvidia_sim import world_file
from dvidia_sim.description.mjcf_file import files_of
from dvidia_sim.model.embodiment import embodiment_of
from dvidia_sim.model.scenes import bundled_scenes, scene_path
from dvidia_sim.profile.loader import load_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.profile.writer import write_profile
from dvidia_sim.tasks.loader import CLAIMED
from dvidia_sim.tasks.policies import PolicyFile
from dvidia_sim.tasks.python_files import PythonFile, read_python
from dvidia_sim.tasks.task_cell import TaskCell, cell_of, profiles_sha256
from dvidia_sim.world_file import WorldFile
from dvidia_skills.bundles.manifest import DECISION, Manifest
from dvidia_skills.bundles.verifier import Verification, verify
from dvidia_skills.gates.outputs import read_decision

GUARDS, PLAYBOOK, _WORLD = "guards.yaml", "playbook.yaml", "twin/world.yaml"


class OpenBundle(NamedTuple):
    verification: Verification
    cell: TaskCell
    policy: PolicyFile


def copy_python(file: PythonFile, folder: Path) -> dict[str, str]:
    """Copy a policy or a task with its `FILES`, and return its entry for the manifest."""
    _copy((file.path.name, *file.files), file.path.parent, folder / file.kind)
    return {"file": f"{file.kind}/{file.path.name}", "entry": file.entry, "sha256": file.sha256}


def copy_scene(scene: str | Path, folder: Path) -> str:
    """Copy a scene with all that it uses, and return its name. A bundled one is only named."""
    if str(scene) in bundled_scenes():
        return str(scene)
    return f"scene/{_copy_mjcf(scene_path(scene), folder / 'scene')}"


def _copy_mjcf(path: Path, folder: Path) -> str:
    """Copy an MJCF file with all that it uses, and return its name in the folder."""
    path = Path(os.path.normpath(path.absolute()))
    files = files_of(path)
    root = Path(os.path.commonpath([file.parent for file in files]))
    _copy((file.relative_to(root) for file in files), root, folder)
    for file in files_of(folder / path.relative_to(root)):
        if not file.is_relative_to(os.path.normpath(folder.absolute())):
            raise InputError(path, f"names {file} by an absolute path", "make that relative")
    return path.relative_to(root).as_posix()


def _write_with_hand(profile: Profile, path: Path) -> None:
    if hand := profile.end_effector:
        name = _copy_mjcf(Path(hand.file), folder := path.with_name(f"{path.stem}_hand"))
        hand = hand.model_copy(update={"file": f"{folder.name}/{name}"})
    write_profile(profile.model_copy(update={"end_effector": hand}), path)


def write_robots(robots: WorldFile, folder: Path) -> str:
    """Write the profiles, and a world file if one is needed. Return the name to load."""
    if [*robots.profiles] == [""]:
        name = f"twin/{Path(robots.profiles[''].name).name}.yaml"
        _write_with_hand(robots.profiles[""], folder / name)
        return name
    listed: dict[str, Any] = {}
    for name, profile in robots.profiles.items():
        file = f"robots/{name}/{Path(profile.name).name}.yaml"  # Its name is in its hash.
        _write_with_hand(profile, folder / "twin" / file)
        listed[name] = {"profile": file, "tf_prefix": robots.tf_prefixes[name]}
    cameras = {
        name: camera.model_dump(mode="json", exclude_unset=True)
        for name, camera in (robots.cameras or {}).items()
    }
    write_mapping(
        {"schema": world_file.SCHEMA, "robots": listed, "cameras": cameras}, folder / _WORLD
    )
    return _WORLD


def robots_in(folder: Path, manifest: Manifest) -> WorldFile:
    """Read the robots that a bundle was gated with. The first release did not name their file."""
    name = manifest.robots or next((n for n in manifest.files if n.startswith("twin/")), "twin")
    if name == _WORLD:
        return world_file.read_world(folder / name)
    return WorldFile({"": load_profile(folder / name)}, {"": ""}, None)


def open_bundle(
    folder: Path, robots: WorldFile | None, scene: str | None, sha256: str | None
) -> OpenBundle:
    """Verify a bundle, and only then run its task's file. By default the robots are its own."""
    verification = verify(folder, robots and embodiment_of(robots.profiles), sha256)
    if verification.refusals:
        cause = f"is refused: {'; '.join(verification.refusals)}"
        raise InputError(
            folder, cause, "nothing was run; get an unchanged bundle that is for this robot"
        )
    manifest = verification.manifest
    task = manifest.task
    if stored := manifest.task_file:
        task = f"{folder / stored.file}:{stored.entry}"
    elif task not in CLAIMED:
        raise InputError(folder, f"does not hold its task {task}", "create it again")
    if not scene and manifest.scene and manifest.scene not in bundled_scenes():
        scene = str(folder / manifest.scene)
    if not scene and manifest.lacks_scene:
        raise InputError(folder, "does not hold the scene that it was swept in", "give --scene")
    if robots is None:
        robots, gated = robots_in(folder, manifest), read_decision(folder / DECISION)
        if profiles_sha256(robots.profiles) != gated["profile_sha256"]:
            cause = "has a robot whose meshes have changed since the gate"
            raise InputError(folder, cause, "restore them, or give the robot with --profile")
    cell = cell_of(task, world=robots, scene=scene or manifest.scene)
    stated = manifest.policy
    policy = PolicyFile(
        stated.name, read_python("policy", (folder / stated.file).absolute(), stated.entry)
    )
    return OpenBundle(verification, cell.for_policy(policy), policy)


def _copy(names: Iterable[str | Path], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
