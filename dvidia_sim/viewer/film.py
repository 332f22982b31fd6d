"""Pictures and videos, with no screen."""

import shutil
import subprocess
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import mujoco
from PIL import Image

from dvidia_core.errors import InputError
from dvidia_core.io.atomic import check_writable, replacing
from dvidia_sim.twin import Twin
from dvidia_sim.viewer.frames import FRAMES_1_S, Frame
from dvidia_sim.viewer.stage import Stage

Pictures = Iterator[Image.Image]


def rendered(
    twin: Twin, frames: Iterable[Frame], size: tuple[int, int], angles_deg: tuple[float, float]
) -> Generator[Image.Image, None, None]:
    stage, camera = Stage(twin), mujoco.MjvCamera()
    stage.model.vis.global_.offwidth, stage.model.vis.global_.offheight = size
    with mujoco.Renderer(stage.model, height=size[1], width=size[0]) as renderer:
        for number, frame in enumerate(frames):
            stage.pose()
            if number == 0:
                stage.aim(camera, *angles_deg)
            renderer.update_scene(stage.data, camera)
            stage.add_ghost(renderer.scene, frame)
            yield Image.fromarray(renderer.render())


def check_film(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            path, "is in no format that we write", "end the name in .png, .gif or .mp4"
        )
    if path.suffix.lower() == ".mp4" and not shutil.which("ffmpeg"):
        raise InputError(path, "needs ffmpeg", "install it, or end the name in .gif")
    check_writable(path)


def write_film(pictures: Pictures, path: Path) -> None:
    """A .png takes the first picture, and a .gif or .mp4 all."""
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](next(pictures), pictures, scratch)


def _write_png(first: Image.Image, rest: Pictures, path: Path) -> None:
    first.save(path, optimize=True)


def _write_gif(first: Image.Image, rest: Pictures, path: Path) -> None:
    first.save(path, save_all=True, append_images=rest, duration=1000 / FRAMES_1_S, loop=0)


def _write_mp4(first: Image.Image, rest: Pictures, path: Path) -> None:
    raw = f"-f rawvideo -pix_fmt rgb24 -s {first.width}x{first.height} -r {FRAMES_1_S} -i -"
    even = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p"
    command = ["ffmpeg", *f"-y -loglevel error {raw} {even}".split(), f"file:{path}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin is not None
        with suppress(BrokenPipeError):
            ffmpeg.stdin.writelines(picture.tobytes() for picture in chain([first], rest))
        complaint = ffmpeg.communicate()[1].decode(errors="replace")
    if ffmpeg.returncode:
        raise OSError(f"ffmpeg: {complaint[-160:]}")


_WRITERS: dict[str, Callable[[Image.Image, Pictures, Path], None]] = {
    ".png": _write_png,
    ".gif": _write_gif,
    ".mp4": _write_mp4,
}
