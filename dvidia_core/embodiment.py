"""The joints, actuators and sensors of a robot, which a policy must match."""

import hashlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from dvidia_core.config import Section
from dvidia_core.io.yaml_file import read_versioned, validated

SCHEMA = "dvidia.embodiment/v1"
Names = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=100)], ...], Field(max_length=200)
]


class Component(Section):
    """An arm or an end effector."""

    model: Annotated[str, Field(min_length=1, max_length=100)]
    side: Literal["left", "right"] | None = None
    mount: Annotated[str, Field(min_length=1, max_length=100)]  # The frame that it is fixed to.
    joints: Names
    actuators: Names  # Only those that are commanded independently.
    couplings: dict[str, Names] = Field(default_factory=dict)  # The joints of each shared actuator.
    sensors: Names = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(len({*names}) < len(names) for names in (self.joints, self.actuators)):
            raise ValueError("names a joint or an actuator twice")
        for actuator, joints in self.couplings.items():
            if actuator not in self.actuators or not {*joints} <= {*self.joints}:
                raise ValueError(f"the coupling {actuator[:60]} names an unknown actuator or joint")
        return self

    def __str__(self) -> str:
        return f"{self.side or ''} {self.model}".strip()


class Embodiment(Section):
    """The components of one or more robots, in order."""

    components: Annotated[tuple[Component, ...], Field(min_length=1, max_length=32)]

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    @property
    def joint_count(self) -> int:
        return sum(len(component.joints) for component in self.components)

    @property
    def actuator_count(self) -> int:
        return sum(len(component.actuators) for component in self.components)

    def __str__(self) -> str:
        names = " + ".join(map(str, self.components))
        return f"{names} ({self.joint_count} joints, {self.actuator_count} actuators)"

    def differences(self, other: "Embodiment") -> Iterator[str]:
        """Yield each way in which `other` differs from this one. The order of names matters."""
        for expected, found in zip_longest(self.components, other.components):
            if found is None:
                yield f"it has no {expected}"
            elif expected is None:
                yield f"it has an extra {found}"
            elif expected.model != found.model:
                yield f"it has a {found} in place of the {expected}"
            else:
                for key, value in expected:
                    if value != getattr(found, key):
                        yield _describe_difference(expected.model, key, value, getattr(found, key))


def _describe_difference(model: str, key: str, expected: Any, found: Any) -> str:
    if not isinstance(expected, tuple):
        return f"its {model} has the {key} {found}, and not {expected}"
    parts = []
    if missing := [name for name in expected if name not in found]:
        parts.append(f"lack {', '.join(missing)}")
    if extra := [name for name in found if name not in expected]:
        parts.append(f"add {', '.join(extra)}")
    return f"its {model}'s {key} {' and '.join(parts) or 'are in another order'}"


def read_embodiment(path: Path) -> Embodiment:
    return validated(Embodiment, read_versioned(path, SCHEMA), path)
