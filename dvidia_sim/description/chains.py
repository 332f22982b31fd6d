"""Finding the arms in a description: each is a serial chain of driven joints."""

import os
import re
from dataclasses import dataclass

from dvidia_core.errors import InputError, suggest
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.description.tree import Link, Tree

TOOL0_NAMES = ("tool0", "attachment_site", "flange", "ee_link")  # In order of preference.
MENAGERIE_KNUCKLE = "right_spring_link_joint"  # In MuJoCo Menagerie, only the 2F-85 has it.
MIN_ARM_JOINTS = 3  # Beside a chain this long, a shorter one is a door or a conveyor.


@dataclass
class Chain:
    """The links that an arm's joints move, from its base outwards."""

    links: list[Link]
    tf_prefix: str = ""
    fork: tuple[Link, ...] = ()  # The branches at its end, if it is unclear which one is the arm.

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(link.joint.name.removeprefix(self.tf_prefix) for link in self.links)


def find_chains(tree: Tree) -> list[Chain]:
    """Return the description's arms, each with the prefix that tells it from the others."""
    chains = [_follow(tree, first) for first in tree.next_driven(tree.root)]
    chains = [chain for chain in chains if len(chain.links) >= MIN_ARM_JOINTS] or chains
    for chain in chains:
        others = [other.links[-1].joint.name for other in chains if other is not chain]
        chain.tf_prefix = _prefix_of(chain, others)
    return chains


def select_chain(tree: Tree, tf_prefix: str, tip: str | None) -> Chain:
    """Return the arm that has this prefix, or that ends at the link `tip`.

    Raises:
        InputError: No arm matches, or several do.
    """
    if tip is not None:
        return _chain_to(tree, tf_prefix, tip)
    if not (chains := find_chains(tree)):
        remedy = "give a description of an arm, with revolute, continuous or prismatic joints"
        raise InputError(tree.path, "has no joint that moves", remedy)
    matches = [chain for chain in chains if chain.tf_prefix == tf_prefix]
    if not matches and tf_prefix:
        followed = (_follow(tree, first, tf_prefix) for first in tree.next_driven(tree.root))
        matches = [each for each in followed if each.links[-1].joint.name.startswith(tf_prefix)]
    elif not matches:
        matches = chains
    if len(matches) != 1:
        prefixes = [repr(chain.tf_prefix) for chain in chains]
        remedy = f"set tf_prefix to {' or '.join(prefixes)}"
        if len(set(prefixes)) < len(prefixes):
            tips = " or ".join(chain.links[-1].name for chain in chains)
            remedy = f"set description.tip to the last link of one: {tips}"
        cause = f"has {len(matches)} arms" if matches else f"has no arm with prefix {tf_prefix!r}"
        raise InputError(tree.path, cause, remedy)
    chain = matches[0]
    if chain.fork:
        where = f"{tree.path}, link {chain.links[-1].name}"
        cause = f"branches into joints {' and '.join(link.joint.name for link in chain.fork[:4])}"
        raise InputError(where, cause, "set description.tip to the arm's last link")
    chain.tf_prefix = tf_prefix or chain.tf_prefix
    return chain


def is_gripper_knuckle(link: Link) -> bool:
    """Return whether this link's joint is a knuckle of a Robotiq 2F-85."""
    return link.joint.name.endswith((KNUCKLE, MENAGERIE_KNUCKLE))


def has_name(link: Link, name: str) -> bool:
    """Return whether a link has this name, with or without a prefix."""
    return link.name == name or link.name.endswith((f"_{name}", f"/{name}"))


def _chain_to(tree: Tree, tf_prefix: str, tip: str) -> Chain:
    if (end := tree.links.get(tf_prefix + tip) or tree.links.get(tip)) is None:
        raise InputError(tree.path, f"has no link {tip} for the tip", suggest(tip, tree.links))
    if not (links := [link for link in tree.path_to(end) if link.joint.is_driven]):
        remedy = "set description.tip to the arm's last link"
        raise InputError(f"{tree.path}, link {end.name}", "no joint moves it", remedy)
    return Chain(links, tf_prefix or _prefix_of(Chain(links), []))


def _follow(tree: Tree, first: Link, tf_prefix: str = "") -> Chain:
    """Return the chain that starts at a link. It ends before a gripper's fingers."""
    links = [first]
    while not links[-1].joint.name.endswith(JOINTS[-1]):
        branches = list(tree.next_driven(links[-1]))
        if tf_prefix:
            branches = [b for b in branches if b.joint.name.startswith(tf_prefix)] or branches
        if not branches or any(map(is_gripper_knuckle, branches)):
            break
        with_tool = [branch for branch in branches if _has_tool0(list(tree.subtree(branch)))]
        if not with_tool and _are_fingers(tree, links[-1], branches):
            break
        branches = with_tool or branches
        lengths = [sum(link.joint.is_driven for link in tree.subtree(b)) for b in branches]
        if len(with_tool) > 1 or lengths.count(max(lengths)) > 1:
            return Chain(links, fork=tuple(branches))
        links.append(branches[lengths.index(max(lengths))])
    return Chain(links)


def _has_tool0(links: list[Link]) -> bool:
    return any(has_name(link, name) for link in links for name in TOOL0_NAMES)


def _are_fingers(tree: Tree, palm: Link, branches: list[Link]) -> bool:
    """Return whether the branches are several beyond the flange, or one mimics another."""
    if len(branches) > 1 and _has_tool0(list(tree.fixed_to(palm))):
        return True
    leaders = {branch.joint.name for branch in branches}
    siblings = (child for link in tree.fixed_to(palm) for child in tree.children[link.name])
    are_short = all(not any(tree.next_driven(branch)) for branch in branches)
    return are_short and any(sibling.joint.mimics in leaders for sibling in siblings)


def _prefix_of(chain: Chain, other_joints: list[str]) -> str:
    """Return a UR's prefix, or the shortest that no other arm has. A lone arm needs none."""
    names = [link.joint.name for link in chain.links]
    prefix = names[0].removesuffix(JOINTS[0])
    if names == [prefix + name for name in JOINTS]:
        return prefix
    shared = os.path.commonprefix(names)  # noqa: RUF071 (These are names, not paths.)
    for separator in re.finditer(r"[_/-]", shared if other_joints else ""):
        prefix = shared[: separator.end()]
        if not any(name.startswith(prefix) for name in other_joints):
            return prefix
    return ""
