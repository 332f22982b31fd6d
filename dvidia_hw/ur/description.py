"""What a URDF says of a UR arm, its mount and its tool."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.xml_file import read_xml
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ur.joints import JOINTS

Triple = tuple[float, ...]
_GRIPPER_LINKS = ("robotiq_85_", "ur_to_robotiq")


@dataclass(frozen=True)
class Description:
    origin_xyz_m: list[Triple]
    origin_rpy_rad: list[Triple]
    root_T_base: Floats
    tool_mass_kg: float  # of the links beyond the last joint, the gripper's aside
    tool0_T_tcp: Floats | None  # if it has a link `tcp`
    tool0_T_gripper: Floats | None
    gripper_prefix: str | None


def read_description(path: Path, prefix: str) -> Description:
    try:
        return _Tree(read_xml(path)[0], path).describe(prefix)
    except (ValueError, KeyError) as error:
        raise InputError(
            path, f"is not a readable URDF ({error})", "expand it with xacro"
        ) from None


class _Tree:
    def __init__(self, robot: ElementTree.Element, path: Path) -> None:
        self._path = path
        self._links = {link.attrib["name"]: link for link in robot.findall("link")}
        self._joints = {joint.attrib["name"]: joint for joint in robot.findall("joint")}
        self._above = {_end(joint, "child"): joint for joint in self._joints.values()}

    def describe(self, prefix: str) -> Description:
        if missing := [prefix + name for name in JOINTS if prefix + name not in self._joints]:
            raise InputError(self._path, f"has no joint {missing[0]}", "check tf_prefix")
        arm = [self._joints[prefix + name] for name in JOINTS]
        flange = _end(arm[-1], "child")
        carried = [link for link in self._links if arm[-1] in self._chain(link) and link != flange]
        knuckles = [
            n
            for n, j in self._joints.items()
            if n.endswith(KNUCKLE) and _end(j, "child") in carried
        ]
        gripper = _end(self._joints[knuckles[0]], "parent") if knuckles else None
        masses = (
            self._links[link].find("inertial/mass")
            for link in carried
            if not any(part in link for part in _GRIPPER_LINKS)
        )

        def on_flange(link: str | None) -> Floats | None:
            if link is None or link not in carried:
                return None
            return poses.compose(poses.invert(self._pose(flange)), self._pose(link))

        return Description(
            origin_xyz_m=[_origin(joint, "xyz") for joint in arm],
            origin_rpy_rad=[_origin(joint, "rpy") for joint in arm],
            root_T_base=self._pose(_end(arm[0], "parent")),
            tool_mass_kg=sum(float(mass.attrib["value"]) for mass in masses if mass is not None),
            tool0_T_tcp=on_flange(f"{prefix}tcp"),
            tool0_T_gripper=on_flange(gripper),
            gripper_prefix=knuckles[0].removesuffix(KNUCKLE) if knuckles else None,
        )

    def _chain(self, link: str) -> list[ElementTree.Element]:
        """The joints from the root down to a link."""
        chain: list[ElementTree.Element] = []
        while link in self._above:
            if self._above[link] in chain:
                raise ValueError(f"{link} is its own ancestor")
            chain.insert(0, self._above[link])
            link = _end(chain[0], "parent")
        return chain

    def _pose(self, link: str) -> Floats:
        """In the root, with every joint at zero."""
        steps = (poses.from_rpy(_origin(j, "xyz"), _origin(j, "rpy")) for j in self._chain(link))
        return reduce(poses.compose, steps, poses.from_rpy((0, 0, 0), (0, 0, 0)))


def _end(joint: ElementTree.Element, side: str) -> str:
    if (end := joint.find(side)) is None:
        raise ValueError(f"joint {joint.get('name')} has no {side}")
    return end.attrib["link"]


def _origin(joint: ElementTree.Element, part: str) -> Triple:
    origin = joint.find("origin")
    x, y, z = map(float, ("0 0 0" if origin is None else origin.get(part, "0 0 0")).split())
    return x, y, z
