"""`dvidia doctor`, on installations that are made up of manifests alone."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dvidia_cli.installation import machine, python, ros

MANIFEST = Path(__file__).parents[2] / "package.xml"


@pytest.fixture
def share(tmp_path, monkeypatch):
    """A sourced Jazzy in which each package that we depend on has a manifest."""
    for entry in ElementTree.parse(MANIFEST).getroot():
        if entry.tag.endswith("depend"):
            install(tmp_path / "share", entry.text, "4.45.2")
    shutil.copy(MANIFEST, install(tmp_path / "share", "dvidia", ""))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    monkeypatch.setattr(ros, "_has_wheels", lambda: False)
    return tmp_path / "share"


def install(share, package, version):
    (path := share / package / "package.xml").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<package><version>{version}</version></package>")
    return path


def problems():
    return {each.subject: each for each in ros.check_packages() if each.status != "ok"}


def test_released_packages_alone_give_only_a_warning_that_names_the_robotiq_project(share):
    (finding,) = problems().values()
    assert finding[:2] == ("robotiq_driver", "warning")
    assert "PickNikRobotics/ros2_robotiq_gripper" in finding.message


def test_a_missing_or_old_package_fails_with_its_apt_name(share):
    shutil.rmtree(share / "ur_controllers")
    shutil.rmtree(share / "rviz2")
    install(share, "hardware_interface", "4.9.0")
    found = problems()
    assert "apt install ros-jazzy-ur-controllers" in found["ur_controllers"].message
    assert "It is 4.9.0, and 4.41.0 or later" in found["hardware_interface"].message
    statuses = [found[name].status for name in ("ur_controllers", "hardware_interface", "rviz2")]
    assert statuses == ["failed", "failed", "warning"]


@pytest.mark.parametrize(("distribution", "is_wanted"), [("jazzy", True), ("lyrical", False)])
def test_a_retired_package_is_wanted_only_where_it_exists(
    share, monkeypatch, distribution, is_wanted
):
    shutil.rmtree(share / "gripper_controllers")
    monkeypatch.setenv("ROS_DISTRO", distribution)
    assert ("gripper_controllers" in problems()) == is_wanted


def test_humble_is_told_what_it_can_do(share, monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert problems()["ROS"].status == "failed"
    assert "`box`, `record --rtde` and `score` work" in problems()["ROS"].message


def test_the_wheels_on_top_of_an_installed_ros_fail(share, monkeypatch):
    monkeypatch.setattr(ros, "_has_wheels", lambda: True)
    assert "Make a new venv" in problems()["ROS"].message


def test_an_old_library_that_comes_first_on_the_path_is_named(dvidia, tmp_path, monkeypatch):
    (tmp_path / "coverage-6.5.0.dist-info").mkdir()
    (tmp_path / "coverage-6.5.0.dist-info/METADATA").write_text("Name: coverage\nVersion: 6.5.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    code, printed, _ = dvidia("doctor", "--quick", "--json")
    (finding,) = (each for each in json.loads(printed) if each["subject"] == "Libraries")
    assert code == 1
    assert f"coverage 6.5.0 is in {tmp_path}, but coverage>=7.6.1 is needed" in finding["message"]


def test_a_library_that_cannot_be_imported_is_a_finding_and_no_traceback(tmp_path, monkeypatch):
    (tmp_path / "coverage.py").write_text("raise AttributeError('too old')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for finding in (python.check_imports(), machine.check_kernel_cache()):
        assert finding.status == "failed"
        assert "AttributeError: too old" in finding.message


def test_an_empty_kernel_cache_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    finding = machine.check_kernel_cache()
    assert finding.status == "warning"
    assert str(tmp_path) in finding.message


def test_this_installation_has_no_failure(dvidia):
    code, printed, _ = dvidia("doctor")
    assert code == 0, printed
    for subject in ("Python", "Libraries", "ROS", "Middleware", "Graphics", "Kernel"):
        assert f"] {subject}: " in printed


def test_it_reports_even_if_numpy_is_broken(tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('numpy is broken')")
    command = [sys.executable, "-m", "dvidia_cli", "doctor", "--quick"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr == ""
    assert "[ok] Python" in result.stdout
