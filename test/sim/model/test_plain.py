from pathlib import Path

import mujoco
import numpy as np
from numpy.testing import assert_allclose

from dvidia_sim import Mode, load_world

EXAMPLES = Path(__file__).parents[3] / "examples"
TETRAHEDRON = "v 0 0 0\nv .03 0 0\nv 0 .03 0\nv 0 0 .03\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
HAND = """<mujoco><compiler meshdir="parts"/><asset><mesh file="finger.obj"/></asset>
  <worldbody><body pos="0 0 0.02">
    <joint name="finger" type="slide" damping="2"/><geom type="mesh" mesh="finger"/>
  </body></worldbody>
  <actuator><position name="finger" joint="finger" kp="200"/></actuator>
</mujoco>"""


def test_plain_mujoco_runs_an_exported_world_to_where_the_twin_goes(dvidia, tmp_path):
    (tmp_path / "hand/parts").mkdir(parents=True)
    (tmp_path / "hand/parts/finger.obj").write_text(TETRAHEDRON)
    (tmp_path / "hand/hand.xml").write_text(HAND)
    (tmp_path / "hand/LICENSE").write_text("the hand's licence")
    urdf = (EXAMPLES / "seven_axis/arm.urdf").read_text()
    (tmp_path / "lift.urdf").write_text(urdf.replace("revolute", "prismatic", 1))
    (tmp_path / "lift.yaml").write_text(
        "description: lift.urdf\nend_effector: {file: hand/hand.xml}"
    )
    (tmp_path / "w.yaml").write_text(
        "robots:\n"
        f"  wall: {{profile: {EXAMPLES / 'wall_mount/profile.yaml'}}}\n"
        "  lift: {profile: lift.yaml, xyz_m: [3, 0, 0]}\n"
        "  small: {profile: so101, xyz_m: [5, 0, 0]}\n"
    )
    assert dvidia("export", "mjcf", "--world", "w.yaml", "--out", "mjcf")[0] == 0
    world = load_world(tmp_path / "w.yaml")
    (tmp_path / "hand").rename(tmp_path / "gone")
    moved = (tmp_path / "mjcf").rename(tmp_path / "elsewhere")
    assert (moved / "assets/LICENSE-hand").read_text() == "the hand's licence"

    model = mujoco.MjModel.from_xml_path(str(moved / "twin.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    setpoints_rad = {}
    for name, robot in world.robots.items():
        goal_rad = np.add(robot.profile.arm.home_rad, 0.1)
        setpoints_rad[name] = np.tile(goal_rad, (2000, 1))
        for joint, angle_rad in zip(robot.joint_names, goal_rad, strict=True):
            data.actuator(robot.prefix + joint).ctrl = angle_rad
    data.actuator("lift/end_effector/finger").ctrl = 0.02
    world.robots["lift"].end_effector.command([0.02])
    mujoco.mj_step(model, data, 2000)
    world.step(setpoints_rad, Mode.SETPOINT)
    for name, robot in world.robots.items():
        # The SO-101 sags by 0.04 rad in both, and has 0.009 rad of backlash in the twin alone.
        tolerance_rad = 0.015 if name == "small" else 3e-3
        assert_allclose(data.qpos[robot.qpos], world.data.qpos[robot.qpos], atol=tolerance_rad)
    assert_allclose(data.joint("lift/end_effector/finger").qpos, 0.02, atol=1e-3)
