"""dvidia_core knows no robot."""

import re
from pathlib import Path

import pytest

import dvidia_core
from dvidia_hw import JOINTS
from dvidia_hw.ur.joints import LINKS

ROOT = Path(dvidia_core.__file__).parent
# A word ends at an underscore here, so that `ur_driver` and `is_ur` are found too.
MAKERS = r"ur(\d+e?|sim|script)?|universal.robots|robotiq|2f.?85|servoj|rtde(?!_wrench)"
PARTS = "|".join((*JOINTS, *LINKS, "shoulder_pan", "shoulder_lift", "wrist_[123]"))
NAMES = re.compile(rf"(?<![a-z0-9])({MAKERS}|{PARTS})(?![a-z0-9])", re.IGNORECASE)


@pytest.mark.parametrize("text", ["a UR's", "is_ur(arm)", "ur5e", "2F-85", "RTDE", "elbow_joint"])
def test_the_scan_finds_a_name(text):
    assert NAMES.search(text)


def test_no_file_names_a_robot():
    files = [path for path in ROOT.rglob("*.*") if "__pycache__" not in path.parts]
    assert ROOT / "guards/default.yaml" in files
    found = [
        f"{path.relative_to(ROOT)}:{number}: {line.strip()}"
        for path in files
        for number, line in enumerate([str(path.relative_to(ROOT)), *path.read_text().splitlines()])
        if NAMES.search(line)
    ]
    assert found == []
