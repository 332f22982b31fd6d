"""Whether a clock or a delay explains the residual."""

from collections.abc import Iterator

from dvidia_core.traces.trace import Notice
from dvidia_fidelity.report.findings import has_warning, side_names
from dvidia_fidelity.report.schema import ScoreData
from dvidia_fidelity.report.units import quantity

MIN_OFFSET_S = 0.005
MIN_PERIODS = 0.02  # A smaller lag can come from interpolating between the samples.
MAX_SHARE_LEFT = 0.8  # of the position error, once the lag is taken out
# A longer lag is not the servo's. A UR follows its own targets within a few milliseconds.
MAX_TRACKING_LAG_S, MAX_SERVO_LAG_S = 0.01, 0.25


def timing_causes(data: ScoreData, *, has_own_targets: bool) -> Iterator[Notice]:
    """Yield `clock` and `delay`. With `has_own_targets`, the commands were a UR's own targets."""
    (robot, twin), clock = side_names(data), data["clock"]
    if steps := data["clock_steps"]:
        size_s = max((step["size_s"] for step in steps), key=abs)
        step = f"{quantity(abs(size_s), 's')} {'ahead' if size_s > 0 else 'back'}"
        yield Notice("clock", f"The {robot}'s clock was set {step} during the run.")
    offset_s, sigma_s = clock["offset_s"] or 0.0, clock["offset_sigma_s"] or 0.0
    # Two recordings that were made apart have no reason to share a clock.
    if clock["source"] == "arrivals" and abs(offset_s) > max(MIN_OFFSET_S, 3 * sigma_s):
        offset = f"{quantity(abs(offset_s), 's')} {'ahead of' if offset_s > 0 else 'behind'}"
        yield Notice("clock", f"The {robot}'s clock is {offset} the {twin}'s.")
    if (lag_s := _lag_that_matters_s(data)) is None:
        return
    lag = f"{quantity(abs(lag_s), 's')} {'later' if lag_s > 0 else 'earlier'}"
    if abs(lag_s) > (MAX_TRACKING_LAG_S if has_own_targets else MAX_SERVO_LAG_S):
        message = (
            f"A clock is off: the {robot}'s motion is stamped {lag} than the {twin}'s, which is "
            "more than its servo could cause."
        )
        yield Notice("clock", message)
        return
    message = f"The delay is wrong: the {robot} responds {lag} than the {twin}."
    if has_warning(data, "servoj_assumed") and not has_warning(data, "servoj_settings"):
        message += " If servoj moved it, pass --servoj-gain and --servoj-lookahead-time."
    if abs(lag_s) > MAX_TRACKING_LAG_S and clock["source"] != "arrivals":
        message += " A late clock would look the same."
    yield Notice("delay", message)


def _lag_that_matters_s(data: ScoreData) -> float | None:
    lag, before = data["lag"], data["pooled"]["position"]
    after = data["aligned"]["pooled"]["position"] if data["aligned"] else None
    if not (lag and lag["removed"] and before and after):
        return None
    is_resolved = abs(lag["lag_s"]) > MIN_PERIODS * sample_period_s(data)
    return lag["lag_s"] if is_resolved and after["rmse"] < MAX_SHARE_LEFT * before["rmse"] else None


def sample_period_s(data: ScoreData) -> float:
    """Return the mean time between the real side's samples."""
    return data["duration_s"] / (data["streams"]["real"]["samples"] or 1)
