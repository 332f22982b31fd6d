"""Each example runs, and its results obey the physics that it is there to show."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from dvidia_core.graphics import offscreen_backend
from dvidia_hw import Signal
from dvidia_sim import Twin, load_profile, write_profile
from dvidia_sim.checks.audit import numerics, timing

EXAMPLES = Path(__file__).parents[2] / "examples"
GRAVITY_M_S2 = 9.81


def example(name):
    return runpy.run_path(str(EXAMPLES / name / "run.py"))


@pytest.fixture
def models(recordings):
    folder = recordings.parent / "models"
    return folder if folder.is_dir() else pytest.skip(f"no Menagerie models at {folder}")


def test_the_wall_mounted_arm_presses_on_the_urdfs_table_and_the_block_falls_down():
    found = example("wall_mount")["main"]()
    assert found["force_n"] == pytest.approx(40, abs=1)
    assert found["true_force_n"] == pytest.approx(40, abs=4)
    assert found["tip_z_m"] == pytest.approx(0.75, abs=1e-3)
    assert_allclose(found["block_m"], [1.05, -0.3, 0.75 + 0.04], atol=1e-3)


def test_the_wall_cells_urdf_is_the_published_ur10e_with_a_tool():
    cell, bundled = load_profile(EXAMPLES / "wall_mount/profile.yaml"), load_profile("ur10e")
    assert_allclose(cell.arm.mass_kg, bundled.arm.mass_kg)
    assert_allclose(cell.arm.origin_xyz_m, bundled.arm.origin_xyz_m, atol=1e-6)
    assert_allclose(cell.mount.gravity_base_m_s2, [-GRAVITY_M_S2, 0, 0], atol=0.01)
    assert cell.tool.mass_kg == pytest.approx(1.2)


def test_two_arms_hand_over_a_part_and_share_its_weight():
    found = example("handover")["main"]()
    (holding_n, pulling_n, released_n), weights_n = np.transpose(found["loads_n"])
    assert_allclose(weights_n, 0.2 * GRAVITY_M_S2, atol=0.3)
    assert pulling_n > holding_n + 5
    assert released_n == pytest.approx(0, abs=0.3)
    assert_allclose(found["part_m"], [0.25 - 0.06, 0, 0.35], atol=3e-3)


def test_the_seven_axis_arm_tracks_and_its_torque_error_is_the_payloads_moment():
    script = example("seven_axis")
    found = script["main"]()
    assert found["error_rad"] < 1e-3
    assert len(found["torque_nm"]) == 7
    q_rad = found["log"][Signal.TARGET_POSITION].values
    x_m, y_m = load_profile(script["URDF"]).base_T_tcp(q_rad)[:, :2].T
    lever_m = x_m * np.cos(q_rad[:, 0]) + y_m * np.sin(q_rad[:, 0])
    moment_nm = 0.5 * GRAVITY_M_S2 * np.sqrt(np.mean(lever_m**2))
    assert found["torque_nm"]["joint_2"] == pytest.approx(moment_nm, rel=0.05)
    assert found["torque_nm"]["joint_7"] < 0.01  # The payload lies on its axis.


def test_the_so101_yields_to_a_load_by_its_moment_over_the_servos_stiffness():
    script = example("so101")
    sag_rad = script["main"]()["sag_rad"]
    twin = Twin("so101")
    twin.truth()  # This poses the model.
    stiffness_nm_rad = 0.0143 * 0.962 * 945
    for joint in (1, 2, 3):
        lever_m = twin.data.site("tcp").xpos[0] - twin.data.xanchor[joint, 0]
        # Dry friction, with its load share, holds it anywhere in this range.
        friction_nm = 0.154 + 0.03 * 1.1
        moment_nm = script["LOAD_N"] * lever_m
        assert sag_rad[joint] * stiffness_nm_rad == pytest.approx(moment_nm, abs=friction_nm)


def test_the_so101_picks_up_a_cube(models):
    script = example("so101")
    found = script["main"](models / "so101/so101.xml")
    assert found["cube_z_m"] > 0.05
    assert found["jaw_rad"] > script["JAW_CLOSED_RAD"] + 0.04


def test_a_shadow_hand_feels_the_ball_that_it_holds_and_drops_it_when_open(models):
    found = example("hands")["main"](models)
    assert found["closed"]["z_m"] > 0.35
    *fingers_n, thumb_n = found["closed"]["touch_n"]
    assert thumb_n > 0.3
    assert sum(fingers_n) > 0.06 * GRAVITY_M_S2
    assert found["open"]["z_m"] == pytest.approx(0.035, abs=1e-3)
    assert abs(found["open"]["touch_n"]).max() < 0.05


def test_audit_counts_the_two_handed_robot(models, dvidia, tmp_path, monkeypatch):
    monkeypatch.setattr(numerics, "DURATION_S", 0.4)
    monkeypatch.setattr(timing, "cold_load", lambda *_: None)
    monkeypatch.setattr("dvidia_core.graphics.offscreen_backend", lambda: None)
    for side, y_m in (("left", 0.35), ("right", -0.35)):
        profile = example("hands")["arm_with_hand"](models, side, y_m)
        write_profile(profile, tmp_path / f"{side}.yaml")
    robots = "{left: {profile: left.yaml}, right: {profile: right.yaml}}"
    (tmp_path / "world.yaml").write_text(f"robots: {robots}")
    code, printed, _ = dvidia("audit", "--world", "world.yaml", "--out", ".")
    assert code == 0, printed
    assert "(60 joints, 52 actuators)" in printed
    components = json.loads((tmp_path / "receipt.json").read_text())["embodiment"]["components"]
    assert [each["side"] for each in components] == ["left", "left", "right", "right"]
    assert components[3]["couplings"]["rh_A_FFJ0"] == ["rh_FFJ2", "rh_FFJ1"]


def test_an_example_runs_as_a_script_and_saves_its_picture(tmp_path):
    backend = offscreen_backend() or pytest.skip("neither EGL nor OSMesa can draw here")
    command = [sys.executable, EXAMPLES / "wall_mount/run.py", "--picture", "a.png"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"MUJOCO_GL": backend}, check=True)
    red, green, blue = np.array(Image.open(tmp_path / "a.png"), int).transpose(2, 0, 1)
    assert np.sum(red > blue + 90) > 200  # the orange tool
    assert np.sum(green > red + 30) > 200  # the green block, and the blue joints


def test_the_manuals_snippet_takes_the_tcp_where_it_says(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    names = {}
    exec(re.search(r"```python\n(.*?)```", Path("docs/worlds.md").read_text(), re.S)[1], names)
    world = names["world"]
    world.step({"giver": np.tile(names["goal_rad"], (1000, 1))}, names["Mode"].SETPOINT)
    assert_allclose(world.data.site("giver/tcp").xpos, (-0.3, 0, 0.4), atol=2e-3)
