"""The installed packages that a policy depends on."""

import ast
import hashlib
from collections.abc import Iterable
from importlib import metadata

from dvidia_skills.bundles.manifest import Dependency

RUNTIME_PACKAGES = ("dvidia", "mujoco", "numba", "numpy", "scipy")


def dependencies_of(sources: Iterable[bytes]) -> dict[str, Dependency]:
    """Return the runtime's packages, and the installed ones that these sources import."""
    modules = set[str]()
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    providers = metadata.packages_distributions()
    names = set(RUNTIME_PACKAGES)
    for module in modules:
        names.update(providers.get(module.partition(".")[0], ()))
    return {name: found for name in sorted(names) if (found := installed(name))}


def installed(name: str) -> Dependency | None:
    """Return a package's version and hash, or None if it is not installed.

    The hash covers the file hashes that the installer recorded, except those of its scripts.
    """
    try:
        distribution = metadata.distribution(name)
    except (metadata.PackageNotFoundError, ValueError):
        return None
    rows = sorted(
        f"{file} {file.hash.value}"
        for file in distribution.files or ()
        if file.hash and file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")
    )
    digest = hashlib.sha256("\n".join(rows).encode()).hexdigest()
    return Dependency(version=distribution.version, sha256=digest)
