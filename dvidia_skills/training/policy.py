"""A trained network as a policy. Its files hold only numbers and JSON, so no code is run."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.json_file import read_json
from dvidia_core.io.yaml_file import validated
from dvidia_sim.tasks.observations import IMAGE
from dvidia_sim.tasks.task import Observation
from dvidia_skills.training.network import SCHEMA, Architecture, Weights, forward, shrunk

NETWORK, WEIGHTS = "network.json", "weights.safetensors"


@dataclass(frozen=True)
class TrainedPolicy:
    """What `dvidia train` has learned. Get one from `load_trained`."""

    architecture: Architecture
    weights: Weights

    def __repr__(self) -> str:
        shape = self.architecture
        return f"TrainedPolicy({[name for name, _ in (*shape.inputs, *shape.cameras)]})"

    def chunk(self, observation: Observation) -> Floats:
        """Return the next actions, a row each.

        Raises:
            InputError: The observation lacks what the network was trained on.
        """
        shape, weights = self.architecture, self.weights
        try:
            values = [np.reshape(observation[key], size) for key, size in shape.inputs]
            images = [observation[n + IMAGE].reshape(1, *s, 3) for n, s in shape.cameras]
        except (KeyError, ValueError) as error:
            cause = f"was trained on other observations than this task has ({error})"
            raise InputError("the policy", cause, "give its task with --task") from None
        inputs = np.concatenate([[], *values], dtype=np.float32)[None]
        outputs = forward(np, weights, inputs, [shrunk(i).astype(np.float32) for i in images])
        normalised = outputs[0, : shape.chunk * shape.actions].reshape(shape.chunk, shape.actions)
        return np.asarray(normalised * weights["action_spread"] + weights["action_mean"], float)

    def start(self) -> Callable[[Observation], Floats]:
        """Return the policy for one episode."""
        waiting = deque[Floats]()

        def act(observation: Observation) -> Floats:
            if not waiting:
                waiting.extend(self.chunk(observation)[: self.architecture.executed])
            return waiting.popleft()

        return act


def load_trained(folder: str | Path) -> TrainedPolicy:
    """Load a folder that `dvidia train` wrote. None of its code is run, and PyTorch is not needed.

    Raises:
        InputError: Its files are missing or damaged.
    """
    folder = Path(folder)
    document = read_json(folder / NETWORK, SCHEMA)
    architecture = validated(Architecture, document.get("architecture", {}), folder / NETWORK)
    weights = read_arrays(folder / WEIGHTS)
    if {name: array.shape for name, array in weights.items()} != architecture.shapes():
        raise InputError(folder / WEIGHTS, f"does not fit {NETWORK}", "train it again")
    return TrainedPolicy(architecture, weights)


def read_arrays(path: Path) -> Weights:
    try:
        return load_file(path)
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(path, f"cannot be read ({str(error)[:80]})", "train it again") from None
