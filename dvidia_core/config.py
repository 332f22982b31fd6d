"""The types that settings files are validated with."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from textwrap import shorten
from typing import Annotated, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from dvidia_core.arrays import Floats

_REPR_WIDTH = 120
_joint_count: ContextVar[int | None] = ContextVar("joint_count", default=None)


@contextmanager
def joint_count(count: int) -> Iterator[None]:
    """Within this block, a `PerJoint` value is validated for an arm of `count` joints."""
    token = _joint_count.set(count)
    try:
        yield
    finally:
        _joint_count.reset(token)


class Section(BaseModel):
    """A validated, immutable part of a settings file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __repr__(self) -> str:
        """Return one short line. `print` shows every value."""
        values = ", ".join(f"{key}={value!r}" for key, value in self)
        return f"{type(self).__name__}({shorten(values, _REPR_WIDTH, placeholder=' ...')})"


def _one_per_joint(value: object) -> object:
    count = _joint_count.get()
    if not isinstance(value, list | tuple):
        return (value,) * (count or 1)  # With no arm, the single value is broadcast later.
    if count is not None and len(value) != count:
        raise ValueError(
            f"has {len(value)} values, but needs one per joint, or one for all {count}"
        )
    return value


def inertia_matrix(entries: tuple[float, ...]) -> Floats:
    """Return the symmetric matrix of ixx, iyy, izz, ixy, ixz and iyz."""
    xx, yy, zz, xy, xz, yz = entries
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def _physical_inertia(entries: tuple[float, ...]) -> tuple[float, ...]:
    small, middle, large = np.linalg.eigvalsh(inertia_matrix(entries))
    if small <= 0 or small + middle < large * (1 - 1e-9):
        raise ValueError(
            "is not a possible inertia: the principal moments must be positive, "
            "and any two must add up to the third or more"
        )
    return entries


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("must be [lower, upper]")
    return bounds


T = TypeVar("T")
PerJoint = Annotated[tuple[T, ...], BeforeValidator(_one_per_joint)]
# Strict, so that `true` and "1,5" are refused, not read as numbers.
Number = Annotated[float, Field(strict=True, ge=-1e9, le=1e9)]
Positive = Annotated[float, Field(strict=True, gt=0, le=1e9)]
NonNegative = Annotated[float, Field(strict=True, ge=0, le=1e9)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Text = Annotated[str, Field(min_length=1, max_length=2000)]
Vector = tuple[Number, Number, Number]
Inertia = Annotated[  # ixx, iyy, izz, ixy, ixz, iyz about the centre of mass
    tuple[Number, ...], Field(min_length=6, max_length=6), AfterValidator(_physical_inertia)
]
Range = Annotated[tuple[Number, Number], AfterValidator(_ordered)]
