"""The node behind `dvidia excite`."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from dvidia_fidelity.experiments.plan import Plan
from dvidia_fidelity.experiments.rehearsal import Workspace, rehearsed
from dvidia_fidelity.nodes.arm import DISCOVERY_S, SAME_POSE_RAD, LiveArm, Permit
from dvidia_fidelity.nodes.commander import Aborted, Commander
from dvidia_hw.nodes.record import Recording
from dvidia_hw.nodes.session import published_types, ros_session
from dvidia_hw.ros import graph

BACK_RAD = 0.1


@dataclass(frozen=True, kw_only=True)
class Settings:
    permit: Permit
    folder: Path
    source_group: str
    others: Sequence[str]


def excite(
    names: list[str], cell: Workspace, settings: Settings, say: Callable[[str], None]
) -> None:
    """Rehearse the named experiments in the twin, then run and record them on the robot."""
    with ros_session("dvidia_excite", namespace=settings.permit.robot) as session:
        session.answer_s = 0.0
        arm = LiveArm(session, settings.permit, arm=cell.profile.arm)
        cell, start_rad = replace(cell, speed=arm.speed), arm.at_rest()[0]
        plans = [plan for name in names for plan, _ in rehearsed(name, cell, start_rad)]
        total_s = sum(plan.duration_s for plan in plans)
        say(
            f"Rehearsed in the twin: {', '.join(names)}; {total_s:.0f} s at {cell.speed:.0%} speed."
        )
        precaution = (
            "The output must be clamped." if "locked" in names else "The cell must be clear."
        )
        with arm.commanded(start_rad, precaution) as commander:
            for plan in plans:
                say(f"Running {plan.name}, {plan.duration_s:.0f} s.")
                _run(plan, arm, commander, settings)


def _run(plan: Plan, arm: LiveArm, commander: Commander, settings: Settings) -> None:
    node, trigger = arm.session.node, import_module("std_srvs.srv").Trigger
    has_rtde = graph.JOINT_TARGETS.under(graph.RTDE) in published_types(node)
    # RTDE does not have the setpoints, which are what the steps are about.
    source = graph.RTDE if has_rtde and plan.experiment != "steps" else settings.permit.robot
    about = {"source_group": settings.source_group, "experiment": plan.experiment}
    start = commander.prepare(plan)
    if plan.is_locked and arm.is_twin:
        commander.call("dvidia_twin/lock", trigger)
    bag = Recording(node, settings.folder / f"{plan.name}.mcap", source, about, settings.others)
    with closing(bag):
        arm.recording, bag.recorder.parameters = bag, arm.controllers.found
        try:
            for _ in arm.session.ticks(DISCOVERY_S):
                arm.state()
            if abs(arm.at_rest()[0] - plan.q_rad[0]).max() > (
                BACK_RAD if plan.controller == "effort" else SAME_POSE_RAD
            ):
                raise Aborted("the arm is not where it was rehearsed")
            commander.use([commander.controller_for(plan.controller)])
            start()
            if plan.controller == "effort":
                commander.use([])
        finally:
            arm.recording = None
    if plan.is_locked and arm.is_twin:
        commander.call("dvidia_twin/unlock", trigger)
