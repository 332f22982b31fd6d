import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from dvidia_core.ros_domain import private_graph
from dvidia_hw import write_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_walk_through.py", "test_twin.py"))


@pytest.fixture(scope="session", autouse=True)
def _private_ros_graph():
    with private_graph() as environment:
        os.environ.clear()
        os.environ.update(environment)
        yield


@pytest.fixture(scope="session")
def recordings():
    default = Path(__file__).parents[2] / "shared" / "recordings"
    folder = Path(os.environ.get("DVIDIA_RECORDINGS", default))
    if not folder.is_dir():
        pytest.skip(f"no logs from physical arms at {folder}; set DVIDIA_RECORDINGS")
    return folder.resolve()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if not chromium:
        pytest.skip("no Chromium on PATH or in CHROMIUM")
    with sync_playwright() as playwright:
        webgl = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=chromium, args=webgl)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def ur5e():
    return load_profile("ur5e")


@pytest.fixture(scope="session")
def commands(ur5e):
    home = np.array(ur5e.arm.home_rad)
    away = np.add(home, [0.4, 0.2, -0.3, 0.35, 0.25, -0.45])
    return point_to_point([home, away, home], move_s=0.8, rest_s=0.2, period_s=0.008)


@pytest.fixture(scope="session")
def robot(commands):
    """A synthetic robot's log: the twin with a payload and a delay that `ur5e` does not have."""
    return replay(commands, load_profile("ur5e", payload={"mass_kg": 0.5}, servo={"delay_s": 1e-3}))


@pytest.fixture
def log(robot, tmp_path):
    write_recording(robot, tmp_path / "log.csv")
    return tmp_path / "log.csv"


@pytest.fixture
def start(tmp_path):
    """Start `dvidia` as its own process, in the test's folder."""
    started = []

    def launch(*arguments, program=("-m", "dvidia_cli")):
        command = [sys.executable, *program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def dvidia(tmp_path, monkeypatch, capsys):
    """Run `dvidia` in this process, in the test's folder. Returns its code, output and errors."""
    from dvidia_cli.main import main

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["dvidia", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run
