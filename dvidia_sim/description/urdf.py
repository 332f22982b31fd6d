"""The links and joints of a URDF."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.config import inertia_matrix
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import validated
from dvidia_sim.description.frames import Inertial
from dvidia_sim.description.packages import find_file, portable_name
from dvidia_sim.description.shape import Shape
from dvidia_sim.description.tree import Joint, Link, Tree

_JOINT_KINDS = {
    "revolute": "hinge",
    "continuous": "hinge",
    "prismatic": "slide",
    "fixed": "fixed",
    "floating": "floating",
    "planar": "planar",
}
_MAX_NUMBER = 1e9
_UNBOUNDED = 1e6  # Exporters write limits such as 1e16 for a joint that has none.


def read_urdf(path: Path, robot: Element) -> Tree:
    """Return the tree of a `<robot>` element. `path` is its file, which meshes are relative to."""
    return _Reader(path, robot).tree()


class _Reader:
    def __init__(self, path: Path, robot: Element) -> None:
        self._path, self._robot = path, robot
        self._where = str(path)  # The element that is being read, for messages.
        self._notices: list[str] = []
        self._colours = {
            material.get("name"): colour
            for material in robot.iter("material")
            if (colour := material.find("color")) is not None
        }

    def tree(self) -> Tree:
        links = {name: self._link(name, element) for name, element in self._named("link")}
        if not links:
            raise InputError(self._path, "has no link", "give the file that builds the robot")
        for name, element in self._named("joint"):
            parent, child = (self._end(element, side, links) for side in ("parent", "child"))
            if other := child.joint.name:
                cause = f"link {child.name} is already the child of joint {other}"
                raise InputError(self._where, cause, "remove one of the two joints")
            child.joint = self._joint(name, element, parent.name)
        name = self._robot.get("name") or self._path.stem
        return Tree(self._path, name, list(links.values()), self._notices)

    def _named(self, tag: str) -> Iterator[tuple[str, Element]]:
        seen = set()
        for number, element in enumerate(self._robot.findall(tag), 1):
            if not (name := element.get("name")):
                raise InputError(f"{self._path}, {tag} number {number}", "has no name", "name it")
            self._where = f"{self._path}, {tag} {name[:100]}"
            if name in seen:
                raise InputError(self._where, "is defined twice", "rename or remove one")
            seen.add(name)
            yield name, element

    def _end(self, joint: Element, side: str, links: dict[str, Link]) -> Link:
        end = joint.find(side)
        if end is None or not (name := end.get("link")):
            raise InputError(self._where, f"has no {side}", f'add <{side} link="..."/>')
        if name not in links:
            raise InputError(self._where, f"its {side} {name} is not a link", suggest(name, links))
        return links[name]

    def _joint(self, name: str, element: Element, parent: str) -> Joint:
        if (urdf_type := element.get("type", "")) not in _JOINT_KINDS:
            cause = f"has the unknown type {urdf_type[:40]!r}"
            raise InputError(self._where, cause, suggest(urdf_type, _JOINT_KINDS))
        joint = Joint(name, _JOINT_KINDS[urdf_type], parent, self._origin(element))
        if joint.kind not in ("hinge", "slide"):
            return joint

        axis = self._numbers(element.find("axis"), "xyz", 3, (1, 0, 0))
        if np.linalg.norm(axis) < 1e-9:
            raise InputError(self._where, "its axis is zero", 'give one such as xyz="0 0 1"')
        joint.axis = axis / np.linalg.norm(axis)
        if (mimic := element.find("mimic")) is not None:
            joint.mimics = mimic.get("joint", "")
        lower, upper, effort, velocity = (
            float(self._numbers(element.find("limit"), key, 1, (0,), largest=np.inf)[0])
            for key in ("lower", "upper", "effort", "velocity")
        )
        joint.max_effort_nm, joint.max_velocity_rad_s = effort, velocity
        if urdf_type != "continuous":
            if lower > upper:
                raise InputError(self._where, "its lower limit is above its upper", "swap them")
            if lower == upper:
                self._notices.append(f"Joint {name} states no range, so it has no limits.")
            elif upper - lower < _UNBOUNDED:
                joint.range_rad = (lower, upper)
        joint.home_rad = self._initial_position(name)
        return joint

    def _initial_position(self, name: str) -> float | None:
        """Return the position that ros2_control's mock hardware would start this joint at."""
        path = "state_interface[@name='position']/param[@name='initial_value']"
        for joint in self._robot.iterfind("ros2_control/joint"):
            if joint.get("name") == name and (text := joint.findtext(path, "").strip()):
                return float(self._numbers(Element("initial", value=text), "value", 1)[0])
        return None

    def _link(self, name: str, element: Element) -> Link:
        link = Link(name)
        if (inertial := element.find("inertial")) is not None:
            mass_kg = float(self._numbers(inertial.find("mass"), "value", 1, (0,))[0])
            if mass_kg < 0:
                raise InputError(self._where, "has a negative mass", "give its mass in kg")
            entries = tuple(
                float(self._numbers(inertial.find("inertia"), key, 1, (0,))[0])
                for key in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
            )
            at_centre = Inertial(mass_kg, np.zeros(3), inertia_matrix(entries))
            link.inertial = at_centre.moved(self._origin(inertial))
        for child in element:
            if child.tag in ("visual", "collision") and (shape := self._shape(link, child)):
                link.shapes.append(shape)
        return link

    def _shape(self, link: Link, element: Element) -> Shape | None:
        if (geometry := element.find("geometry/*")) is None:
            remedy = "give it a <geometry> with a box, cylinder, sphere or mesh"
            raise InputError(self._where, f"its <{element.tag}> has no geometry", remedy)
        values: dict[str, Any] = {
            "link": link.name,
            "kind": geometry.tag,
            "collides": element.tag == "collision",
            "visible": element.tag == "visual",
            "xyz_m": self._numbers(element.find("origin"), "xyz", 3, (0, 0, 0)).tolist(),
            "rpy_rad": self._numbers(element.find("origin"), "rpy", 3, (0, 0, 0)).tolist(),
        }
        left_out = f"A {element.tag} shape of link {link.name} is left out"
        if geometry.tag == "mesh":
            values["file"] = portable_name(geometry.get("filename", ""), self._path.parent)
            values["scale"] = self._numbers(geometry, "scale", 3, (1, 1, 1)).tolist()
            try:
                find_file(values["file"], self._path)
            except InputError as error:
                link.notices.append(f"{left_out}: {error}.")
                return None
        elif size_m := self._size_m(geometry):
            if min(size_m) == 0:
                return None  # A size of zero is a common way to write "no shape".
            values["size_m"] = [*size_m, 0.0, 0.0][:3]
        else:
            link.notices.append(f"{left_out}: <{geometry.tag}> is not supported.")
            return None
        if (material := element.find("material")) is not None:
            colour = next(material.iter("color"), self._colours.get(material.get("name")))
            if colour is not None:
                values["rgba"] = self._numbers(colour, "rgba", 4).clip(0, 1).tolist()
        return validated(Shape, values, self._where)

    def _size_m(self, geometry: Element) -> list[float]:
        """Return a primitive's radius and half lengths, or nothing if it is of an unknown kind."""
        if geometry.tag == "box":
            return [*map(float, self._numbers(geometry, "size", 3) / 2)]
        if geometry.tag not in ("sphere", "cylinder", "capsule"):
            return []
        size_m = [float(self._numbers(geometry, "radius", 1)[0])]
        if geometry.tag != "sphere":
            size_m.append(float(self._numbers(geometry, "length", 1)[0] / 2))
        return size_m

    def _origin(self, element: Element) -> Floats:
        origin = element.find("origin")
        return poses.from_rpy(*(self._numbers(origin, key, 3, (0, 0, 0)) for key in ("xyz", "rpy")))

    def _numbers(
        self,
        element: Element | None,
        key: str,
        count: int,
        default: tuple[float, ...] | None = None,
        largest: float = _MAX_NUMBER,
    ) -> Floats:
        text = None if element is None else element.get(key)
        if text is None and default is not None:
            return np.array(default, float)
        try:
            numbers = np.array((text or "").split(), float)
        except ValueError:
            numbers = np.zeros(0)
        if len(numbers) != count or not np.all(abs(numbers) <= largest):
            assert element is not None
            wanted = "a number" if count == 1 else f"{count} numbers separated by spaces"
            cause = f'cannot read <{element.tag} {key}="{(text or "")[:60]}">'
            raise InputError(self._where, cause, f"give {wanted}, with a decimal point and no unit")
        return numbers
