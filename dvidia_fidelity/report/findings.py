"""What a report found, in plain words."""

from collections.abc import Iterator
from typing import Any

from dvidia_fidelity.report.schema import NO_MARKER, Baseline, Evidence, PoseError, ScoreData
from dvidia_fidelity.report.units import quantity

TIE = 0.05  # Errors within this share of each other are called level.
_OTHER_SIDES = {"recordings": "second recording", "namespaces": "second robot"}


def side_names(data: ScoreData) -> tuple[str, str]:
    """Return what to call the real and the simulated side."""
    real = "synthetic robot" if data["evidence"]["synthetic"] else "robot"
    return real, _OTHER_SIDES.get(data["mode"], "twin")


def error_name(key: str) -> str:
    """Return what a sentence calls the error with a key such as `tcp` or `position_slide`."""
    signal, is_slide, _ = key.partition("_slide")
    return "TCP" if key == "tcp" else f"slide {signal}" if is_slide else signal


def listed(parts: list[str]) -> str:
    """Join words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def has_warning(data: ScoreData, code: str) -> bool:
    return any(warning["code"] == code for warning in data["warnings"])


def findings(data: ScoreData) -> list[str]:
    """Return the main results of a score, a sentence or two for each."""
    parts = (_position, _effort, _slides, _in_motion, _tool, _contact, _timing, _frames, _camera)
    sentences = [sentence for part in (*parts, _guards) for sentence in part(data)]
    return [*sentences, *_lineage(data["evidence"])]


def residual_model_sentence(model: dict[str, Any]) -> str:
    return (
        f"A learned correction adds {quantity(model['rms_a'], 'A')} RMS to the twin's currents, "
        f"and is at its bound {model['saturated_share']:.1%} of the time."
    )


def worst_joint(data: ScoreData, signal: str) -> tuple[str, float]:
    """Return the pooled joint with the largest RMS error, and that error."""
    units = data["units"]
    rmse = {
        joint: block["rmse"]
        for joint, blocks in data["joints"].items()
        if units["joints"][joint] == units["pooled"] and (block := blocks[signal])
    }
    return max(rmse.items(), key=lambda item: item[1])


def _effort_key(data: ScoreData) -> str:
    return "torque" if "torque" in data["pooled"] else "current"


def _position(data: ScoreData) -> Iterator[str]:
    (robot, twin), unit = side_names(data), data["units"]["pooled"]["position"]
    position, joints = data["pooled"]["position"], "hinge" if "pooled_slide" in data else "joint"
    if position is None:
        yield (
            f"The {twin} followed {data['duration_s']:.1f} s of the {robot}'s measured motion, so "
            "position and velocity were not scored."
        )
        return
    yield (
        f"Over {data['duration_s']:.1f} s the {twin}'s {joints} positions differ from the "
        f"{robot}'s by {quantity(position['rmse'], unit)} RMS, most at {_worst(data, 'position')}."
    )
    if not (baselines := data["baselines"]):
        return
    sentence = _against(data, baselines["mirror"], "position", "Copying the targets")
    if (delay_s := baselines["delayed_mirror"]["delay_s"]) is not None:
        rival = f"A pure {quantity(delay_s, 's')} delay"
        sentence += " " + _against(data, baselines["delayed_mirror"], "position", rival)
    yield sentence


def _effort(data: ScoreData) -> Iterator[str]:
    key = _effort_key(data)
    subject = "Joint torques" if key == "torque" else "Motor currents"
    if not (effort := data["pooled"][key]):
        yield f"{subject} were not compared: {data['not_measured'][f'pooled.{key}']}."
        return
    error = quantity(effort["rmse"], data["units"]["pooled"][key])
    sentence = (
        f"{subject}, the harder test of the dynamics, differ by {error} RMS, "
        f"most at {_worst(data, key)}."
    )
    if data["baselines"] and (on_board := data["baselines"]["on_board"]):
        sentence += " " + _against(data, on_board, key, "The robot's own model")
    yield sentence


def _slides(data: ScoreData) -> Iterator[str]:
    if "pooled_slide" not in data:
        return
    errors = [
        f"{quantity(block['rmse'], data['units']['pooled_slide'][signal])} RMS in {word}"
        for signal, word in (("position", "position"), ("current", "current"), ("torque", "force"))
        if (block := data["pooled_slide"].get(signal))
    ]
    if errors:
        yield f"The slide joints differ by {' and '.join(errors)}."


def _in_motion(data: ScoreData) -> Iterator[str]:
    if not any(data["moving"].values()):
        if any(data.get("moving_slide", {}).values()):
            yield "Only the slide joints move, so this says little about the hinges' dynamics."
        elif not data["motion"]["duration_s"]:
            yield "The arm never moves, so this says nothing about its dynamics."
        return
    parts, baselines = [], data["baselines"]
    for signal, baseline, rival in (
        ("position", baselines["delayed_mirror"] if baselines else None, "a pure delay"),
        (_effort_key(data), baselines["on_board"] if baselines else None, "the robot's own model"),
    ):
        if block := data["moving"][signal]:
            unit = data["units"]["pooled"][signal]
            parts.append(f"the {signal} error is {quantity(block['rmse'], unit)}")
            if baseline and (other := baseline["moving"][signal]):
                parts[-1] += f" ({rival} gives {quantity(other['rmse'], unit)})"
    yield f"In {data['motion']['duration_s']:.1f} s of motion, {', and '.join(parts)}."


def _tool(data: ScoreData) -> Iterator[str]:
    if model := data["residual_model"]:
        yield residual_model_sentence(model)
    if tcp := data["tcp"]:
        sentence = f"The joint residuals move the TCP by {_pose_error(tcp['from_joints'])} RMS."
        if tcp["source"] == "logged_pose":
            sentence += (
                " The logged TCP poses, which also carry each side's tool and calibration, differ "
                f"by {_pose_error(tcp)}."
            )
        yield sentence
    if gap := data["gripper"]["gap"]:
        yield (
            f"The gap between the gripper's pads differs by {quantity(gap['rmse'], 'm')} RMS, and "
            f"by {quantity(gap['max_abs'], 'm')} at most."
        )
    if wrench := data["wrench"]:
        yield (
            f"The wrench at the TCP differs by {quantity(wrench['force']['rmse'], 'N')} and "
            f"{quantity(wrench['torque']['rmse'], 'N·m')} RMS."
        )


def _contact(data: ScoreData) -> Iterator[str]:
    (robot, twin), contact = side_names(data), data["contact"]
    if (onset := contact["onset_s"]) and (peak := contact["peak_force_n"]):
        if (later_s := onset["difference"]) is None:
            yield f"Only the {twin if onset['real'] is None else robot} touches anything."
        else:
            when = "later" if later_s >= 0 else "earlier"
            yield (
                f"The {robot} first touches {quantity(abs(later_s), 's')} {when} than the {twin}. "
                f"Its force peaks at {peak['real']:.0f} N, and the {twin}'s at {peak['sim']:.0f} N."
            )
    if contact["object"]:
        sentence = f"The object's pose differs by {_pose_error(contact['object'])} RMS"
        if (slip := contact["slip_m"]) and slip["real"] is not None and slip["sim"] is not None:
            real, sim = quantity(slip["real"], "m"), quantity(slip["sim"], "m")
            sentence += f", and it slips in the grip by {real} against {sim}"
        yield sentence + "."


def _timing(data: ScoreData) -> Iterator[str]:
    (robot, twin), clock, lag = side_names(data), data["clock"], data["lag"]
    offset_s, sigma_s = clock["offset_s"], clock["offset_sigma_s"]
    if clock["source"] != "shared" and offset_s is not None and sigma_s is not None:
        offset = _signed(offset_s, sigma_s, "ahead of", "behind")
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
    if lag and data["aligned"] and (position := data["aligned"]["pooled"]["position"]):
        later = _signed(lag["lag_s"], lag["sigma_s"], "later", "earlier")
        sentence = f"The {robot} responds {later} than the {twin}."
        if lag["removed"]:
            left = quantity(position["rmse"], data["units"]["pooled"]["position"])
            yield f"{sentence} Without that lag, the positions differ by {left} RMS."
        else:
            yield f"{sentence} That is not significant or does not help, so it was not removed."


def _signed(value_s: float, sigma_s: float, positive: str, negative: str) -> str:
    size = f"{abs(value_s):.4f} s" if abs(value_s) >= 1 else quantity(abs(value_s), "s")
    return f"{size} ± {quantity(sigma_s, 's')} {positive if value_s >= 0 else negative}"


def _frames(data: ScoreData) -> Iterator[str]:
    frames = data["frames"]
    yield from (cause["message"] for cause in frames.get("causes", ()))
    if frames.get("causes") and frames["unobservable"]:
        yield "The tool does not turn enough to tell all of a base offset from a tool offset."


def _camera(data: ScoreData) -> Iterator[str]:
    if (camera := data.get("camera")) is None:
        if (reason := data["not_measured"].get("camera", NO_MARKER)) != NO_MARKER:
            yield f"The camera's pose was not found: {reason}."
        return
    offset = _signed(camera["stamp_offset_s"], camera["stamp_offset_sigma_s"], "after", "before")
    yield f"The camera's stamps are {offset} its exposures, by the arm's clock."
    if None in camera["pose"]["xyz_sigma_m"] + camera["pose"]["rotvec_sigma_rad"]:
        yield "The tool does not turn enough to show all of the camera's pose."
    elif declared := camera["declared"]:
        distance = quantity(declared["translation_m"], "m")
        angle = quantity(declared["rotation_rad"], "rad")
        yield f"Camera {declared['name']} is {distance} and {angle} from where the profile has it."


def _guards(data: ScoreData) -> Iterator[str]:
    (robot, twin), guards = side_names(data), data["guards"]
    if not guards["activations"]:
        return
    sentence = f"Guard activations: {guards['matched']} on both sides"
    if (largest_s := guards["largest_difference_s"]) is not None:
        sentence += f", at most {quantity(abs(largest_s), 's')} apart"
    if guards["out_of_order"]:
        sentence += ", and not all in the same order"
    sentence += f"; {guards['missed']} on the {robot} alone; {guards['false']} on the {twin} alone"
    if guards["uncompared"]:
        sentence += f"; {guards['uncompared']} that could not be compared"
    yield sentence + "."


def _lineage(evidence: Evidence) -> Iterator[str]:
    source = evidence["related_to"]
    if evidence["fitted_on"] or source:
        yield {
            "fitted": f"The profile was fitted to this data ({source}), so it is not evidence.",
            "same_group": f"This run is not held out: it is in the source group of {source}.",
            "repeat": f"This run is held out, but repeats the path of {source}, which was fitted.",
            "new": "This run is held out, and its path is new to the profile.",
            None: "Whether the profile was fitted to this run is not known.",
        }[evidence["relation"]]
    if evidence["synthetic_fit"]:
        yield "The profile was fitted to synthetic data."


def _worst(data: ScoreData, signal: str) -> str:
    """Name the pooled joint with the largest error."""
    joint, rmse = worst_joint(data, signal)
    return f"{joint} ({quantity(rmse, data['units']['pooled'][signal])})"


def _against(data: ScoreData, baseline: Baseline, signal: str, rival: str) -> str:
    """Return a sentence that gives a baseline's error, and says whether the twin does better."""
    own, other = data["pooled"][signal], baseline["pooled"][signal]
    if own is None or other is None:
        return f"{rival} could not be scored."
    if abs(own["rmse"] - other["rmse"]) <= TIE * other["rmse"]:
        verdict = "level with"
    else:
        verdict = "better than" if own["rmse"] < other["rmse"] else "worse than"
    error = quantity(other["rmse"], data["units"]["pooled"][signal])
    return f"{rival} gives {error}, so the {side_names(data)[1]} is {verdict} that."


def _pose_error(tcp: PoseError) -> str:
    translation, rotation = tcp["translation"]["rmse"], tcp["rotation"]["rmse"]
    return f"{quantity(translation, 'm')} and {quantity(rotation, 'rad')}"
