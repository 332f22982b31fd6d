"""The commands of docs/skill.md, at a reduced size."""

import re
import sys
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


if __name__ == "__main__":  # All in one process, which starts only once.
    from dvidia_cli.main import main

    for sys.argv in commands()[0][1:]:
        try:
            main()
        except SystemExit as ended:
            if ended.code != (sys.argv[1] == "gate"):
                sys.exit(f"{sys.argv} ended with {ended.code}")
