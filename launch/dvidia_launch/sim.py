"""The twin, and then the stack on top of it."""

from typing import Any

from launch import Action, LaunchContext
from launch.actions import ExecuteProcess, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnProcessIO

from dvidia_launch import description
from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.controllers import GRIPPER, GRIPPER_PACKAGES, controllers
from dvidia_launch.program import ask_profile, dvidia, require
from dvidia_launch.stack import check_arm, check_installation, private_folder, stack

READY = b"The twin is ready."
_PEER_SETTINGS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


def sim(context: LaunchContext) -> list[Action]:
    arguments, folder = Arguments(context), private_folder()
    environment = dict(context.environment)
    if arguments.flag("localhost_only"):
        environment = {
            key: value for key, value in environment.items() if key not in _PEER_SETTINGS
        }
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    arguments = Arguments(context, environment)

    check_installation(arguments)
    wanted = arguments.flag("gripper") if arguments["gripper"] else None
    name = arguments["profile"] or arguments["ur_type"] or "ur5e"
    if not arguments["profile"] and name == "ur5e" and wanted is not False:
        name = "ur5e_2f85"
    profile = ask_profile(name)["profile"]
    ur_type = check_arm(arguments, profile)
    gripper = profile["gripper"]["enabled"] if wanted is None else wanted

    if gripper and not arguments["description_file"]:
        require(*GRIPPER_PACKAGES)
    urdf = description.expanded(arguments, ur_type, gripper)
    if description.has_gripper(urdf) and not gripper:
        raise LaunchError("the description has a gripper and the twin has none; add gripper:=true")
    urdf, mocked = description.with_twin(urdf, folder / "twin.sock", arguments["tf_prefix"])
    (folder / "cell.urdf").write_text(urdf, encoding="utf-8")
    sim_time = arguments.flag("use_sim_time")
    chosen = controllers(
        arguments, ur_type, description.has_gripper(urdf), folder, sim_time=sim_time
    )
    notes = [f"{component} is not part of the twin, so it runs as a mock." for component in mocked]
    if description.has_gripper(urdf) and GRIPPER[0] not in chosen.active:
        notes.append(f"The controllers file has no {GRIPPER[0]}, so the gripper has no action.")

    options = {
        "socket": folder / "twin.sock",
        "description": folder / "cell.urdf",
        "profile": name,
        "namespace": arguments.namespace,
        "effort-unit": "A" if arguments.flag("use_currents_as_efforts") else "Nm",
        "lockstep": sim_time and arguments["real_time_factor"],
        **{key.replace("_", "-"): arguments[key] for key in ("scene", "seed", "tf_prefix")},
    }
    words = [f"--{key}={value}" for key, value in options.items() if value]
    words += [
        f"--{key.replace('_', '-')}" for key in ("viewer", "ground_truth") if arguments.flag(key)
    ]
    words.append("--gripper" if gripper else "--no-gripper")
    if not arguments.flag("launch_dashboard_client"):
        words.append("--no-dashboard")
    twin = ExecuteProcess(
        cmd=[dvidia(), "serve", *words], name="dvidia_twin", env=environment, output="screen"
    )
    rest = stack(arguments, urdf, chosen, sim_time=sim_time, program_runs=True)
    return [*(LogInfo(msg=note) for note in notes), *_once_ready(twin, rest), twin]


def _once_ready(twin: ExecuteProcess, rest: list[Action]) -> list[Action]:
    """Nothing else starts until the twin has found its namespace free."""
    waiting = [rest]

    def on_output(event: Any) -> list[Action] | None:
        return waiting.pop() if waiting and READY in event.text else None

    def on_exit(_: Any, context: LaunchContext) -> None:
        if waiting and not context.is_shutdown:
            raise LaunchError("the twin did not start; its message is above")

    return [
        RegisterEventHandler(OnProcessIO(target_action=twin, on_stdout=on_output)),
        RegisterEventHandler(OnProcessExit(target_action=twin, on_exit=on_exit)),
    ]
