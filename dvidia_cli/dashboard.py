"""dvidia dashboard"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from dvidia_cli import arm_choice, options, task_options
from dvidia_cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from viser import ViserServer

    from dvidia_fidelity.dashboard.moments import Playback
    from dvidia_fidelity.dashboard.recorded_cameras import RecordedCamera
    from dvidia_sim import World

NICENESS = 10  # A page must not take a core from the monitor or from a control loop.


@options.reads_recordings
def dashboard(
    read: options.Reader,
    recording: Annotated[
        Path | None,
        Argument(
            metavar="[REC|TRIAL]",
            help="A recording, or a sweep's trial. Without one, it shows the running monitor.",
        ),
    ] = None,
    profile: Annotated[
        str | None,
        Option(metavar="P", help="The arm's profile.", show_default="the shadow's, or ur5e_2f85"),
    ] = None,
    world: options.World = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    thresholds: options.Thresholds = None,
    follow_measured: options.FollowMeasured = False,
    policy: Annotated[str | None, Option(help="A trial's policy, if its file has moved.")] = None,
    task: task_options.OptionalTask = None,
    robot: options.Robot = None,
    name: arm_choice.Name = None,
    camera_topic: Annotated[
        list[str] | None,
        Option(
            metavar="TOPIC",
            help="Show this Image or CompressedImage topic. It may be repeated.",
            show_default="all of a bag's, or live those of the profile's cameras",
        ),
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Serve on this address. The page has no password.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=64000, help="The first port to try. With 0, any free one.")
    ] = 8080,
) -> None:
    """Show a robot beside its twin in the browser: live, from a recording, or a sweep's trial."""
    options.require_extra("dashboard", "viser", "dashboard")
    from dvidia_fidelity.dashboard.timeline import show_playback
    from dvidia_skills.sweeps.planner import is_trial, planned_again
    from dvidia_skills.sweeps.playback import replay_trial

    cell = _Cell(profile, world, scene, read)
    when_live = {"robot": robot, "name": name}
    of_a_recording = {"thresholds": thresholds, "follow_measured": follow_measured}
    of_a_trial = {"policy": policy, "task": task}
    camera_topics = [*map(options.ros_name, camera_topic or ())]
    if recording is None:
        reading = read.with_tf_prefix(None).options
        _refuse({"guards": guards, **of_a_recording, **of_a_trial, **reading}, "a live dashboard")
        options.require_ros("a live dashboard")
        _show_live(cell, robot, name, camera_topics, (host, port))
        return
    if is_trial(recording):
        _refuse(
            {**when_live, **of_a_recording, **read.options, "camera_topic": camera_topics},
            "a trial",
        )
        cameras = []
        files = {"profile": profile, "world": world, "scene": scene, "guards": guards}
        playback = replay_trial(*planned_again(recording, {**files, **of_a_trial}))
    else:
        _refuse({**when_live, **of_a_trial}, "a recording")
        _refuse_a_sweep(recording)
        cameras = _recorded_cameras(recording, camera_topics)
        playback = _replay(cell, recording, guards, thresholds, follow_measured)
    is_ended = options.ending_by_signal()
    with _serving(host, port) as server:
        show_playback(server, playback, cameras, is_ended)


class _Cell(NamedTuple):
    """The options that choose the arm and its scene."""

    profile: str | None
    world: Path | None
    scene: str | None
    read: options.Reader

    def build(self) -> "World":
        return options.world_named(self.world, self.profile, self.scene)


def _refuse(given: Mapping[str, object], what: str) -> None:
    from dvidia_hw import InputError

    for flag, value in given.items():
        if value:
            raise InputError(
                f"--{flag.replace('_', '-')}", f"has no effect on {what}", "leave it out"
            )


def _refuse_a_sweep(path: Path) -> None:
    from dvidia_hw import InputError
    from dvidia_skills.sweeps.planner import is_trial

    first = (path if path.is_dir() else path.parent) / "trials/00000.json"
    if (path.is_dir() or path.suffix in (".json", ".html")) and is_trial(first):
        raise InputError(path, "is a whole sweep", f"name one of its trials, such as {first}")


@contextmanager
def _serving(host: str, port: int, name: str | None = None) -> Iterator["ViserServer"]:
    from dvidia_fidelity.dashboard.server import serving

    with serving(host, port) as server:
        subject = f"The dashboard of {name}" if name else "The dashboard"
        say(f"{subject} is at http://{server.get_host()}:{server.get_port()}", "bold")
        yield server


def _recorded_cameras(recording: Path, topics: list[str]) -> list["RecordedCamera"]:
    from dvidia_fidelity.dashboard.recorded_cameras import read_cameras
    from dvidia_hw.recordings.formats import recording_at

    path, kind = recording_at(recording)
    if kind == "bag":
        return read_cameras(path, topics)
    _refuse({"camera_topic": topics}, f"a {kind}")
    return []


def _replay(
    cell: _Cell, recording: Path, guards: Path | None, thresholds: Path | None, follow: bool
) -> "Playback":
    from dvidia_core.guards.loader import load_guards
    from dvidia_fidelity.dashboard.recordings import replay_recording
    from dvidia_fidelity.monitor.thresholds import load_thresholds
    from dvidia_sim.neighbours import neighbours_of

    world = cell.build()
    robot, read = arm_choice.recorded_robot(world, cell.world, cell.read, recording)
    neighbours = neighbours_of(robot.name, world.profiles, world.tf_prefixes)
    loaded, limits = load_guards(guards, robot.profile.arm, neighbours), load_thresholds(thresholds)
    read = options.Reader({**read.options, "neighbours": loaded.neighbours})
    with progress_bar("Replaying") as progress:
        chunks = read.chunks(recording, progress)
        return replay_recording(chunks, robot, loaded, limits, follow_measured=follow)


def _show_live(
    cell: _Cell,
    namespace: str | None,
    name: str | None,
    camera_topics: list[str],
    address: tuple[str, int],
) -> None:
    from dvidia_fidelity.nodes import dashboard as node
    from dvidia_hw.ros.instance import Instance
    from dvidia_sim import Twin

    tf_prefix, robot = cell.read.options["tf_prefix"], None
    if cell.profile or cell.world:
        robot = arm_choice.chosen_robot(cell.build(), cell.world, tf_prefix)
        tf_prefix = robot.tf_prefix or tf_prefix
        if name is None and len(robot.world.robots) > 1:
            name = robot.name
    settings = node.Settings(
        instance=Instance(name or ""),
        robot=options.robot_namespace(namespace),
        tf_prefix=tf_prefix,
        camera_topics=camera_topics,
    )
    os.nice(NICENESS)
    with _serving(*address, name) as server:
        node.run(server, robot or (lambda announced: Twin(announced, cell.scene)), settings)
