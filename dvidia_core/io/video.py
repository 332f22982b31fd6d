"""MP4 files, through ffmpeg. A frame is red, green and blue, shaped (row, column, 3)."""

import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dvidia_core.errors import InputError

Frame = NDArray[np.uint8]


def require_ffmpeg(where: object, otherwise: str) -> None:
    if not shutil.which("ffmpeg"):
        raise InputError(where, "needs ffmpeg", f"install it, or {otherwise}")


def write_mp4(frames: Iterable[Frame], path: Path, rate_hz: int, options: str = "") -> None:
    """Write H.264, padded to an even size. Raises `OSError` if ffmpeg fails."""
    frames = iter(frames)
    first = next(frames)
    height, width, _ = first.shape
    raw = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {rate_hz} -i -"
    even = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p"
    command = ["ffmpeg", *f"-y -loglevel error {raw} {even} {options}".split(), f"file:{path}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin is not None
        with suppress(BrokenPipeError):
            ffmpeg.stdin.writelines(frame.tobytes() for frame in chain([first], frames))
        errors = ffmpeg.communicate()[1].decode(errors="replace")
    if ffmpeg.returncode:
        raise OSError(f"ffmpeg: {errors[-160:]}")


def read_mp4(path: Path, width: int, height: int) -> Frame:
    """Return all frames of a video that has this size, stacked."""
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    command = ["ffmpeg", "-loglevel", "error", "-f", "mp4", "-i", f"file:{path}", *raw]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode or len(done.stdout) % (3 * width * height):
        cause = f"is not a video of {width}×{height} pixels"
        raise InputError(path, cause, "write the dataset again")
    return np.frombuffer(done.stdout, np.uint8).reshape(-1, height, width, 3)
