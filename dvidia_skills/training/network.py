"""The network. It is written once, for NumPy's arrays and for PyTorch's tensors alike.

Each camera's image is cut into patches. A spatial softmax over them gives keypoints, each with a
position and a spread, from which a direction can be read. Those and the other inputs go through
residual layers, which give a chunk of actions.
"""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from dvidia_core.config import Section
from dvidia_skills.datasets.sidecar import Count

SCHEMA = "dvidia.network/v1"
PATCH, MAX_PATCHES = 4, 24  # pixels of a patch's side, and patches along an image's longer one
_WIDTH, _BLOCKS, _PATCH_WIDTH, _KEYPOINTS = 256, 2, 32, 16
_FINE = 0.03  # of an input's spread. Near zero, as a remaining way is at the end, detail counts.
Weights = Mapping[str, Any]


class Architecture(Section):
    """What a network takes and gives.

    Attributes:
        inputs: How many numbers each observation has.
        cameras: Each image's height and width.
        chunk, executed: How many actions it predicts, and how many are taken before the next look.
        hints: How many other numbers it learned to predict, which teaches it what to see.
    """

    # Pairs, since the weights rest on their order, and a tool may sort a JSON object.
    inputs: tuple[tuple[str, Count], ...]
    cameras: tuple[tuple[str, tuple[Count, Count]], ...]
    actions: Count
    chunk: Count
    executed: Count
    hints: Annotated[int, Field(strict=True, ge=0)] = 0

    @property
    def input_count(self) -> int:
        return sum(size for _, size in self.inputs)

    def layers(self) -> dict[str, tuple[int, int]]:
        """Return each layer's numbers of inputs and outputs."""
        layers: dict[str, tuple[int, int]] = {}
        for camera in range(len(self.cameras)):
            layers[f"patch_{camera}"] = 3 * PATCH**2, _PATCH_WIDTH
            layers[f"mix_{camera}"] = _PATCH_WIDTH, _PATCH_WIDTH
            layers[f"keypoints_{camera}"] = _PATCH_WIDTH, _KEYPOINTS
        size = 2 * self.input_count + 5 * _KEYPOINTS * len(self.cameras)
        layers["first"] = size, _WIDTH
        layers |= {f"block_{b}_{h}": (_WIDTH, _WIDTH) for b in range(_BLOCKS) for h in "ab"}
        return layers | {"last": (_WIDTH, self.chunk * self.actions + self.hints)}

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array in its weights."""
        shapes: dict[str, tuple[int, ...]] = {}
        for name, (inputs, outputs) in self.layers().items():
            shapes |= {f"{name}.weight": (inputs, outputs), f"{name}.bias": (outputs,)}
        for name, size in (("input", self.input_count), ("action", self.actions)):
            shapes |= {f"{name}_mean": (size,), f"{name}_spread": (size,)}
        return shapes


def shrunk(images: Any) -> Any:
    """Average images, shaped (..., row, column, 3), down to whole patches of a useful number."""
    *stack, height, width, _ = images.shape
    step = -(-max(height, width) // (PATCH * MAX_PATCHES))
    rows, columns = (side // (step * PATCH) * PATCH for side in (height, width))
    kept = images[..., : rows * step, : columns * step, :]
    if step == 1:
        return kept
    blocks = kept.reshape(*stack, rows, step, columns, step, 3)
    return np.rint(blocks.mean(axis=(-4, -2), dtype=np.float32)).astype(np.uint8)


def forward(xp: ModuleType, weights: Weights, inputs: Any, images: Sequence[Any]) -> Any:
    """Return each row's normalised chunk, followed by its hints.

    Args:
        xp: `numpy` or `torch`.
        weights: As `Architecture.shapes` has them.
        inputs: Shaped (row, input).
        images: For each camera, shrunk, as floats from 0 to 255.
    """

    def layer(name: str, x: Any) -> Any:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    spread = weights["input_spread"]
    parts = [(inputs - weights["input_mean"]) / spread, xp.tanh(inputs / (_FINE * spread))]
    for camera, image in enumerate(images):
        count, rows, columns = len(image), image.shape[1] // PATCH, image.shape[2] // PATCH
        patches = image.reshape(count, rows, PATCH, columns, 3 * PATCH).swapaxes(2, 3)
        x = patches.reshape(count, rows * columns, -1) / 64 - 2
        x = layer(f"mix_{camera}", layer(f"patch_{camera}", x).clip(min=0)).clip(min=0)
        x = layer(f"keypoints_{camera}", x).swapaxes(1, 2)
        x = xp.exp(x - xp.amax(x, axis=2, keepdims=True))
        sums = x @ xp.asarray(_powers(rows, columns))
        u, v, uu, uv, vv = (sums[..., power] / sums[..., 0] for power in range(1, 6))
        parts += [3 * u, 3 * v, *(xp.tanh(30 * m) for m in (uu - u * u, uv - u * v, vv - v * v))]
    x = layer("first", xp.concatenate(parts, axis=1))
    for block in range(_BLOCKS):
        x = x + layer(f"block_{block}_b", layer(f"block_{block}_a", x.clip(min=0)).clip(min=0))
    return layer("last", x.clip(min=0))


def _powers(rows: int, columns: int) -> Any:
    """Return 1, u, v, uu, uv and vv of each patch, with u and v from −1 to 1."""
    u, v = (g.ravel() for g in np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows)))
    return np.column_stack([u**0, u, v, u * u, u * v, v * v]).astype(np.float32)
