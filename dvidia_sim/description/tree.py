"""A description as a tree of links, whichever format it came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_sim.description.frames import IDENTITY, NO_MASS, Inertial
from dvidia_sim.description.shape import Shape

# Larger values were probably written in millimetres and in degrees.
MAX_LENGTH_M, MAX_ANGLE_RAD = 20.0, 4.5 * np.pi
MAX_DEPTH = 500
_DUMMY_MASS_KG = 1e-6


@dataclass
class Joint:
    """What joins a link to its parent. Limits that the description leaves out are 0 or None."""

    name: str
    kind: str  # `hinge`, `slide`, `fixed`, or the format's name for one that has no drive here.
    parent: str
    parent_T_link: Floats  # With the joint at zero.
    axis: Floats = field(default_factory=lambda: np.array([0.0, 0, 1]))
    range_rad: tuple[float, float] | None = None
    max_effort_nm: float = 0.0
    max_velocity_rad_s: float = 0.0
    home_rad: float | None = None
    mimics: str | None = None

    @property
    def is_driven(self) -> bool:
        return self.kind in ("hinge", "slide") and self.mimics is None


@dataclass
class Link:
    """A rigid body. The root's joint is fixed, and has an empty parent."""

    name: str
    joint: Joint = field(default_factory=lambda: Joint("", "fixed", "", IDENTITY))
    inertial: Inertial = NO_MASS
    shapes: list[Shape] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # What of it could not be converted.

    @property
    def is_frame(self) -> bool:
        """Whether the link only marks a pose."""
        return self.inertial.mass_kg < _DUMMY_MASS_KG and not self.shapes


class Tree:
    """All the links of a description, with parents before their children."""

    def __init__(self, path: Path, name: str, links: list[Link], notices: list[str]) -> None:
        self.path, self.name, self.notices = path, name, notices
        self.children: dict[str, list[Link]] = {"": []} | {link.name: [] for link in links}
        for link in links:
            self.children[link.joint.parent].append(link)
        if len(roots := self.children[""]) > 1:
            cause = f"links {roots[0].name} and {roots[1].name} both have no parent"
            raise InputError(path, cause, "join them with a fixed joint")
        self.links = {link.name: link for root in roots for link in self.subtree(root)}
        for link in links:
            if link.name not in self.links:
                where = f"{path}, joint {link.joint.name}"
                raise InputError(where, "is in or below a loop", "remove a joint of the loop")
        self.root = roots[0]

        # Poses with every joint at zero.
        self.root_T, depths = {"": IDENTITY}, {"": 0}
        for link in self.links.values():
            parent = link.joint.parent
            depths[link.name] = depths[parent] + 1
            if depths[link.name] > MAX_DEPTH:
                raise InputError(path, f"has a chain of over {MAX_DEPTH} links", "merge some")
            self.root_T[link.name] = poses.compose(self.root_T[parent], link.joint.parent_T_link)

    def subtree(self, top: Link) -> Iterator[Link]:
        """Yield a link and all that hang from it."""
        pending = [top]
        while pending:
            yield (link := pending.pop())
            pending += reversed(self.children[link.name])

    def path_to(self, link: Link) -> list[Link]:
        """Return the links from the root down to this one."""
        path = [link]
        while path[-1].joint.parent:
            path.append(self.links[path[-1].joint.parent])
        return path[::-1]

    def fixed_to(self, top: Link) -> Iterator[Link]:
        """Yield a link, and those below it that no movable joint parts from it."""
        yield top
        for child in self.children[top.name]:
            if child.joint.kind == "fixed":
                yield from self.fixed_to(child)

    def next_driven(self, top: Link) -> Iterator[Link]:
        """Yield the link of the first driven joint on each branch below this link."""
        for child in self.children[top.name]:
            if child.joint.is_driven:
                yield child
            else:
                yield from self.next_driven(child)
