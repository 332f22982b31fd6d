"""What a report leaves out when the twin followed the measured motion."""

from typing import Any

from dvidia_core.traces.trace import Signal
from dvidia_fidelity.report.schema import ScoreData

REASON = "the twin followed the measured motion (--follow-measured)"
_POOLS = ("pooled", "moving", "rest", "pooled_slide", "moving_slide", "rest_slide")
_MOTION = (Signal.POSITION.value, Signal.VELOCITY.value)


def remove_motion_figures(data: ScoreData) -> dict[str, str]:
    """Set every figure that compares motion to None, and return the reasons by path.

    The twin was given that motion, so its agreement would be no evidence.
    """
    results: list[Any] = [data, *(data["baselines"] or {}).values()]
    for result in filter(None, results):
        result["tcp"] = None
        for blocks in (*result["joints"].values(), *(result[k] for k in _POOLS if k in result)):
            blocks.update(dict.fromkeys(_MOTION))
    data["motion"]["tcp"] = data["motion"]["gap"] = data["gripper"]["gap"] = None
    data["lag"] = data["aligned"] = data["as_stamped"] = None
    data["frames"] = {"base": None, "tool": None}
    data["moves"] = []
    paths = [f"{pool}.{signal}" for pool in _POOLS if pool in data for signal in _MOTION]
    paths += ["tcp", "motion.*", "gripper.gap", "lag", "aligned", "as_stamped", "frames"]
    paths += ["baselines.*", "baselines.menagerie_ur5e", "baselines.delayed_mirror.delay_s"]
    return dict.fromkeys(paths, REASON)
