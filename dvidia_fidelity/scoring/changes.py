"""Two scores side by side: of two profiles on one recording, or of one robot on two days."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.traces.trace import Notice
from dvidia_fidelity.report.document import Page, Report
from dvidia_fidelity.report.findings import TIE, error_name, listed
from dvidia_fidelity.report.panels import REAL, SIM, Figure, bars
from dvidia_fidelity.report.schema import Level, Message, NextStep, Verdict, message_of
from dvidia_fidelity.report.score_page import title_of
from dvidia_fidelity.report.tables import Column, Row, Table
from dvidia_fidelity.report.units import percentage, quantity
from dvidia_fidelity.scoring.joints import SLIDE

SCHEMA = "dvidia.comparison/v1"
_TINY = 1e-12  # An error below this is rounding.
_SIDES = ("before", "after")
_PARTS = {"moving": "In motion", "pooled": "The whole run, rest included"}
_FIRST_UNITS = {"position": "rad", "current": "A"}  # Reports with no units are all of a UR.


class NamedScore(NamedTuple):
    """What a comparison needs of a score."""

    about: dict[str, Any]
    units: dict[str, str]
    errors: dict[str, dict[str, float]]  # RMS, for "moving" and for "pooled"
    joints: dict[str, dict[str, float]]  # the RMS errors of the pooled joints, with rest
    level: str | None  # of its own verdict
    causes: list[Message]
    next_step: NextStep | None

    @classmethod
    def of(cls, name: str, data: Mapping[str, Any]) -> "NamedScore":
        """Take it from the data of a report, which any release may have written."""
        evidence = data["evidence"]
        units = data["units"]["pooled"] if "units" in data else _FIRST_UNITS
        about = {
            "name": name,
            "recording": str(data["real"]),
            "duration_s": float(data["duration_s"]),
            **{key: evidence[key] for key in ("arm", "profile", "profile_sha256", "synthetic")},
            "relation": evidence.get("relation"),
        }
        tcp = data["tcp"] and data["tcp"]["from_joints"]["translation"]
        errors = {"pooled": _rmse(data["pooled"] | {"tcp": tcp}), "moving": {}}
        if "moving" in data:
            errors["moving"] = _rmse(data["moving"] | {"tcp": data["motion"]["tcp"]})
        joints = {
            joint: _rmse(blocks)
            for joint, blocks in data["joints"].items()
            if "units" not in data or data["units"]["joints"][joint] == units
        }
        verdict = data.get("verdict", {"level": None, "causes": [], "next_step": None})
        causes = [Message(code=c["code"], message=str(c["message"])) for c in verdict["causes"]]
        if step := verdict["next_step"]:
            step = NextStep(reason=str(step["reason"]), command=str(step["command"]))
        slides = data.get("units", {}).get(f"pooled{SLIDE}", {})
        for part, own in errors.items():
            own |= {name + SLIDE: rmse for name, rmse in _rmse(data.get(part + SLIDE, {})).items()}
        units = {**units, **{name + SLIDE: unit for name, unit in slides.items()}, "tcp": "m"}
        return cls(about, units, errors, joints, verdict["level"], causes, step)


def _rmse(blocks: Mapping[str, Any]) -> dict[str, float]:
    found = {name: block for name, block in blocks.items() if block and name != "velocity"}
    return {name: float(block["rmse"]) for name, block in found.items()}


def compare_scores(before: NamedScore, after: NamedScore) -> Report[dict[str, Any]]:
    """Return a report of what has changed from one score to the other."""
    is_one_run = before.about["recording"] == after.about["recording"]
    is_one_arm = is_one_run or before.about["arm"] == after.about["arm"]
    if not is_one_arm or before.joints.keys() != after.joints.keys():
        cause = f"is of another arm than {before.about['name']}"
        raise InputError(after.about["name"], cause, "compare two scores of one arm")
    part = "moving" if before.errors["moving"] and after.errors["moving"] else "pooled"
    errors = {
        name: {"unit": before.units[name], "before": rmse, "after": after.errors[part][name]}
        for name, rmse in before.errors[part].items()
        if name in after.errors[part]
    }
    if not errors:
        cause = f"and {before.about['name']} have no signal in common"
        raise InputError(after.about["name"], cause, "score both in the same way")
    data = {
        "schema": SCHEMA,
        "before": before.about,
        "after": after.about,
        "part": part,
        "errors": errors,
        "joints": {
            joint: {
                signal: {"before": rmse, "after": after.joints[joint][signal]}
                for signal, rmse in signals.items()
                if signal in errors and signal in after.joints[joint]
            }
            for joint, signals in before.joints.items()
        },
        "findings": [*_findings(errors)],
        "warnings": [*map(message_of, _warnings(before.about, after.about))],
        "verdict": _verdict(errors, before, after),
    }
    return Report(data, _page(data))


def _findings(errors: Mapping[str, Any]) -> Iterator[str]:
    for name, error in errors.items():
        before, after = (quantity(error[side], error["unit"]) for side in _SIDES)
        yield f"The {error_name(name)} error went from {before} to {after} RMS."


def _warnings(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Notice]:
    if before["synthetic"] or after["synthetic"]:
        yield Notice("synthetic", "The data is synthetic, so this shows nothing of a real arm.")
    if any(before[key] != after[key] for key in ("recording", "duration_s")):
        message = "These are two recordings. Unless they have the same moves and load, "
        yield Notice("other_recording", message + "that alone changes the errors.")
        if before["profile_sha256"] != after["profile_sha256"]:
            message = "The profile differs too, so a change may be the twin's or the robot's."
            yield Notice("other_profile", message)
    for side in (before, after):
        if side["relation"] == "fitted":
            message = f"Profile {side['profile']} was fitted to this run, so it is not evidence."
            yield Notice("fitted", message)


def _verdict(errors: Mapping[str, Any], before: NamedScore, after: NamedScore) -> Verdict:
    lower, higher = [], []
    for name, error in errors.items():
        ratio, subject = (
            error["after"] / max(error["before"], _TINY),
            f"the {error_name(name)} error",
        )
        if max(error["before"], error["after"]) < _TINY:
            continue
        if ratio < 1 - TIE:
            lower.append(f"{subject} is {percentage(1 - ratio)} lower")
        elif ratio > 2:
            higher.append(f"{subject} is {ratio:.0f} times as large")
        elif ratio > 1 + TIE:
            higher.append(f"{subject} is {ratio - 1:.0%} higher")
    level: Level = "fair"
    if lower and higher:
        sentence = f"The change is mixed: {listed(lower)}, but {listed(higher)}."
    elif lower:
        level, sentence = "good", f"The twin is closer than before: {listed(lower)}."
    elif higher:
        level, sentence = "poor", f"The twin is further off than before: {listed(higher)}."
    else:
        sentence = f"No error has changed by more than {TIE:.0%}."
    if unsure := [side.about["name"] for side in (before, after) if side.level == "unknown"]:
        level = "unknown"
        sentence += f" That means little, since {unsure[0]} cannot show how close the twin is."
    step = None if higher and after.level == "good" else after.next_step
    return Verdict(level=level, sentence=sentence, causes=after.causes, next_step=step)


def _page(data: Mapping[str, Any]) -> Page:
    errors, joints = data["errors"], data["joints"]
    columns = [Column(title_of(name), error["unit"]) for name, error in errors.items()]
    rows = [
        Row(side.capitalize(), [error[side] for error in errors.values()], side == "after")
        for side in _SIDES
    ]
    headline = Table("headline", _PARTS[data["part"]], "RMS error", columns, rows)

    signals = {s: errors[s]["unit"] for s in errors if all(s in own for own in joints.values())}
    columns = [
        Column(side.capitalize(), unit, title_of(signal))
        for signal, unit in signals.items()
        for side in _SIDES
    ]
    rows = [
        Row(joint, [own[signal][side] for signal in signals for side in _SIDES])
        for joint, own in joints.items()
    ]
    title = "Each joint's RMS error, rest included"
    values = {
        (side, colour): np.array([[own[s][side] for s in signals] for own in joints.values()])
        for side, colour in zip(_SIDES, (REAL, SIM), strict=True)
    }
    names = [joint.removesuffix("_joint") for joint in joints]
    figure = Figure("", title, bars(names, values, [*signals.items()]))
    subheading = " ".join(
        "{}: profile {profile} on {recording}.".format(side.capitalize(), **data[side])
        for side in _SIDES
    )
    heading = f"From {data['before']['name']} to {data['after']['name']}"
    table = Table("joints", title, "Joint", columns, rows)
    return Page(heading, subheading, headline, [figure], [table])
