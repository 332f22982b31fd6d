"""Why each null in a report is null."""

from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.alignment.tracker import UNTIMED
from dvidia_fidelity.report.schema import REPLAYED, ScoreData
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_fidelity.scoring.joints import scored_signals
from dvidia_sim.playback.signals import effort_signal


def reasons_for(data: ScoreData, real: Trace, comparison: Comparison) -> dict[str, str]:
    """Return the reason for each None in the report, by its path."""
    reasons, arm = {}, comparison.profile.arm
    for signal in scored_signals(arm):
        if data["pooled"][signal] is None:
            conflict = comparison.effort_conflict if signal is effort_signal(arm) else None
            side = "simulated" if signal in real else "real"
            reasons[f"pooled.{signal}"] = conflict or f"the {side} side has no {signal}"
    if arm.effort == "torque":
        reasons["pooled.current"] = "this arm reports torque, which is scored instead"
    if "pooled_slide" in data:
        for key in ("pooled", "moving", "rest"):
            reasons[f"{key}_slide.*"] = f"as for the same signal of {key}"
    if data["wrench"] is None:
        reasons["wrench"] = (
            f"the {'simulated' if Signal.WRENCH in real else 'real'} side has no wrench"
        )
    if data["gripper"]["gap"] is None:
        reasons["gripper.gap"] = "the simulated side has no gripper"
        if Signal.GRIPPER_POSITION not in real:
            reasons["gripper.gap"] = "the real side has no gripper position"
        elif data["mode"] in REPLAYED and Signal.GRIPPER_REQUEST not in real:
            reasons["gripper.gap"] = "the real side has no gripper requests for the twin to follow"
    if data["baselines"] is None:
        reasons["baselines"] = "the real side has no commands"
    else:
        reasons["baselines.*"] = "the on-board model predicts only current, the others only motion"
        if data["baselines"]["menagerie_ur5e"] is None:
            reasons["baselines.menagerie_ur5e"] = "it is a baseline for UR arms only"
        if data["baselines"]["on_board"] is None:
            reasons["baselines.on_board"] = "it needs both current and target_current"
        if data["baselines"]["delayed_mirror"]["delay_s"] is None:
            reasons["baselines.delayed_mirror.delay_s"] = (
                "the targets never move" if real.is_timed else UNTIMED
            )
    if data["frames"]["base"] is None:
        reasons["frames"] = "it needs a TCP pose from both sides"
    elif data["frames"]["unobservable"]:
        reasons["frames.*"] = "the motion does not show those parts; turn the tool about two axes"
    if data["residual_model"] is None:
        reasons["residual_model"] = "the profile has none, or its twin did not run here"
    if data["as_stamped"] is None:
        reasons["as_stamped"] = "nothing was shifted, or the stamps never overlap"
    if data["aligned"] is None:
        reasons["aligned"] = "the sides do not overlap once the lag is removed"
    else:
        reasons["aligned.*"] = reasons["as_stamped.*"] = "as for the same block of the report"
    if data["evidence"]["source_group"] is None:
        reasons["evidence.source_group"] = "the recording names none"
    if data["evidence"]["held_out"] is None:
        reasons["evidence.*"] = "no twin was run, or its profile has fitted values of unknown data"
    elif data["evidence"]["related_to"] is None:
        reasons["evidence.related_to"] = "the profile was not fitted to any similar recording"
    return reasons | {
        "moving.*": "the signal was not measured, or no joint moves",
        "rest.*": "the signal was not measured, or no joint rests",
        "motion.*": "the arm or the gripper never moves",
        "moves.*": "the side never left or never settled, or it does not ring above its noise",
        "guards.*": "only one side has that activation, or it never cleared",
        "streams.*": "that needs arrival times, velocities or sequence numbers; a replay has none",
    }
