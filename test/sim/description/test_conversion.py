"""A description's arm is compared with MuJoCo's own reading of the same file."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
from urdfs import box, inertial, link, random_chain, small_arm, ur_arm

from dvidia_core import poses
from dvidia_core.kinematics import base_T_tool0
from dvidia_hw import JOINTS, InputError
from dvidia_sim import load_profile
from dvidia_sim.description.reader import list_arms
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.menagerie import asset, rigid_assembly
from dvidia_sim.model.specs import pose_of
from dvidia_sim.profile.schema import notices_of

MJCF = """<mujoco><compiler angle="radian"/>
  <default><geom size="0.03"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 0.1"/>
    <body name="foot" pos="0.1 0.2 0.3" euler="0.4 0 0.2"><geom/>
      <body name="a" pos="0 0 0.2" euler="0 0.3 0">
        <joint name="lift" type="slide" axis="0 1 1" range="0 0.5" ref="0.1"/>
        <joint name="turn" pos="0.02 0 0.05" axis="1 2 3" range="-1 2" ref="0.5"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0"/>
        <body name="b" pos="0.3 0 0"><joint name="bend" axis="0 -1 0" pos="0 0 0.01"/>
          <geom type="box" size="0.1 0.02 0.03" pos="0.1 0 0"/>
          <site name="attachment_site" pos="0.2 0 0" euler="0 1 0"/>
        </body>
      </body>
    </body>
    <body name="ball" pos="1 0 1"><freejoint name="loose"/><geom/></body>
  </worldbody>
  <actuator><motor joint="lift" gear="100" ctrlrange="-3 3"/>
    <position joint="turn" kp="10" forcerange="-20 20"/></actuator>
</mujoco>"""


def posed(model, q):
    """Return the data at `q`, and the mass matrix and gravity torques of those joints."""
    data, count = mujoco.MjData(model), len(q)
    data.qpos[:count] = q
    mujoco.mj_forward(model, data)
    matrix = np.zeros((model.nv, model.nv))
    for row, unit in zip(matrix, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, row, unit)
    return data, matrix[:count, :count], data.qfrc_bias[:count]


def said(profile):
    return " ".join(notice.message for notice in notices_of(profile))


@pytest.mark.parametrize("seed", range(8))
def test_a_random_urdf_has_the_same_kinematics_and_dynamics(urdf, seed):
    path = urdf(random_chain(seed))
    profile, reference = load_profile(path), mujoco.MjSpec.from_file(str(path))
    reference.compiler.fusestatic = False
    q = np.random.default_rng(seed).uniform(-1, 1, profile.arm.joint_count)
    ours, matrix, torques = posed(plant_spec(profile).compile(), q)
    theirs, their_matrix, their_torques = posed(reference.compile(), q)
    expected = pose_of(theirs.body("tool0"))
    assert poses.distance_m(pose_of(ours.site("tcp")), expected) < 1e-9
    assert poses.geodesic_rad(pose_of(ours.site("tcp")), expected) < 1e-9
    assert matrix == pytest.approx(their_matrix, rel=1e-5, abs=1e-9)
    assert torques == pytest.approx(their_torques, rel=1e-6, abs=1e-9)


def test_an_mjcf_with_offset_and_stacked_joints(tmp_path):
    (path := tmp_path / "arm.xml").write_text(MJCF)
    profile, q = load_profile(path), [0.3, -0.4, 0.9]
    ours, matrix, torques = posed(plant_spec(profile).compile(), q)
    theirs, their_matrix, their_torques = posed(mujoco.MjModel.from_xml_path(str(path)), q)
    expected = pose_of(theirs.site("attachment_site"))
    assert poses.distance_m(pose_of(ours.site("tcp")), expected) < 1e-9
    assert poses.geodesic_rad(pose_of(ours.site("tcp")), expected) < 1e-9
    # Two joints of one body need a link between them, which is given a gram.
    assert matrix == pytest.approx(their_matrix, abs=1.1e-3)
    assert torques == pytest.approx(their_torques, abs=0.01)
    assert sorted(ours.geom_xpos[:, 0])[-1] == pytest.approx(theirs.geom_xpos[:-1, 0].max())
    assert profile.arm.joint_types == ("slide", "hinge", "hinge")
    assert profile.arm.range_rad == ((0, 0.5), (-1, 2), None)
    assert profile.arm.max_effort_nm[:2] == (300, 20)
    assert profile.arm.home_rad == (0.1, 0.5, 0)
    assert "Link ball is left out: its joint loose is floating" in said(profile)
    assert "has no mass" not in said(profile)


@pytest.mark.parametrize(
    ("name", "encoding"), [("arm.mjcf", "utf-8"), ("arm.XML", "utf-8"), ("arm.xml", "utf-16")]
)
def test_an_mjcf_of_any_name_and_encoding_finds_its_includes(tmp_path, name, encoding):
    (tmp_path / "part.xml").write_text(MJCF)
    (path := tmp_path / name).write_text('<mujoco><include file="part.xml"/></mujoco>', encoding)
    assert load_profile(path).arm == load_profile(tmp_path / "part.xml").arm


@pytest.mark.parametrize(
    ("new", "message"), [("inf", "joint turn: has a number that is not"), ("x", "cannot load it")]
)
def test_a_bad_mjcf_gets_one_line(tmp_path, new, message):
    (path := tmp_path / "arm.xml").write_text(MJCF.replace('ref="0.5"', f'ref="{new}"'))
    with pytest.raises(InputError, match=message):
        load_profile(path)


def test_a_ur_is_recognised_without_its_prefix_and_on_its_mount(urdf):
    tool = link("cam", "a_tool0", xyz=(0, 0.1, 0), body=inertial(0.5, (0, 0, 0.02)))
    tcp = link("a_tcp", "cam", xyz=(0, 0, 0.1))
    profile = load_profile(urdf(ur_arm("ur10e", "a_", (1, 2, 3), (np.pi / 2, 0, 0)), tool, tcp))
    bundled, q = load_profile("ur10e"), np.array([[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]])
    assert (profile.arm.model, profile.arm.joint_names) == ("ur10e", JOINTS)
    assert profile.motor == bundled.motor
    assert profile.mount.xyz_m == pytest.approx((1, 2, 3))
    assert profile.mount.gravity_base_m_s2 == pytest.approx((0, 9.81, 0), abs=1e-9)
    assert plant_spec(profile).option.gravity == pytest.approx((0, 0, -9.81), abs=1e-9)
    assert profile.tool.mass_kg == 0.5
    assert profile.tool.com_tool0_m == pytest.approx((0, 0.1, 0.02))
    expected = load_profile("ur10e", tool={"tcp_xyz_m": [0, 0.1, 0.1]}).base_T_tcp(q)
    assert profile.base_T_tcp(q) == pytest.approx(expected)


def test_our_gripper_stands_in_for_a_2f85(urdf):
    palm = link("g_robotiq_85_base_link", "tool0", xyz=(0, 0, 0.031), body=inertial(0.8))
    knuckle = link(
        "g_robotiq_85_left_knuckle_link",
        "g_robotiq_85_base_link",
        "revolute",
        joint="g_robotiq_85_left_knuckle_joint",
        body=box((0.1, 0.1, 0.1)),
    )
    camera = link("camera", "g_robotiq_85_base_link", body=inertial(0.2))
    profile = load_profile(urdf(small_arm(), palm, knuckle, camera))
    assert profile.arm.joint_count == 3
    assert profile.gripper.enabled
    assert profile.gripper.mount_xyz_m == pytest.approx((0, 0, 0.02))
    assert profile.description.gripper_prefix == "g_"
    assert profile.tool.mass_kg == 0.2
    assert not [shape for shape in profile.shapes if shape.part == "tool"]


def test_menageries_ur5e_and_2f85_are_recognised_in_their_own_frames(tmp_path):
    spec = rigid_assembly(0.001)
    for mesh in spec.meshes:
        mesh.file = str(asset(f"robotiq_2f85/assets/{Path(mesh.file).name}"))
    (tmp_path / "rigid.xml").write_text(spec.to_xml())
    profile, bundled = load_profile(tmp_path / "rigid.xml"), load_profile("ur5e_2f85")
    assert (profile.arm.model, profile.gripper.enabled, profile.tool.mass_kg) == ("ur5e", True, 0)
    assert profile.gripper.mount_xyz_m == pytest.approx((0, 0, 0), abs=1e-6)
    assert profile.gripper.mount_rpy_rad == pytest.approx((0, 0, 0), abs=1e-5)
    q = np.array([[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]])
    flanges = [base_T_tool0(each.arm, q) for each in (profile, bundled)]
    assert poses.distance_m(*flanges) < 0.002
    assert "Tendon" not in said(profile)


def test_each_arm_of_a_cell_leaves_the_other_out(urdf):
    door = link("door", "world", "revolute", body=box((1, 0.1, 1)))
    path = urdf(small_arm("left_"), small_arm("right_", xyz=(0, 1, 0)), door)
    assert list_arms(path) == dict.fromkeys(
        ("left_", "right_"), ("turret_joint", "upper_joint", "fore_joint")
    )
    with pytest.raises(InputError, match="has 2 arms; set tf_prefix to 'left_' or 'right_'"):
        load_profile(path)
    right = load_profile(path, description={"tf_prefix": "right_"})
    assert right.mount.xyz_m == (0, 1, 0)
    assert {shape.link for shape in right.shapes} == {"door", "base", "turret", "upper", "fore"}
    assert "Joint door_joint is frozen at zero: it is not on the arm's chain" in said(right)


def test_a_fork_needs_a_tip(urdf):
    trunk = link("a", "world", "revolute", body=inertial(1))
    path = urdf(trunk, *(link(name, "a", "revolute", body=inertial(2)) for name in "bc"))
    with pytest.raises(InputError, match=r"link a: branches into joints b_joint and c_joint.*tip"):
        load_profile(path)
    profile = load_profile(path, description={"tip": "c"})
    assert profile.arm.joint_names == ("a_joint", "c_joint")
    assert profile.arm.mass_kg == (3, 2)
    assert "Joint b_joint is frozen" in said(profile)


def test_fingers_are_frozen_into_the_tool_unless_an_end_effector_replaces_them(urdf):
    palm = link("palm", "tool0", body=inertial(0.3))
    left = link("left", "palm", "prismatic", body=inertial(0.1))
    right = link("right", "palm", "prismatic", limit='<mimic joint="left_joint"/>')
    path = urdf(small_arm(), palm, left, right)
    profile = load_profile(path)
    assert profile.arm.joint_count == 3
    assert profile.tool.mass_kg == pytest.approx(0.4)
    assert "Joint right_joint is frozen at zero: it mimics left_joint" in said(profile)
    assert load_profile(path, end_effector="hand.xml").tool.mass_kg == 0


def test_the_only_bare_frame_is_the_flange(urdf):
    hand = link("hand", "link8", body=inertial(0.7))
    profile = load_profile(urdf(small_arm().replace("tool0", "link8"), hand))
    assert profile.arm.tool0_xyz_m == pytest.approx((0.32, 0, 0))
    assert (profile.arm.mass_kg[-1], profile.tool.mass_kg) == (1, 0.7)


def test_what_is_missing_is_assumed_and_named(urdf):
    mesh = '<visual><geometry><mesh filename="package://gone/a.stl"/></geometry></visual>'
    flat = inertial(1, gyration_m=(0.01, 0.01, 0.1))
    profile = load_profile(
        urdf(
            link("a", "world", "continuous", limit="", body=mesh),
            link("b", "a", "revolute", (0.5, 0, 0), body=flat),
        )
    )
    assert profile.arm.mass_kg == (2, 1)
    assert profile.origins["arm.mass_kg"].origin == "assumed"
    assert profile.origins["arm.origin_xyz_m"].origin == "datasheet"
    assert profile.arm.max_effort_nm[1] == 50
    assert "package gone is not found" in said(profile)
    assert "Link a has no mass" in said(profile)
    assert "No real body has the inertia of link b" in said(profile)
    assert "arm.max_effort_nm is assumed for a_joint." in said(profile)


def test_limits_that_look_like_degrees_get_a_warning(urdf):
    assert "degrees" not in said(load_profile(urdf(small_arm())))
    profile = load_profile(urdf(small_arm().replace('lower="-2"', 'lower="-170"')))
    assert "Joint turret_joint has limits of -170 and 2 rad." in said(profile)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<parent link="upper"', '<parent link="uper"', "joint fore_joint: .*did you mean upper"),
        ('<parent link="turret"', '<parent link="fore"', "joint .*: is in or below a loop"),
        ('<child link="tool0"', '<child link="fore"', "link fore is already the child"),
        ('type="revolute"', 'type="revolut"', "joint turret_joint: .*did you mean revolute"),
        ('xyz="0.3 0.0 0.0"', 'xyz="0,3 0 0"', "joint fore_joint: cannot read <origin xyz="),
        ('xyz="0.3 0.0 0.0"', 'xyz="nan 0 0"', "joint fore_joint: cannot read"),
        ('xyz="0.3 0.0 0.0"', 'xyz="300 0 0"', "joint fore_joint: is 300 m .*not millimetres"),
        ('xyz="0.0 1.0 0.0"', 'xyz="0 0 0"', "joint upper_joint: its axis is zero"),
        ('lower="-2"', 'lower="3"', "joint turret_joint: its lower limit is above"),
        ('<mass value="1"', '<mass value="-1"', "link turret: has a negative mass"),
        ('size="0.06', 'size="-0.06', "link turret: the size of a box must be positive"),
        ('<link name="fore">', '<link name="upper">', "link upper: is defined twice"),
        ("</robot>", '<link name="x"/></robot>', "links world and x both have no parent"),
        ("</robot>", "", "is not valid XML"),
        ("<robot", '<!-- mine --><?xml version="1.0"?><robot', "to the first line"),
        ("</robot>", "<!-- ---- --></robot>", "a comment cannot hold --"),
        ("</robot>", '<xacro:property name="a" value="1"/></robot>', "as in xmlns:xacro="),
        ("revolute", "fixed", "has no joint that moves"),
        ("robot", "sdf", "is XML of <sdf>"),
    ],
)
def test_a_bad_urdf_gets_one_line(urdf, old, new, message):
    path = urdf(small_arm())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message) as caught:
        load_profile(path)
    assert str(caught.value).startswith(str(path))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<robot", '<robot xmlns="http://www.ros.org"'),
        ("</robot>", '<gazebo><sensor:camera name="eye"/></gazebo></robot>'),
        ("<robot", '<!DOCTYPE robot SYSTEM "missing.dtd"><robot'),
    ],
)
def test_namespaces_are_ignored_as_ros_ignores_them(urdf, old, new):
    path = urdf(small_arm())
    expected = load_profile(path).arm
    path.write_text(path.read_text().replace(old, new))
    assert load_profile(path).arm == expected


@pytest.mark.parametrize("variable", ["AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH", None])
def test_a_xacro_finds_packages_and_takes_arguments(tmp_path, monkeypatch, variable):
    package = tmp_path / "install" / "share" / "lab"
    package.mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>lab</name></package>")
    opening = '<robot name="cell" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    arm = small_arm().replace('xyz="0.3 0.0 0.0"', 'xyz="$(arg reach) 0 0"')
    (package / "arm.xacro").write_text(f'{opening}<link name="world"/>{arm}</robot>')
    path = (tmp_path if variable else package) / "cell.urdf.xacro"
    path.write_text(f'{opening}<xacro:include filename="$(find lab)/arm.xacro"/></robot>')
    if variable:
        with pytest.raises(InputError, match=r"package lab is not found; .*ROS_PACKAGE_PATH"):
            load_profile(path)
        monkeypatch.setenv(variable, str(tmp_path / "install"))
    with pytest.raises(InputError, match=r"reach.*description\.arguments"):
        load_profile(path)
    profile = load_profile(path, description={"arguments": {"reach": 0.45}})
    assert profile.name == "cell"
    assert np.linalg.norm(profile.arm.origin_xyz_m[2]) == pytest.approx(0.45)
