"""The residual model: a learned, bounded correction of the reported current alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.kernel.servo import FULL_FRICTION_RAD_S
from dvidia_sim.profile.schema import Residual


def features_of(readings: Any) -> Floats:
    """Return features shaped (step, joint, feature). They use only targets, which have no noise."""
    q, qd, qdd = readings["target"].swapaxes(0, 1)
    sliding = np.tanh(qd / FULL_FRICTION_RAD_S)
    columns = (
        np.ones_like(q),
        np.sin(q),
        np.cos(q),
        sliding,
        qd,
        qdd,
        readings["target_current_a"],
    )
    return np.stack(columns, axis=2)


@dataclass
class Correction:
    """Applies a residual model, and counts how much it has changed."""

    model: Residual
    count: int = 0
    saturated: int = 0
    squares_a2: float = 0.0

    def of(self, features: Floats) -> Floats:
        wanted_a, bound_a = (
            (features * self.model.weights).sum(axis=2),
            np.array(self.model.bound_a),
        )
        given_a = wanted_a.clip(-bound_a, bound_a)
        self.count += given_a.size
        self.saturated += int(np.sum(given_a != wanted_a))
        self.squares_a2 += float(np.square(given_a).sum())
        return np.asarray(given_a)

    def summary(self) -> dict[str, Any]:
        count = max(self.count, 1)
        return {
            "place": self.model.place,
            "bound_a": [*self.model.bound_a],
            "rms_a": (self.squares_a2 / count) ** 0.5,
            "saturated_share": self.saturated / count,
        }
