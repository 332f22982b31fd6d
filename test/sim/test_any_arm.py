"""The kernel and the kinematics on chains of hinge and slide joints, against MuJoCo and statics."""

import mujoco
import numpy as np
import pytest

from dvidia_core import poses
from dvidia_core.kinematics import chain_of, tcp_at
from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.kernel.mujoco_api import inverse_dynamics
from dvidia_sim.kernel.rigid_arm import newton_euler
from dvidia_sim.model.specs import pose_of

CHAINS = [("slide",), ("hinge", "slide", "hinge"), ("slide", *["hinge"] * 6, "slide", "hinge")]


def chain(tmp_path, kinds, **changes):
    """A seeded chain on a tilted mount, whose last joint, as a jaw does, lies beyond the tool."""
    random, text = np.random.default_rng(len(kinds)), ""
    for j, kind in reversed([*enumerate(kinds)]):
        pos, axis, euler, com = (" ".join(map(str, v)) for v in random.uniform(-0.2, 0.2, (4, 3)))
        text = f"""<body name="link{j}" pos="{pos}" euler="{euler}">
          <joint name="joint{j}" type="{kind}" axis="{axis}" range="-3 3"/>
          <inertial pos="{com}" mass="{1 + j % 3}" diaginertia="0.02 0.03 0.04"/>{text}</body>"""
    path = tmp_path / "chain.xml"
    path.write_text(f'<mujoco><compiler angle="radian"/><worldbody>{text}</worldbody></mujoco>')
    tool0 = {"tool0_xyz_m": [0.1, 0, 0.05], "tool0_rpy_rad": [0.3, 0.2, 1.0]}
    (tmp_path / "chain.yaml").write_text("description: chain.xml")
    return load_profile(
        tmp_path / "chain.yaml",
        arm={"tool_link": f"link{max(len(kinds) - 2, 0)}", **tool0},
        mount={"xyz_m": [1, 2, 3], "rpy_rad": [0.4, 0.1, 0.7]},
        tool={"mass_kg": 0.7, "com_tool0_m": [0.02, 0, 0.1], "tcp_xyz_m": [0, 0.1, 0.2]},
        collision={"enabled": False},
        **changes,
    )


@pytest.mark.parametrize("kinds", CHAINS)
def test_the_controllers_model_is_mujocos_inverse_dynamics(tmp_path, kinds):
    twin = Twin(chain(tmp_path, kinds))
    links, data = twin._arrays.known_links, twin.data
    for q, qd, qdd in np.random.default_rng(0).uniform(-2, 2, (10, 3, len(kinds))):
        data.qpos[:], data.qvel[:], data.qacc[:] = q, qd, qdd
        links["q_rad"], links["qd_rad_s"], links["qdd_rad_s2"] = q, qd, qdd
        newton_euler(twin._state["known"], links)
        inverse_dynamics(twin.world._plant)
        assert links["torque_nm"] == pytest.approx(data.qfrc_inverse, abs=1e-8)


@pytest.mark.parametrize("kinds", CHAINS)
def test_pose_and_jacobian_are_mujocos(tmp_path, kinds):
    twin = Twin(profile := chain(tmp_path, kinds))
    world_R_base = poses.rotation_of(twin.world_T_base).as_matrix()
    for q in np.random.default_rng(0).uniform(-3, 3, (30, len(kinds))):
        twin.data.qpos[:] = q
        mujoco.mj_forward(twin.model, twin.data)
        expected, jacobians = pose_of(twin.data.site("tcp")), np.zeros((2, 3, len(kinds)))
        mujoco.mj_jacSite(twin.model, twin.data, *jacobians, twin.model.site("tcp").id)
        found = poses.compose(twin.world_T_base, profile.base_T_tcp(q[None])[0])
        tcp = tcp_at(chain_of(profile.arm, profile.tool0_T_tcp), q)
        assert poses.distance_m(found, expected) < 1e-12
        assert poses.geodesic_rad(found, expected) < 1e-12
        assert tcp.xyz_m == pytest.approx(twin.in_base(expected[:3]), abs=1e-12)
        assert tcp.jacobian == pytest.approx(np.vstack(world_R_base.T @ jacobians), abs=1e-12)


@pytest.mark.parametrize("kinds", CHAINS)
def test_at_rest_the_motors_bear_gravity_and_the_wrench_is_zero(tmp_path, kinds):
    twin = Twin(chain(tmp_path, kinds))
    readings = twin.step(np.zeros((200, len(kinds))), Mode.VELOCITY)
    torque_nm = readings["current_a"][-1] * twin.profile.motor.torque_nm_a
    assert torque_nm == pytest.approx(twin.data.qfrc_bias, rel=1e-3, abs=1e-3)
    assert readings["wrench"][-1] == pytest.approx(np.zeros(6), abs=1e-3)


def test_a_position_servo_sags_by_its_load_over_its_gain(tmp_path):
    changes = {"servo": {"law": "position"}, "friction": {"enabled": False}}
    twin = Twin(profile := chain(tmp_path, CHAINS[1], **changes))
    home = np.array(profile.arm.home_rad)
    sag_rad = home - twin.step(np.tile(home, (3000, 1)), Mode.SETPOINT)["position_rad"][-1]
    servo = profile.servo
    gain_nm_rad = profile.motor.inertia_kgm2 * servo.velocity_gain_1_s * servo.position_gain_1_s
    assert sag_rad == pytest.approx(twin.data.qfrc_bias / gain_nm_rad, rel=0.01)
