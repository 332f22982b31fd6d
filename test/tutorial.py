"""The commands of docs/skill.md, at a reduced size."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
REDUCED = {
    "--episodes 100": "--episodes 20",
    "--steps 3000": "--steps 400",
    "--trials 60": "--trials 4",
}


def commands():
    """Return those that need no ROS, the launch, and the run on it. Each is a list of words."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/skill.md").read_text(), re.S))
    for full, reduced in REDUCED.items():
        assert full in script
        script = script.replace(full, reduced)
    *offline, launch, run = (line.partition("  # ")[0].split() for line in script.splitlines())
    return offline, launch, run
