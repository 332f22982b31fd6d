"""The verdict of a score."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dvidia_core.traces.trace import Notice
from dvidia_fidelity.report.findings import TIE, error_name, has_warning, side_names
from dvidia_fidelity.report.schema import (
    REPLAYED,
    JudgedError,
    Level,
    Message,
    NextStep,
    ScoreData,
    ScoreVerdict,
    message_of,
)
from dvidia_fidelity.report.units import quantity
from dvidia_fidelity.scoring.joints import SLIDE
from dvidia_fidelity.verdicts.next_steps import Invocation, next_step
from dvidia_fidelity.verdicts.timing import sample_period_s

UR_LIMITS = {"position": 3e-4, "current": 0.4, "tcp": 5e-4}  # as in the bundled gate
MAX_BASELINE_RATIO = 2.0  # for an error with no limit
SLOW_PERIOD_S = 0.025
_BASELINES = {
    "position": ("delayed_mirror", "a pure delay"),
    "current": ("on_board", "the robot's own model"),
}
# Each can distort the estimates of those after it, so they are corrected in this order.
# The words go before a message that does not name its cause itself.
_CAUSES = dict.fromkeys(("clock", "wrong_arm", "mount", "payload", "friction", "delay"), "") | {
    "base_against_base_link": "",
    "base_offset": "",
    "tcp_offset": "The TCP is wrong. ",
    "calibration": "The calibration may be missing. ",
}


def score_verdict(
    data: ScoreData, notices: Sequence[Notice], invocation: Invocation, *, is_ur: bool
) -> ScoreVerdict:
    """Judge a score. `notices` are the causes that were found in its timing and its dynamics."""
    found = [*map(message_of, notices), *data["frames"].get("causes", ())]
    causes = [
        Message(code=code, message=opening + cause["message"])
        for code, opening in _CAUSES.items()
        for cause in found
        if cause["code"] == code and not has_warning(data, "copied_positions")
    ]
    errors = [*_errors_in_motion(data, UR_LIMITS if is_ur else {})]
    level, sentence = _judged(data, errors, causes)
    sentence = " ".join([sentence, *_caveats(data, level, errors)])
    step = _next_step(data, level, causes, invocation)
    return ScoreVerdict(
        level=level, sentence=sentence, causes=causes, next_step=step, errors=errors
    )


def _errors_in_motion(
    data: Mapping[str, Any], limits: Mapping[str, float]
) -> Iterator[JudgedError]:
    """Yield those of position, effort and the TCP that a score has. Slide joints have their own."""
    for suffix in ("", SLIDE):
        for signal, unit in data["units"].get(f"pooled{suffix}", {}).items():
            if signal == "velocity" or not (block := data[f"moving{suffix}"][signal]):
                continue
            key, title = _BASELINES.get(signal, ("", None))
            baseline = (data["baselines"] or {}).get(key)
            rival = baseline and baseline[f"moving{suffix}"][signal]
            yield JudgedError(
                name=signal + suffix,
                unit=unit,
                rmse=block["rmse"],
                baseline=title if rival else None,
                baseline_rmse=rival["rmse"] if rival else None,
                limit=limits.get(signal + suffix),
            )
    if block := data["motion"]["tcp"]:
        yield JudgedError(
            name="tcp",
            unit="m",
            rmse=block["rmse"],
            baseline=None,
            baseline_rmse=None,
            limit=limits.get("tcp"),
        )


def _caveats(data: ScoreData, level: Level, errors: list[JudgedError]) -> Iterator[str]:
    has_effort = any(error["name"].startswith(("current", "torque")) for error in errors)
    if level == "good" and not has_effort:
        yield "No current or torque was compared, so that says little of its dynamics."
    if level in ("fair", "poor"):
        if has_warning(data, "hand_guided"):
            yield "Someone guides the robot by hand, and the twin does not feel that."
        if has_warning(data, "gaps") or sample_period_s(data) > SLOW_PERIOD_S:
            yield "The recording is slow or has gaps, which adds to the errors."
    clock = data["clock"]
    if level != "unknown" and clock["source"] == "motion" and data["mode"] not in REPLAYED:
        shift = quantity(abs(clock["offset_s"] or 0.0), "s")
        yield f"That is after a shift of {shift}, which may be a clock's offset or a lag."
    if data["evidence"]["relation"] == "fitted":
        yield "The profile was fitted to this run, so that is not evidence."


def _judged(data: ScoreData, errors: list[JudgedError], causes: list[Message]) -> tuple[Level, str]:
    robot, twin = side_names(data)
    unknown = f"This run cannot show how close the {twin} is"
    if not errors:
        has_moved = data["motion"]["duration_s"]
        reason = "nothing was compared while the arm moved" if has_moved else "the arm never moves"
        return "unknown", f"{unknown}, since {reason}."
    if has_warning(data, "copied_positions"):
        return "unknown", f"{unknown}, since its positions are copies of its targets."

    over_limits = [(e["rmse"] / e["limit"], e, "the limit") for e in errors if e["limit"]]
    over_baselines = [
        (e["rmse"] / e["baseline_rmse"], e, f"that of {e['baseline']}")
        for e in errors
        if e["baseline_rmse"]
    ]
    unlimited = [each for each in over_baselines if not each[1]["limit"]]
    if worst := _worst(over_limits, 1.0) or _worst(unlimited, MAX_BASELINE_RATIO):
        return "poor", f"The {twin} is not close enough to the {robot}: {worst}."
    if has_warning(data, "far_apart"):
        return "poor", f"The {twin} is far from the {robot}: they do not make the same move."
    if not (over_limits or over_baselines):
        return "unknown", f"{unknown}, since this arm has no baseline or limit for it."
    if not over_limits:  # Then only a gain on the baselines shows anything.
        if worst := _worst(over_baselines, 1 - TIE):
            return "fair", f"The {twin} does not beat its baseline: {worst}."
        if causes:
            return "fair", f"The {twin} beats its baselines, but could be closer."
        return "good", f"The {twin} beats its baselines. This arm has no limits to hold it to."
    if worst := _worst(over_baselines, 1 + TIE):
        return "fair", f"The {twin} is within the limits, but could be closer: {worst}."
    if causes:
        return "fair", f"The {twin} is within the limits, but could be closer."
    baselines = " and no worse than the baselines" if over_baselines else ""
    return "good", f"The {twin} is close to the {robot}: it is within the limits{baselines}."


def _worst(ratios: Sequence[tuple[float, JudgedError, str]], bound: float) -> str | None:
    """Describe the largest of the ratios, if it is over the bound."""
    if not ratios or (worst := max(ratios, key=lambda each: each[0]))[0] <= bound:
        return None
    ratio, error, rival = worst
    times = f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.{1 if ratio >= 1.1 else 2}f}"
    return f"its {error_name(error['name'])} error is {times} times {rival}"


def _next_step(
    data: ScoreData, level: Level, causes: list[Message], invocation: Invocation
) -> NextStep | None:
    cause = causes[0]["code"] if causes else None
    if cause == "clock":
        reason = (
            "Synchronise the clocks, and record again. With chrony, this shows a clock's offset."
        )
        return next_step(reason, "chronyc", "tracking")
    if data["mode"] not in REPLAYED:
        return None  # There is no twin to improve.
    if cause == "wrong_arm":
        return invocation.inspect("Check that the profile is of the arm that made this recording.")
    if cause == "calibration":
        return invocation.calibrate("Copy calibration.conf from the controller, and apply it.")
    if cause in ("base_against_base_link", "base_offset"):
        return invocation.inspect("Check that the recording's TCP pose is in the frame `base`.")
    if cause == "tcp_offset":
        return invocation.inspect(
            "Set the profile's tool to the recording's TCP, which this shows."
        )
    if data["evidence"]["relation"] == "fitted":
        return invocation.record("Record a run that the fit has not seen, and score that.")
    if has_warning(data, "hand_guided"):
        return invocation.record("Record a run in which nothing touches the robot.")
    if level == "unknown" and not cause:
        return invocation.record("Record the robot itself, while it moves every joint.")
    if level == "good":
        return invocation.sweep("Try a policy of yours on this twin.")
    return invocation.identify("Fit the twin to this robot, and then score it on another run.")
