"""Each check catches a file that is broken in just that way, and passes the sound one."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dvidia_hw import JOINTS, InputError
from dvidia_sim import load_profile
from dvidia_sim.checks.assets.checker import check_files
from dvidia_sim.checks.assets.findings import Findings
from dvidia_sim.checks.assets.mjcf import check_spec
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.scenes import bundled_scenes, scene_path

INERTIA = 'ixx="0.02" ixy="0" ixz="0" iyy="0.025" iyz="0" izz="0.01"'
URDF = f"""<?xml version="1.0"?>
<robot name="arm">
  <link name="base"/>
  <link name="arm">
    <inertial><origin xyz="0 0 0.1" rpy="0.3 0 0"/><mass value="2"/><inertia {INERTIA}/></inertial>
    <collision><geometry><box size="0.1 0.1 0.3"/></geometry></collision>
  </link>
  <link name="tip"/>
  <joint name="lift" type="revolute">
    <parent link="base"/><child link="arm"/><origin xyz="0 0 0.2" rpy="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.5" upper="1.5" effort="10" velocity="1"/><dynamics damping="1" friction="2"/>
  </joint>
  <joint name="tip" type="fixed"><parent link="arm"/><child link="tip"/></joint>
</robot>"""
MJCF = """<mujoco>
  <compiler angle="radian"/><option gravity="0 0 -9.81"><flag/></option>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1"/>
    <body name="arm" pos="0 0 0.5">
      <inertial pos="0 0 0.1" euler="0.3 0 0" mass="2" diaginertia="0.02 0.025 0.01"/>
      <joint name="lift" range="-1.5 1.5" damping="1" frictionloss="2"/>
      <geom name="arm" type="box" size="0.05 0.05 0.15"/>
    </body>
    <body name="part" pos="1 0 0.1"><freejoint/><geom name="part" size="0.05"/></body>
  </worldbody>
  <keyframe><key qpos="0 1 0 0.1 1 0 0 0"/></keyframe>
</mujoco>"""
XACRO = URDF.replace(
    '<robot name="arm">',
    '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    '<xacro:arg name="kg" default="2"/><xacro:property name="kg" value="$(arg kg)"/>',
).replace('value="2"/><inertia', 'value="${kg}"/><inertia')


def usda(profile):
    """An arm fixed to the world, with a gripper that is an articulation of its own."""

    def body(name, *schemas):
        listed = json.dumps(["PhysicsRigidBodyAPI", "PhysicsMassAPI", *schemas])
        return f"""def Xform "{name}" (prepend apiSchemas = {listed}) {{ # {name}
            float physics:mass = 1
            float3 physics:diagonalInertia = (0.02, 0.02, 0.01)
        }}"""

    def joint(kind, name, parent, child, *lines, schemas=""):
        ends = [f"rel physics:body{i} = </cell/{b}>" for i, b in enumerate((parent, child)) if b]
        return "\n".join([f'def Physics{kind}Joint "{name}" {schemas} {{', *ends, *lines, "}"])

    parts = [body(f"link{i}") for i in range(7)]
    parts += [body("palm", "PhysicsArticulationRootAPI"), body("finger")]
    parts.append(joint("Fixed", "anchor", None, "link0", schemas=ROOT))
    for j, name in enumerate(JOINTS):
        ends = np.degrees(profile.arm.range_rad[j] or ())
        axis, friction = "float physxJointAxis:angular", profile.friction
        lines = [
            f"float physics:{k}Limit = {v:g}"
            for k, v in zip(("lower", "upper"), ends, strict=False)
        ]
        lines.append(f"{axis}:dynamicFrictionEffort = {friction.coulomb_nm[j]}")
        lines.append(f"{axis}:viscousFrictionCoefficient = {friction.viscous_nm[j] * np.pi / 180}")
        lines.append(f"{axis}:staticFrictionEffort = {1.2 * friction.coulomb_nm[j]}")
        parts.append(joint("Revolute", name, f"link{j}", f"link{j + 1}", *lines, schemas=AXIS_API))
    flags = ("bool physics:excludeFromArticulation = 1", "bool physxJoint:enableProjection = 1")
    parts.append(joint("Fixed", "mount", "link6", "palm", *flags))
    parts.append(joint("Revolute", "knuckle", "palm", "finger"))
    return '#usda 1.0\n(\nmetersPerUnit = 1\n)\ndef Xform "cell" {\n' + "\n".join(parts) + "\n}\n"


@pytest.fixture
def checked(tmp_path, ur5e):
    def check(suffix, old="", new="", **arguments):
        text = {".urdf": URDF, ".xml": MJCF, ".xacro": XACRO, ".usda": usda(ur5e)}[suffix]
        assert old in text
        (path := tmp_path / f"asset{suffix}").write_text(text.replace(old, new, 1))
        return check_files([path], ur5e, arguments, strict=True)["files"][0]

    return check


@pytest.mark.parametrize("suffix", [".urdf", ".xml", ".xacro", ".usda"])
def test_a_sound_file_passes_with_everything_checked(checked, suffix):
    result = checked(suffix)
    assert result["passed"]
    assert not result["not_checked"]
    notes = [found["says"] for found in result["findings"]]
    assert ["Isaac Lab" in note for note in notes] == [True] * (suffix == ".usda")


IN_KG_MM2 = 'ixx="20000" ixy="0" ixz="0" iyy="25000" iyz="0" izz="10000"'
DIAGONAL = 'euler="0.3 0 0" mass="2" diaginertia="0.02 0.025 0.01"'
AXIS_API = '(prepend apiSchemas = ["PhysxJointAxisAPI:angular"])'
ROOT = '(prepend apiSchemas = ["PhysicsArticulationRootAPI"])'
BOX, ROOTED = '<box size="0.1 0.1 0.3"/>', ', "PhysicsArticulationRootAPI"]) { # palm'
BROKEN = [
    (".urdf", 'value="2"', 'value="-2"', "mass", "positive mass"),
    (".urdf", 'value="2"', 'value="0"', "mass", "<inertial>"),
    (".urdf", 'value="2"', 'value="2,5"', "loads", "with a point"),
    (".urdf", 'value="2"', 'value="2500"', "units", "write 2.5"),
    (".urdf", 'ixy="0"', 'ixy="0.03"', "inertia", "signs"),
    (".urdf", 'iyy="0.025"', 'iyy="0.04"', "inertia", "at most 0.03"),
    (".urdf", 'ixy="0"', 'ixy="0.004"', "products", "write the moments"),
    (".urdf", INERTIA, IN_KG_MM2, "units", "1e6"),
    (".urdf", "0 0 0.2", "0 0 200", "units", "0.001"),
    (".urdf", "0.1 0.1 0.3", "100 100 300", "units", "0.001"),
    (".urdf", 'rpy="0 0 0"', 'rpy="0 0 90"', "units", "radians"),
    (".urdf", '"-1.5" upper="1.5"', '"-90" upper="90"', "units", "-1.5708 1.5708"),
    (".urdf", 'upper="1.5"', 'upper="-2"', "limits", "below"),
    (".urdf", BOX, '<mesh filename="package://gone/arm.stl"/>', "collision", "source"),
    (".urdf", 'parent link="arm"', 'parent link="arms"', "tree", "did you mean arm?"),
    (".urdf", "</robot>", '<link name="stray"/></robot>', "tree", "one tree"),
    (".urdf", 'parent link="base"', 'parent link="tip"', "tree", "open the loop"),
    (".urdf", "<link", '<mujoco><compiler boundmass="5"/></mujoco><link', "read_back", "bound"),
    (".xacro", "${kg}", "${-kg}", "mass", "positive mass"),
    (".xacro", "${kg}", "${weight}", "loads", "--arg"),
    (".xml", 'mass="2"', 'mass="0"', "mass", "positive mass"),
    (".xml", "0.025 0.01", "0.025 -0.01", "inertia", "signs"),
    (".xml", "0.025 0.01", "0.04 0.01", "inertia", "at most 0.03"),
    (".xml", DIAGONAL, 'mass="2" fullinertia=".02 .025 .01 .004 0 0"', "products", "moments"),
    (".xml", "-9.81", "-981", "units", "9.81"),
    (".xml", 'angle="radian"', "", "units", 'angle="radian"'),
    (".xml", '"arm" type', '"arm" contype="2" conaffinity="4" type', "collision", "a bit"),
    (".xml", '"part" size', '"part" contype="0" conaffinity="0" size', "collision", "add a"),
    (".xml", "<flag/>", '<flag contact="disable"/>', "collision", "remove that flag"),
    (".xml", "<flag/>", '<flag frictionloss="disable"/>', "read_back", "frictionloss"),
    (".xml", "<flag/>", '<flag damper="disable"/>', "read_back", "dampers"),
    (".xml", "range=", 'limited="false" range=', "read_back", "limited"),
    (".xml", "<compiler", '<compiler inertiafromgeom="true"', "read_back", "inertiafromgeom"),
    (".xml", "<freejoint/>", "<freejoin/>", "loads", "correct it"),
    (".usda", "metersPerUnit = 1", "", "units", "metersPerUnit = 1"),
    (".usda", "mass = 1", "mass = 0", "mass", "positive mass"),
    (".usda", "0.02, 0.01", "0.02, 0.05", "inertia", "at most 0.04"),
    (".usda", ROOT, "", "articulation_root", "to /cell/link0"),
    (".usda", "]) { # link3", ROOTED, "articulation_root", "to /cell/link0"),
    (".usda", "# link0", "\nbool physics:kinematicEnabled = 1", "kinematic_body", "fixed joint"),
    (".usda", "FromArticulation = 1", "FromArticulation = 0", "joined_articulations", "exclude"),
    (".usda", "Projection = 1", "Projection = 0", "joined_articulations", "enableProjection"),
    (".usda", "upperLimit = 360", "upperLimit = 6.28", "joint_values", "set it to 360"),
    (".usda", "FrictionEffort = ", "FrictionEffort = 1", "joint_values", "set it to"),
    (".usda", "FrictionCoefficient = ", "FrictionCoefficient = 1", "joint_values", "set it to"),
    (".usda", "</cell/finger>", "</cell/thumb>", "tree", "physics:body1"),
    (".usda", 'def Xform "cell"', "def Xform cell", "loads", "correct it"),
]  # fmt: skip


@pytest.mark.parametrize(("suffix", "old", "new", "check", "fix"), BROKEN)
def test_a_fault_is_caught_by_its_own_check_with_a_fix(checked, suffix, old, new, check, fix):
    result = checked(suffix, old, new)
    found = [each for each in result["findings"] if each["severity"] != "note"]
    assert not result["passed"]
    assert {each["check"] for each in found} == {check}
    assert fix in found[0]["fix"]


def test_a_lone_root_part_way_down_is_caught(tmp_path, ur5e):
    text = usda(ur5e).replace(ROOTED, "]) {").replace("]) { # finger", ROOTED)
    (path := tmp_path / "a.usda").write_text(text)
    first = check_files([path], ur5e, {}, strict=False)["files"][0]["findings"][0]
    assert (first["where"], "part-way" in first["says"]) == ("/cell/finger", True)


def test_the_suggested_principal_axes_give_the_same_inertia(checked):
    fix = checked(".urdf", 'ixy="0"', 'ixy="0.004"')["findings"][0]["fix"]
    moments, rpy = (np.array(part.split()[-3:], float) for part in fix.split(","))
    axes = Rotation.from_euler("xyz", rpy).as_matrix()
    wanted = [[0.02, 0.004, 0], [0.004, 0.025, 0], [0, 0, 0.01]]
    np.testing.assert_allclose(axes * moments @ axes.T, wanted, atol=1e-6)


def test_a_mesh_in_millimetres_is_found_in_its_package(checked, tmp_path):
    (tmp_path / "parts").mkdir()
    corners = "v 0 0 0\nv 100 0 0\nv 0 100 0\nv 0 0 100\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (tmp_path / "parts/arm.obj").write_text(corners)
    mesh = '<mesh filename="package://parts/arm.obj" scale="{0} {0} {0}"/>'
    assert checked(".urdf", BOX, mesh.format(0.001))["passed"]
    assert [f["check"] for f in checked(".urdf", BOX, mesh.format(1))["findings"]] == ["units"]


def test_xacro_takes_arguments(checked):
    assert checked(".xacro", kg="-1")["findings"][0]["says"] == "has a mass of -1 kg"


@pytest.mark.parametrize("text", [URDF, MJCF, XACRO])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_any_encoding_and_name_will_do(tmp_path, ur5e, text, encoding):
    (path := tmp_path / "Asset (1).TXT").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert check_files([path], ur5e, {}, strict=True)["passed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("<robot>", "not valid XML"),
        ("<sdf/>", "root element <sdf>"),
        ('<!DOCTYPE r [<!ENTITY a "b">]><robot/>', "entities"),
        ("<a>" * 300 + "</a>" * 300, "nested"),
    ],
)
def test_what_is_no_asset_is_refused(tmp_path, ur5e, text, cause):
    (path := tmp_path / "a.xml").write_text(text)
    with pytest.raises(InputError, match=cause):
        check_files([path], ur5e, {}, strict=False)


def test_our_own_files_pass_and_a_gate_takes_the_result(dvidia, tmp_path):
    code, said, _ = dvidia(
        "check", *map(scene_path, bundled_scenes()), "--strict", "--out", "c.json"
    )
    assert (code, said.count("passed as mjcf")) == (0, len(bundled_scenes()))
    check_spec(found := Findings(), plant_spec(load_profile(), "press_fit"))
    assert found == Findings()
    dvidia("gate", "c.json", "--out", "gate")
    assert json.loads(Path("gate/gate.json").read_text())["states"]["imported"] is True

    Path("bad.urdf").write_text(URDF.replace('value="2"', 'value="-2"'))
    code, said, _ = dvidia("check", "bad.urdf", "--out", "c.json")
    assert code == 1
    assert "link arm has a mass of -2 kg; give it its real, positive mass." in said
    assert "reject" in dvidia("gate", "c.json", "--out", "gate")[1].lower()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (AXIS_API, "", "without their schema"),
        ("staticFrictionEffort = ", "armature = ", "discards"),
    ],
)
def test_friction_that_physx_discards(checked, old, new, words):
    errors = [f for f in checked(".usda", old, new)["findings"] if f["severity"] == "error"]
    assert len(errors) == 1
    assert words in errors[0]["says"]


GROUND = '<mujoco><worldbody><geom type="plane" size="1 1 0.1"/>{}</worldbody></mujoco>'
VISUAL = '<geom size="0.02" contype="0" conaffinity="0"/>'
WHEEL = '<body pos="0.1 0 0"><joint axis="0 1 0"/><geom size="0.05"/></body>'
ROLLER = """#usda 1.0
(
    metersPerUnit = 1
)
def Cylinder "roller" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    float physics:mass = 0.5
}
def PhysicsRevoluteJoint "bearing" {
    rel physics:body1 = </roller>
}
"""


@pytest.mark.parametrize(
    ("name", "text", "severities"),
    [
        ("marker.xml", GROUND.format(f'<body mocap="true">{VISUAL}</body>'), []),
        ("cart.xml", GROUND.format(f"<body><freejoint/>{VISUAL}{WHEEL}</body>"), ["warning"]),
        ("ghost.xml", GROUND.format(f"<body><freejoint/>{VISUAL}</body>"), ["error"]),
        ("roller.usda", ROLLER, []),
    ],
)
def test_only_what_really_falls_or_needs_a_root_fails(tmp_path, ur5e, name, text, severities):
    (tmp_path / name).write_text(text)
    (file,) = check_files([tmp_path / name], ur5e, {}, strict=False)["files"]
    assert [finding["severity"] for finding in file["findings"]] == severities
