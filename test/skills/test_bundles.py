import hashlib
import json
import shutil

import pytest

from dvidia_core.embodiment import Component, Embodiment
from dvidia_sim import load_profile
from dvidia_sim.model.embodiment import embodiment_of
from dvidia_skills.bundles.manifest import digest_of

POLICY = """from pathlib import Path
import numpy as np

FILES = ["data/gain.txt"]
Path("ran").touch()
GAIN = float((Path(__file__).parent / FILES[0]).read_text())

def Policy(task):
    def act(seen):
        way_m = seen["goal_m"] - seen["tcp_position_m"]
        return [*(GAIN * way_m), 0, 0, 0, -1, np.linalg.norm(way_m) < 1e-4]
    return act
"""
CREATE = ("bundle", "create", "p.py", "--gate", "g", "--out")
CELL = embodiment_of({"": load_profile()})


def part(model, joints, actuators, **more):
    names = [f"j{i}" for i in range(joints)]
    return Component(model=model, mount="base", joints=names, actuators=names[:actuators], **more)


@pytest.fixture
def skill(dvidia, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/gain.txt").write_text("6")
    (tmp_path / "p.py").write_text(f"{POLICY}# {tmp_path}")
    assert dvidia("sweep", "p.py", "--task", "reach", "--trials", 2, "--out", "s")[0] == 0
    (tmp_path / "ran").unlink()
    (tmp_path / "gate.yaml").write_text("policy: {force_n: 60}")
    assert dvidia("gate", "s", "--thresholds", "gate.yaml", "--out", "g")[0] == 1
    assert dvidia(*CREATE, "skill")[0] == 0
    return tmp_path / "skill"


def reseal(folder, change):
    manifest = json.loads((folder / "bundle.json").read_text())
    manifest["files"] = {
        n: hashlib.sha256((folder / n).read_bytes()).hexdigest() for n in manifest["files"]
    }
    change(manifest)
    (folder / "bundle.json").write_text(json.dumps(manifest | {"sha256": digest_of(manifest)}))


def test_verifying_runs_and_writes_nothing_and_names_every_change(dvidia, skill, tmp_path):
    def tree():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    before, digest = tree(), json.loads((skill / "bundle.json").read_text())["sha256"]
    assert dvidia("bundle", "verify", skill, "--sha256", digest)[0] == 0
    assert (tree(), (tmp_path / "ran").exists()) == (before, False)

    def swap(own):
        (own / "policy/data/gain.txt").write_text("60")

    def link(own):
        (own / "policy/data/gain.txt").unlink()
        (own / "policy/data/gain.txt").symlink_to(tmp_path / "data/gain.txt")

    def link_folder(own):
        shutil.rmtree(own / "policy/data")
        (own / "policy/data").symlink_to(tmp_path / "data")

    def edit(own):
        text = (own / "bundle.json").read_text()
        (own / "bundle.json").write_text(text.replace("within 2 mm", "within 1 mm"))

    def boast(manifest):
        manifest["evidence"]["states"]["measured"] = True

    for i, (change, status, words) in enumerate(
        [
            (swap, 1, "policy/data/gain.txt was changed"),
            (lambda own: (own / "guards.yaml").unlink(), 1, "guards.yaml is missing"),
            (lambda own: (own / "policy/numpy.py").touch(), 1, "policy/numpy.py was added"),
            (link, 1, "is not a regular file"),
            (link_folder, 1, "policy/data/gain.txt is missing"),
            (edit, 1, "bundle.json was changed"),
            (lambda own: (swap(own), reseal(own, id)), 1, "not the one that the gate judged"),
            (lambda own: reseal(own, boast), 1, "evidence differs"),
            (lambda own: reseal(own, lambda m: m["adapter"].update(name="x")), 1, "the adapter x"),
            (
                lambda own: reseal(own, lambda m: m["files"].update({"../p.py": "0" * 64})),
                2,
                "not a path inside",
            ),
            (
                lambda own: reseal(own, lambda m: m["dependencies"]["numpy"].update(version="0.1")),
                0,
                "numpy 0.1",
            ),
        ]
    ):
        change(own := shutil.copytree(skill, tmp_path / f"copy{i}"))
        code, *said = dvidia("bundle", "verify", own)
        assert (code, words in "".join(said)) == (status, True), words
    assert (
        "not the one that was asked for" in dvidia("bundle", "verify", own, "--sha256", digest)[1]
    )
    assert not (tmp_path / "ran").exists()

    # What is in it works as it stands.
    own = ("--profile", skill / "twin/ur5e_2f85.yaml", "--guards", skill / "guards.yaml")
    words = ("run", skill / "policy/p.py", "--task", "reach", "--playbook", skill / "playbook.yaml")
    assert dvidia(*words, *own, "--dry-run", "--out", "r")[0] == 0


def test_another_embodiment_is_refused_with_the_difference(dvidia, skill, tmp_path):
    arm, gripper = CELL.components
    left, right = (arm.model_copy(update={"side": side}) for side in ("left", "right"))
    hand = part("shadow_hand", 24, 20)
    for components, words in (
        (
            [part("so101", 5, 5), part("jaw", 1, 1)],
            "(6 joints, 6 actuators): it has a so101 in place of the ur5e",
        ),
        (
            [arm, hand],
            "(30 joints, 26 actuators): it has a shadow_hand in place of the robotiq_2f85",
        ),
        ([left, hand, right, hand], "(60 joints, 52 actuators)"),
        ([arm, gripper, right, gripper], "it has an extra right ur5e"),
        (
            [arm.model_copy(update={"joints": arm.joints[::-1]}), gripper],
            "joints are in another order",
        ),
        ([arm.model_copy(update={"sensors": arm.sensors[:-1]}), gripper], "sensors lack wrench"),
    ):
        (tmp_path / "robot.yaml").write_text(Embodiment(components=components).model_dump_json())
        code, printed, _ = dvidia("bundle", "verify", skill, "--embodiment", "robot.yaml")
        assert (code, words in printed) == (1, True), printed


def test_only_what_was_gated_and_not_rejected_is_packed(dvidia, skill, tmp_path):
    assert "exists already" in dvidia(*CREATE, "skill")[2]
    assert "another profile" in dvidia(*CREATE, "new", "--profile", "ur5e")[2]
    (tmp_path / "data/gain.txt").write_text("7")
    assert "as it is now" in dvidia(*CREATE, "new")[2]
    next((tmp_path / "g/evidence").iterdir()).write_text("{}")
    assert "not what the gate was given" in dvidia(*CREATE, "new")[2]
    (tmp_path / "gate.yaml").write_text("policy: {force_n: 0.1}")
    dvidia("gate", "s", "--thresholds", "gate.yaml", "--out", "g")
    assert "rejected" in dvidia(*CREATE, "new")[2]
    assert not [*tmp_path.glob("*new*")]
