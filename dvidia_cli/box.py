"""dvidia box, and dvidia inject"""

from contextlib import ExitStack, closing
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dvidia_cli import options
from dvidia_cli.terminal import say
from dvidia_core import graphics

if TYPE_CHECKING:
    from dvidia_sim import Profile, World
    from dvidia_sim.ros2_control.world_plan import WorldPlan

READY = "The box is ready."
_FAULTS = (
    "skip=SHARE, delay=S, clock_offset=S, protective_stop, drop=WHAT, digital_input_N=0|1, "
    "voltage_input_N=V or current_input_N=A; add @S for later."
)
Host = Annotated[str, Option(metavar="ADDRESS", help="The box's address.")]


def box(
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The box's address. With several arms, the first address, or a list A,B.",
        ),
    ] = "127.0.0.1",
    profile: options.ProfileName = None,
    world: options.World = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    gripper: options.Gripper = None,
    com_port: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Link this path to the gripper's serial port. Several arms get PATH_NAME.",
        ),
    ] = None,
    patience: Annotated[
        float,
        Option(min=0, max=3600, metavar="S", help="Add these seconds to the robot's time-outs."),
    ] = 0.0,
    inject: Annotated[
        list[str] | None, Option(metavar="FAULT", help=f"Repeatable: {_FAULTS}")
    ] = None,
    real_time: Annotated[
        bool, Option("--real-time", help="Run at real-time priority, where that is allowed.")
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="ADDRESS", help="Repeatable: let scripts connect to this host too."),
    ] = None,
    ros: Annotated[
        bool, Option("--ros", help="Publish the cameras, markers and planning scene on ROS.")
    ] = False,
) -> None:
    """Serve a UR control box and its 2F-85 to the unmodified drivers, clients and scripts."""
    from dvidia_sim.ros2_control.clocks import keep_real_time
    from dvidia_sim.ros2_control.hardware import control_boxes, named
    from dvidia_sim.scene.feed import SceneFeed
    from dvidia_sim.ur.box.client import parse_address
    from dvidia_sim.ur.box.faults import parse_fault
    from dvidia_sim.ur.box.journal import Journal
    from dvidia_sim.ur.box.virtual_box import VirtualBox, run_boxes

    faults = [parse_fault(text) for text in inject or ()]
    allowed_hosts = [str(parse_address(text)) for text in allow_host or ()]
    if ros:
        options.require_ros("box --ros")
    plan = _plan(world, profile, gripper, calibration, scene)
    simulated = plan.build(seed)
    addresses, has_several = _addresses(host, simulated), len(simulated.robots) > 1
    with ExitStack() as stack:
        journal = Journal(lambda line, warns: say(line, "yellow" if warns else None))
        stack.enter_context(closing(journal))
        boxes, servers = control_boxes(simulated, journal.warn), []
        for control_box in boxes:
            name = control_box.twin.name
            if name not in addresses:
                say(f"Robot {name} is not a UR arm, so it has no box and holds still.")
                continue
            server = VirtualBox(
                control_box,
                stack,
                named(name, journal.say) if has_several else journal.say,
                host=str(addresses[name]),
                patience_s=patience,
                allowed_hosts=allowed_hosts,
                terminal_link=Path(f"{com_port}_{name}") if com_port and has_several else com_port,
            )
            servers.append(server)
            for fault in faults:
                server.inject(fault)
            _introduce(name, control_box.twin.profile, addresses[name], server.terminal)
        exposed = [str(address) for address in addresses.values() if not address.is_loopback]
        who = f"who can reach {' or '.join(exposed)}" if exposed else "on this host"
        say(f"Warning: These protocols have no authentication. Anyone {who} can move it.", "yellow")
        feed = None
        if ros:
            backend = graphics.offscreen_backend() if plan.has_cameras else None
            feed = SceneFeed(simulated, plan.scene_setup("/", False), backend, journal.warn)
            stack.callback(feed.close)
        elif plan.has_cameras:
            say("Its cameras are off. Add --ros to publish them.")
        is_stopping = options.ending_by_signal()
        keep_real_time(at_priority=real_time)
        say(READY, "bold")
        run_boxes(servers, boxes, is_stopping, feed)


def inject(
    faults: Annotated[list[str], Argument(metavar="FAULT...", help=_FAULTS)],
    host: Host = "127.0.0.1",
) -> None:
    """Inject faults or input levels into a running `dvidia box`. A real robot ignores them."""
    from dvidia_sim.ur.box import client

    client.inject(host, faults)
    for fault in faults:
        say(f"Injected {fault}.")


def _plan(
    world: Path | None,
    profile: str | None,
    gripper: bool | None,
    calibration: Path | None,
    scene: str | None,
) -> "WorldPlan":
    from dvidia_hw import InputError
    from dvidia_sim.ros2_control.world_plan import WorldPlan, plan_world

    if world is None:
        return WorldPlan(
            {"": options.profile_named(profile, gripper, calibration)}, {"": ""}, scene
        )
    if calibration:
        raise InputError(
            "--world", "cannot go with --calibration", "calibrate each robot's profile"
        )
    plan = plan_world(world=world, profile=profile, gripper=gripper, scene=scene)
    for notice in plan.notices:
        say(f"Warning: {notice}", "yellow")
    return plan


def _addresses(host: str, world: "World") -> dict[str, IPv4Address]:
    """Return the address of each UR arm."""
    from dvidia_hw import InputError
    from dvidia_hw.ur.layout import is_ur
    from dvidia_sim.ur.box.client import parse_address

    if not (names := [name for name, profile in world.profiles.items() if is_ur(profile.arm)]):
        raise InputError("box", "serves only UR arms", "use sim.launch.py for any other arm")
    addresses = [parse_address(part.strip()) for part in host.split(",")]
    if len(addresses) == 1 and addresses[0].is_loopback:
        addresses = [addresses[0] + offset for offset in range(len(names))]
    if len(addresses) != len(names):
        cause = f"gives {len(addresses)} addresses for {len(names)} UR arms"
        raise InputError(f"--host {host}", cause, "list one for each, with commas between them")
    return dict(zip(names, addresses, strict=True))


def _introduce(name: str, profile: "Profile", address: IPv4Address, terminal: Path | None) -> None:
    from dvidia_hw.ur.denavit_hartenberg import parameters_of

    arm, subject = profile.arm, f"Robot {name} is a" if name else "A"
    hash_text = parameters_of(arm).hash
    say(f"{subject} synthetic {arm.model} ({profile.name}) at {address}, with {hash_text}.")
    if arm.calibration_hash not in (None, hash_text):
        stated = arm.calibration_hash
        say(f"Warning: Its kinematics do not give {stated}, so the driver will warn.", "yellow")
    if terminal:
        say(f"Its gripper is on {terminal}.")
