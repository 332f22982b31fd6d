"""The verdict of a folder of scores."""

from collections.abc import Mapping

from dvidia_fidelity.report.schema import Level, Message, Verdict

_WORST_FIRST: dict[Level, str] = {
    "poor": "The twin is far from the robot in {}.",
    "fair": "The twin could be closer to the robot in {}.",
    "good": "The twin is close to the robot in {}.",
    "unknown": "It is not known how close the twin is in {}.",
}


def folder_verdict(verdicts: Mapping[str, Verdict]) -> Verdict:
    """Return the worst of the recordings' verdicts, with the causes of the first that has it."""
    for level, sentence in _WORST_FIRST.items():
        if names := [name for name, verdict in verdicts.items() if verdict["level"] == level]:
            first = verdicts[names[0]]
            return Verdict(
                level=level,
                sentence=sentence.format(f"{len(names)} of {len(verdicts)} scored recordings"),
                causes=[
                    Message(code=cause["code"], message=f"{names[0]}: {cause['message']}")
                    for cause in first["causes"]
                ],
                next_step=first["next_step"],
            )
    return Verdict(level="unknown", sentence="No recording was scored.", causes=[], next_step=None)
