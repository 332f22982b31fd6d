"""A value together with the files that it names, for a computer that has none of them."""

import io
import os
import pickle
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dvidia_sim.description.mjcf_file import files_of
from dvidia_sim.description.packages import find_file
from dvidia_sim.description.shape import Shape
from dvidia_sim.model.scenes import bundled_scenes
from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.python_files import PythonFile

_MATERIALS = (".mtl", ".png", ".jpg", ".jpeg")  # A mesh may name those in its folder.


@dataclass(frozen=True)
class Parcel:
    """Scenes, hands, meshes, and policies and tasks with their `FILES`, are found in the value."""

    pickled: bytes = field(compare=False, repr=False)
    files: dict[Path, bytes] = field(compare=False, repr=False)
    key: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def of(cls, value: object) -> "Parcel":
        packer = _Packer(pickled := io.BytesIO())
        packer.dump(value)
        return cls(pickled.getvalue(), {path: path.read_bytes() for path in packer.files})

    def opened(self, folder: Path) -> Any:
        """Write the files below `folder`, and return the value, which now names them there."""

        def below(path: Path) -> Path:
            return folder / path.relative_to(path.anchor)

        for path, content in self.files.items():
            below(path).parent.mkdir(parents=True, exist_ok=True)
            below(path).write_bytes(content)

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, stored: tuple[bool, bytes]) -> str | Path:
                is_text, path = stored[0], below(Path(os.fsdecode(stored[1])))
                return str(path) if is_text else path

        return Unpacker(io.BytesIO(self.pickled)).load()


class _Packer(pickle.Pickler):
    """Pickle meets an object before its fields, so each name of a file is known when it comes."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: set[Path] = set()
        self._paths: dict[int, Path] = {}  # by the identity of the name

    def persistent_id(self, value: object) -> tuple[bool, bytes] | None:
        if path := self._paths.get(id(value)):
            return isinstance(value, str), bytes(path)
        for name, paths in _named_files(value):
            paths = [Path(os.path.normpath(each.absolute())) for each in paths]
            self._paths[id(name)] = paths[0]
            self.files.update(paths)
        return None


def _named_files(value: object) -> Iterator[tuple[object, list[Path]]]:
    """Yield each name of a file that `value` holds, with that file and then those that it needs."""
    if isinstance(value, PythonFile):
        yield value.path, [value.path, *(value.path.parent / name for name in value.files)]
    elif isinstance(value, Profile):
        for shape in value.shapes:
            if shape.file:
                yield shape.file, _mesh_files(shape, find_file(shape.file, value.mesh_anchor))
        if hand := value.end_effector:
            yield hand.file, _mjcf_files(Path(hand.file))
    elif isinstance(scene := getattr(value, "scene", None), str | Path):
        path = Path(scene).expanduser()
        if str(scene) not in bundled_scenes() and path.is_file():
            yield scene, _mjcf_files(path)


def _mjcf_files(path: Path) -> list[Path]:
    return [path, *files_of(path)]


def _mesh_files(shape: Shape, path: Path) -> list[Path]:
    if shape.mjcf_mesh is not None:
        return _mjcf_files(path)
    return [path, *(each for each in path.parent.iterdir() if each.suffix.lower() in _MATERIALS)]
