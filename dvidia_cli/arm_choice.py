"""Choosing one arm of a cell, for the commands that compare a robot with its twin."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from dvidia_cli import options

if TYPE_CHECKING:
    from dvidia_core.neighbours import Neighbour
    from dvidia_sim import Profile, Robot, World

Name = Annotated[
    str | None,
    Option(
        "--name",
        metavar="NAME",
        help="Add this to the names of topics, nodes and frames, so that each arm has its own.",
        show_default="the arm's, in a --world of several",
    ),
]


class ChosenArm(NamedTuple):
    profile: "Profile"
    tf_prefix: str | None
    scene: str | Path | None
    name: str  # in its world file, if that has other robots too
    neighbours: tuple["Neighbour", ...] = ()  # those other robots


def choose_arm(
    world: Path | None,
    tf_prefix: str | None,
    profile: str | None,
    scene: str | None = None,
    calibration: Path | None = None,
) -> ChosenArm:
    """Return the robot of `world` that has `tf_prefix`, or with no world, the named profile."""
    from dvidia_sim.neighbours import neighbours_of
    from dvidia_sim.profile.calibrated import with_calibration

    if world is None:
        return ChosenArm(
            options.profile_named(profile, calibration=calibration), tf_prefix, scene, ""
        )
    cell = options.robots_named(world, profile)
    name = find_robot(world, cell.tf_prefixes, tf_prefix)
    chosen = cell.profiles[name]
    return ChosenArm(
        with_calibration(chosen, calibration) if calibration else chosen,
        cell.tf_prefixes[name] or tf_prefix,
        scene or cell.scene,
        name if len(cell.profiles) > 1 else "",
        neighbours_of(name, cell.profiles, cell.tf_prefixes),
    )


def find_robot(world: Path, tf_prefixes: dict[str, str], tf_prefix: str | None) -> str:
    """Return the name of a world's robot that has `tf_prefix`, or of its only robot."""
    from dvidia_core.errors import InputError

    names = [name for name, own in tf_prefixes.items() if tf_prefix in (None, own)]
    if len(names) != 1:
        listed = " or ".join(repr(prefix) for prefix in dict.fromkeys(tf_prefixes.values()))
        if tf_prefix is None:
            raise InputError(world, "has several robots", f"choose one with --tf-prefix {listed}")
        if names:
            cause = f"gives the tf_prefix {tf_prefix!r} to {' and '.join(names)}"
            raise InputError(world, cause, "give each its own, or use --profile")
        raise InputError(world, f"has no robot with tf_prefix {tf_prefix!r}", f"give {listed}")
    return names[0]


def chosen_robot(simulation: "World", world: Path | None, tf_prefix: str | None) -> "Robot":
    """Return the robot that `--tf-prefix` chooses in a `--world`, or else the only one."""
    return simulation.robots[find_robot(world, simulation.tf_prefixes, tf_prefix) if world else ""]


def recorded_robot(
    simulation: "World", world: Path | None, read: options.Reader, recording: Path
) -> tuple["Robot", options.Reader]:
    """Return the chosen robot, and a reader of its part of the recording."""
    robot = chosen_robot(simulation, world, read.options["tf_prefix"])
    return robot, read.for_robot(robot.profile.arm, robot.tf_prefix or None, recording)
