import pytest

from dvidia_sim import World, load_profile
from dvidia_sim.model.embodiment import embodiment_of

# One motor drives two fingers through an equality. A tendon bends both joints of a thumb.
HAND = """<mujoco model="Claw left">
  <default><geom type="capsule" size="0.005" fromto="0 0 0.01 0 0 0.03"/></default>
  <worldbody><body name="palm"><geom/>
    <body name="a" pos="0 0.03 0.04"><joint name="a"/><geom/></body>
    <body name="b" pos="0 -0.03 0.04"><joint name="b"/><geom/></body>
    <body name="c" pos="0.03 0 0.04"><joint name="c1"/><geom/>
      <body name="tip" pos="0 0 0.04"><joint name="c2"/><geom/></body></body>
    <body name="d" pos="-0.03 0 0.04"><joint name="d"/><geom/></body>
  </body></worldbody>
  <equality><joint joint1="b" joint2="a" polycoef="0 -1 0 0 0"/></equality>
  <tendon><fixed name="t"><joint joint="c1" coef="1"/><joint joint="c2" coef="1"/></fixed></tendon>
  <actuator>
    <motor name="pinch" joint="a"/><motor name="thumb" tendon="t"/><motor name="poke" joint="d"/>
  </actuator>
  <sensor><jointpos name="encoder" joint="a"/></sensor>
</mujoco>"""


@pytest.mark.parametrize(
    ("name", "has_gripper", "sha256"),
    [
        ("ur5e", False, "21923df34cbaa0b11f0abde37dc5f2e7b6e66fb632f650d0695497ab16da5e9b"),
        ("ur5e", True, "098e94c14256531986b9ac623fa8825fc7cb734774c9d281a663b580e90b2430"),
        ("ur5", False, "d15b64aad89d19d22bda651e92a787a09c0b23ed7dbfa260c08fd84f1b649d4e"),
        ("ur5", True, "def0734fea4917b88d0290e1ef3d02ee8c3d40c18dc5427dfb0500029b980d12"),
    ],
)
def test_a_ur_cell_has_the_hash_that_stored_bundles_name(name, has_gripper, sha256):
    profile = load_profile(name, gripper={"enabled": has_gripper})
    assert embodiment_of({"": profile}).sha256 == sha256


def test_a_hand_has_the_couplings_of_its_tendons_and_equalities(tmp_path):
    (tmp_path / "hand.xml").write_text(HAND)
    settings = {"file": str(tmp_path / "hand.xml"), "touch_bodies": ["tip"]}
    _, hand = embodiment_of({"": load_profile("ur5e", end_effector=settings)}).components
    assert (hand.model, hand.side) == ("Claw", "left")
    assert hand.joints == ("a", "b", "c1", "c2", "d")
    assert hand.actuators == ("pinch", "thumb", "poke")
    assert hand.couplings == {"pinch": ("a", "b"), "thumb": ("c1", "c2")}
    assert hand.sensors[-2:] == ("touch/tip", "encoder")


def test_a_world_lists_every_joint_of_its_robots_and_none_of_its_scene():
    beside = load_profile("so101", mount={"xyz_m": [0, 0.5, 0]})
    world = World({"upright": "ur5e_2f85", "arm_left": beside}, "press_fit")
    assert str(world.embodiment) == "ur5e + robotiq_2f85 + left so101 (20 joints, 13 actuators)"
    assert world.embodiment.components[2].sensors == ("joint_position", "joint_velocity", "torque")
