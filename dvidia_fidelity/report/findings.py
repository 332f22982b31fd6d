"""What a report found, in plain words."""

from collections.abc import Iterator
from typing import Any

from dvidia_fidelity.report.units import quantity

TIE = 0.05  # Errors within this share of each other are called level.
REPLAYED = ("replay", "live")  # the modes in which the twin ran on the robot's commands
_OTHER_SIDES = {"recordings": "second recording", "namespaces": "second robot"}


def side_names(data: dict[str, Any]) -> tuple[str, str]:
    """What to call the real and the simulated side."""
    real = "synthetic robot" if data["evidence"]["synthetic"] else "robot"
    return real, _OTHER_SIDES.get(data["mode"], "twin")


def findings(data: dict[str, Any]) -> list[str]:
    robot, twin = side_names(data)
    position, current = data["pooled"]["position"], data["pooled"]["current"]
    baselines = data["baselines"] or {}
    found = [
        f"Over {data['duration_s']:.1f} s the {twin}'s joint positions differ from the {robot}'s "
        f"by {quantity(position['rmse'], 'rad')} RMS, most at {_worst(data, 'position', 'rad')}."
    ]
    if baselines:
        mirror, delayed = baselines["mirror"], baselines["delayed_mirror"]
        sentence = f"That is {_against(position, mirror, 'position', 'rad', 'copying the targets')}"
        if delayed["delay_s"] is not None:
            rival = f"copying them {quantity(delayed['delay_s'], 's')} late"
            sentence += f", and {_against(position, delayed, 'position', 'rad', rival)}"
        found.append(sentence + ".")
    if current:
        sentence = (
            f"Motor currents, the harder test of the dynamics, differ by "
            f"{quantity(current['rmse'], 'A')} RMS, most at {_worst(data, 'current', 'A')}."
        )
        if on_board := baselines.get("on_board"):
            rival = "the robot's own model"
            sentence += f" That is {_against(current, on_board, 'current', 'A', rival)}."
        found.append(sentence)
    else:
        found.append(f"Motor currents were not compared: {data['not_measured']['pooled.current']}.")
    found += _in_motion(data)
    if model := data["residual_model"]:
        found.append(residual_model_sentence(model))

    tcp = data["tcp"]
    sentence = f"The joint residuals move the TCP by {_pose_error(tcp['from_joints'])} RMS."
    if tcp["source"] == "logged_pose":
        sentence += (
            f" The logged TCP poses, which also carry each side's tool and calibration, differ by "
            f"{_pose_error(tcp)}."
        )
    found.append(sentence)
    if gap := data["gripper"]["gap"]:
        found.append(
            f"The gap between the gripper's pads differs by {quantity(gap['rmse'], 'm')} RMS, and "
            f"by {quantity(gap['max_abs'], 'm')} at most."
        )
    if wrench := data["wrench"]:
        found.append(
            f"The wrench at the TCP differs by {quantity(wrench['force']['rmse'], 'N')} and "
            f"{quantity(wrench['torque']['rmse'], 'N·m')} RMS."
        )
    found += _contact(data)
    return [*found, *_timing(data), *_frames(data), *_guards(data), *_lineage(data["evidence"])]


def residual_model_sentence(model: dict[str, Any]) -> str:
    return (
        f"A learned correction adds {quantity(model['rms_a'], 'A')} RMS to the twin's currents, "
        f"and is at its bound {model['saturated_share']:.1%} of the time."
    )


def _in_motion(data: dict[str, Any]) -> Iterator[str]:
    if data["moving"]["position"] is None:
        yield "The arm never moves, so this says nothing about its dynamics."
        return
    parts, baselines = [], data["baselines"] or {}
    for signal, unit, key, rival in (
        ("position", "rad", "delayed_mirror", "a pure delay"),
        ("current", "A", "on_board", "the robot's own model"),
    ):
        if block := data["moving"][signal]:
            parts.append(f"the {signal} error is {quantity(block['rmse'], unit)}")
            if other := baselines.get(key) and baselines[key]["moving"][signal]:
                parts[-1] += f" ({rival} gives {quantity(other['rmse'], unit)})"
    yield f"In {data['motion']['duration_s']:.1f} s of motion, {', and '.join(parts)}."


def _contact(data: dict[str, Any]) -> Iterator[str]:
    (robot, twin), contact = side_names(data), data["contact"]
    if (onset := contact["onset_s"]) and onset["difference"] is None:
        yield f"Only the {twin if onset['real'] is None else robot} touches anything."
    elif onset:
        peak, when = contact["peak_force_n"], "later" if onset["difference"] >= 0 else "earlier"
        yield (
            f"The {robot} first touches {quantity(abs(onset['difference']), 's')} {when} than the "
            f"{twin}, and its force peaks at {peak['real']:.0f} N against {peak['sim']:.0f}."
        )
    if contact["object"]:
        sentence = f"The object's pose differs by {_pose_error(contact['object'])} RMS"
        if (slip := contact["slip_m"]) and slip["difference"] is not None:
            real, sim = (quantity(slip[side], "m") for side in ("real", "sim"))
            sentence += f", and it slips in the grip by {real} against {sim}"
        yield sentence + "."


def _timing(data: dict[str, Any]) -> Iterator[str]:
    (robot, twin), clock, lag = side_names(data), data["clock"], data["lag"]
    if clock["source"] in ("arrivals", "motion"):
        offset = _signed(clock["offset_s"], clock["offset_sigma_s"], "ahead of", "behind")
        sentence = f"The {robot}'s stamps are {offset} the {twin}'s"
        if clock["drift_ppm"] is not None:
            sentence += f", and gain {clock['drift_ppm']:.1f} ± {clock['drift_sigma_ppm']:.1f} ppm"
        yield sentence + "."
    if steps := data["clock_steps"]:
        step = max(steps, key=lambda step: abs(step["size_s"]))
        among = f", the largest of {len(steps)} steps" if len(steps) > 1 else ""
        size, way = quantity(abs(step["size_s"]), "s"), "ahead" if step["size_s"] > 0 else "back"
        after_s = step["time_s"] - data["start_s"]
        yield f"After {after_s:.1f} s the {robot}'s clock steps {size} {way}{among}."
    if lag and data["aligned"]:
        later = _signed(lag["lag_s"], lag["sigma_s"], "later", "earlier")
        sentence = f"The {robot} responds {later} than the {twin}."
        if lag["removed"]:
            left = quantity(data["aligned"]["pooled"]["position"]["rmse"], "rad")
            yield f"{sentence} Without that, the positions differ by {left} RMS."
        else:
            yield f"{sentence} That is not significant or does not help, so it was not removed."


def _signed(value_s: float, sigma_s: float, positive: str, negative: str) -> str:
    size = f"{abs(value_s):.4f} s" if abs(value_s) >= 1 else quantity(abs(value_s), "s")
    return f"{size} ± {quantity(sigma_s, 's')} {positive if value_s >= 0 else negative}"


def _frames(data: dict[str, Any]) -> Iterator[str]:
    frames = data["frames"]
    yield from (cause["message"] for cause in frames.get("causes", ()))
    if frames.get("causes") and frames["unobservable"]:
        yield "The tool does not turn enough to tell all of a base offset from a tool offset."


def _guards(data: dict[str, Any]) -> Iterator[str]:
    (robot, twin), guards = side_names(data), data["guards"]
    if not guards["activations"]:
        return
    sentence = f"Guard activations: {guards['matched']} on both sides"
    if guards["matched"]:
        sentence += f", at most {quantity(abs(guards['largest_difference_s']), 's')} apart"
        sentence += ", and not all in the same order" * bool(guards["out_of_order"])
    sentence += f"; {guards['missed']} on the {robot} alone; {guards['false']} on the {twin} alone"
    if guards["uncompared"]:
        sentence += f"; {guards['uncompared']} that the other side could not have had"
    yield sentence + "."


def _lineage(evidence: dict[str, Any]) -> Iterator[str]:
    source = evidence["related_to"]
    if evidence["fitted_on"] or source:
        yield {
            "fitted": f"The profile was fitted to this very data ({source}), so it is no evidence.",
            "same_group": f"This is not held out: {source} of its source group was fitted.",
            "repeat": f"This run is held out, but repeats the path of {source}, which was fitted.",
            "new": "This run is held out, and its path is new to the profile.",
            None: "Whether the profile was fitted to this run is not known.",
        }[evidence["relation"]]
    if evidence["synthetic_fit"]:
        yield "The profile was fitted to synthetic data."


def _worst(data: dict[str, Any], signal: str, unit: str) -> str:
    rmse = {joint: blocks[signal]["rmse"] for joint, blocks in data["joints"].items()}
    joint = max(rmse, key=rmse.__getitem__)
    return f"{joint} ({quantity(rmse[joint], unit)})"


def _against(
    block: dict[str, float], baseline: dict[str, Any], signal: str, unit: str, rival: str
) -> str:
    own, other = block["rmse"], baseline["pooled"][signal]["rmse"]
    if abs(own - other) <= TIE * other:
        verdict = "level with"
    else:
        verdict = "better than" if own < other else "worse than"
    ratio = f"{own / other:.2f}× its " if other > 1e-9 else ""
    return f"{verdict} {rival} ({ratio}{quantity(other, unit)})"


def _pose_error(tcp: dict[str, Any]) -> str:
    translation, rotation = tcp["translation"]["rmse"], tcp["rotation"]["rmse"]
    return f"{quantity(translation, 'm')} and {quantity(rotation, 'rad')}"
