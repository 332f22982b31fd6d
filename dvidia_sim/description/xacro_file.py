"""Expanding xacro, with `$(find)` resolved as `package://` is."""

import re
import threading
from collections.abc import Mapping
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

from defusedxml.minidom import parseString

from dvidia_core.errors import InputError
from dvidia_core.io.xml_file import parse_xml
from dvidia_sim.description.packages import PACKAGE_REMEDY, find_package

_SUBSTITUTION = re.compile(r"\$[{(]")
_LOCK = threading.Lock()  # xacro keeps its state in module variables.


def is_xacro(root: ElementTree.Element) -> bool:
    """Return whether a document has xacro's elements or substitutions."""
    return any(
        element.tag.startswith("xacro:") or any(map(_SUBSTITUTION.search, element.attrib.values()))
        for element in root.iter()
    )


def expand_xacro(path: Path, data: bytes, arguments: Mapping[str, str]) -> ElementTree.Element:
    """Return the root element of the expansion of `data`, which are the bytes of `path`."""
    try:
        import xacro
        from xacro import substitution_args
    except ImportError:
        raise InputError(path, "needs xacro", "pip install 'dvidia[xacro]'") from None

    missing: list[str] = []

    def find(package: str) -> str:
        if (folder := find_package(package, path)) is None:
            missing.append(package)
            raise LookupError(package)
        return str(folder)

    # xacro offers no hook for `$(find)`, and its own needs a sourced ROS.
    with _LOCK, patch.object(substitution_args, "_eval_find", find):
        try:
            document = parseString(data)
            xacro.init_stacks(str(path))
            xacro.process_doc(document, mappings=dict(arguments))
            expanded = parse_xml(document.toxml().encode())
        except Exception as error:  # A macro may evaluate any expression.
            if missing:
                cause = f"package {missing[0]} is not found"
                raise InputError(path, cause, PACKAGE_REMEDY) from None
            cause = f"xacro cannot expand it ({str(error)[:240]})"
            remedy = "correct it, or give its arguments in description.arguments"
            if "unbound prefix" in str(error):
                remedy = 'declare it in <robot>, as in xmlns:xacro="http://www.ros.org/wiki/xacro"'
            raise InputError(path, cause, remedy) from None
    return expanded
