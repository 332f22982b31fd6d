"""What a fitted profile keeps of its fit. Tables are lines of text, which YAML reads quickly."""

from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, StrictBool, model_validator

from dvidia_core.arrays import Floats
from dvidia_core.config import Section


def numbers_of(line: str) -> Floats:
    """Return the numbers in a line of a table."""
    return np.array(line.split(), float)


def line_of(numbers: Floats, form: str) -> str:
    """Return a line of a table, with each number in the format `form`."""
    return " ".join(format(number, form) for number in numbers.tolist())


def _finite(line: str) -> str:
    if not np.isfinite(numbers_of(line)).all():
        raise ValueError("must be finite numbers")
    return line


Line = Annotated[str, AfterValidator(_finite)]


class Source(Section):
    """One file that informed the fit."""

    name: str
    sha256: str
    source_group: str | None = None
    synthetic: StrictBool = False
    # Some of its samples, by which a copy is recognised. Each is a time and the joint angles.
    landmarks: tuple[Line, ...] = ()

    @model_validator(mode="after")
    def _are_samples(self) -> Self:
        widths = {len(line.split()) for line in self.landmarks}
        if len(widths) > 1 or min(widths, default=2) < 2:
            raise ValueError("each landmark must be a time and then an angle for each joint")
        return self


class Fit(Section):
    """The files that a profile was fitted to, and the covariance of its fitted values."""

    synthetic: StrictBool = False
    sources: tuple[Source, ...] = ()
    # Each is `section.key[index]`, or that in `log(...)`. No index means one value for all joints.
    unknowns: tuple[str, ...] = ()
    # Their covariance is L Lᵀ. These are the rows of L, up to the diagonal.
    factor: tuple[Line, ...] = ()

    @model_validator(mode="after")
    def _is_triangular(self) -> Self:
        if [len(row.split()) for row in self.factor] != [*range(1, len(self.unknowns) + 1)]:
            raise ValueError("factor needs a row for each of unknowns, each longer by one")
        return self

    def check_joint_count(self, count: int) -> None:
        """Raise `ValueError` unless the landmarks are those of an arm with `count` joints."""
        for source in self.sources:
            if source.landmarks and len(source.landmarks[0].split()) != 1 + count:
                raise ValueError(f"each landmark of {source.name} needs a time and {count} angles")

    @property
    def cholesky(self) -> Floats:
        """The lower triangular factor of the covariance."""
        matrix = np.zeros((len(self.factor), len(self.factor)))
        for i, row in enumerate(self.factor):
            matrix[i, : i + 1] = numbers_of(row)
        return matrix
