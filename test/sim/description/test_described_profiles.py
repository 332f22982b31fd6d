"""How a description and a profile's own values combine, and the drives that are assumed."""

import json
import shutil

import numpy as np
import pytest
from urdfs import box, inertial, link, random_chain, small_arm, ur_arm

from dvidia_hw import InputError
from dvidia_sim import Mode, Twin, load_profile, write_profile
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import notices_of

TOOL = link("tcp", "tool0", xyz=(0, 0, 0.1), body=inertial(0.5))
TABLE = link("table", "world", body=box((1, 1, 0.1), (0, 0, -0.05)))


def test_the_description_overrides_what_is_extended_and_the_same_file_overrides_it(urdf, tmp_path):
    urdf(ur_arm(), TOOL)
    (tmp_path / "a.yaml").write_text("extends: ur5e_2f85\ntool: {mass_kg: 2}\n")
    (tmp_path / "b.yaml").write_text(
        "extends: a.yaml\ndescription: cell.urdf\ntool: {tcp_xyz_m: [0, 0, 0.3]}\n"
    )
    profile = load_profile(tmp_path / "b.yaml")
    assert profile.tool.mass_kg == 0.5
    assert profile.tool.tcp_xyz_m == (0, 0, 0.3)
    assert not profile.gripper.enabled
    assert [notice.message for notice in notices_of(profile)] == [
        "cell.urdf: tool.mass_kg is 0.5 in the description, and 2.0 in the profile.",
        "cell.urdf: The profile has a gripper, and the description has none.",
    ]


def test_fitted_values_and_what_the_description_does_not_state_stay(urdf):
    fitted = load_profile(
        "ur5e",
        arm={"mass_kg": {"value": 3, "origin": "fitted"}},
        mount={"gravity_base_m_s2": {"value": [0.1, 0, -9.8], "origin": "fitted"}},
        tool={"mass_kg": 2, "tcp_xyz_m": [0, 0, 0.2]},
    )
    described = changed(fitted, description=urdf(ur_arm(xyz=(1, 0, 0))))
    assert described.arm.mass_kg == (3,) * 6
    assert described.mount.gravity_base_m_s2 == (0.1, 0, -9.8)
    assert described.tool == fitted.tool
    assert described.arm.home_rad == fitted.arm.home_rad
    assert described.mount.xyz_m == (1, 0, 0)
    assert described.arm.max_velocity_rad_s == (3,) * 6


def test_a_description_with_no_masses_keeps_those_of_the_same_arm(urdf, ur5e):
    described = changed(ur5e, description=urdf(ur_arm(has_masses=False)))
    assert described.arm.mass_kg == ur5e.arm.mass_kg
    assert not notices_of(described)


def test_another_arm_does_not_inherit_the_drives(urdf):
    path = urdf(small_arm())
    profile = load_profile("ur5e", description=path, friction={"coulomb_nm": {"fore_joint": 0.25}})
    assert profile.motor == load_profile(path).motor
    assert profile.friction.coulomb_nm == (*load_profile(path).friction.coulomb_nm[:2], 0.25)
    assert "not those of profile ur5e" in notices_of(profile)[0].message
    with pytest.raises(InputError, match="but the profile was fitted to shoulder_pan_joint"):
        changed(load_profile("ur5e", fit={}), description=path)


@pytest.mark.parametrize("arm", [small_arm(rpy=(1, 0, 0)), ur_arm("ur3e", xyz=(0, 0, 1))], ids=len)
def test_a_written_profile_is_the_same_twin_without_its_description(urdf, tmp_path, arm):
    (tmp_path / "hand.xml").write_text("<mujoco/>")
    path = urdf(arm, TOOL, TABLE)
    profile = load_profile(path, end_effector=tmp_path / "hand.xml", heat={"enabled": False})
    write_profile(profile, tmp_path / "cell.yaml")
    path.unlink()
    assert load_profile(tmp_path / "cell.yaml") == profile
    assert load_profile(tmp_path / "cell.yaml").sha256 == profile.sha256


def test_the_hash_follows_the_geometry_and_not_its_place(urdf, tmp_path):
    (folder := tmp_path / "a").mkdir()
    (folder / "m.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    mesh = '<collision><geometry><mesh filename="m.obj"/></geometry></collision>'
    path = urdf(small_arm(), TABLE, link("fence", "world", body=mesh), name="a/cell.urdf")
    first = load_profile(path).sha256
    assert load_profile(shutil.copytree(folder, tmp_path / "b") / "cell.urdf").sha256 == first
    (folder / "m.obj").write_text("v 0 0 0\nv 2.5 0 0\nv 0 1 0\nf 1 2 3\n")
    second = load_profile(path).sha256
    path.write_text(path.read_text().replace("-0.05", "-0.06"))
    assert len({first, second, load_profile(path).sha256}) == 3


@pytest.mark.parametrize("limit", ["", 'effort="0" velocity="0"', 'effort="1000" velocity="1000"'])
@pytest.mark.parametrize("seed", [0, 1, 2, 7, 12, 16, 30])
def test_assumed_drives_follow_a_move_and_come_to_rest(urdf, seed, limit):
    profile = load_profile(urdf(random_chain(seed, limit)))
    assert profile.origins["motor.motor_inertia_kgm2"].origin == "assumed"
    assert max(profile.arm.max_velocity_rad_s) < 4
    reach = [ends[1] if ends else 2.5 for ends in profile.arm.range_rad]
    end = np.random.default_rng(seed).uniform(-0.4, 0.4, len(reach)) * reach
    share = np.clip(np.arange(3000) / 2000, 0, 1)[:, None]
    q = end * (10 * share**3 - 15 * share**4 + 6 * share**5)
    qd = np.gradient(q, 1e-3, axis=0)
    twin = Twin(profile)
    readings = twin.step(np.stack([q, qd, np.gradient(qd, 1e-3, axis=0)], axis=1))
    assert abs(readings["position_rad"] - q).max() < 1e-3
    assert abs(readings["velocity_rad_s"][-200:]).max() < 1e-4
    assert twin.truth().link_rad == pytest.approx(end, abs=0.01)
    readings = twin.step(np.tile(0.8 * end, (2000, 1)), Mode.SETPOINT)
    assert readings["position_rad"][-1] == pytest.approx(0.8 * end, abs=1e-4)


def test_the_command_names_the_disagreements(dvidia, urdf):
    path = urdf(ur_arm("ur10e", rpy=(np.pi / 4, 0, 0)), TOOL)
    code, printed, _ = dvidia("profile", "ur5e", "--gripper", "--description", path)
    found = json.loads(printed)
    assert (code, found["profile"]["arm"]["model"]) == (0, "ur5e")
    assert [" ".join(warning.split()[:5]) for warning in found["warnings"]] == [
        "The description is no ur5e:",
        "The profile has a gripper,",
        "mount.gravity_base_m_s2 is [0.0, 6.937, -6.937]",
        "tool.mass_kg is 0.5 in the",
        "tool.tcp_xyz_m is [0.0, 0.0, 0.1]",
    ]


def test_reprs_are_one_short_line(urdf):
    profile = load_profile(urdf(small_arm()))
    assert repr(profile) == "Profile('cell', model='cell (described)', joints=3)"
    assert repr(profile.motor).startswith("Motor(gear_ratio=(1.0, 1.0, 1.0), ")
    assert max(len(repr(value)) for key, value in profile if key != "origins") < 150
