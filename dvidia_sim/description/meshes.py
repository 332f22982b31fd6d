"""Mesh files as vertices and faces in metres, cached on disk by their content."""

import hashlib
import io
import logging
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_sim.description.convex import convex_pieces
from dvidia_sim.description.mjcf import mjcf_mesh
from dvidia_sim.description.packages import find_file
from dvidia_sim.description.shape import Shape

EXTRA_REMEDY = "pip install 'dvidia[meshes]'"
_CACHE_VERSION = 3  # Raise it when a change here or in convex.py alters the results.
_MIN_VERTICES = 4  # MuJoCo refuses a mesh with fewer.
_TEXTURE_COLOURS = 8
# How far a convex piece may stand out from the true surface, and how many pieces there may be.
_SPLITTING = {"fixture": (0.005, 128), "base": (0.02, 16), "link": (0.02, 8), "tool": (0.002, 32)}

Faces = NDArray[np.int32]


class Mesh(NamedTuple):
    """Triangles of one colour. A convex piece for collisions has no faces."""

    vertices_m: Floats
    faces: Faces | None = None
    rgba: Floats | None = None


def cache_folder() -> Path:
    """Return where converted meshes are kept. It is safe to delete."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dvidia" / "meshes"


def mesh_sha256(shape: Shape, near: Path | None) -> str:
    """Return the hash of a shape's mesh, or an empty string for a primitive."""
    if shape.file is None:
        return ""
    path = find_file(shape.file, near)
    if shape.mjcf_mesh is not None:
        return hashlib.sha256(mjcf_mesh(path, shape.mjcf_mesh)[0].round(6).tobytes()).hexdigest()
    return file_sha256(path)


def file_sha256(path: Path) -> str:
    """Return the hash of a file's content. The file is read again only if it has changed."""
    try:
        status = path.stat()
        return _content_sha256(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})", "check the file") from None


def visual_meshes(shape: Shape, near: Path | None) -> list[Mesh]:
    """Return a mesh shape's triangles, with one entry for each colour."""
    assert shape.file is not None
    path = find_file(shape.file, near)
    if shape.mjcf_mesh is not None:
        return [Mesh(*mjcf_mesh(path, shape.mjcf_mesh))]
    key = ("visual", mesh_sha256(shape, near), shape.scale)
    return _cached(key, lambda: [_creased(mesh) for mesh in _load(path, shape.scale)])


def collision_meshes(shape: Shape, near: Path | None) -> list[Mesh]:
    """Return convex pieces that cover a mesh shape.

    MuJoCo collides with a mesh's convex hull. An MJCF was made for that, so its meshes stay whole.
    """
    assert shape.file is not None
    path = find_file(shape.file, near)
    tolerance_m, max_pieces = (np.inf, 1) if shape.mjcf_mesh else _SPLITTING[shape.part]

    def split() -> list[Mesh]:
        meshes = visual_meshes(shape, near) if shape.mjcf_mesh else _load(path, shape.scale)
        triangles_m = np.concatenate([mesh.vertices_m[mesh.faces] for mesh in meshes])
        # An inside-out fixture may be a room. Anything else was just exported that way.
        if shape.part != "fixture" and np.linalg.det(triangles_m).sum() < 0:
            triangles_m = triangles_m[:, ::-1]
        return [Mesh(piece) for piece in convex_pieces(triangles_m, tolerance_m, max_pieces)]

    key = ("collision", mesh_sha256(shape, near), shape.scale, tolerance_m, max_pieces)
    return _cached(key, split)


@lru_cache(maxsize=1024)
def _content_sha256(path: Path, _changed_ns: int, _size: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _load(path: Path, scale: tuple[float, float, float]) -> list[Mesh]:
    try:
        import collada  # noqa: F401 (trimesh needs it for DAE files.)
        import trimesh
    except ImportError:
        raise InputError(path, "reading a mesh needs trimesh", EXTRA_REMEDY) from None

    logging.getLogger("trimesh").setLevel(logging.ERROR)
    try:
        scene: Any = trimesh.load_scene(path)
        parts = [part for part in scene.dump() if len(getattr(part, "faces", ()))]
        # Only COLLADA states its unit. Like RViz, we ignore which axis it calls up.
        units = {geometry.units for geometry in scene.geometry.values()} - {None}
        unit_m = trimesh.units.unit_conversion(units.pop(), "meters") if units else 1.0
    except Exception as error:  # Each format's parser has errors of its own.
        cause = f"is not a readable mesh ({str(error)[:160]})"
        raise InputError(path, cause, "export it again as STL, OBJ or DAE") from None
    if not parts or not all(np.isfinite(part.vertices).all() for part in parts):
        raise InputError(path, "has no usable triangles", "export it again as STL, OBJ or DAE")
    # A mirror image has its faces wound the other way.
    winding = [0, 1, 2] if np.prod(scale) > 0 else [0, 2, 1]
    return [
        Mesh(np.array(part.vertices) * unit_m * scale, np.array(faces[:, winding], np.int32), rgba)
        for part in parts
        for faces, rgba in _by_colour(part)
    ]


def _by_colour(part: Any) -> Iterator[tuple[Faces, Floats | None]]:
    """Yield a trimesh's faces by colour. A texture becomes a few plain colours."""
    visual = part.visual
    material = getattr(visual, "material", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if not visual.defined:
        yield part.faces, None
    elif image is None or visual.uv is None:
        colour = visual.main_color if material is None else material.main_color
        yield part.faces, np.append(colour[:3] / 255, 1.0)
    else:
        pixels = np.asarray(image.convert("RGB"))[::-1]  # v runs upwards.
        u, v = np.nan_to_num(visual.uv[part.faces].mean(axis=1) % 1 * image.size).astype(int).T
        at_faces = pixels[v % image.height, u % image.width]
        reduced = Image.fromarray(at_faces[None]).quantize(
            _TEXTURE_COLOURS, Image.Quantize.MAXCOVERAGE
        )
        labels = np.asarray(reduced)[0]
        for label in np.unique(labels):
            colour = np.median(at_faces[labels == label], axis=0)
            yield part.faces[labels == label], np.append(colour / 255, 1.0)


def _creased(mesh: Mesh) -> Mesh:
    """Return the mesh with its vertices doubled along sharp edges, so that they are drawn sharp."""
    import trimesh

    assert mesh.faces is not None
    merged = trimesh.Trimesh(mesh.vertices_m, mesh.faces)
    merged.remove_unreferenced_vertices()
    if len(merged.vertices) < _MIN_VERTICES:
        faces = np.concatenate([merged.faces, merged.faces[:, ::-1] + len(merged.vertices)])
        return Mesh(np.tile(merged.vertices, (2, 1)), faces.astype(np.int32), mesh.rgba)
    smooth = trimesh.graph.smooth_shade(merged, facet_minarea=None)
    return Mesh(np.array(smooth.vertices), np.array(smooth.faces, np.int32), mesh.rgba)


_IN_MEMORY: dict[str, list[Mesh]] = {}
_MAX_IN_MEMORY = 512


def _cached(key: tuple[Any, ...], convert: Callable[[], list[Mesh]]) -> list[Mesh]:
    name = hashlib.sha256(repr((_CACHE_VERSION, key)).encode()).hexdigest()
    if name not in _IN_MEMORY:
        if len(_IN_MEMORY) >= _MAX_IN_MEMORY:
            _IN_MEMORY.clear()
        path = cache_folder() / f"{name}.npz"
        try:
            _IN_MEMORY[name] = _read_cache(path)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            _IN_MEMORY[name] = convert()
            with suppress(OSError, InputError):  # Without a cache, it is only slower.
                _write_cache(path, _IN_MEMORY[name])
    return _IN_MEMORY[name]


def _read_cache(path: Path) -> list[Mesh]:
    with np.load(io.BytesIO(path.read_bytes())) as arrays:
        return [
            Mesh(arrays[f"vertices_m{i}"], arrays.get(f"faces{i}"), arrays.get(f"rgba{i}"))
            for i in range(int(arrays["count"]))
        ]


def _write_cache(path: Path, meshes: list[Mesh]) -> None:
    arrays: dict[str, Any] = {"count": len(meshes)}
    for i, mesh in enumerate(meshes):
        arrays |= {f"{key}{i}": value for key, value in mesh._asdict().items() if value is not None}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)
