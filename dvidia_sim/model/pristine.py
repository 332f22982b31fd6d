"""Using a compiled model again, since compiling one takes longer than a second of its physics."""

import copy

import mujoco
import numpy as np

from dvidia_sim.profile.schema import SENSORS, Profile

# The sections that only the kernel reads. MuJoCo's model is the same whatever they hold.
KERNEL_SECTIONS = (
    *("stiffness", "hysteresis", "backlash", "friction", "ripple", "heat", "harness", "motor"),
    *("servo", "servoj", "safety", "residual", "touch_sensor", *SENSORS, "origins", "fit"),
)
_MODELLED = [name for name in Profile.model_fields if name not in KERNEL_SECTIONS]
_ASSETS = ("mesh_", "tex_", "skin_", "oct_")


def has_same_model(first: Profile, second: Profile) -> bool:
    """Return whether two profiles compile to the same MuJoCo model."""
    pairs = ((getattr(first, name), getattr(second, name)) for name in _MODELLED)
    return all(a is b or a == b for a, b in pairs)


class Pristine:
    """A model's values as they are now, but for its meshes and textures, which are megabytes."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        vis = [getattr(model.vis, name) for name in dir(model.vis) if name[0] != "_"]
        self._structs = [(own, copy.copy(own)) for own in (model.opt, model.stat, *vis)]
        arrays = {name: getattr(model, name) for name in dir(model) if name[0] != "_"}
        body_nodes = model.body_bvhnum.sum()  # The meshes' bounding volumes come after these.
        self._pairs = [
            (view := array[:body_nodes] if name.startswith("bvh_") else array, view.copy())
            for name, array in arrays.items()
            if isinstance(array, np.ndarray) and array.size and not name.startswith(_ASSETS)
        ]

    def restore(self) -> None:
        for view, values in self._pairs:
            view[...] = values
        for own, values in self._structs:
            for name in dir(values) if own != values else ():
                if name[0] != "_":
                    setattr(own, name, getattr(values, name))
