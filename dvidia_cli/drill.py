"""dvidia drill"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dvidia_cli import options, task_options
from dvidia_cli.terminal import say


@options.locks_out_folder
def drill(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for results and records.")],
    drills: Annotated[
        list[str] | None,
        Argument(help="YAML files, folders of them, or bundled names.", show_default="the task's"),
    ] = None,
    policy: Annotated[
        str | None, Option(help=task_options.POLICIES, show_default="careful, or the teacher")
    ] = None,
    task: task_options.TaskName = task_options.DEFAULT_TASK,
    profile: options.ProfileName = None,
    world: options.World = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    playbook: options.PlaybookFile = None,
    seed: Annotated[int, Option(min=0, help="The seed of the sensors' noise.")] = 0,
) -> None:
    """Provoke known failures of a task, and check how the guards respond."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_core.io.json_file import write_json
    from dvidia_skills.drills.cases import load_drills
    from dvidia_skills.drills.runner import check_expectations, run_drill, summary_of

    check_writable(path := out / "drills.json")
    cell, results = task_options.cell_named(task, profile, world, scene), []
    cases = load_drills(drills) if drills else load_drills(cell.task.drills, cell.source.folder)
    policy = policy or ("careful" if cell.task.claims else "teacher")
    job = task_options.job_of(*cell.with_policy(policy), guards, playbook, seed)
    for case in cases:
        check_expectations(case, job)
    for case in cases:
        result = run_drill(case, job, out)
        results.append(result)
        if result["passed"]:
            force = "" if result["force_n"] is None else f", {result['force_n']:.0f} N at most"
            ending = result["ending"].replace("_", " ")
            say(f"ok: {case.name}: {', '.join(result['order'])}; {ending}{force}")
        else:
            say(f"FAILED: {case.name}: {'; '.join(result['flaws'])}", "red")
    summary = summary_of(results, job)
    write_json(summary, path)
    say(f"Results: {path}", "bold")
    raise Exit(0 if summary["passed"] else 1)
