import os
import subprocess
import sys
import threading

import mujoco
import numpy as np
import pytest
from bench import H, still
from hypothesis import given
from hypothesis import strategies as st

from dvidia_core import poses
from dvidia_core.compiler import source_digest
from dvidia_hw import InputError, Signal
from dvidia_sim import DivergenceError, Mode, Twin, load_profile, replay
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.menagerie import ur5e_spec
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.loader import ur_profiles

ANGLES = st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array)


def site_pose(model, q_rad, name):
    data = mujoco.MjData(model)
    data.qpos[:6] = q_rad
    mujoco.mj_kinematics(model, data)
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, data.site(name).xmat)
    return np.concatenate([data.site(name).xpos, np.roll(quaternion, -1)])


@given(st.sampled_from(ur_profiles()), ANGLES)
def test_mujoco_puts_the_tcp_where_the_kinematics_do(name, q):
    profile = load_profile(
        name, tool={"tcp_xyz_m": [0.01, 0.02, 0.1], "tcp_rpy_rad": [0.1, 0.2, 0.3]}
    )
    expected = poses.compose(profile.world_T_base, profile.base_T_tcp(q[None])[0])
    found = site_pose(plant_spec(profile).compile(), q, "tcp")
    assert poses.distance_m(found, expected) < 1e-12
    assert poses.geodesic_rad(found, expected) < 1e-9


@given(ANGLES)
def test_the_ur5e_is_menageries_but_for_its_rounded_lengths(ur5e, q):
    ours = ur5e.base_T_tcp(q[None])[0]
    theirs = site_pose(ur5e_spec().compile(), q, "attachment_site")
    assert poses.distance_m(ours, theirs) < 0.0016


@given(ANGLES, st.sampled_from([[0, 0, -9.81], [0, 6.9, -6.95], [9.81, 0, 0]]), st.floats(0.1, 3))
def test_a_payload_adds_the_holding_current_of_virtual_work(q, gravity, mass_kg):
    com_m = [0.02, -0.03, 0.1]
    setup = {"mount": {"gravity_base_m_s2": gravity}, "tool": {"tcp_xyz_m": com_m}}
    setup["collision"] = {"enabled": False}
    bare = load_profile("ur5e", **setup)
    loaded = load_profile("ur5e", **setup, payload={"mass_kg": mass_kg, "com_tool0_m": com_m})

    def holding_nm(profile):
        twin = Twin(profile)
        twin.reset(q)
        return twin.step(still(twin, 1, q))["current_a"][0] * profile.motor.torque_nm_a

    nudges = 1e-6 * np.eye(6)
    jacobian = (bare.base_T_tcp(q + nudges) - bare.base_T_tcp(q - nudges))[:, :3] / 2e-6
    expected = -mass_kg * jacobian @ gravity
    assert holding_nm(loaded) - holding_nm(bare) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("name", ur_profiles())
def test_every_arm_follows_a_move_and_comes_to_rest(name, ur5e):
    home_rad = np.array(ur5e.arm.home_rad)
    away_rad = np.add(home_rad, [0.4, 0.2, -0.3, 0.35, 0.25, -0.45])
    # The UR5's position loop has a time constant of 0.1 s.
    commands = point_to_point([home_rad, away_rad, home_rad], 0.8, rest_s=1.0, period_s=0.008)
    response = replay(commands, load_profile(name))
    error = response[Signal.POSITION].values - commands[Signal.TARGET_POSITION].values
    assert abs(error).max() < 1.5e-3
    assert abs(error[-1]).max() < 1e-4
    assert abs(response[Signal.VELOCITY].values[-1]).max() < 1e-3


def test_the_encoders_show_no_sag_although_the_links_sag(ur5e):
    twin, outstretched = Twin(ur5e), np.zeros(6)
    twin.reset(outstretched)
    readings = twin.step(still(twin, 1000, outstretched))
    assert abs(readings["position_rad"]).max() < 1e-9
    assert abs(twin.data.qpos[1]) > 1e-3
    assert abs(twin.data.qvel[:6]).max() < 1e-8


def test_each_joint_trails_its_target_by_its_own_fractional_delay():
    delays_s = np.array([0, 0.0003, 0.0005, 0.0009, 0.0017, 0.0052])
    twin = Twin(load_profile("ur5e", servo={"delay_s": delays_s.tolist()}))
    targets = still(twin, 1000)
    targets[:, 0] += 0.2 * H * np.arange(1000)[:, None]
    targets[:, 1] = 0.2
    twin.reset(qd_rad_s=0.2)
    lag_s = (targets[-1, 0] - twin.step(targets)["position_rad"][-1]) / 0.2
    assert lag_s == pytest.approx(delays_s, abs=1e-5)


def test_part_of_the_friction_current_stays_after_a_move_and_fades():
    twin = Twin(load_profile("ur5e", servo={"standstill_share": 0.5, "standstill_fade_s": 2}))
    twin._states["servo"]["direction"] = 1.0
    held_nm = twin.step(still(twin, 2000))["current_a"][:, 0] * twin.profile.motor.torque_nm_a[0]
    coulomb_nm = twin.profile.friction.coulomb_nm[0]
    assert held_nm[[10, -1]] == pytest.approx(0.5 * coulomb_nm * np.exp([0, -1]), rel=0.01)


def test_divergence_names_the_time_and_the_joint():
    twin = Twin(load_profile("ur5e", mount={"gravity_base_m_s2": [0, 0, -9810]}))
    with pytest.raises(DivergenceError, match=r"diverged 0\.\d+ s in, at \w+_joint"):
        twin.step(still(twin, 1000))


def test_targets_that_are_not_finite_never_reach_mujoco(ur5e):
    twin = Twin(ur5e)
    with pytest.raises(ValueError, match="finite"):
        twin.step(np.nan * still(twin, 1))


def test_python_runs_while_the_kernel_does(ur5e):
    twin = Twin(ur5e)
    stepping = threading.Thread(target=twin.step, args=[still(twin, 100_000)])
    seen = set()
    stepping.start()
    while stepping.is_alive():
        seen.add(twin.data.time)
    # Under the GIL only the start and the end could be seen.
    assert len(seen) > 100


def test_a_kernel_that_another_process_compiled_is_loaded_from_disk(tmp_path):
    script = (
        "from dvidia_sim.kernel import cache; cache.precompile();"
        "del cache.subprocess; cache.precompile();"  # It starts no second one.
        "from dvidia_sim import Twin, load_profile; from dvidia_sim.kernel.loop import run;"
        "import numpy; Twin(load_profile()).step(numpy.zeros((1, 3, 6)));"
        "print(len(run.stats.cache_hits), len(run.stats.cache_misses))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-P", "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "1 0\n"
    assert done.stderr.count("Compiling the simulation kernel") == 1


@pytest.mark.parametrize("edited", ["loop.py", "dvidia_hw/gripper.py", "dvidia_hw/units.py"])
def test_an_edit_to_anything_that_the_kernel_imports_renews_the_cache(tmp_path, edited):
    (tmp_path / "dvidia_hw").mkdir()
    (tmp_path / "loop.py").write_text("from dvidia_hw.gripper import COUNT")
    (tmp_path / "dvidia_hw/gripper.py").write_text("from dvidia_hw.units import COUNT")
    (tmp_path / "dvidia_hw/units.py").write_text("COUNT = 1")
    before = source_digest.__wrapped__(tmp_path / "loop.py", tmp_path)
    (tmp_path / edited).write_text((tmp_path / edited).read_text() + "  # edited")
    assert source_digest.__wrapped__(tmp_path / "loop.py", tmp_path) != before


def test_inspect_works_where_no_cache_can_be_written(log):
    # Root may write anywhere, so numba is instead told to look only where nothing is set up.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-m", "dvidia_cli", "inspect", log]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stderr == ""
    assert "Samples:" in result.stdout


@pytest.mark.parametrize("name", ["ur5e", "ur5", "ur20"])
@pytest.mark.parametrize("joint", [0, 4, 5])
@pytest.mark.parametrize("way", [1, -1])
def test_no_joint_is_driven_through_its_limit(name, joint, way):
    profile = load_profile(name, collision={"enabled": False})
    twin, start_rad = Twin(profile), np.array(profile.arm.home_rad)
    start_rad[joint] = way * (2 * np.pi - 0.2)
    twin.reset(start_rad)
    readings = twin.step(np.tile(way * np.eye(6)[joint], (3000, 1)), Mode.VELOCITY)
    assert abs(readings["position_rad"][:, joint]).max() == pytest.approx(2 * np.pi, abs=0.04)


def test_a_scene_with_an_arm_of_its_own_is_refused(tmp_path, ur5e):
    link = '<body pos="0 0 0.1"><joint axis="0 1 0"/><geom size="0.02"/>'
    for x_m in (1.0, 0.0):
        arm = f'<body name="base" pos="{x_m} 0 0">{link * 6}{"</body>" * 7}'
        (tmp_path / f"{x_m}.xml").write_text(f"<mujoco><worldbody>{arm}</worldbody></mujoco>")
    assert Twin(ur5e, tmp_path / "1.0.xml").model.nv == 12
    with pytest.raises(InputError, match="holds an arm of its own"):
        Twin(ur5e, tmp_path / "0.0.xml")
