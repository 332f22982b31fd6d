"""What a robot is made of, as far as a policy can tell."""

import hashlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dvidia_core.config import Section
from dvidia_core.io.yaml_file import read_versioned, validated

SCHEMA = "dvidia.embodiment/v1"
Names = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=100)], ...], Field(max_length=200)
]


class Component(Section):
    model: Annotated[str, Field(min_length=1, max_length=100)]
    side: Literal["left", "right"] | None = None
    mount: Annotated[str, Field(min_length=1, max_length=100)]  # the frame that it is fixed to
    joints: Names
    actuators: Names  # the independent ones
    couplings: dict[str, Names] = Field(default_factory=dict)  # the joints that one actuator shares
    sensors: Names = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(len({*names}) < len(names) for names in (self.joints, self.actuators)):
            raise ValueError("names a joint or an actuator twice")
        for actuator, joints in self.couplings.items():
            if actuator not in self.actuators or not {*joints} <= {*self.joints}:
                raise ValueError(f"the coupling {actuator[:60]} is not of its actuators and joints")
        return self

    def __str__(self) -> str:
        return f"{self.side or ''} {self.model}".strip()


class Embodiment(Section):
    components: Annotated[tuple[Component, ...], Field(min_length=1, max_length=20)]

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    def __str__(self) -> str:
        joints, actuators = (
            sum(len(getattr(each, key)) for each in self.components)
            for key in ("joints", "actuators")
        )
        return f"{' + '.join(map(str, self.components))} ({joints} joints, {actuators} actuators)"

    def differences(self, other: "Embodiment") -> Iterator[str]:
        """How `other` departs from this one. Order counts, and nothing is padded or cut."""
        for own, theirs in zip_longest(self.components, other.components):
            if not (own and theirs):
                yield f"it has no {own}" if own else f"it has a {theirs} besides"
            elif own.model != theirs.model:
                yield f"it has a {theirs} in place of the {own}"
            else:
                yield from (
                    _unlike(own, theirs, key) for key, value in own if value != getattr(theirs, key)
                )


def _unlike(own: Component, theirs: Component, key: str) -> str:
    wanted, found = getattr(own, key), getattr(theirs, key)
    if not isinstance(wanted, tuple):
        return f"its {own.model} has the {key} {found}, and not {wanted}"
    lacking, extra = ([n for n in a if n not in b] for a, b in ((wanted, found), (found, wanted)))
    parts = [
        f"{word} {', '.join(names)}" for word, names in (("lack", lacking), ("add", extra)) if names
    ]
    return f"its {own.model}'s {key} {' and '.join(parts) or 'are in another order'}"


def read_embodiment(path: Path) -> Embodiment:
    return validated(Embodiment, read_versioned(path, SCHEMA), path)
