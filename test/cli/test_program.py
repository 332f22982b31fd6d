"""What the program does before any command."""

import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_version_is_the_projects(dvidia):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert dvidia("--version") == (0, f"dvidia {version}\n", "")


def test_every_command_is_in_a_section_of_the_help(dvidia):
    sections = re.findall(r"╭─ (.*?) ─", dvidia("--help")[1])
    assert sections[:2] == ["Options", "Get started"]
    assert "Commands" not in sections


def test_a_shell_completes_commands_and_options(dvidia, monkeypatch):
    def completions(*words):
        monkeypatch.setenv("_DVIDIA_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", " ".join(["dvidia", *words]))
        monkeypatch.setenv("COMP_CWORD", str(len(words)))
        return dvidia()[1].split()

    assert completions("ide") == ["identify"]
    assert completions("score", "--fol") == ["--follow-measured"]


def test_a_ctrl_c_that_lands_in_a_garbage_collection_still_ends_the_program():
    script = """import gc, signal, time
from dvidia_cli.garbage_collection import spare_imported_modules
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
spare_imported_modules()
def interrupted(*_):
    gc.callbacks.remove(interrupted)
    raise KeyboardInterrupt
gc.callbacks.append(interrupted)
gc.collect()
time.sleep(20)"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert ended.returncode == -signal.SIGINT
