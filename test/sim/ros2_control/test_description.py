import json

import numpy as np
import pytest

from dvidia_hw import JOINTS, InputError
from dvidia_hw.ur.description import read_description
from dvidia_hw.ur.joints import LINKS
from dvidia_sim import load_profile
from dvidia_sim.profile.described import disagreements, with_kinematics_of


def joint(name, parent, child, xyz=(0, 0, 0), rpy=(0, 0, 0), mass_kg=0):
    xyz, rpy = (" ".join(map(str, values)) for values in (xyz, rpy))
    return f"""<link name="{child}"><inertial><mass value="{mass_kg}"/></inertial></link>
        <joint name="{name}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{xyz}" rpy="{rpy}"/></joint>"""


@pytest.fixture
def urdf(tmp_path):
    def write(arm="ur5e", mount_rpy=(0, 0, np.pi), extra=""):
        arm = load_profile(arm).arm
        parts = zip(
            JOINTS, ("root", *LINKS), LINKS, arm.origin_xyz_m, arm.origin_rpy_rad, strict=False
        )
        text = joint("mount", "world", "root", rpy=mount_rpy) + "".join(joint(*p, 3) for p in parts)
        (tmp_path / "cell.urdf").write_text(f'<robot><link name="world"/>{text}{extra}</robot>')
        return tmp_path / "cell.urdf"

    return write


def gripper(turn_rad=0):
    base = joint("g", LINKS[5], "robotiq_85_base_link", (0, 0, 0.011), (0, 0, turn_rad), 0.7)
    return base + joint("robotiq_85_left_knuckle_joint", "robotiq_85_base_link", "robotiq_85_k")


@pytest.mark.parametrize(
    ("profile", "changes", "said"),
    [
        ("ur5e", {}, None),
        ("ur5e_2f85", {"extra": gripper() + joint("t", LINKS[5], "tcp", (0, 0, 0.156))}, None),
        ("ur5e", {"arm": "ur10e"}, "is no ur5e"),
        (
            "ur5e",
            {"mount_rpy": (np.pi / 4, 0, 0)},
            "45° from the profile's. For it, mount.gravity_base_m_s2 would be [0.0, -6.94, -6.94]",
        ),
        ("ur5e", {"extra": joint("t", LINKS[5], "camera", mass_kg=0.5)}, "tool has 0.50 kg"),
        ("ur5e", {"extra": joint("t", LINKS[5], "tcp", (0, 0, 0.1))}, "TCP is 100 mm"),
        ("ur5e_2f85", {}, "The profile has a gripper"),
        ("ur5e_2f85", {"extra": gripper(np.pi / 2)}, "gripper is 0 mm and 90°"),
    ],
)
def test_disagreements(urdf, profile, changes, said):
    found = list(disagreements(load_profile(profile), read_description(urdf(**changes), "")))
    assert [said in sentence for sentence in found] == [True] * (said is not None)


def test_the_twin_takes_the_descriptions_kinematics(urdf, ur5e):
    taken = with_kinematics_of(ur5e, read_description(urdf("ur5"), ""))
    assert taken.arm.origin_xyz_m == load_profile("ur5").arm.origin_xyz_m


def test_a_bad_description(urdf):
    with pytest.raises(InputError, match="no joint a_shoulder_pan_joint; check tf_prefix"):
        read_description(urdf(), "a_")
    for extra in (
        "<link",
        "<joint name='x'/>",
        joint("x", "world", "y", xyz=("${a}", 0, 0))
        .replace("world", LINKS[5])
        .replace('"y"', '"tcp"'),
    ):
        with pytest.raises(InputError, match=r"not (valid XML|a readable URDF)"):
            read_description(urdf(extra=extra), "")


def test_the_profile_command(dvidia, urdf):
    code, printed, _ = dvidia("profile", "ur10", "--gripper", "--description", urdf("ur10"))
    found = json.loads(printed)
    assert (code, found["profile"]["arm"]["model"], len(found["warnings"])) == (0, "ur10", 1)
