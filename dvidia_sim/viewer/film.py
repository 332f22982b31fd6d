"""Pictures and videos, drawn without a screen."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.atomic import check_writable, replacing
from dvidia_core.io.video import require_ffmpeg, write_mp4
from dvidia_sim.cameras.camera import Camera
from dvidia_sim.cameras.canvas import Canvas
from dvidia_sim.robot import Robot
from dvidia_sim.viewer.display_model import DisplayModel
from dvidia_sim.viewer.frames import FRAMES_1_S, VideoFrame
from dvidia_sim.world import World

Pictures = Iterator[Image.Image]
DEFAULT_SIZE = (960, 600)


def save_picture(
    world: World | Robot,
    path: str | Path,
    *,
    size: tuple[int, int] = DEFAULT_SIZE,
    angles_deg: tuple[float, float] | None = None,
) -> None:
    """Draw a world as it is now, and write the picture to a file.

    Args:
        world: A `World`, or a `Twin` or `Robot`, whose whole world is drawn.
        path: The file, ending in `.png`.
        size: The width and height in pixels.
        angles_deg: The camera's azimuth and elevation. By default nothing hides the robots.

    Raises:
        InputError: The file cannot be written.
        DvidiaError: OpenGL cannot draw here.
    """
    check_film(Path(path))
    world = world.world if isinstance(world, Robot) else world
    with closing(render(world, [VideoFrame(0.0)], size, angles_deg)) as pictures:
        write_film(pictures, Path(path))


def render(
    world: World,
    frames: Iterable[VideoFrame],
    size: tuple[int, int],
    angles_deg: tuple[float, float] | None = None,
    path_m: Floats | None = None,
    *,
    plain: bool = False,
) -> Generator[Image.Image, None, None]:
    """Yield a picture of each frame. The camera is fixed, and takes in `path_m` as well."""
    display, camera = DisplayModel(world, plain=plain), mujoco.MjvCamera()
    width, height = size
    display.aim(camera, width / height, angles_deg, path_m)
    with closing(Canvas(display.model, size)) as canvas:
        for frame in frames:
            display.update()
            canvas.update(display.data, camera)
            display.add_ghost(canvas.scene, frame.ghost)
            yield Image.fromarray(canvas.draw(width, height)[0])


def through_camera(
    camera: Camera, frames: Iterable[VideoFrame]
) -> Generator[Image.Image, None, None]:
    """Yield what one of the world's cameras sees in each frame."""
    for _ in frames:
        yield Image.fromarray(camera.capture().colour)


def check_film(path: Path) -> None:
    """Raise InputError if a picture or a video cannot be written to `path`."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            path, "is not in a format that dvidia writes", "end the name in .png, .gif or .mp4"
        )
    if path.suffix.lower() == ".mp4":
        require_ffmpeg(path, "end the name in .gif")
    check_writable(path)


def write_film(pictures: Pictures, path: Path) -> None:
    """Write the first picture to a .png, or all of them to a .gif or an .mp4."""
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](next(pictures), pictures, scratch)


def _write_png(first: Image.Image, rest: Pictures, path: Path) -> None:
    first.save(path, optimize=True)


def _write_gif(first: Image.Image, rest: Pictures, path: Path) -> None:
    first.save(path, save_all=True, append_images=rest, duration=1000 / FRAMES_1_S, loop=0)


def _write_mp4(first: Image.Image, rest: Pictures, path: Path) -> None:
    write_mp4(map(np.asarray, chain([first], rest)), path, FRAMES_1_S)


_WRITERS: dict[str, Callable[[Image.Image, Pictures, Path], None]] = {
    ".png": _write_png,
    ".gif": _write_gif,
    ".mp4": _write_mp4,
}
