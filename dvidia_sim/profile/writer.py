"""Writing a profile to a file that holds all its values."""

from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedSeq

from dvidia_core.io.yaml_file import write_mapping
from dvidia_sim.profile.loader import bundled_profiles, load_profile
from dvidia_sim.profile.schema import SCHEMA, Origin, Profile


def write_profile(profile: Profile, path: str | Path) -> None:
    """Write `profile` as YAML.

    The file states every value, so a later correction to a bundled profile cannot change this twin.
    It names no other file of the user's, so it can be moved.
    """
    parent = profile.arm.model if profile.arm.model in bundled_profiles() else "ur5e"
    base, values = load_profile(parent), profile.model_dump(mode="json")
    inherited, document = base.model_dump(mode="json"), {"schema": SCHEMA, "extends": parent}
    sections: dict[str, Any] = {"step_s": profile.step_s}
    for section, entries in values.items():
        if section in ("origins", "fit", "residual", "end_effector") or not isinstance(
            entries, dict
        ):
            continue
        for key, value in entries.items():
            origin = profile.origins.get(f"{section}.{key}")
            if origin is None and value == inherited[section][key]:
                continue  # No file has stated it, so it is the schema's own default.
            stated = (origin or Origin()).model_dump(mode="json", exclude_defaults=True)
            entry = {"value": _inline(value), **{k: _inline(v) for k, v in stated.items()}}
            sections.setdefault(section, {})[key] = entry if stated else entry["value"]
    for section in ("residual", "end_effector"):
        if values[section]:
            sections[section] = {key: _inline(value) for key, value in values[section].items()}
    if profile.fit:
        sections["fit"] = values["fit"]
    write_mapping(document | sections, Path(path))


def _inline(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    (sequence := CommentedSeq(map(_inline, value))).fa.set_flow_style()
    return sequence
