"""dvidia view"""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, dropwhile, takewhile
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dvidia_cli import arm_choice, options, task_options
from dvidia_cli.terminal import say
from dvidia_core import graphics

if TYPE_CHECKING:
    from dvidia_sim import World
    from dvidia_sim.tasks.task_cell import Group
    from dvidia_sim.viewer.frames import VideoFrame

STILL_VIDEO_S = 2.0


@options.reads_recordings
def view(
    read: options.Reader,
    recording: Annotated[
        Path | None,
        Argument(
            metavar="[REC|TRIAL]",
            help="A recording to replay beside its ghost, or a sweep's trial.",
        ),
    ] = None,
    policy: Annotated[
        str | None, Option(help=f"The policy to show: {task_options.POLICIES}")
    ] = None,
    task: task_options.OptionalTask = None,
    group: task_options.Group = "development",
    seed: Annotated[int, Option(min=0, help="Which of a task's episodes to show.")] = 0,
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    world: options.World = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write .png, .gif or .mp4, with no window.")
    ] = None,
    start: Annotated[float, Option(min=0, max=1e6, help="Begin this many seconds in.")] = 0.0,
    duration: Annotated[float | None, Option(min=0, help="Show this many seconds.")] = None,
    magnify: Annotated[
        float, Option(min=0, max=1e6, help="Magnify the ghost's residual by this factor.")
    ] = 1.0,
    size: Annotated[tuple[int, int], Option(min=16, max=4096, metavar="W H")] = (960, 600),
    angles: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="AZ EL",
            help="The camera's azimuth and elevation, in degrees.",
            show_default="a clear view",
        ),
    ] = None,
    camera: Annotated[
        str | None, Option(metavar="NAME", help="With --out, look through this camera.")
    ] = None,
) -> None:
    """Show a twin, a task, a policy or a replay in MuJoCo's viewer, or render it to a file."""
    backend = graphics.offscreen_backend() if out else graphics.window_backend()
    os.environ["MUJOCO_GL"] = backend or "disable"
    from dvidia_core.errors import suggest
    from dvidia_hw import InputError
    from dvidia_sim.viewer import film, frames
    from dvidia_skills.sweeps import planner

    is_trial = recording is not None and planner.is_trial(recording)
    if recording and not is_trial and (task or policy):
        raise InputError(recording, "is replayed as it is", "leave out --task and --policy")
    if out:
        film.check_film(out)
    elif camera:
        raise InputError("--camera", "draws only to a file", "add --out")
    if backend is None:
        if out:
            raise InputError(out, graphics.NO_GRAPHICS, "install Mesa's OSMesa (libosmesa6)")
        raise InputError("view", "cannot open a window here", "write a file with --out")

    path_m = None
    if is_trial or task or policy:
        given = {"policy": policy, "task": task, "profile": profile, "world": world, "scene": scene}
        simulation, shown = _episode_frames(recording, given, group, seed)
    else:
        simulation = options.world_named(world, profile, scene)
        shown = frames.holding_frames(simulation)
    if camera and camera not in (names := simulation.cameras):
        remedy = suggest(camera, names) if names else "declare it in the profile or the world file"
        raise InputError(f"--camera {camera}", "is unknown", remedy)
    if recording and not is_trial:
        robot, read = arm_choice.recorded_robot(simulation, world, read, recording)
        trace = read(recording)
        shown = frames.replay_frames(robot, trace, magnify)
        path_m = frames.recorded_path_m(robot, trace)
    shown = dropwhile(lambda frame: frame.time_s < start, shown)
    if (first := next(shown, None)) is None:
        raise InputError(recording or policy, f"ends before {start:g} s", "give an earlier --start")
    if duration is None:
        duration = STILL_VIDEO_S if out and not (recording or policy) else inf
    shown = chain([first], takewhile(lambda frame: frame.time_s < start + duration, shown))
    if out:
        if camera:
            pictures = film.through_camera(simulation.cameras[camera], shown)
        else:
            pictures = film.render(simulation, shown, size, angles, path_m)
        with closing(pictures):
            film.write_film(pictures, out)
        say(f"Wrote {out}")
    else:
        from dvidia_sim.viewer.screen import watch

        with suppress(KeyboardInterrupt):
            watch(simulation, shown, angles, path_m)


def _episode_frames(
    trial: Path | None, given: dict[str, Any], group: "Group", seed: int
) -> tuple["World", Iterator["VideoFrame"]]:
    """Begin a stored trial again, or a task's episode, with its policy if there is one."""
    from dvidia_sim.randomization.causes import Draw
    from dvidia_sim.tasks.episode import Episode
    from dvidia_sim.viewer import frames
    from dvidia_skills.sweeps.planner import planned_again
    from dvidia_skills.sweeps.trials import unguarded

    if trial:
        plan, number = planned_again(trial, given)
        assert plan.cell
        policy, episode = plan.policy, Episode(plan.cell, plan.draw(number)[0], plan.group)
    else:
        task = given["task"] or task_options.DEFAULT_TASK
        cell = task_options.cell_named(task, given["profile"], given["world"], given["scene"])
        cell, policy = cell.with_policy(given["policy"]) if given["policy"] else (cell, None)
        episode = Episode(cell, Draw.nominal(cell.profiles, seed), group)
    if policy is None:
        return episode.world, frames.holding_frames(episode.world)

    def times_s() -> Iterator[float]:
        yield 0.0
        yield from (episode.time_s for _ in unguarded(episode, policy))
        say(f"After {episode.time_s:.1f} s it ended: {str(episode.ending).replace('_', ' ')}.")

    return episode.world, frames.frames_at(times_s())
