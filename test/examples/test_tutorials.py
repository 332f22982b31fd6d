"""The tutorials' own commands, and what each says will happen."""

import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from dashboard_client import DashboardClient
from virtual import running_box

ROOT = Path(__file__).parents[2]


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def commands_of(page):
    """Return the words of each, without the program's name."""
    return [shlex.split(line)[1:] for line in "".join(blocks_of(page, "sh")).splitlines()]


@pytest.fixture(autouse=True)
def _in_a_clone(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")


def test_measure_and_fit_your_robot(dvidia, tmp_path):
    commands = commands_of("first_fit.md")
    assert [dvidia(*words)[0] for words in commands] == [0] * 5
    verdict = json.loads((tmp_path / "out/before/report.json").read_text())["verdict"]
    assert verdict["level"] == "fair"
    assert [cause["code"] for cause in verdict["causes"]] == ["friction", "delay"]
    assert shlex.split(verdict["next_step"]["command"])[1:] == commands[3]
    errors = json.loads((tmp_path / "out/compared/report.json").read_text())["errors"]
    assert max(error["after"] / error["before"] for error in errors.values()) < 0.5


def test_your_own_cell(dvidia, start, tmp_path):
    check, view, run = commands_of("own_cell.md")
    viewing = start(*view)  # It chooses its OpenGL when it starts.
    profile = yaml.safe_load((ROOT / "examples/wall_mount/profile.yaml").read_text())
    assert yaml.safe_load(blocks_of("own_cell.md", "yaml")[0]).items() <= profile.items()
    assert dvidia(*check)[0] == 0
    code, printed, _ = dvidia(*run)
    assert code == 1
    assert "protective stop" in printed
    assert re.search(r"Contact from .* N, after the move at line 3", printed)
    assert viewing.wait(timeout=120) == 0
    assert (tmp_path / "cell.png").stat().st_size > 10_000


def test_a_ur_rtde_script(dvidia):
    box, (script, _), inject = commands_of("rtde_script.md")
    with running_box(*box[1:]) as robot:
        command = [sys.executable, ROOT / script, robot.host]
        printed = subprocess.check_output(command, text=True, timeout=120)
        assert 0 < float(re.search(r"z = (\S+) mm", printed)[1]) < 20
        assert dvidia(*inject, "--host", robot.host)[0] == 0
        (dashboard := DashboardClient(robot.host)).connect()
        deadline_s = time.monotonic() + 30  # The fault takes effect in the box's next cycles.
        while "PROTECTIVE_STOP" not in dashboard.safetystatus():
            assert time.monotonic() < deadline_s
            time.sleep(0.01)
        (unlocking,) = [each for each in blocks_of("rtde_script.md", "python") if "unlock" in each]
        subprocess.run(
            [sys.executable, "-c", unlocking.replace("127.0.0.1", robot.host)], check=True
        )
        assert "NORMAL" in dashboard.safetystatus()
        dashboard.disconnect()
