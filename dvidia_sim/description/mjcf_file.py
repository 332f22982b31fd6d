"""Opening a user's MJCF, whatever its file's name and encoding."""

from pathlib import Path

import mujoco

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
