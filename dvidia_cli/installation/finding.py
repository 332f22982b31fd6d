"""The result of one check, and running a check in a process of its own."""

import subprocess
import sys
from typing import Literal, NamedTuple

TIMEOUT_S = 120


class CheckResult(NamedTuple):
    """A warning means that some feature is unavailable, and a failure that dvidia cannot work."""

    subject: str
    status: Literal["ok", "warning", "failed"]
    message: str  # Whole sentences, which end with the remedy unless all is well.


class ProbeError(Exception):
    """Its message is the last line that the probe printed."""


def probe(code: str) -> str:
    """Run Python code and return its output. A library that is broken may crash its process."""
    command = [sys.executable, "-P", "-c", code]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise ProbeError(f"no answer in {TIMEOUT_S} s") from None
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise ProbeError(last_line or f"exit status {done.returncode}")
    return done.stdout.strip()
