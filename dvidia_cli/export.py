"""dvidia export"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Abort, Argument, Option, Typer, confirm

from dvidia_cli import options, task_options
from dvidia_cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from dvidia_fidelity.scoring.export import Pairs

app = Typer(
    name="export",
    help="Write a comparison, recordings or the twin for other tools.",
    no_args_is_help=True,
)
Out = Annotated[Path, Option(metavar="FILE", help="Where to write it.")]
Folder = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
_STATEMENTS = {
    "time_alignment_reviewed": "Is it from a physical robot, and have you reviewed both clocks?",
    "coordinate_alignment_reviewed": "Have you reviewed the two sides' base and tool frames?",
}


@app.command()
@options.reads_recordings
def paired(
    read: options.Reader,
    recording: options.Recording,
    out: Out,
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    hardware_id: Annotated[str, Option(help="The robot's name or serial number.")] = "unnamed",
    protocol_id: Annotated[str, Option(help="The name of the motion.")] = "unnamed",
    source_group: Annotated[str | None, Option(show_default="the recording's")] = None,
    reviewed: Annotated[
        bool,
        Option(
            "--reviewed",
            help="Confirm that the robot is physical, and that you reviewed clocks and frames.",
        ),
    ] = False,
) -> None:
    """Write the robot's data and the twin's replay as DVIDIA's paired-fidelity JSON."""
    import re

    from dvidia_fidelity.scoring.export import thinned
    from dvidia_hw import InputError
    from dvidia_hw.recordings.paired_json import write_paired

    options.check_file(out, "a paired-fidelity file", ".json")
    with _pairs(read, recording, profile, scene, None, None) as pairs:
        time_s, real, sim, has_gripper = thinned(pairs)
    if not pairs.real.whole.is_timed:
        raise InputError(recording, "has frame numbers for stamps", "add meta/dvidia_timing.csv")
    is_physical = not pairs.is_synthetic
    if is_physical and not (reviewed or all(map(_confirm, _STATEMENTS.values()))):
        remedy = "look at dvidia score's report, and then answer yes or give --reviewed"
        raise InputError(recording, "can be declared physical only by you", remedy)
    about = {
        "reference_profile": re.sub(r"[^A-Za-z0-9]+", "_", pairs.profile.name).strip("_") or "twin",
        "physical_hardware_id": hardware_id,
        "protocol_id": protocol_id,
        "source_group": source_group or pairs.real.whole.about.get("source_group") or "unnamed",
        "model_sha256": pairs.profile.sha256,
        "command_replay_sha256": pairs.commands.hexdigest(),
        "provenance": "declared_physical_replay" if is_physical else "synthetic_fixture",
        "alignment": dict.fromkeys(_STATEMENTS, is_physical or reviewed),
    }
    write_paired(about, time_s, real, sim, out, pairs.profile.arm.joint_names)
    say(f"Wrote {len(time_s)} of {pairs.real.samples} samples to {out}, as {about['provenance']}.")
    if not has_gripper:
        say("Warning: No gripper was compared. The format needs its gap, so both are 0.", "yellow")


@app.command()
@options.reads_recordings
def tum(
    read: options.Reader,
    recording: options.Recording,
    out: Folder,
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    sim: options.Sim = None,
    twin: options.TwinNamespace = None,
) -> None:
    """Write both sides' TCP poses as TUM trajectories, for evo."""
    from dvidia_fidelity.scoring.export import TUM_FILES, write_tum

    for name in TUM_FILES:
        options.check_file(out / name, "a trajectory", ".tum")
    with _pairs(read, recording, profile, scene, sim, twin) as pairs:
        count = write_tum(pairs, out)
    say(f"Wrote {count} poses to {' and '.join(str(out / name) for name in TUM_FILES)}.")


@app.command()
@options.reads_recordings
def parquet(
    read: options.Reader,
    recording: options.Recording,
    out: Out,
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    sim: options.Sim = None,
    twin: options.TwinNamespace = None,
) -> None:
    """Write every residual, real minus simulated, as a Parquet table."""
    from dvidia_fidelity.scoring.export import write_residuals

    options.check_file(out, "a Parquet table", ".parquet")
    with _pairs(read, recording, profile, scene, sim, twin) as pairs:
        count = write_residuals(pairs, out)
    say(f"Wrote {count} rows to {out}.")


@app.command()
@options.reads_recordings
@options.locks_out_folder
def lerobot(
    read: options.Reader,
    recordings: Annotated[
        list[Path], Argument(metavar="REC...", help="The recordings. Each becomes one episode.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The dataset to create or extend.")],
    goal: Annotated[str, Option(help="The instruction, in one sentence.")],
    camera: Annotated[
        list[str] | None, Option(metavar="NAME=TOPIC", help="Repeatable: a topic of images.")
    ] = None,
    fps: Annotated[int, Option(min=1, max=100, help="The dataset's frame rate.")] = 30,
    group: task_options.Group = "training",
    failed: Annotated[bool, Option("--failed", help="Mark the episodes as failures.")] = False,
    profile: options.ProfileName = None,
) -> None:
    """Write recordings as a LeRobot dataset, with joint setpoints for actions."""
    import re

    from dvidia_hw import InputError
    from dvidia_skills.datasets.recordings import BagCamera, demonstration_of
    from dvidia_skills.datasets.writer import DatasetWriter

    topics, chosen = {}, options.profile_named(profile)
    for given in camera or ():
        if not (parts := re.fullmatch(r"([A-Za-z]\w*)=(.+)", given, re.ASCII)):
            raise InputError(f"--camera {given}", "is not NAME=TOPIC", "write it like wrist=/image")
        topics[parts[1]] = parts[2]
    for path in recordings:
        interface, demonstration = demonstration_of(
            read.for_arm(chosen.arm)(path),
            chosen,
            {name: BagCamera(path, topic) for name, topic in topics.items()},
            goal=goal,
            rate_hz=fps,
            group=group,
            has_failed=failed,
        )
        with closing(DatasetWriter(out, interface)) as writer:
            stored = [(each.recording_sha256, each.group) for each in writer.origins]
            if (own := (demonstration.origin.recording_sha256, group)) in stored:
                say(f"{path} is episode {stored.index(own)} already.")
                continue
            writer.add(demonstration)
        say(f"{path} is episode {len(writer.origins) - 1}: {len(demonstration.actions)} frames.")
    say(f"Dataset: {out}", "bold")


@app.command()
def mjcf(
    out: Folder,
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    world: options.World = None,
) -> None:
    """Write the twin or a world as plain MJCF, and list the effects that this loses."""
    from dvidia_hw import InputError
    from dvidia_sim.model.plain import losses, write_mjcf

    if world and calibration:
        raise InputError("--calibration", "is for one arm", "put it in that robot's profile")
    if calibration:
        profiles, scene = {"": options.profile_named(profile, calibration=calibration)}, None
    else:
        robots = options.robots_named(world, profile)
        profiles, scene = robots.profiles, robots.scene
    say(f"Wrote {write_mjcf(profiles, out, scene)}. It lacks:")
    for loss in losses(profiles):
        say(f"- {loss}")


@contextmanager
def _pairs(
    read: options.Reader,
    recording: Path,
    profile: str | None,
    scene: str | None,
    sim: Path | None,
    twin: str | None,
) -> Iterator["Pairs"]:
    from dvidia_cli.comparison import Request
    from dvidia_fidelity.scoring.export import Pairs

    request = Request(read, options.profile_named(profile), scene, None, sim, twin)
    with progress_bar("Comparing") as progress:
        yield Pairs(request.run(recording, progress), request.profile)


def _confirm(question: str) -> bool:
    try:
        return confirm(question)
    except Abort:  # Nobody is there to answer.
        return False
