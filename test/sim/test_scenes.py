import mujoco
import numpy as np
import pytest
from bench import OFF, above, hold, scene_file, travel

from dvidia_hw import InputError
from dvidia_sim import DivergenceError, Twin, load_profile
from dvidia_sim.model.scenes import bundled_scenes
from dvidia_sim.profile.loader import ur_profiles


def touching(twin):
    mujoco.mj_forward(twin.model, twin.data)
    bodies = (twin.model.geom_bodyid[contact.geom] for contact in twin.data.contact)
    return {twin.model.body(body).name for pair in bodies for body in pair}


@pytest.mark.parametrize("name", ur_profiles())
def test_every_arm_is_clear_of_itself_and_the_table_until_it_folds(name):
    twin = Twin(load_profile(name), "table")
    for turn_rad in np.linspace(-3, 3, 13):
        twin.reset(np.add(twin.profile.arm.home_rad, turn_rad * np.array([1, 0, 0, 0, 0, 1])))
        assert not touching(twin)
        twin.reset([0, -1.57, 0, turn_rad, 1.57, 0])
        assert not touching(twin)
    twin.reset([0, -1.57, 3.0, 0, 1.57, 0])
    assert {"shoulder_link", "upper_arm_link"} & touching(twin)


@pytest.mark.parametrize("name", ["ur5e_2f85", "ur10"])
def test_an_obstacle_stops_every_link_unless_collision_is_off(tmp_path, name):
    bare = Twin(load_profile(name))
    for geom in np.flatnonzero(bare.model.geom_conaffinity * (bare.model.geom_bodyid > 1))[:12]:
        ball = '<geom size="0.02" pos="{} {} {}"/>'.format(*bare.data.geom_xpos[geom])
        link = bare.model.body(bare.model.geom_bodyid[geom]).name
        assert link in touching(Twin(bare.profile, scene_file(tmp_path, ball)))
    assert not touching(Twin(load_profile(name, collision=OFF), tmp_path / "scene.xml"))


def test_the_table_stops_the_arm_and_the_wrist_feels_it():
    twin = Twin(load_profile(), "table")
    twin.reset(above(twin.profile, (0.5, 0, 0.02)), gripper_position=230)
    _, q = travel(twin, (0.5, 0, 0.02), (0.5, 0, 0.001), 1)
    force_n = hold(twin, 1, q)["wrench"][-1, :3]
    assert force_n[2] < -20
    assert np.linalg.norm(force_n) == pytest.approx(twin.truth().contact_n, rel=0.01)


@pytest.mark.parametrize("scene", bundled_scenes())
def test_a_bundled_scene_starts_at_rest_and_clear_of_the_arm(scene):
    twin = Twin(load_profile(), scene)
    before = twin.data.qpos.copy()
    hold(twin, 1)
    assert twin.data.qpos == pytest.approx(before, abs=2e-4)
    assert twin.truth().touched_s == 0


def carry(twin, start_m, *points_m):
    twin.reset(q := above(twin.profile, start_m))
    twin.gripper.move(255)
    hold(twin, 1, q)
    for end_m in points_m:
        _, q = travel(twin, start_m, start_m := end_m, 1)
    return q


def test_the_peg_is_pressed_home_against_the_friction_of_its_fit():
    twin, over = Twin(load_profile(), "press_fit"), (0.5, -0.1, 0.125)
    carry(twin, (0.5, 0.13, 0.065), (0.5, 0.13, 0.125), over)
    readings, _ = travel(twin, over, (0.5, -0.1, 0.0848), 3)
    assert 20 < -np.median(readings["wrench"][1900:2200, 2]) < 32
    tip_m, seat_m = (twin.data.site(f"scene/{name}").xpos for name in ("peg_tip", "seat"))
    assert tip_m == pytest.approx(seat_m, abs=1e-3)


def test_the_shoe_can_be_put_in_its_slot():
    twin = Twin(load_profile(), "shoe")
    q = carry(twin, (0.49, 0.13, 0.08), (0.49, 0.13, 0.2), (0.49, -0.2, 0.2), (0.49, -0.2, 0.082))
    twin.gripper.move(0)
    hold(twin, 1, q)
    assert twin.data.body("scene/shoe").xpos == pytest.approx(
        twin.data.site("scene/slot").xpos, abs=3e-3
    )


def test_a_users_scene_keeps_its_names_units_and_files_but_not_its_options(tmp_path, capfd):
    (tmp_path / "part.obj").write_text(
        "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"
    )
    (tmp_path / "cell.xml").write_text(
        """<mujoco><option timestep="0.01" gravity="0 0 -1"/><asset><mesh file="part.obj"/></asset>
        <worldbody><body name="tool0" pos="1 1 1" euler="0 0 90"><freejoint/>
        <geom type="mesh" mesh="part"/></body></worldbody>
        <keyframe><key qpos="0 0 0 1 0 0 0"/></keyframe></mujoco>"""
    )
    twin = Twin(load_profile(), tmp_path / "cell.xml")
    hold(twin, 0.1)
    part = twin.data.body("scene/tool0")
    assert (part.xpos[2], *part.xquat) == pytest.approx((0.95, 0.7071, 0, 0, 0.7071), abs=2e-3)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "body",
    ["<geom", "<geom size='-1'/>", "<body><freejoint/></body>", "<geom type='mesh' mesh='x'/>"],
)
def test_a_bad_scene_is_named_in_one_line(tmp_path, body):
    with pytest.raises(InputError, match=r"^\S+scene.xml: is not a scene[^\n]+$"):
        Twin(load_profile("ur5e"), scene_file(tmp_path, body))


def test_an_unknown_scene_lists_the_bundled_ones():
    with pytest.raises(InputError, match="press_fit, shoe, shoe_slot, table"):
        Twin(load_profile("ur5e"), "tabel")


def test_a_scene_that_needs_an_implicit_integrator_gets_one(tmp_path, capfd):
    text = """<mujoco><option integrator="{}"/><size memory="20M"/><worldbody><body pos="2 0 0">
        <joint name="slide" type="slide"/><geom size="0.01" mass="0.01"/></body></worldbody>
        <actuator><position joint="slide" kp="2000" kv="200"/></actuator></mujoco>"""
    (path := tmp_path / "lift.xml").write_text(text.format("implicitfast"))
    twin = Twin(load_profile(), path)
    twin.data.ctrl[0] = 0.1
    assert hold(twin, 1)["position_rad"][-1] == pytest.approx(twin.profile.arm.home_rad, abs=1e-6)
    assert twin.data.joint("scene/slide").qpos == pytest.approx(0.1, abs=1e-3)
    path.write_text(text.format("Euler"))
    with pytest.raises(DivergenceError, match="scene is stable"):
        hold(Twin(load_profile(), path), 1)
    assert capfd.readouterr() == ("", "")


def test_a_snapshot_does_not_fit_a_scene_that_only_has_the_same_names(tmp_path):
    small, large = (
        Twin(load_profile("ur5e"), scene_file(tmp_path, f'<geom pos="2 0 0" size="{s}"/>'))
        for s in (0.1, 0.2)
    )
    with pytest.raises(ValueError, match="scene"):
        large.restore(small.save())
