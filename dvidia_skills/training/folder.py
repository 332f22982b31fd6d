"""From a dataset to a policy's folder."""

from collections.abc import Callable
from pathlib import Path
from pprint import pformat
from typing import Any, NamedTuple

from dvidia_core.embodiment import Embodiment
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import write_texts
from dvidia_core.io.json_file import read_json, write_json
from dvidia_sim.tasks.policies import FOLDER_FILE
from dvidia_skills.datasets.sidecar import Interface, read_sidecar
from dvidia_skills.training.examples import architecture_for, load_examples, split
from dvidia_skills.training.network import SCHEMA, Architecture
from dvidia_skills.training.policy import NETWORK, WEIGHTS
from dvidia_skills.training.trainer import Trainer

CHECKPOINT, PLAN, PLAN_SCHEMA = "checkpoint.safetensors", "training.json", "dvidia.training/v1"
_POLICY = '''"""A policy from `dvidia train`."""

from pathlib import Path

from dvidia_skills import load_trained

FILES = ["{network}", "{weights}"]
INTERFACE = {interface}
TRAINED = load_trained(Path(__file__).parent)


def Policy(task):
    return TRAINED.start()
'''


class Settings(NamedTuple):
    inputs: str = "state"
    steps: int = 10_000
    seed: int = 0
    chunk: int = 8
    executed: int = 2
    with_failures: bool = False


def train(
    dataset: Path,
    out: Path,
    settings: Settings,
    robot: Embodiment | None = None,
    progress: Callable[[int, float], None] = lambda *_: None,
) -> dict[str, Any]:
    """Train, or go on with a training that `out` holds, and return the content of network.json."""
    sidecar = read_sidecar(dataset)
    interface = sidecar.interface
    if robot and (differences := "; ".join(robot.differences(interface.embodiment))):
        cause = f"is of {interface.embodiment}, and the robot is {robot}: {differences}"
        raise InputError(dataset, cause, "give its --profile, --world or --task")
    shape = architecture_for(interface, settings.inputs, settings.chunk, settings.executed)
    training, validation = split(sidecar, dataset, with_failures=settings.with_failures)
    examples = load_examples(dataset, interface, training, shape)
    examples_sha256 = examples.sha256
    _reserve(out, {"dataset": examples_sha256, **settings._asdict()})

    trainer = Trainer(shape, examples, settings.seed)
    trainer.run(settings.steps, out / CHECKPOINT, progress)
    trainer.save_weights(out / WEIGHTS)
    held_out = load_examples(dataset, interface, validation, shape) if validation else None
    document = {
        "schema": SCHEMA,
        "architecture": shape.model_dump(mode="json"),
        "interface": interface.model_dump(mode="json"),
        "settings": settings._asdict(),
        "examples_sha256": examples_sha256,
        "synthetic": any(sidecar.episodes[n].synthetic for n in training),
    }
    for name, episodes, own in (
        ("training", training, examples),
        ("validation", validation, held_out),
    ):
        document[name] = own and {
            "episodes": len(episodes),
            "source_groups": sorted({sidecar.episodes[n].source_group for n in episodes}),
            "loss": trainer.loss(own),
        }
    write_json(document, out / NETWORK)
    write_texts(out, {FOLDER_FILE: _policy_file(interface, shape)})
    return document


def _reserve(out: Path, plan: dict[str, Any]) -> None:
    """Note what is trained in `out`, unless it holds something else."""
    if (out / PLAN).exists():
        stored = read_json(out / PLAN, PLAN_SCHEMA)
        if changed := [key for key, value in plan.items() if stored.get(key) != value]:
            cause = f"holds a training with other {', '.join(changed)}"
            raise InputError(out, cause, "name a new folder")
    elif out.exists() and any(out.iterdir()):
        raise InputError(out, "holds other files", "name a new folder")
    write_json({"schema": PLAN_SCHEMA, **plan}, out / PLAN)


def _policy_file(interface: Interface, shape: Architecture) -> str:
    needs = interface.control.model_dump(mode="json")
    needs["frame"] = interface.frame
    needs |= {"cameras": [*dict(shape.cameras)], "embodiment": interface.embodiment.sha256}
    return _POLICY.format(
        network=NETWORK, weights=WEIGHTS, interface=pformat(needs, sort_dicts=False)
    )
