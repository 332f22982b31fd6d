"""Finds each file's format, runs its checks, and gathers the result."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from dvidia_core.errors import InputError
from dvidia_core.io.xml_file import read_xml
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.checks.assets.mjcf import check_mjcf
from dvidia_sim.checks.assets.urdf import check_urdf
from dvidia_sim.description.xacro_file import expand_xacro
from dvidia_sim.profile.schema import Profile

SCHEMA = "dvidia.check/v1"
_USD = (".usd", ".usda", ".usdc", ".usdz")


def check_files(
    paths: Sequence[Path], profile: Profile, arguments: Mapping[str, str], strict: bool
) -> dict[str, Any]:
    """Check each file, and return a `dvidia.check/v1` document.

    `arguments` are passed to xacro. With `strict`, a warning also fails a file.
    """
    files, compared = [], False
    for path in paths:
        findings = Findings()
        if path.suffix.lower() in _USD and path.is_file():
            _require(path, "pxr", "usd")
            from dvidia_sim.checks.assets.usd import check_usd

            kind = "usd"
            compared |= check_usd(findings, path, profile)
        else:
            kind = _check_xml(findings, path, arguments)
        files.append(
            {
                "file": str(path),
                "format": kind,
                "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
                "findings": [*map(asdict, findings.found)],
                "not_checked": findings.not_checked,
                "passed": not (findings.count("error") or (strict and findings.count("warning"))),
            }
        )
    return {
        "schema": SCHEMA,
        "profile_sha256": profile.sha256 if compared else None,
        "strict": strict,
        "files": files,
        "passed": all(file["passed"] for file in files),
    }


def _check_xml(findings: Findings, path: Path, arguments: Mapping[str, str]) -> str:
    root, data = read_xml(path)
    if root.tag == "mujoco":
        check_mjcf(findings, path)
        return "mjcf"
    if root.tag != "robot":
        raise InputError(
            path, f"has the root element <{root.tag[:40]}>", "give URDF, xacro, MJCF or USD"
        )
    text = ElementTree.tostring(root, "unicode")
    if not ("<xacro:" in text or ("${" in text and "xmlns:xacro" in text)):
        check_urdf(findings, path, root)
        return "urdf"
    _require(path, "xacro", "xacro")
    try:
        expanded = expand_xacro(path.absolute(), data, arguments)
    except InputError as error:
        fix = "source the workspace that has its packages, and give its arguments with --arg"
        findings.error("loads", "the file", f"does not expand: {error.cause}", fix)
    else:
        check_urdf(findings, path, expanded)
    return "xacro"


def _require(path: Path, module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise InputError(path, f"needs {module}", f"install dvidia with its [{extra}] extra")
