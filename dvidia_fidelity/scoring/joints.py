"""What an arm's layout means for a score: its signals, their units, and which joints are pooled."""

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.report.schema import Units
from dvidia_sim.playback.signals import effort_signal

SLIDE = "_slide"
_SLIDE_UNITS = {"rad": "m", "rad/s": "m/s", "N·m": "N"}


def scored_signals(arm: Arm) -> tuple[Signal, ...]:
    """Return the per-joint signals that are compared: position, velocity and the arm's effort."""
    return Signal.POSITION, Signal.VELOCITY, effort_signal(arm)


def listed_signals(arm: Arm) -> tuple[Signal, ...]:
    """Return the per-joint keys of a report. It has `current` even for an arm with none."""
    return tuple(dict.fromkeys((*scored_signals(arm), Signal.CURRENT)))


def pools(arm: Arm) -> dict[str, list[int]]:
    """Return the groups of joints that are pooled, by the suffix of their keys in a report.

    Radians are never pooled with metres, so an arm with both kinds of joint has a second group.
    """
    hinges, slides = np.flatnonzero(~arm.is_slide).tolist(), np.flatnonzero(arm.is_slide).tolist()
    if hinges and slides:
        return {"": hinges, SLIDE: slides}
    return {"": hinges or slides}


def unit_of(arm: Arm, joint: int, unit: str) -> str:
    """Return a joint's own unit for what a hinge measures in `unit`."""
    return _SLIDE_UNITS.get(unit, unit) if arm.joint_types[joint] == "slide" else unit


def units_of(arm: Arm) -> Units:
    """Return the report's `units`."""

    def of_joint(joint: int) -> dict[str, str]:
        return {signal.value: unit_of(arm, joint, signal.unit) for signal in scored_signals(arm)}

    groups = pools(arm)
    joints = {name: of_joint(j) for j, name in enumerate(arm.joint_names)}
    units = Units(joints=joints, pooled=of_joint(groups[""][0]))
    if SLIDE in groups:
        units["pooled_slide"] = of_joint(groups[SLIDE][0])
    return units
