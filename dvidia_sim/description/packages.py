"""Finding the ROS packages and the files that a description names, with or without ROS."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from dvidia_core.errors import InputError
from dvidia_core.io.xml_file import read_xml

PACKAGE_SCHEME, FILE_SCHEME = "package://", "file://"
PACKAGE_REMEDY = "source its workspace, or add its folder to ROS_PACKAGE_PATH"


def find_package(name: str, near: Path | None = None) -> Path | None:
    """Return a package's folder, or None if it is not found.

    The order is AMENT_PREFIX_PATH, ROS_PACKAGE_PATH, and then the folders above the file `near`
    and their direct children.
    """
    for prefix in _folders_in("AMENT_PREFIX_PATH"):
        if os.path.isdir(share := prefix / "share" / name):  # noqa: PTH112 (It never raises.)
            return share
    for folder in _folders_in("ROS_PACKAGE_PATH"):
        for pattern in ("package.xml", "*/package.xml", "*/*/package.xml", "*/*/*/package.xml"):
            for manifest in sorted(folder.glob(pattern)):
                if _package_name(manifest) == name:
                    return manifest.parent
        if os.path.isdir(folder / name):  # noqa: PTH112
            return folder / name
    for folder in near.parents if near else ():
        if _package_name(folder / "package.xml") == name or folder.name == name:
            return folder
        if _package_name(folder / name / "package.xml") == name:
            return folder / name
    return None


def portable_name(uri: str, folder: Path) -> str:
    """Return a `package://` URI as it is, and any other name of a file as an absolute path."""
    if uri.startswith(PACKAGE_SCHEME):
        return uri
    if uri.startswith(FILE_SCHEME):
        uri = unquote(uri.removeprefix(FILE_SCHEME))
    return os.path.abspath(folder / os.path.expanduser(uri))  # noqa: PTH100, PTH111


def find_file(name: str, near: Path | None = None) -> Path:
    """Return the file that an absolute path or a `package://` URI names.

    Raises:
        InputError: The package or the file is missing.
    """
    path = Path(name)
    if name.startswith(PACKAGE_SCHEME):
        package, _, rest = name.removeprefix(PACKAGE_SCHEME).partition("/")
        if (folder := find_package(package, near)) is None:
            raise InputError(name, f"package {package} is not found", PACKAGE_REMEDY)
        path = folder / rest
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(path, "no such file", "correct the path")
    return path


def _folders_in(variable: str) -> Iterator[Path]:
    return (Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry)


def _package_name(manifest: Path) -> str | None:
    if not os.path.isfile(manifest):  # noqa: PTH113
        return None
    try:
        return read_xml(manifest)[0].findtext("name", "").strip()
    except InputError:
        return None  # Another package's broken manifest is no fault of this description.
