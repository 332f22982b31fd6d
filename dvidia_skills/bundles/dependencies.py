"""The installed packages that a policy rests on."""

import ast
import hashlib
from importlib import metadata

from dvidia_skills.bundles.manifest import Dependency

OURS = ("dvidia", "mujoco", "numba", "numpy", "scipy")


def dependencies_of(source: bytes) -> dict[str, Dependency]:
    modules = set[str]()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    providers = metadata.packages_distributions()
    names = {*OURS, *(n for m in modules for n in providers.get(m.partition(".")[0], ()))}
    return {name: found for name in sorted(names) if (found := installed(name))}


def installed(name: str) -> Dependency | None:
    """Its hash is of the hashes that its installer recorded, without the scripts that it made."""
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
