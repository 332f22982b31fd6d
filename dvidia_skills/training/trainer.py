"""Training by imitation, on a CPU. The same settings give the same weights, however interrupted."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

from dvidia_core.io.atomic import replacing
from dvidia_skills.training.examples import Examples
from dvidia_skills.training.network import Architecture, forward
from dvidia_skills.training.policy import read_arrays

LEARNING_RATE, WEIGHT_DECAY, WARM_UP_SHARE = 2e-3, 0.02, 0.03
BATCH, IMAGE_BATCH = 256, 64
CHECKPOINT_EVERY_S = 20.0
_MIN_SPREAD = 1e-3  # A nearly constant input is mostly noise, which must not be magnified.
_MOMENTS = ("exp_avg", "exp_avg_sq")


class Trainer:
    """Holds a network and its optimiser. A batch depends only on the seed and the step."""

    def __init__(self, shape: Architecture, examples: Examples, seed: int) -> None:
        self._shape, self._examples, self._seed, self.step = shape, examples, seed, 0
        random, self._learned = np.random.default_rng(seed), dict[str, torch.Tensor]()
        for name, (inputs, outputs) in shape.layers().items():
            weight = random.standard_normal((inputs, outputs), np.float32) / math.sqrt(inputs)
            self._learned[f"{name}.weight"] = torch.tensor(weight, requires_grad=True)
            self._learned[f"{name}.bias"] = torch.zeros(outputs, requires_grad=True)
        self._weights = dict(self._learned)
        for name, rows in (("input", examples.inputs), ("action", examples.chunks[:, 0])):
            self._weights[f"{name}_mean"], self._weights[f"{name}_spread"] = _normalising(rows)
        self._hint_mean, self._hint_spread = _normalising(examples.hints)
        self._optimiser = torch.optim.AdamW(
            self._learned.values(), weight_decay=WEIGHT_DECAY, fused=True
        )
        # The first actions are the ones that are taken.
        self._step_weights = torch.linspace(1.8, 0.2, shape.chunk + 2)[1:-1, None]

    def run(self, steps: int, checkpoint: Path, progress: Callable[[int, float], None]) -> None:
        """Go on from any checkpoint to the last step, and report each step's loss."""
        if checkpoint.exists():
            self._restore(checkpoint)
        batch, saved_s = IMAGE_BATCH if self._shape.cameras else BATCH, time.monotonic()
        while self.step < steps:
            share = (self.step + 0.5) / steps
            rate = min(share / WARM_UP_SHARE, (1 + math.cos(math.pi * share)) / 2)
            self._optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
            random = np.random.default_rng([self._seed, self.step])
            rows = random.integers(len(self._examples.inputs), size=batch)
            of_actions, of_hints = self._losses(self._examples, rows)
            self._optimiser.zero_grad()
            torch.autograd.backward(of_actions + of_hints)
            self._optimiser.step()
            self.step += 1
            if time.monotonic() > saved_s + CHECKPOINT_EVERY_S or self.step == steps:
                self._save_checkpoint(checkpoint)
                saved_s = time.monotonic()
            progress(self.step, of_actions.item())

    def loss(self, examples: Examples) -> float:
        """Return the mean absolute error of the actions, in units of their spread."""
        count = len(examples.inputs)
        batches = np.array_split(np.arange(count), count // BATCH + 1)
        with torch.no_grad():
            return (
                sum(len(rows) * self._losses(examples, rows)[0].item() for rows in batches) / count
            )

    def save_weights(self, path: Path) -> None:
        _save(self._weights, path)

    def _losses(self, examples: Examples, rows: Any) -> tuple[torch.Tensor, torch.Tensor]:
        weights, shape = self._weights, self._shape
        inputs, chunks, hints = (torch.from_numpy(array[rows]) for array in examples[:3])
        images = [torch.from_numpy(own[rows]).float() for own in examples.images]
        outputs = forward(torch, weights, inputs, images)
        actions, guesses = outputs.split([shape.chunk * shape.actions, shape.hints], dim=1)
        wanted = (chunks - weights["action_mean"]) / weights["action_spread"]
        errors = (actions.reshape(wanted.shape) - wanted).abs() * self._step_weights
        misses = (guesses - (hints - self._hint_mean) / self._hint_spread).abs()
        return errors.mean(), misses.mean() if shape.hints else misses.sum()

    def _save_checkpoint(self, path: Path) -> None:
        tensors = {**self._learned, "step": torch.tensor(float(self.step))}
        for name, learned in self._learned.items():
            tensors |= {f"{name}/{key}": self._optimiser.state[learned][key] for key in _MOMENTS}
        _save(tensors, path)

    def _restore(self, path: Path) -> None:
        tensors = {name: torch.tensor(array) for name, array in read_arrays(path).items()}
        self.step = int(tensors["step"])
        for name, learned in self._learned.items():
            learned.data.copy_(tensors[name])
            moments = {key: tensors[f"{name}/{key}"] for key in _MOMENTS}
            self._optimiser.state[learned] = moments | {"step": tensors["step"].clone()}


def _normalising(rows: Any) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.tensor(rows.mean(axis=0)), torch.tensor(rows.std(axis=0).clip(min=_MIN_SPREAD))


def _save(tensors: dict[str, torch.Tensor], path: Path) -> None:
    with replacing(path) as scratch:
        save_file({name: tensor.detach() for name, tensor in tensors.items()}, scratch)
