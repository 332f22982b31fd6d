"""One visual or collision shape, as a profile stores it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.config import Fraction, NonNegative, Number, Section, Text, Vector
from dvidia_sim.description.frames import xyz_rpy

Kind = Literal["box", "sphere", "cylinder", "capsule", "ellipsoid", "plane", "mesh"]
Part = Literal["fixture", "base", "link", "tool"]
Rgba = tuple[Fraction, Fraction, Fraction, Fraction]
_SIZES_USED = {"box": 3, "ellipsoid": 3, "cylinder": 2, "capsule": 2, "sphere": 1}


class ContactSettings(Section):
    """The contact attributes of an MJCF geom, by MuJoCo's names."""

    friction: tuple[NonNegative, NonNegative, NonNegative]
    solref: tuple[Number, Number]
    condim: Literal[1, 3, 4, 6]
    priority: Annotated[int, Field(ge=-1000, le=1000)]


class Shape(Section):
    """A primitive or a mesh.

    A link's shape is posed in that link, a tool's in `tool0`, and any other in `base`.
    """

    link: Text
    part: Part = "link"
    kind: Kind
    collides: bool
    visible: bool
    xyz_m: Vector = (0.0, 0.0, 0.0)
    rpy_rad: Vector = (0.0, 0.0, 0.0)
    size_m: Vector = (0.0, 0.0, 0.0)  # As in MuJoCo: a radius, and half lengths.
    file: Text | None = None  # An absolute path, or a `package://` URI.
    mjcf_mesh: Text | None = None  # The mesh's name, if `file` is an MJCF.
    scale: Vector = (1.0, 1.0, 1.0)
    rgba: Rgba | None = None
    contact: ContactSettings | None = None

    @model_validator(mode="after")
    def _has_an_extent(self) -> Self:
        if self.kind == "mesh" and (self.file is None or 0 in self.scale):
            raise ValueError("a mesh needs a file, and a scale that is not 0")
        if any(size_m <= 0 for size_m in self.size_m[: _SIZES_USED.get(self.kind, 0)]):
            raise ValueError(f"the size of a {self.kind} must be positive")
        return self

    @property
    def pose(self) -> Floats:
        return poses.from_rpy(self.xyz_m, self.rpy_rad)

    def moved(self, new_T_old: Floats, part: Part, link: str) -> "Shape":
        """Return this shape as a part of another body, posed in that body's frame."""
        xyz_m, rpy_rad = xyz_rpy(poses.compose(new_T_old, self.pose))
        changes = {"xyz_m": xyz_m, "rpy_rad": rpy_rad, "part": part, "link": link}
        return self.model_copy(update=changes)
