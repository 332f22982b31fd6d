"""Laying the values of one profile file over those that it extends."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dvidia_core import poses
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import read_mapping, validated
from dvidia_hw.ur.joints import JOINTS
from dvidia_hw.ur.layout import ur_layout
from dvidia_sim.description.packages import portable_name
from dvidia_sim.profile.cameras import overlay_cameras
from dvidia_sim.profile.schema import Mount, Origin

GRAVITY_M_S2 = 9.81
# These hold no values with origins, and a layer replaces them whole.
WHOLE_SECTIONS = ("fit", "residual", "description")
_PRESETS = Path(__file__).parent / "bundled" / "presets"
_ORIGIN_KEYS = tuple(Origin.model_fields)

# A profile before validation: its sections, and `origins` by `section.key`.
Values = dict[str, Any]


def presets() -> list[str]:
    """Return the names that the key `preset` takes."""
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def overlay(
    base: Values, layer: Mapping[str, Any], source: object, folder: Path = Path()
) -> Values:
    """Return `base` with the values of `layer`, which names its files relative to `folder`.

    The layer's `origin` and `source` keys move to `origins`. Errors name the layer as `source`.
    """
    if (preset := layer.get("preset")) is not None:
        if preset not in presets():
            raise InputError(f"{source}, preset", "is unknown", suggest(str(preset), presets()))
        base = overlay(base, read_mapping(_PRESETS / f"{preset}.yaml"), preset)
    if "origins" in layer:
        raise InputError(
            f"{source}, origins", "is not a key of a profile file", "put `origin` beside a value"
        )

    merged = {**base, "origins": dict(base["origins"])}
    joint_names = _joint_names(base, layer)
    for section, entries in layer.items():
        if section == "preset":
            continue
        if section == "end_effector":
            merged[section] = _end_effector(base.get(section), entries, folder)
        elif section == "cameras":
            merged[section] = overlay_cameras(base.get(section, {}), entries, source, folder)
        elif section in WHOLE_SECTIONS:
            merged[section] = entries
        elif isinstance(entries, Mapping):
            _overlay_section(merged, section, entries, joint_names, source)
        elif entries is not None or not isinstance(base.get(section), Mapping):
            merged[section] = entries  # None would be a heading with its lines commented out.

    if isinstance(layer.get("tool"), Mapping):
        mesh = merged["tool"].get("mesh")
        if isinstance(mesh, str | Path):
            merged["tool"]["mesh"] = portable_name(str(mesh), folder)
    mount = layer.get("mount")
    if isinstance(mount, Mapping) and "rpy_rad" in mount and "gravity_base_m_s2" not in mount:
        merged["mount"]["gravity_base_m_s2"] = _gravity_base_m_s2(merged, source)
        merged["origins"]["mount.gravity_base_m_s2"] = merged["origins"]["mount.rpy_rad"]
    return merged


def _overlay_section(
    merged: Values,
    section: str,
    entries: Mapping[str, Any],
    joint_names: Sequence[str],
    source: object,
) -> None:
    inherited = merged.get(section)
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
            value = _by_joint(merged[section].get(key), value, joint_names, where)
        merged[section][key] = value
        merged["origins"][f"{section}.{key}"] = validated(Origin, stated, where)


def _joint_names(*layers: Mapping[str, Any]) -> Sequence[str]:
    """Return the joint names that the last layer to have any states. By default they are a UR's."""
    for layer in reversed(layers):
        arm = layer.get("arm")
        names = arm.get("joint_names") if isinstance(arm, Mapping) else None
        if isinstance(names, Mapping):
            names = names.get("value")
        if isinstance(names, list | tuple):
            return [str(name) for name in names]
    return JOINTS


def _by_joint(
    inherited: Any, named: Mapping[Any, Any], joint_names: Sequence[str], where: str
) -> list[Any]:
    """Return a per-joint value in which only the `named` joints change."""
    named = {str(name): value for name, value in named.items()}  # YAML reads `1:` as a number.
    for name in named:
        if name not in joint_names:
            raise InputError(where, f"unknown joint {name}", suggest(name, [*joint_names, "value"]))
    if not isinstance(inherited, list | tuple):
        inherited = [inherited] * len(joint_names)
    return [named.get(joint, old) for joint, old in zip(joint_names, inherited, strict=False)]


def _end_effector(inherited: Any, entries: Any, folder: Path) -> Any:
    """Return an `end_effector` section with an absolute path. It may be given as just a file."""
    if isinstance(entries, str | Path):
        entries = {"file": entries}
    if not isinstance(entries, Mapping):
        return entries
    if isinstance(file := entries.get("file"), str | Path):
        return {**entries, "file": str((folder / Path(file).expanduser()).absolute())}
    return {**(inherited or {}), **entries}


def _gravity_base_m_s2(values: Values, source: object) -> list[float]:
    """Return the world's gravity in the axes of `base`, for the mount's orientation."""

    def checked_rpy_rad(rpy_rad: Any, where: str) -> tuple[float, float, float]:
        given = {"gravity_base_m_s2": (0, 0, 0), "rpy_rad": rpy_rad}
        return validated(Mount, given, f"{source}, {where}").rpy_rad

    arm = values["arm"] if isinstance(values.get("arm"), dict) else {}
    mount_rpy_rad = checked_rpy_rad(values["mount"]["rpy_rad"], "mount")
    base_rpy_rad = checked_rpy_rad((ur_layout(True) | arm)["base_rpy_rad"], "arm.base_rpy_rad")
    world_R_mount, mount_R_base = poses.matrices_from_rpy((mount_rpy_rad, base_rpy_rad))
    return [*map(float, (-GRAVITY_M_S2 * (world_R_mount @ mount_R_base)[2]).round(12) + 0.0)]
