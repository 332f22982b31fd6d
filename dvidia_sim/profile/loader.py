"""Profiles from YAML files, each of which may extend another."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dvidia_core import poses
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import pop_schema, read_mapping, validated
from dvidia_hw.ur.joints import JOINTS
from dvidia_hw.ur.layout import ur_layout
from dvidia_sim.profile.schema import SCHEMA, SCHEMA_V1, Mount, Origin, Profile

DEFAULT_PROFILE = "ur5e_2f85"
GRAVITY_M_S2 = 9.81
_BUNDLED = Path(__file__).parent / "bundled"
_PRESETS = _BUNDLED / "presets"
_V1_VALUES = _BUNDLED / "v1"
_ORIGIN_KEYS = tuple(Origin.model_fields)


def bundled_profiles() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("[!_]*.yaml"))


def presets() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def load_profile(name_or_path: str | Path = DEFAULT_PROFILE, **changes: Any) -> Profile:
    """Load a bundled profile or a file. Keyword arguments act as a file that extends it."""
    path = _locate(str(name_or_path), Path())
    values = _overlay(_read(path, ()), changes, name_or_path)
    return validated(Profile, values, name_or_path)


def as_profile(profile: Profile | str | Path) -> Profile:
    """Return `profile`, loading it first if it is a bundled name or a path."""
    return profile if isinstance(profile, Profile) else load_profile(profile)


def changed(profile: Profile, **changes: Any) -> Profile:
    """`profile` with some values replaced, as by a file that extends it."""
    return validated(Profile, _overlay(profile.model_dump(), changes, profile.name), profile.name)


def _locate(name: str, folder: Path) -> Path:
    if name in bundled_profiles():
        return _BUNDLED / f"{name}.yaml"
    if not (path := folder / Path(name).expanduser()).is_file():
        remedy = f"give a YAML file or a bundled name: {', '.join(bundled_profiles())}"
        raise InputError(path, "no such profile", remedy)
    return path


def _read(path: Path, extended_by: tuple[Path, ...], for_v1: bool = False) -> dict[str, Any]:
    """Return the values of a file and of those that it extends.

    A version 1 file holds only what differs from its bundled profile. To stay the same twin, it
    gets that profile as it was then. `for_v1` says that such a file extends this one.
    """
    if path.resolve() in extended_by:
        raise InputError(path, "extends itself", "end the chain at a bundled profile")
    document = read_mapping(path)
    schema = pop_schema(document, path, SCHEMA_V1, SCHEMA)
    is_v1 = schema == SCHEMA_V1 if schema else for_v1 or _rests_on_v1(document)
    base: dict[str, Any] = {"origins": {}}
    if (parent := document.pop("extends", None)) is not None:
        parent_path = _locate(str(parent), path.parent)
        base = _read(parent_path, (*extended_by, path.resolve()), is_v1)
        if is_v1 and parent_path.parent == _BUNDLED:
            base = _as_in_v1(base)
    elif "arm" not in document and path.parent != _BUNDLED:
        raise InputError(path, "describes no arm", "start it with a line such as `extends: ur5e`")
    return _overlay(base, {"name": path.stem, **document}, path, path.parent)


def _rests_on_v1(document: dict[str, Any]) -> bool:
    """Return whether a file with no schema has values that today's bundled ones would change."""
    arm = document.get("arm")
    has_inertias = isinstance(arm, Mapping) and "inertia_kgm2" in arm
    is_in_old_axes = has_inertias and "inertia_rpy_rad" not in document["arm"]
    return is_in_old_axes or _has_fitted_values(document)


def _has_fitted_values(entry: object) -> bool:
    if not isinstance(entry, Mapping):
        return False
    return entry.get("origin") == "fitted" or any(map(_has_fitted_values, entry.values()))


def _as_in_v1(bundled: dict[str, Any]) -> dict[str, Any]:
    path = _V1_VALUES / f"{bundled['arm'].get('model')}.yaml"
    return _overlay(bundled, read_mapping(path), path) if path.is_file() else bundled


def _overlay(
    base: dict[str, Any], layer: Mapping[str, Any], source: object, folder: Path = Path()
) -> dict[str, Any]:
    """Return `base` with the values of `layer`, which names its files relative to `folder`.

    The layer's `origin` and `source` keys move to `origins`.
    """
    if (preset := layer.get("preset")) is not None:
        if preset not in presets():
            raise InputError(f"{source}, preset", "is unknown", suggest(str(preset), presets()))
        base = _overlay(base, read_mapping(_PRESETS / f"{preset}.yaml"), preset)
    merged = {**base, "origins": dict(base["origins"])}
    for section, entries in layer.items():
        if section == "preset":
            continue
        if section == "origins":
            raise InputError(f"{source}, origins", "is no key of a file", "put `origin` by a value")
        if section == "residual":  # It is only ever replaced whole.
            merged[section] = entries
            continue
        if section == "end_effector":
            merged[section] = _end_effector(base.get(section), entries, folder)
            continue
        if entries is None and isinstance(base.get(section), Mapping):
            continue  # A heading whose lines are all commented out.
        if section == "fit" or not isinstance(entries, Mapping):
            merged[section] = entries
            continue
        inherited = base.get(section)
        merged[section] = dict(inherited) if isinstance(inherited, Mapping) else {}
        for key, value in entries.items():
            if key in _ORIGIN_KEYS:
                continue
            where = f"{source}, {section}.{key}"
            if isinstance(value, Mapping) and "value" in value:
                stated = {name: entry for name, entry in value.items() if name != "value"}
                value = value["value"]
            else:
                stated = {name: entries[name] for name in _ORIGIN_KEYS if name in entries}
            if isinstance(value, Mapping):
                value = _by_joint(merged[section].get(key), value, where)
            merged[section][key] = value
            merged["origins"][f"{section}.{key}"] = validated(Origin, stated, where)
    mount = layer.get("mount")
    if isinstance(mount, Mapping) and "rpy_rad" in mount and "gravity_base_m_s2" not in mount:
        merged["mount"]["gravity_base_m_s2"] = _gravity_base_m_s2(merged, source)
        merged["origins"]["mount.gravity_base_m_s2"] = merged["origins"]["mount.rpy_rad"]
    return merged


def _end_effector(inherited: Any, entries: Any, folder: Path) -> Any:
    """Return an `end_effector` section with an absolute path. It may be given as just a file."""
    if isinstance(entries, str | Path):
        entries = {"file": entries}
    if not isinstance(entries, Mapping):
        return entries
    if isinstance(file := entries.get("file"), str | Path):
        return {**entries, "file": str((folder / Path(file).expanduser()).absolute())}
    return {**(inherited or {}), **entries}


def _gravity_base_m_s2(values: dict[str, Any], source: object) -> list[float]:
    """Return the world's gravity in the axes of `base`, for the mount's orientation."""
    given = {"gravity_base_m_s2": (0, 0, 0), "rpy_rad": values["mount"]["rpy_rad"]}
    mount = validated(Mount, given, f"{source}, mount")
    base_rpy_rad = (ur_layout(True) | values.get("arm", {}))["base_rpy_rad"]
    world_R_mount, mount_R_base = poses.matrices_from_rpy((mount.rpy_rad, tuple(base_rpy_rad)))
    return [*map(float, (-GRAVITY_M_S2 * (world_R_mount @ mount_R_base)[2]).round(12) + 0.0)]


def _by_joint(inherited: Any, named: Mapping[str, Any], where: str) -> list[Any]:
    """A per-joint value in which only the `named` joints change."""
    for name in named:
        if name not in JOINTS:
            raise InputError(where, f"unknown joint {name}", suggest(str(name), [*JOINTS, "value"]))
    if not isinstance(inherited, list | tuple):
        inherited = [inherited] * len(JOINTS)
    return [named.get(joint, old) for joint, old in zip(JOINTS, inherited, strict=False)]
