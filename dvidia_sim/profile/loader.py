"""Profiles from YAML files, each of which may extend another."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dvidia_core.config import Section
from dvidia_core.errors import InputError
from dvidia_core.io.yaml_file import pop_schema, read_mapping, validated
from dvidia_hw.ur.types import UR_TYPES
from dvidia_sim.description.reader import SUFFIXES
from dvidia_sim.profile.described import with_description
from dvidia_sim.profile.layers import GRAVITY_M_S2 as GRAVITY_M_S2
from dvidia_sim.profile.layers import Values, overlay
from dvidia_sim.profile.layers import presets as presets
from dvidia_sim.profile.schema import SCHEMA, SCHEMA_V1, Profile

DEFAULT_PROFILE = "ur5e_2f85"
_BUNDLED = Path(__file__).parent / "bundled"
_V1_VALUES = _BUNDLED / "v1"
_KEYS_AFTER_V1 = ("servo.rotor_feedforward", "servo.friction_feedforward", "servoj.interpolates")


def bundled_profiles() -> list[str]:
    """Return the names of the bundled profiles. Not all of them are UR arms."""
    return sorted(path.stem for path in _BUNDLED.glob("[!_]*.yaml"))


def ur_profiles() -> list[str]:
    """Return the names of the bundled profiles of UR arms."""
    return sorted([*UR_TYPES, DEFAULT_PROFILE])


def load_profile(name_or_path: str | Path = DEFAULT_PROFILE, **changes: Any) -> Profile:
    """Load a profile.

    Args:
        name_or_path: A bundled name such as `ur5e`, a profile's YAML file, or a robot description
            (URDF, xacro or MJCF).
        **changes: Sections that act as a file which extends the profile, such as
            `payload={"mass_kg": 2}` or `description="cell.urdf"`.

    Returns:
        The validated profile.

    Raises:
        InputError: A file is missing or unreadable, or a value is not allowed.
    """
    path = _locate(str(name_or_path), Path())
    if path.suffix.lower() in SUFFIXES and isinstance(changes.get("description", {}), Mapping):
        # This is one layer, since a xacro may need its arguments before it can be read at all.
        description = {"file": path, **changes.get("description", {})}
        layer = {"name": _name_of(path), **changes, "description": description}
        values = _extend({"origins": {}}, layer, name_or_path)
    else:
        values = _extend(_read(path, ()), changes, name_or_path)
    return validated(Profile, values, name_or_path)


def as_profile(profile: Profile | str | Path) -> Profile:
    """Return `profile`, loading it first if it is a bundled name or a path."""
    return profile if isinstance(profile, Profile) else load_profile(profile)


def changed(profile: Profile, **changes: Any) -> Profile:
    """Return a copy of a profile with some values replaced.

    Args:
        profile: The profile to start from.
        **changes: Sections that act as a file which extends it, as for `load_profile`.

    Returns:
        The validated profile.

    Raises:
        InputError: A key is unknown, or a value is not allowed.
    """
    values = _extend(before := profile.model_dump(), changes, profile.name)
    if values["arm"] is before["arm"]:  # The other sections then keep their sizes, and stay valid.
        values |= {
            name: section
            for name, section in profile
            if isinstance(section, Section) and values[name] is before[name]
        }
    return validated(Profile, values, profile.name)


def _locate(name: str, folder: Path) -> Path:
    if name in bundled_profiles():
        return _BUNDLED / f"{name}.yaml"
    if not (path := folder / Path(name).expanduser()).is_file():
        remedy = f"give a YAML file or a bundled name: {', '.join(bundled_profiles())}"
        raise InputError(path, "no such profile", remedy)
    return path


def _name_of(description: Path) -> str:
    return description.stem.removesuffix(".urdf")


def _read(path: Path, extended_by: tuple[Path, ...], for_v1: bool = False) -> Values:
    """Return the values of a file and of those that it extends.

    A version 1 file holds only what differs from its bundled profile. To stay the same twin, it
    gets that profile as it was then. `for_v1` says that such a file extends this one.
    """
    base: Values = {"origins": {}}
    if path.suffix.lower() in SUFFIXES:
        return _extend(base, {"name": _name_of(path), "description": path}, path)
    if path.resolve() in extended_by:
        raise InputError(path, "extends itself", "end the chain at a bundled profile")
    document = read_mapping(path)
    schema = pop_schema(document, path, SCHEMA_V1, SCHEMA)
    is_v1 = schema == SCHEMA_V1 if schema else for_v1 or _rests_on_v1(document)
    if (parent := document.pop("extends", None)) is not None:
        parent_path = _locate(str(parent), path.parent)
        base = _read(parent_path, (*extended_by, path.resolve()), is_v1)
        if is_v1 and parent_path.parent == _BUNDLED:
            base = _as_in_v1(base)
    elif not ("arm" in document or document.get("description")) and path.parent != _BUNDLED:
        remedy = "start it with a line such as `extends: ur5e` or `description: arm.urdf`"
        raise InputError(path, "describes no arm", remedy)
    return _extend(base, {"name": path.stem, **document}, path, path.parent)


def _extend(
    base: Values, layer: Mapping[str, Any], source: object, folder: Path = Path()
) -> Values:
    """Return `base` with the layer's description over it, and the layer's own values over that."""
    description = layer.get("description")
    is_pinned = isinstance(description, Mapping) and "shapes" in description
    if description is not None and not is_pinned:
        base = with_description(base, layer, source, folder, _bundled_values)
        layer = {section: entries for section, entries in layer.items() if section != "description"}
    return overlay(base, layer, source, folder)


def _bundled_values(name: str) -> Values:
    return _read(_BUNDLED / f"{name}.yaml", ())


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


def _as_in_v1(bundled: Values) -> Values:
    path = _V1_VALUES / f"{bundled['arm'].get('model')}.yaml"
    values = overlay(bundled, read_mapping(path) if path.is_file() else {}, path)
    for later in _KEYS_AFTER_V1:
        section, key = later.split(".")
        values[section] = {name: value for name, value in values[section].items() if name != key}
        values["origins"].pop(later, None)
    return values
