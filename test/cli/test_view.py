import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from dvidia_core.graphics import offscreen_backend

SMALL = ("--size", 161, 121)


@pytest.fixture(scope="module")
def backend():
    return offscreen_backend() or pytest.skip("neither EGL nor OSMesa can draw here")


@pytest.fixture
def view(backend, start, tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", backend)

    def run(*arguments):
        process = start("view", *arguments, *SMALL)
        return process.communicate()[1], process.returncode

    return run


def blue_pixels(path):
    red, _, blue = np.array(Image.open(path).convert("RGB"), int).transpose(2, 0, 1)
    return np.sum(blue > red + 40)


def test_a_replay_has_a_ghost_and_the_twin_alone_has_none(view, log, tmp_path):
    assert view("--profile", "ur5", "--out", "alone.png") == ("", 0)
    assert view(log, "--profile", "ur5", "--start", 0.6, "--magnify", 500, "--out", "a.png") == (
        "",
        0,
    )
    assert blue_pixels(tmp_path / "alone.png") == 0
    assert blue_pixels(tmp_path / "a.png") > 100
    assert np.array(Image.open(tmp_path / "alone.png")).std() > 10


def test_a_replay_in_a_world_puts_the_ghost_on_the_chosen_robot(view, log, tmp_path):
    robots = "{a: {profile: ur5, xyz_m: [-1, 0, 0]}, b: {profile: ur5, xyz_m: [1, 0, 0]}}"
    (tmp_path / "w.yaml").write_text(f"robots: {robots}")
    words = (log, "--world", "w.yaml", "--magnify", 500, "--angles", 90, -10, "--out", "a.png")
    errors, code = view(*words)
    assert code == 2
    assert "--tf-prefix 'a_' or 'b_'" in errors
    assert view(*words, "--tf-prefix", "b_", "--start", 0.6) == ("", 0)
    red, _, blue = np.array(Image.open(tmp_path / "a.png").convert("RGB"), int).transpose(2, 0, 1)
    columns = np.nonzero(blue > red + 40)[1]
    assert len(columns) > 20
    assert columns.min() > 161 / 2


def test_a_gif_moves(view, log, tmp_path):
    assert view(log, "--scene", "shoe", "--start", 0.4, "--duration", 0.2, "--out", "a.gif") == (
        "",
        0,
    )
    assert Image.open(tmp_path / "a.gif").n_frames == 5  # Pillow merges frames that are alike.


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
def test_an_mp4_of_an_odd_size(view, tmp_path):
    assert view("--profile", "ur3", "--duration", 0.2, "--out", "a.mp4") == ("", 0)
    asked = ["-v", "error", "-show_entries", "stream=width,nb_frames", "-of", "csv=p=0"]
    assert subprocess.check_output(["ffprobe", *asked, tmp_path / "a.mp4"]).strip() == b"162,5"


def test_bad_requests_write_nothing(view, log, tmp_path):
    for arguments, cause in (
        (("--out", "a.jpg"), ".png, .gif or .mp4"),
        ((log, "--start", 9, "--out", "a.png"), "ends before 9 s"),
    ):
        errors, code = view(*arguments)
        assert (code, len(errors.splitlines()), cause in errors) == (2, 1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_with_no_screen_it_says_what_to_do(start, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    process = start("view")
    assert ("--out" in process.communicate()[1], process.returncode) == (True, 2)


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb")
def test_the_viewer_plays_a_replay_to_its_end(log):
    command = [
        "xvfb-run",
        "-a",
        sys.executable,
        "-m",
        "dvidia_cli",
        "view",
        log,
        "--profile",
        "ur5",
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=os.environ)
    assert (done.returncode, done.stderr) == (0, "")
