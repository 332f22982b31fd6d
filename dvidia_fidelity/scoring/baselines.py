"""Simpler predictions of the robot, scored on the same samples as the twin."""

from collections import defaultdict
from statistics import median

import numpy as np
from scipy.optimize import minimize_scalar

from dvidia_core.arrays import Floats
from dvidia_core.traces.targets import TargetCurve
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_fidelity.report.schema import AllBaselines, Baseline
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_fidelity.scoring.motion import MovingAndRest
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.playback.menagerie_baseline import replay_on_menagerie
from dvidia_sim.profile.schema import Profile

DELAYS_S = (-0.02, 0.25)
_SAMPLES_FOR_DELAY = 20_000


class Baselines:
    """Scores each baseline on the windows of a run."""

    def __init__(self, profile: Profile, exact_rows: int) -> None:
        self._profile, self._delays_s = profile, list[float]()
        self._scores = defaultdict[str, Comparison](lambda: Comparison(profile, exact_rows))
        self._by_motion = defaultdict[str, MovingAndRest](
            lambda: MovingAndRest(profile.arm, exact_rows)
        )

    def add(
        self,
        real: Trace,
        curve: TargetCurve,
        paired: dict[Signal, Paired],
        motion: TargetCurve | Channel,
    ) -> None:
        """Add a window, the samples of it that the twin was scored on, and what shows motion."""
        position = paired[Signal.POSITION]
        scored = {s: Channel(p.time_s, p.real) for s, p in paired.items() if s.is_per_joint}
        has_delay = real.is_timed and not real.follows_measured
        delay_s = best_delay_s(curve, position) if has_delay else None
        if delay_s is not None:
            self._delays_s.append(delay_s)
        predictions = {
            "mirror": _mirror(curve, position.time_s, 0.0),
            "delayed_mirror": _mirror(curve, position.time_s, delay_s or 0.0),
        }
        if is_ur(self._profile.arm) and not real.follows_measured:
            predictions["menagerie_ur5e"] = replay_on_menagerie(
                curve, position.time_s, self._profile
            )
        if Signal.TARGET_CURRENT in real and Signal.CURRENT in scored:
            current = {Signal.CURRENT: real[Signal.TARGET_CURRENT]}
            predictions["on_board"] = Trace("on board", current, about={"effort_unit": "A"})
        for name, prediction in predictions.items():
            measured = Trace(real.name, scored, about=real.about)
            own, _ = self._scores[name].add_window(measured, prediction)
            self._by_motion[name].add(own, motion)

    def summary(self) -> AllBaselines | None:
        """Return the report's `baselines`, or None if the real side has no commands."""
        found: dict[str, Baseline] = {}
        for name, comparison in self._scores.items():
            residuals = comparison.summary()
            found[name] = {**residuals, **self._by_motion[name].summary(residuals["pooled"])}
        if not found:
            return None
        delay_s = median(self._delays_s) if self._delays_s else None
        return {
            "mirror": found["mirror"],
            "delayed_mirror": {**found["delayed_mirror"], "delay_s": delay_s},
            "menagerie_ur5e": found.get("menagerie_ur5e"),
            "on_board": found.get("on_board"),
        }


def best_delay_s(curve: TargetCurve, position: Paired) -> float | None:
    """Return the delay that brings the targets closest to the robot, or None if they never move.

    It is chosen on the samples that it is scored on, which favours the baseline.
    """
    if np.ptp(curve.q_rad, axis=0).max() < 1e-3:
        return None
    every = slice(None, None, len(position.time_s) // _SAMPLES_FOR_DELAY + 1)

    def mean_square(delay_s: float) -> float:
        delayed_rad = curve.at(position.time_s[every] - delay_s)[:, 0]
        return float(np.mean(np.square(position.real[every] - delayed_rad)))

    best = minimize_scalar(mean_square, bounds=DELAYS_S, options={"xatol": 1e-7})
    return min(0.0, float(best.x), key=mean_square)


def _mirror(curve: TargetCurve, time_s: Floats, delay_s: float) -> Trace:
    q, qd, _ = curve.at(time_s - delay_s).swapaxes(0, 1)
    channels = {Signal.POSITION: Channel(time_s, q), Signal.VELOCITY: Channel(time_s, qd)}
    return Trace("mirror", channels, synthetic=True)
