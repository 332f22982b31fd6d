"""The verdict of a fit."""

from dvidia_fidelity.report.findings import TIE, listed
from dvidia_fidelity.report.schema import IdentificationData, Level, Verdict
from dvidia_fidelity.report.units import percentage
from dvidia_fidelity.verdicts.next_steps import Invocation, next_step

_DOUBTS = ("fit_is_worse", "implausible_values", "outside_push")


def fit_verdict(data: IdentificationData, invocation: Invocation, fitted: str) -> Verdict:
    """Judge a fit by its held-out errors. `fitted` is the path of its profile."""
    causes = [warning for warning in data["warnings"] if warning["code"] in _DOUBTS]
    gains = [
        f"the {signal} error by {percentage(1 - after / before)}"
        for signal, after in data["after"].items()
        if after and (before := data["before"][signal]) and after < (1 - TIE) * before
    ]
    level: Level
    if any(cause["code"] != "outside_push" for cause in causes):
        level, sentence = "poor", "Do not use this fit as it is."
    elif not data["held_out"]:
        level, sentence = "unknown", "No data was held out, so it is not known if this fit helps."
    elif gains:
        level = "fair" if causes else "good"
        sentence = f"On held-out data the fit lowers {listed(gains)}."
    else:
        level, sentence = "fair", "On held-out data the fit changes little."
    if level == "poor":
        reason = "Fit to moves that show more of the robot. This plans them, and moves nothing."
        words = ["--profile", invocation.profile, "--dry-run", "--out", "bench"]
        step = next_step(reason, "dvidia", "excite", *words)
    else:
        reason = "Compare both profiles on a run that the fit has not seen."
        step = invocation.compare(reason, fitted)
    return Verdict(level=level, sentence=sentence, causes=causes, next_step=step)
