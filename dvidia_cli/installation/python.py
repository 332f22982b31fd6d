"""Whether Python and its libraries are the ones that dvidia needs."""

import os
import platform
import sys
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement

from dvidia_cli.installation.finding import CheckResult, ProbeError, probe

# Their Python messages are compiled for NumPy 1, which the `jazzy` extra keeps.
_NUMPY_1_DISTRIBUTIONS = ("jazzy", "kilted")
_IMPORTS = "import dvidia_fidelity, dvidia_sim, mcap.writer, plotly.graph_objects, pyarrow.parquet"


def check_versions() -> Iterator[CheckResult]:
    """Compare each library that Python would import with what pyproject.toml asks for."""
    yield CheckResult("Python", "ok", f"{platform.python_version()}, at {sys.executable}.")
    try:
        requirements = [Requirement(line) for line in metadata.requires("dvidia") or ()]
    except metadata.PackageNotFoundError:
        message = f"pip did not install dvidia, so no versions were checked. {_remedy()}"
        yield CheckResult("Libraries", "warning", message)
        return
    extra = {"extra": "jazzy" if _needs_numpy_1() else ""}
    needed = [each for each in requirements if not each.marker or each.marker.evaluate(extra)]
    if problems := [problem for each in needed if (problem := _problem_with(each))]:
        yield CheckResult("Libraries", "failed", " ".join([*problems, _remedy()]))
    else:
        yield CheckResult("Libraries", "ok", "Each has a version that dvidia works with.")


def check_imports() -> CheckResult:
    """A venv beside a system's packages can import an old one that no library has declared."""
    try:
        probe(_IMPORTS)
    except ProbeError as error:
        remedy = "If a system package is the cause, run `pip install --upgrade NAME` in the venv."
        return CheckResult("Imports", "failed", f"A library cannot be imported ({error}). {remedy}")
    return CheckResult("Imports", "ok", "The libraries load.")


def _problem_with(requirement: Requirement) -> str | None:
    try:
        found = metadata.distribution(requirement.name)
    except metadata.PackageNotFoundError:
        return f"{requirement.name} is not installed."
    if requirement.specifier.contains(found.version, prereleases=True):
        return None
    return (
        f"{requirement.name} {found.version} is in {found.locate_file('')}, "
        f"but {requirement.name}{requirement.specifier} is needed."
    )


def _needs_numpy_1() -> bool:
    return os.environ.get("ROS_DISTRO") in _NUMPY_1_DISTRIBUTIONS


def _remedy() -> str:
    target = "'.[jazzy]'" if _needs_numpy_1() else "."
    return f"In dvidia's folder, with the venv active, run `pip install --editable {target}`."
