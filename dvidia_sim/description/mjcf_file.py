"""Opening a user's MJCF, whatever its file's name and encoding."""

import os
from pathlib import Path

import mujoco

from dvidia_core.errors import InputError
from dvidia_core.io.text import read_text
from dvidia_core.io.xml_file import MAX_MIB


def read_spec(path: Path) -> mujoco.MjSpec:
    """Return the file's model, not yet compiled.

    Raises:
        InputError: The file cannot be read.
        ValueError: MuJoCo refuses its content.
    """
    name = str(path.absolute())
    try:
        return mujoco.MjSpec.from_file(name)
    except (ValueError, UnicodeError):
        # MuJoCo opens only UTF-8 files that end in .xml, so give it such a copy in memory.
        # The copy's name is in the same folder, where its includes and meshes are.
        if path.suffix != ".xml":
            name += ".xml"
        return mujoco.MjSpec.from_file(name, include={name: read_text(path, MAX_MIB).encode()})


def files_of(path: Path) -> list[Path]:
    """Return an MJCF file with all that it includes, and its meshes and textures."""
    try:
        names = mujoco.mju_getXMLDependencies(str(path.absolute()))
    except (mujoco.FatalError, ValueError) as error:
        cause = f"cannot be searched for the files that it uses ({str(error)[:120]})"
        raise InputError(path, cause, "save it as UTF-8, with a name that ends in .xml") from None
    return sorted({Path(os.path.normpath(name)) for name in names})
