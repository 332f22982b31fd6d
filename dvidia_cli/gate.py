"""dvidia gate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dvidia_cli import options
from dvidia_cli.terminal import say

_STYLES = {"exceeded": "red", "unmeasured": "yellow", "inadmissible": "yellow", "met": None}


@options.locks_out_folder
def gate(
    evidence: Annotated[
        list[Path],
        Argument(help="What score, sweep, drill, rank, enforce, denied, audit or check wrote."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the decision.")],
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    thresholds: Annotated[
        Path | None,
        Option(metavar="YAML", help="The gate's thresholds.", show_default="the bundled one"),
    ] = None,
    physical: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Declare this recording or table as data of the real robot."),
    ] = None,
    previous: Annotated[
        Path | None, Option(metavar="DIR", help="The last release's gate, to note what changed.")
    ] = None,
) -> None:
    """Compare the evidence with thresholds. Only an eligible release exits with 0."""
    from dvidia_skills.gates.decision import ELIGIBLE, decision_of
    from dvidia_skills.gates.evidence import load_evidence
    from dvidia_skills.gates.outputs import NOTE, describe_evidence, read_decision, write_decision
    from dvidia_skills.gates.thresholds import load_thresholds

    limits = load_thresholds(thresholds)
    twin = options.profile_named(profile, calibration=calibration)
    before = read_decision(previous) if previous else None
    declared = dict.fromkeys(physical or (), limits.lineage) | limits.physical
    found = load_evidence(evidence, twin, limits.lineage, declared, limits.task)
    decision = decision_of(limits, found, twin)
    write_decision(decision, before, found, out)
    for section, status in decision["budgets"].items():
        say(f"{section}: {status}", _STYLES[status])
        for row in decision["criteria"]:
            if row["name"].startswith(f"{section}.") and row["status"] == status != "met":
                say(f"- {row['name'].partition('.')[2]}: {row['says']}")
    for each in decision["evidence"]:
        if not each["counts"] or each["is_repeat"]:
            say(describe_evidence(each), "yellow")
    say(f"Outcome: {decision['outcome']}. Note: {out / NOTE}", "bold")
    raise Exit(int(decision["outcome"] != ELIGIBLE))
