"""Opening a robot description of any format."""

from collections.abc import Mapping
from pathlib import Path

from dvidia_core.errors import InputError
from dvidia_core.io.xml_file import read_xml
from dvidia_sim.description.chains import find_chains
from dvidia_sim.description.mjcf import read_mjcf
from dvidia_sim.description.packages import find_file, portable_name
from dvidia_sim.description.tree import Tree
from dvidia_sim.description.urdf import read_urdf
from dvidia_sim.description.xacro_file import expand_xacro, is_xacro

SUFFIXES = (".urdf", ".xacro", ".xml", ".mjcf")


def read_tree(file: str | Path, arguments: Mapping[str, str] | None = None) -> Tree:
    """Return all the links of a URDF, xacro or MJCF. `arguments` are xacro's."""
    path = find_file(portable_name(str(file), Path()))
    root, data = read_xml(path)
    if root.tag == "mujoco":
        return read_mjcf(path)
    if root.tag != "robot":
        raise InputError(path, f"is XML of <{root.tag[:40]}>", "give a URDF, xacro or MJCF")
    if is_xacro(root):
        root = expand_xacro(path, data, arguments or {})
    return read_urdf(path, root)


def list_arms(
    file: str | Path, arguments: Mapping[str, str] | None = None
) -> dict[str, tuple[str, ...]]:
    """List the arms in a robot description.

    Args:
        file: A URDF, xacro or MJCF, as a path or a `package://` URI.
        arguments: Values for a xacro's arguments.

    Returns:
        Each arm's `tf_prefix`, and the names of its joints without that prefix.

    Raises:
        InputError: The file is not a readable description.
    """
    return {chain.tf_prefix: chain.joint_names for chain in find_chains(read_tree(file, arguments))}
