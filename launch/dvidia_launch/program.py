"""Asking the `dvidia` program, which runs in the Python that has our libraries."""

import json
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix

from dvidia_launch.arguments import LaunchError

Finding = dict[str, str]
_REBUILD = "Activate the venv, install dvidia into it with pip, and run `python -m colcon build`."


def dvidia() -> str:
    return str(Path(get_package_prefix("dvidia"), "lib/dvidia/dvidia"))


def bundled_profile(ur_type: str, has_gripper: bool) -> str:
    """Return the name of a UR's bundled profile. Only the UR5e has another with the gripper."""
    return "ur5e_2f85" if ur_type == "ur5e" and has_gripper else ur_type


def ask_profile(*words: str) -> Any:
    return ask("profile", *words)


def ask(*words: str) -> Any:
    """Run a command of `dvidia`, and return the JSON that it prints."""
    done = subprocess.run([dvidia(), *words], capture_output=True, text=True)
    if done.returncode == 2:  # It refused its input, and says why.
        raise LaunchError(_last_line(done.stderr))
    if done.returncode:
        raise LaunchError(f"dvidia failed ({_last_line(done.stderr)}). Run `dvidia doctor`.")
    return json.loads(done.stdout)


def require(*subjects: str) -> None:
    """Raise what `dvidia doctor` says of these subjects, unless all is well with them."""
    _raise(each for each in _findings() if each["subject"] in subjects and each["status"] != "ok")


def require_no_failure(*subjects: str) -> None:
    """Raise the failures that `dvidia doctor` finds, or only those about `subjects`."""
    failures = [each for each in _findings() if each["status"] == "failed"]
    _raise(each for each in failures if not subjects or each["subject"] in subjects)


def _raise(findings: Iterable[Finding]) -> None:
    if lines := [f"{each['subject']}: {each['message']}" for each in findings]:
        raise LaunchError("\n".join(lines))


@cache
def _findings() -> list[Finding]:
    command = [dvidia(), "doctor", "--quick", "--json"]
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:  # The Python that built it is gone.
        raise LaunchError(f"dvidia cannot start ({error.strerror}). {_REBUILD}") from None
    if not done.stdout:
        raise LaunchError(f"dvidia cannot start ({_last_line(done.stderr)}). {_REBUILD}")
    return list(json.loads(done.stdout))


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
