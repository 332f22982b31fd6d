"""Sorting a description's links into one arm's base, links, tool and gripper, and the fixtures."""

import math
from collections.abc import Iterator

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.description.chains import (
    MIN_ARM_JOINTS,
    TOOL0_NAMES,
    Chain,
    find_chains,
    has_name,
    is_gripper_knuckle,
)
from dvidia_sim.description.frames import relative, z_along
from dvidia_sim.description.tree import Link, Tree

# The pose of the 2F-85's palm on its coupling, in robotiq_description and in Menagerie.
_COUPLING_T_PALM = poses.from_rpy((0, 0, 0.011), (0, 0, 0))
_COUPLING_T_MENAGERIE_PALM = poses.from_rpy((0, 0, 0.0108), (0, 0, -math.pi / 2))
_HALF_TURN = poses.from_rpy((0, 0, 0), (0, 0, math.pi))
_ROBOTIQ_LINKS = ("robotiq_85_", "ur_to_robotiq")


class Parts:
    """The role of each link for one arm. Other arms' links have none.

    Attributes:
        moving: For each joint, the links that move with it and are not the tool's.
        root_T_links: Each of those bodies' frames, in which the joint's axis is +z.
        kept: All the links that have a role.
        frozen: Links whose joint could move, but is not the arm's, and is held at zero.
        loose: Free bodies, which are left out.
    """

    def __init__(self, tree: Tree, chain: Chain, tip: str | None, has_end_effector: bool) -> None:
        self.tree, self.chain = tree, chain
        self.is_ur = chain.joint_names == JOINTS
        self.root_T_links = [
            poses.compose(tree.root_T[link.name], z_along(link.joint.axis)) for link in chain.links
        ]
        self.loose: list[Link] = []
        left_out = {link.name for link in self._of_others()}
        self.root_T_gripper: Floats | None = None
        self.gripper_prefix: str | None = None
        left_out |= {link.name for link in self._find_gripper()}

        self.moving: list[list[Link]] = [[] for _ in chain.links]
        static = self._group_by_joint(left_out)
        own_base = {link.name for link in self._base_links(chain)}
        self.base = [link for link in static if link.name in own_base]
        self.fixtures = [link for link in static if link.name not in own_base]

        self.tool_index, flange = self._find_flange(tip)
        self.root_T_tool0 = tree.root_T[flange.name]
        self.tool = self._split_off_tool(flange)
        tcp = next((link for link in self.tool if has_name(link, "tcp")), None)
        self.root_T_tcp = tree.root_T[tcp.name] if tcp else None
        if has_end_effector:
            self._drop_hand()

        arm = {link.name for link in chain.links}
        self.kept = [*static, *self.tool, *(link for group in self.moving for link in group)]
        self.frozen = [
            link for link in self.kept if link.joint.kind != "fixed" and link.name not in arm
        ]

    @property
    def root_T_base(self) -> Floats:
        """The pose of the link that carries the first joint, or for a UR its controller's base."""
        root_T_parent = self.tree.root_T[self.chain.links[0].joint.parent]
        # At zero angles, a UR's elbow lies along -x of that base. Some descriptions start from
        # `base_link`, which is half a turn away.
        if self.is_ur and relative(root_T_parent, self.root_T_links[2])[0] > 0:
            return poses.compose(root_T_parent, _HALF_TURN)
        return root_T_parent

    def _base_links(self, chain: Chain) -> list[Link]:
        """Return the arm's own links that do not move. A table that carries it is not one."""
        parent = self.tree.links[chain.links[0].joint.parent]
        names = {chain.tf_prefix + name for name in ("base", "base_link", "base_link_inertia")}
        if parent.name != "world" and len(list(self.tree.next_driven(parent))) == 1:
            names.add(parent.name)
        return [link for link in self.tree.links.values() if link.name in names]

    def _of_others(self) -> Iterator[Link]:
        """Yield the links of the other arms, and of free bodies."""
        ours = {link.name for link in self.tree.path_to(self.chain.links[-1])}
        ours |= {link.name for link in self._base_links(self.chain)}
        for other in find_chains(self.tree):
            is_an_arm = len(other.links) >= min(MIN_ARM_JOINTS, len(self.chain.links))
            if is_an_arm and other.links[0].name not in ours:
                yield from self.tree.subtree(other.links[0])
                yield from (link for link in self._base_links(other) if link.name not in ours)
        for link in self.tree.links.values():
            if link.joint.kind == "floating" and link.name not in ours:
                self.loose.append(link)
                yield from self.tree.subtree(link)

    def _find_gripper(self) -> list[Link]:
        """Find a Robotiq 2F-85 on the last link, and return the links that our model replaces."""
        tree, last = self.tree, self.chain.links[-1]
        if (knuckle := next(filter(is_gripper_knuckle, tree.next_driven(last)), None)) is None:
            return []
        palm = tree.links[knuckle.joint.parent]
        if knuckle.joint.name.endswith(KNUCKLE):
            self.gripper_prefix = knuckle.joint.name.removesuffix(KNUCKLE)
            coupling_T_palm = _COUPLING_T_PALM
            links = [
                link
                for link in tree.subtree(last)
                if any(part in link.name for part in _ROBOTIQ_LINKS)
            ]
        else:
            coupling_T_palm = _COUPLING_T_MENAGERIE_PALM
            links = [link for link in tree.subtree(palm) if not has_name(link, "tcp")]
            if has_name(coupling := tree.links[palm.joint.parent], "base_mount"):
                links.append(coupling)
        self.root_T_gripper = poses.compose(tree.root_T[palm.name], poses.invert(coupling_T_palm))
        return [link for link in links if link is not last]

    def _group_by_joint(self, left_out: set[str]) -> list[Link]:
        """Fill `moving`, and return the links that no joint of the arm moves."""
        static: list[Link] = []
        groups = {link.name: self.moving[j] for j, link in enumerate(self.chain.links)}
        for link in self.tree.links.values():
            group = groups.setdefault(link.name, groups.get(link.joint.parent, static))
            if link.name not in left_out:
                group.append(link)
        return static

    def _find_flange(self, tip: str | None) -> tuple[int, Link]:
        """Return the index of the joint that carries the tool, and the link that is `tool0`.

        That is a link with a flange's name, the tip, the only bare frame, or the last link.
        """
        last = len(self.moving) - 1
        # A jaw may follow the joint that carries the tool.
        carriers = (last, last - 1) if last else (last,)
        rigid = {j: list(self.tree.fixed_to(self.chain.links[j])) for j in carriers}
        for name in TOOL0_NAMES:
            for j, links in rigid.items():
                if found := [link for link in links if has_name(link, name)]:
                    return j, found[0]
        if tip is not None:
            links_by_name = self.tree.links
            return last, links_by_name.get(self.chain.tf_prefix + tip) or links_by_name[tip]
        if not self.is_ur:
            j = last if len(rigid[last]) > 1 else carriers[-1]
            frames = [link for link in rigid[j][1:] if link.is_frame and not has_name(link, "tcp")]
            # A frame that holds the next joint is a part of the chain.
            on_chain = {link.name for link in self.tree.path_to(self.chain.links[last])}
            frames = [link for link in frames if link.name not in on_chain]
            names = {link.name for link in frames}
            first_frames = [link for link in frames if link.joint.parent not in names]
            if len(first_frames) == 1:
                return j, first_frames[0]
        return last, self.chain.links[last]

    def _split_off_tool(self, flange: Link) -> list[Link]:
        """Remove the tool's links from the link that carries them, and return them.

        They are the flange and what hangs from it. On a UR, they are all that the last link holds.
        """
        carrier, *attached = self.moving[self.tool_index]
        beyond = {link.name for link in self.tree.subtree(carrier if self.is_ur else flange)}
        tool = [link for link in attached if link.name in beyond or has_name(link, "tcp")]
        names = {link.name for link in tool}
        self.moving[self.tool_index] = [carrier, *(x for x in attached if x.name not in names)]
        return tool

    def _drop_hand(self) -> None:
        """Leave out a hand, from the link that holds its first joints, as an MJCF replaces it."""
        tool = {link.name for link in self.tool}
        hand: set[str] = set()
        for link in self.tool:
            if link.joint.kind != "fixed":
                palm = self.tree.links[link.joint.parent] if link.joint.parent in tool else link
                hand |= {part.name for part in self.tree.subtree(palm)}
        self.tool = [link for link in self.tool if link.name not in hand]
