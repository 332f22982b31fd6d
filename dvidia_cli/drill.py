"""dvidia drill"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dvidia_cli import options
from dvidia_cli.terminal import say


@options.locks_out_folder
def drill(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for results and records.")],
    drills: Annotated[
        list[str] | None,
        Argument(help="YAML files, folders of them, or bundled names.", show_default="bundled"),
    ] = None,
    policy: Annotated[str, Option(help="careful, hasty, careless, or FILE.py[:NAME].")] = "careful",
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    playbook: options.PlaybookFile = None,
    seed: Annotated[int, Option(min=0, help="The seed of the sensors' noise.")] = 0,
) -> None:
    """Provoke known failures of the press fit, and check how the guards answer."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_core.io.json_file import write_json
    from dvidia_sim.tasks.policies import policy_named
    from dvidia_skills.drills.cases import load_drills
    from dvidia_skills.drills.runner import check_expectations, run_drill, summary_of

    check_writable(path := out / "drills.json")
    cases, file = load_drills(drills or ()), policy_named(policy)
    cell, results = options.load_cell_rules(profile, guards, playbook), []
    for case in cases:
        check_expectations(case, cell)
    for case in cases:
        result = run_drill(case, file, cell, scene, seed, out)
        results.append(result)
        if result["passed"]:
            force = "" if result["force_n"] is None else f", {result['force_n']:.0f} N at most"
            ending = result["ending"].replace("_", " ")
            say(f"ok: {case.name}: {', '.join(result['order'])}; {ending}{force}")
        else:
            say(f"FAILED: {case.name}: {'; '.join(result['flaws'])}", "red")
    summary = summary_of(results, file, cell, seed)
    write_json(summary, path)
    say(f"Results: {path}", "bold")
    raise Exit(0 if summary["passed"] else 1)
