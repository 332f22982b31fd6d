import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from dvidia_sim import Twin, load_profile

MOUNT = {"xyz_m": [0.3, -0.2, 1.0], "rpy_rad": [0.4, 1.2, -0.7]}


@pytest.mark.parametrize("name", ["ur5e_2f85", "so101"])
def test_it_recovers_the_angles_of_a_pose_that_mujoco_computed(name):
    twin = Twin(load_profile(name, mount=MOUNT))
    home_rad = np.array(twin.profile.arm.home_rad)
    twin.reset(home_rad + np.array([0.3, 0.2, -0.3, 0.4, 0.2, 0]))
    goal_rad, tcp = twin.truth().link_rad, twin.data.site("tcp")
    rpy_rad = Rotation.from_matrix(tcp.xmat.reshape(3, 3)).as_euler("xyz")
    jaws = slice(twin.profile.arm.tool_link_index + 1, None)
    goal_rad[jaws] = home_rad[jaws]  # They do not move the TCP, so they stay where they started.
    assert_allclose(twin.inverse_kinematics(tcp.xpos, rpy_rad, home_rad), goal_rad, atol=1e-5)
    any_way_rad = twin.inverse_kinematics(tcp.xpos, start_rad=home_rad)
    assert_allclose(
        twin.profile.base_T_tcp(any_way_rad[None])[0, :3], twin.in_base(tcp.xpos), atol=1e-6
    )


def test_a_point_beyond_the_reach_or_the_joint_limits_is_refused():
    twin = Twin(load_profile("ur5e", arm={"range_rad": [[-0.1, 0.1], *[[-3, 3]] * 5]}))
    twin.inverse_kinematics((0.5, 0.1, 0.3))
    for xyz_m in ((2, 0, 0), (0, 0.6, 0.3)):
        with pytest.raises(ValueError, match="within reach"):
            twin.inverse_kinematics(xyz_m)


def test_a_half_turn_of_the_tool_leaves_the_elbow_up():
    twin = Twin("ur5e")
    q_rad = twin.inverse_kinematics((0.5, -0.15, 0.3), (-np.pi / 2, 0, -np.pi / 2))
    assert abs(q_rad[:3] - twin.profile.arm.home_rad[:3]).max() < 1
