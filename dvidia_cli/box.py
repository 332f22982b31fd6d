"""dvidia box, and dvidia inject"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options
from dvidia_cli.terminal import say

READY = "The box is ready."
_FAULTS = (
    "skip=SHARE, delay=S, clock_offset=S, protective_stop, drop=WHAT, digital_input_N=0|1, "
    "voltage_input_N=V or current_input_N=A; add @S for later."
)
Host = Annotated[str, Option(metavar="ADDRESS", help="The box's address.")]


def box(
    host: Host = "127.0.0.1",
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    gripper: options.Gripper = None,
    com_port: Annotated[
        Path | None, Option(metavar="PATH", help="Make this a link to the gripper's terminal.")
    ] = None,
    patience: Annotated[
        float, Option(min=0, max=3600, metavar="S", help="Add this to the robot's time-outs.")
    ] = 0.0,
    inject: Annotated[
        list[str] | None, Option(metavar="FAULT", help=f"Repeatable: {_FAULTS}")
    ] = None,
    real_time: Annotated[
        bool, Option("--real-time", help="Run at real-time priority, where that is allowed.")
    ] = False,
) -> None:
    """Be a UR control box and its 2F-85, for the unmodified drivers and RTDE clients."""
    from dvidia_hw.ur.denavit_hartenberg import parameters_of
    from dvidia_sim import Twin
    from dvidia_sim.controller.control_box import ControlBox
    from dvidia_sim.ros2_control.clocks import keep_real_time
    from dvidia_sim.ur.box.client import parse_address
    from dvidia_sim.ur.box.faults import parse_fault
    from dvidia_sim.ur.box.journal import Journal
    from dvidia_sim.ur.box.virtual_box import VirtualBox

    address, faults = parse_address(host), [*map(parse_fault, inject or ())]
    chosen = options.profile_named(profile, gripper, calibration)
    with ExitStack() as stack:
        journal = Journal(lambda line, warns: say(line, "yellow" if warns else None))
        stack.enter_context(closing(journal))
        virtual = VirtualBox(
            ControlBox(Twin(chosen, scene, seed), journal.warn),
            stack,
            journal.say,
            host=str(address),
            patience_s=patience,
            terminal_link=com_port,
        )
        for fault in faults:
            virtual.inject(fault)
        hash_text = parameters_of(chosen.arm).hash
        say(f"A synthetic {chosen.arm.model} ({chosen.name}) at {address}, with {hash_text}.")
        if chosen.arm.calibration_hash not in (None, hash_text):
            stated = chosen.arm.calibration_hash
            say(f"Warning: Its kinematics do not give {stated}, so the driver will warn.", "yellow")
        if virtual.terminal:
            say(f"Its gripper is on {virtual.terminal}.")
        who = "on this host" if address.is_loopback else f"who can reach {address}"
        say(f"Warning: These protocols have no authentication. Anyone {who} can move it.", "yellow")
        is_stopping = options.ending_by_signal()
        keep_real_time(at_priority=real_time)
        say(READY, "bold")
        while not is_stopping():
            virtual.turn()


def inject(
    faults: Annotated[list[str], Argument(metavar="FAULT...", help=_FAULTS)],
    host: Host = "127.0.0.1",
) -> None:
    """Inject faults or input levels into a running `dvidia box`. A real robot ignores them."""
    from dvidia_sim.ur.box import client

    client.inject(host, faults)
    for fault in faults:
        say(f"Injected {fault}.")
