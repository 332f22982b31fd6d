import json
import math
from pathlib import Path

import mujoco
import pytest

from dvidia_sim import Twin, World, load_profile
from dvidia_sim.checks.audit import numerics, structure
from dvidia_sim.checks.audit.readback import read_back
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.profile.loader import ur_profiles

EXAMPLES = Path(__file__).parents[3] / "examples"
UNUSUAL = {
    "preset": "planetary_standard",
    "tool": {"mass_kg": 0.4, "com_tool0_m": [0, 0.01, 0.02], "tcp_rpy_rad": [0.1, 0, 1]},
    "payload": {"mass_kg": 1, "inertia_kgm2": [0.03, 0.04, 0.05, 0.001, 0, 0.002]},
    "gripper": {"mount_xyz_m": [0, 0.01, 0.02], "mount_rpy_rad": [0.2, 0, 0.7]},
    "harness": {"enabled": True, "table": {"elbow_joint": [[0, 1], [1, 3]]}},
    "servo": {"feedback": {"elbow_joint": "both"}},
    "current_sensor": {"saturation": 9, "delay_s": 0.0013, "filter_s": 0.01, "dropout_s": 0.02},
}


def wrong(twin):
    return {k for k, entry in read_back(twin).items() if entry["result"] in ("differs", "unread")}


def test_the_receipt(start, tmp_path):
    process = start("audit")
    printed, errors = process.communicate()
    receipt = json.loads((tmp_path / "out/audit/receipt.json").read_text())
    assert (process.returncode, errors, receipt["passed"]) == (0, "", True)
    assert "Numerical sensitivity" in printed
    assert {asset["licence"] for asset in receipt["assets"]} == {"BSD-2-Clause", "BSD-3-Clause"}
    for model in receipt["numerics"].values():
        assert len(model["runs"]) == 18
        coarse, fine = (
            r["tcp"]["max_abs"] for r in model["sensitivity"] if r["run"] == "base sweep"
        )
        assert 1e-6 < fine < 0.7 * coarse < 1e-3
    for name, timing in receipt["timing"].items():
        assert (
            f"timing.{name}" in receipt["not_measured"] if timing is None else timing["p50_s"] > 0
        )


def test_a_model_that_fails_exits_1_and_still_gets_its_receipt(dvidia, tmp_path, monkeypatch):
    monkeypatch.setattr(numerics, "STEPS_S", (0.002, 0.001))
    monkeypatch.setattr("dvidia_sim.checks.audit.timing.LOADS", 1)
    monkeypatch.setattr("dvidia_core.graphics.offscreen_backend", lambda: None)
    too_fast_for_2_ms = "servo: {velocity_gain_1_s: 800}"
    (tmp_path / "p.yaml").write_text(
        f"extends: ur5\nmount: {{gravity_base_m_s2: [0, 0, -9810]}}\n{too_fast_for_2_ms}"
    )
    code, printed, _ = dvidia("audit", "--profile", "p.yaml", "--out", ".")
    receipt = json.loads((tmp_path / "receipt.json").read_text())
    assert (code, receipt["passed"]) == (1, False)
    assert "FAILED: 0 of the twin's 6 unloaded runs are valid" in printed
    assert "1 / step_s" in receipt["not_measured"]["numerics.twin at 0.002 s"]


@pytest.mark.parametrize("name", ur_profiles())
def test_every_value_is_read_back(name):
    assert not wrong(Twin(load_profile(name, **UNUSUAL)))
    effects = [key for key, value in load_profile(name) if hasattr(value, "enabled")]
    assert not wrong(Twin(load_profile(name, **{key: {"enabled": False} for key in effects})))


def test_a_value_that_the_simulator_has_lost_is_found():
    twin = Twin(load_profile(**UNUSUAL))
    twin.model.body("forearm_link").mass *= 1.01
    twin._joints["gear"]["half_gap_rad"][2] = 0
    twin._joints["friction"]["load_share"][5] = 0
    twin._arrays.sensors["noise"][0] = 0
    lost = {"arm.mass_kg", "backlash.width_rad", "friction.load_share", "position_sensor.noise"}
    assert wrong(twin) - {"backlash.enabled"} == lost


def test_the_probe_finds_a_shape_whose_mask_meets_nothing(ur5e):
    spec = plant_spec(ur5e)
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.1] * 3, contype=2, conaffinity=2
    )
    found = structure.probe(spec)
    assert (found["touched_masks_on"], found["touched_masks_off"]) == (found["geoms"] - 1, 0)


def test_a_world_of_unlike_robots_passes_and_is_evidence_for_neither(dvidia, tmp_path, monkeypatch):
    monkeypatch.setattr(numerics, "DURATION_S", 1.0)
    monkeypatch.setattr("dvidia_sim.checks.audit.timing.LOADS", 1)
    monkeypatch.setattr("dvidia_core.graphics.offscreen_backend", lambda: None)
    urdf = (EXAMPLES / "seven_axis/arm.urdf").read_text()
    (tmp_path / "lift.urdf").write_text(urdf.replace("revolute", "prismatic", 1))
    (tmp_path / "bare.yaml").write_text("extends: ur3e\ngripper: {enabled: true}")
    (tmp_path / "w.yaml").write_text(
        "robots:\n"
        "  lift: {profile: lift.urdf}\n"
        "  small: {profile: so101, xyz_m: [0, 1, 0]}\n"
        "  hanging: {profile: bare.yaml, xyz_m: [0, -1, 1], rpy_rad: [3.14159, 0, 0]}\n"
    )
    code, printed, errors = dvidia("audit", "--world", "w.yaml", "--out", "audit")
    assert code == 0, printed
    assert "its TCP is at the flange" in errors
    receipt = json.loads((tmp_path / "audit/receipt.json").read_text())
    assert (receipt["embodiment"]["joints"], receipt["embodiment"]["actuators"]) == (27, 20)
    assert receipt["read_back"]["lift/arm.joint_types"]["found"] == [1, 0, 0, 0, 0, 0, 0]
    assert receipt["timing"]["cold_load"]["p50_s"] > 0
    assert "another profile" in dvidia("gate", "audit", "--profile", "so101", "--out", "g")[1]


def test_the_base_sweep_moves_a_tcp_that_lies_on_the_first_axis():
    rig = numerics.TwinRig({"": load_profile(EXAMPLES / "seven_axis/arm.urdf")})
    rig.advance(1.0, 0.0, 1.5)
    assert rig.data.site("tcp").xpos[0] == pytest.approx(0.91 * math.sin(0.5), abs=5e-3)


def test_a_lost_fixture_tool_mesh_or_mount_is_found_in_its_own_robot(tmp_path):
    corners = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (tmp_path / "tool.obj").write_text(corners)
    cell = load_profile(EXAMPLES / "wall_mount/profile.yaml")
    other = load_profile(
        "ur3e", mount={"xyz_m": [2, 0, 0]}, tool={"mesh": str(tmp_path / "tool.obj")}
    )
    world = World({"cell": cell, "other": other})
    assert [wrong(robot) for robot in world.robots.values()] == [set(), set()]
    world.model.geom_size[world.model.body("cell/fixture/table").geomadr] *= 1.01
    world.model.mesh_vert[:] *= 1.01
    world.model.body("other/base_link_inertia").pos[0] += 1e-3
    assert wrong(world.robots["cell"]) == {"description.shapes"}
    assert wrong(world.robots["other"]) == {"tool.mesh", "tool.mesh_scale", "mount.xyz_m"}
