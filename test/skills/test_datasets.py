"""Datasets: from the twin, from a person, and from bags."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pygame
import pytest
from image_bags import bag_with_images

from dvidia_hw import Signal, read_recording
from dvidia_skills.datasets import layout
from dvidia_skills.datasets.reader import read_columns, read_images
from dvidia_skills.datasets.sidecar import read_sidecar

ROOT = Path(__file__).parents[2]
BUTTON = ("--task", ROOT / "examples/button/task.py")


def timing_of(folder):
    with (folder / "meta/dvidia_timing.csv").open() as file:
        rows = [*csv.DictReader(file)]
    return {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}


def test_collecting_in_two_goes_gives_what_one_does(dvidia, tmp_path):
    for out, counts in (("once", [3]), ("twice", [1, 2])):
        for count in counts:
            assert dvidia("collect", "teacher", *BUTTON, "--episodes", count, "--out", out)[0] == 0
    once, twice = tmp_path / "once", tmp_path / "twice"
    for name in ("meta/info.json", "meta/stats.json", "meta/dvidia.json", layout.data_file(2)):
        assert (once / name).read_bytes() == (twice / name).read_bytes()
    actions = np.vstack([read_columns(twice, n, ["action"])[0] for n in range(3)])
    stated = json.loads((twice / "meta/stats.json").read_text())["action"]
    assert stated["mean"] == pytest.approx(actions.mean(axis=0), abs=1e-6)
    assert stated["std"] == pytest.approx(actions.std(axis=0), abs=1e-6)
    assert pq.read_table(twice / "data")["index"].to_pylist() == [*range(len(actions))]
    assert len(timing_of(twice)["wall_s"]) == len(actions)

    before = sorted(twice.rglob("*"))
    code, _, said = dvidia("collect", "teacher", "--task", "reach-v1", "--out", "twice")
    assert (code, "differs in its task" in said) == (2, True)
    assert sorted(twice.rglob("*")) == before


def test_commands_are_kept_as_requested_and_as_sent_with_the_failures(dvidia, tmp_path):
    source = "def Policy(task):\n    return lambda o: o['tcp_to_aim_m'].fill(9) or [0, 0.02, 0, 1]"
    (tmp_path / "p.py").write_text(source)
    dvidia("collect", "p.py", *BUTTON, "--episodes", 1, "--noise", 1, "--out", "d")
    (origin,) = read_sidecar(tmp_path / "d").episodes
    assert (origin.ending, origin.synthetic) == ("out_of_time", True)
    requested, sent, states = read_columns(tmp_path / "d", 0, ["action", layout.SENT, layout.STATE])
    assert (requested == np.float32([0, 0.02, 0, 1])).all()
    assert read_columns(tmp_path / "d", 0, ["observation.tcp_to_aim_m"])[0].max() < 1
    assert np.diff(sent[:, 1]).std() > 1e-3  # That is the noise.
    assert states[1:, :6] == pytest.approx(sent[:-1, :6], abs=0.02)
    recording = read_recording(tmp_path / "d", episode=0)
    assert recording.synthetic
    assert recording[Signal.POSITION].values == pytest.approx(states[:, :6])
    assert np.diff(recording[Signal.POSITION].time_s) == pytest.approx(0.1)


def test_a_video_has_what_the_camera_saw(dvidia, tmp_path):
    from dvidia_sim.randomization.causes import Draw
    from dvidia_sim.tasks.episode import Episode
    from dvidia_sim.tasks.task_cell import cell_of

    words = ("--task", "place-v1", "--episodes", 1, "--ensemble", "none", "--group", "development")
    assert dvidia("collect", "teacher", *words, "--out", "d")[0] == 0
    sidecar, cell = read_sidecar(tmp_path / "d"), cell_of("place-v1")
    (origin,), camera = sidecar.episodes, sidecar.interface.cameras["front"]
    assert (camera.intrinsics["fx"], camera.link_T_camera[0]) == (100, 0.98)
    count = len(read_columns(tmp_path / "d", 0, ["action"])[0])
    frames = read_images(tmp_path / "d", 0, "front", camera, count).astype(int)
    again = Episode(cell, Draw.nominal(cell.profiles, origin.seed), "development")
    errors = abs(frames - again.observation()["front_image"]).mean(axis=(1, 2, 3))
    assert errors[0] < 4 < errors[-1]


def key(kind, letter):
    return pygame.event.Event(kind, key=letter)


def stick(value):
    axis = pygame.CONTROLLER_AXIS_LEFTY
    return pygame.event.Event(pygame.CONTROLLERAXISMOTION, axis=axis, value=value)


def button(number):
    return pygame.event.Event(pygame.CONTROLLERBUTTONDOWN, button=number)


def test_a_person_steers_by_keys_or_sticks(dvidia, tmp_path, monkeypatch):
    """The events are made here. No physical gamepad is needed, or tested."""
    script = iter(
        [
            [],  # Nothing is recorded before the first input.
            [key(pygame.KEYDOWN, pygame.K_w), key(pygame.KEYDOWN, pygame.K_f)],
            [key(pygame.KEYUP, pygame.K_f), key(pygame.KEYDOWN, pygame.K_SPACE)],
            [key(pygame.KEYUP, pygame.K_w), stick(32768), button(pygame.CONTROLLER_BUTTON_A)],
            [stick(3000)],
            [key(pygame.KEYDOWN, pygame.K_ESCAPE)],
        ]
    )
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(pygame.event, "get", lambda: next(script))
    rates_hz = []  # Its waits are counted, since the machine's load changes their times.
    monkeypatch.setattr(pygame.time, "Clock", lambda: SimpleNamespace(tick=rates_hz.append))
    assert dvidia("collect", "keyboard", *BUTTON, "--out", "d")[0] == 0
    (actions,) = read_columns(tmp_path / "d", 0, ["action"])
    expected = [[-0.3, 0, -0.3, -1], [-0.3, 0, 0, 1], [0.3, 0, 0, -1], [0, 0, 0, -1]]
    assert actions == pytest.approx(np.array(expected))
    assert read_sidecar(tmp_path / "d").episodes[0].ending == "abandoned"
    assert rates_hz == [10] * 6
    assert np.diff(timing_of(tmp_path / "d")["wall_s"]).min() > 0


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="xvfb is not installed")
def test_the_window_and_the_cameras_can_draw_side_by_side(tmp_path):
    program = """if True:
        import pygame
        from dvidia_cli.main import main
        keys = iter([pygame.K_w, pygame.K_w, pygame.K_ESCAPE])
        pygame.event.get = lambda: [pygame.event.Event(pygame.KEYDOWN, key=next(keys))]
        main()
    """
    words = ("collect", "keyboard", "--task", "place-v1", "--out", tmp_path / "d")
    subprocess.run(["xvfb-run", "-a", sys.executable, "-c", program, *words], check=True)
    assert len(read_columns(tmp_path / "d", 0, ["action"])[0]) == 2


EXPORT = ("export", "lerobot", "--profile", "ur5e", "--goal", "Move.", "--fps", 25, "--out", "d")


@pytest.mark.parametrize("encoding", ["bgr8", "png"])
def test_a_bags_frames_hold_only_what_had_come_by_then(dvidia, tmp_path, robot, encoding):
    bag = bag_with_images(tmp_path / "bag", robot, encoding, is_compressed=encoding == "bgr8")
    code, _, said = dvidia(*EXPORT, bag, "--camera", "wrist=/image")
    assert code == 0, said
    folder = tmp_path / "d"
    states, actions = read_columns(folder, 0, [layout.STATE, "action"])
    time_s, positions = 0.03 + np.arange(len(states)) / 25, robot[Signal.POSITION]
    newest = np.searchsorted(positions.time_s, timing_of(folder)["stamp_s"] - 100 - 1e-5)
    assert states == pytest.approx(positions.values[newest], abs=1e-6)
    assert (time_s - positions.time_s[newest]) == pytest.approx(0.004, abs=0.00401)
    assert actions[:-1] == pytest.approx(states[1:], abs=0.01)
    camera = read_sidecar(folder).interface.cameras["wrist"]
    red = read_images(folder, 0, "wrist", camera, len(states))[..., 0].mean(axis=(1, 2))
    shown_s = timing_of(folder)["wrist_stamp_s"] - 100
    assert time_s - shown_s == pytest.approx(0.05, abs=0.05001)
    assert red == pytest.approx(100 * (shown_s - 0.03), abs=4)


def test_what_cannot_be_exported_is_named(dvidia, tmp_path, robot, log):
    gap = bag_with_images(tmp_path / "gap", robot, stamps_s=[0.0, 0.1, 1.0, 1.1])
    depth = bag_with_images(tmp_path / "depth", robot, "16UC1")
    for words, cause in (
        ((gap, "--camera", "a=/image"), "has a gap in its images of a"),
        ((gap, "--camera", "a=/imag"), "did you mean /image"),
        ((depth, "--camera", "a=/image"), "has the encoding 16UC1"),
        ((log, "--camera", "a=/image"), "is not a bag"),
        ((log, "--profile", "ur5e_2f85"), "has no position of the gripper"),
    ):
        assert cause in dvidia(*EXPORT, *words)[2]
    assert not (tmp_path / "d/meta").exists()
    assert dvidia(*EXPORT, log, "--failed")[0] == 0
    assert "is episode 0 already" in dvidia(*EXPORT, log)[1]
    assert [each.has_failed for each in read_sidecar(tmp_path / "d").episodes] == [True]
    assert "in both training and confirmation" in dvidia(*EXPORT, log, "--group", "confirmation")[2]
