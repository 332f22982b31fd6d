"""Several robots in one world, and world files."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dvidia_core.modes import SafetyMode
from dvidia_hw import InputError
from dvidia_sim import Mode, Twin, World, load_profile, load_world
from dvidia_sim.controller.control_box import ControlBox, cycle_together, run_together

BALL = """<mujoco><worldbody><body name="ball" pos="0 2 3">
<freejoint/><geom size="0.03"/></body></worldbody></mujoco>"""


def placed(name, xyz_m, rpy_rad=(0, 0, 0), **changes):
    return load_profile(name, mount={"xyz_m": xyz_m, "rpy_rad": rpy_rad}, **changes)


def speeds(first_rad_s, steps):
    return np.tile([first_rad_s, 0.1, -0.1, 0.2, 0.1, 0.3], (steps, 1))


def facing(name):
    """Two arms whose tools meet before the first has turned 0.6 rad about its base."""
    x, y, _ = 2 * Rotation.from_euler("z", 0.6).apply(Twin(name).data.site("tool0").xpos)
    second = placed(name, [float(x), float(y), 0], (0, 0, np.pi + 0.6))
    return World({"left": name, "right": second})


def test_robots_that_do_not_touch_move_as_each_does_alone():
    profiles = {
        "left": placed("ur5e_2f85", (0, 0, 0)),
        "right": placed("ur10e", (3, 0, 1), (0.3, 1.0, 0.5), gripper={"enabled": True}),
    }
    world, commands = World(profiles), {"left": speeds(0.5, 400), "right": speeds(-0.3, 400)}
    world.robots["right"].gripper.move(200)
    together = world.step(commands, Mode.VELOCITY)
    for name, profile in profiles.items():
        twin = Twin(profile)
        twin.gripper.move(200 if name == "right" else 0)
        alone = twin.step(commands[name], Mode.VELOCITY)
        assert together[name]["position_rad"] == pytest.approx(alone["position_rad"], abs=1e-7)
        assert together[name]["current_a"] == pytest.approx(alone["current_a"], abs=1e-3)
        assert together[name]["wrench"] == pytest.approx(alone["wrench"], abs=0.05)
        assert world.robots[name].truth().gap_m == pytest.approx(twin.truth().gap_m, abs=1e-5)


def test_each_robot_has_its_own_mode_and_noise_and_one_without_commands_holds():
    names = {"a": (0, 0, 0), "b": (2, 0, 0), "c": (4, 0, 0), "d": (6, 0, 0)}
    world = World({name: placed("ur5e", xyz_m) for name, xyz_m in names.items()}, seed=1)
    home = np.array(world.profiles["a"].arm.home_rad)
    readings = world.step(
        {"a": speeds(0.5, 500), "b": np.tile(home + 0.05, (500, 1))},
        {"a": Mode.VELOCITY, "b": Mode.SETPOINT},
    )
    assert readings["a"]["velocity_rad_s"][-1, 0] == pytest.approx(0.5, abs=0.01)
    assert readings["b"]["position_rad"][-1] == pytest.approx(home + 0.05, abs=1e-3)
    assert readings["c"]["position_rad"][-1] == pytest.approx(home, abs=1e-4)
    noises = [readings[name]["position_rad"][:, 0] for name in "cd"]
    assert abs(np.corrcoef(noises)[0, 1]) < 0.15


@pytest.mark.parametrize("name", ["ur5e", "ur5e_2f85"])
def test_arms_push_each_other_with_equal_force_and_one_stops_protectively(name):
    world = facing(name)
    boxes = [ControlBox(robot, warn=lambda _: None) for robot in world.robots.values()]
    forces_n = []
    while boxes[0].safety_mode == SafetyMode.NORMAL:
        assert world.time_s < 3
        boxes[0].speedj(np.array([min(2 * world.time_s, 0.4), 0, 0, 0, 0, 0]))
        cycle_together(boxes)
        forces_n.append([robot.truth().contact_n for robot in world.robots.values()])
    left_n, right_n = np.transpose(forces_n)
    first_touch = np.flatnonzero(left_n > 1)[0]
    assert first_touch > 100
    assert left_n[first_touch] == pytest.approx(right_n[first_touch], rel=1e-6)
    assert left_n.max() > 50


def test_the_fingers_of_two_grippers_collide():
    world = facing("ur5e_2f85")
    pads = [world.model.geom(f"{name}/gripper/left_pad1") for name in world.robots]
    links = [world.model.body(f"{name}/gripper/left_follower") for name in world.robots]
    assert pads[0].contype & pads[1].conaffinity
    first, second = (world.model.body_contype[link.id] for link in links)
    assert first & world.model.body_conaffinity[links[1].id]
    assert not second & world.model.body_conaffinity[links[1].id]


def test_on_a_wall_the_arm_bears_turned_gravity_and_objects_fall_down(tmp_path):
    (tmp_path / "ball.xml").write_text(BALL)
    load = {"payload": {"mass_kg": 2.0, "com_tool0_m": [0, 0.02, 0.1]}}
    on_wall = Twin(placed("ur5e", (0, 0, 1), (np.pi / 2, 0, 0), **load), tmp_path / "ball.xml")
    turned = Twin(load_profile("ur5e", mount={"gravity_base_m_s2": [0, 9.81, 0]}, **load))
    found, expected = (twin.step(speeds(0.2, 300), Mode.VELOCITY) for twin in (on_wall, turned))
    assert found["current_a"] == pytest.approx(expected["current_a"], abs=1e-6)
    assert found["wrench"] == pytest.approx(expected["wrench"], abs=1e-6)
    assert on_wall.truth().base_T_tcp[:3] == pytest.approx(turned.truth().base_T_tcp[:3])
    assert on_wall.data.qvel[6:9] == pytest.approx([0, 0, -9.81 * 0.3])


def test_fitted_tilts_yield_to_the_mounts_but_a_turned_gravity_is_refused():
    def beside(gravity):
        tilted = load_profile("ur5e", mount={"gravity_base_m_s2": gravity, "xyz_m": [2, 0, 0]})
        return World({"left": "ur5e", "right": tilted})

    world = beside([0.05, 0, -9.81])
    assert world.model.opt.gravity == pytest.approx([0, 0, -9.81])
    assert world.profiles["right"].mount.gravity_base_m_s2 == (0, 0, -9.81)
    with pytest.raises(InputError, match=r"robot right.*rpy_rad"):
        beside([9.81, 0, 0])


def test_a_restored_world_goes_on_bit_for_bit():
    world = World({"left": "ur5e_2f85", "right": placed("ur3e", (2, 0, 0))}, "table", seed=2)
    commands = {"left": speeds(0.3, 100), "right": speeds(0.1, 100)}
    world.step(commands, Mode.VELOCITY)
    snapshot, first = world.save(), world.step(commands, Mode.VELOCITY)
    world.restore(snapshot)
    again = world.step(commands, Mode.VELOCITY)
    for name in commands:
        assert np.array_equal(first[name], again[name])


def test_mistaken_commands_are_refused():
    world = World({"left": "ur5e", "right": placed("ur3e", (2, 0, 0))})
    with pytest.raises(ValueError, match="did you mean left"):
        world.step({"leftt": speeds(0, 1)}, Mode.VELOCITY)
    with pytest.raises(ValueError, match="as many rows"):
        world.step({"left": speeds(0, 1), "right": speeds(0, 2)}, Mode.VELOCITY)
    with pytest.raises(ValueError, match="no mode"):
        world.step({"left": speeds(0, 1)}, {"right": Mode.VELOCITY})
    with pytest.raises(ValueError, match="one for each joint"):
        world.reset({"left": [0, 0]})
    assert world.time_s == 0


def test_a_world_file_places_its_robots_and_finds_files_beside_it(tmp_path):
    (tmp_path / "ball.xml").write_text(BALL)
    (tmp_path / "mine.yaml").write_text("extends: ur3e\nmount: {xyz_m: [1, 0, 0]}")
    (tmp_path / "cell.yaml").write_text("""scene: ball.xml
robots:
  left: {profile: ur5e, xyz_m: [0, 0.6, 2], rpy_rad: [3.141592653589793, 0, 0], tf_prefix: alice_}
  right: {profile: mine.yaml}""")
    world = load_world(tmp_path / "cell.yaml")
    left, right = world.robots.values()
    assert (left.tf_prefix, right.tf_prefix) == ("alice_", "right_")
    assert left.profile.mount.gravity_base_m_s2 == pytest.approx((0, 0, 9.81))
    assert world.data.body("left/shoulder_link").xpos == pytest.approx([0, 0.6, 2 - 0.1625])
    assert world.data.site("right/base").xpos == pytest.approx([1, 0, 0])
    assert world.data.body("scene/ball").xpos == pytest.approx([0, 2, 3])


def test_a_scene_may_have_any_name_and_encoding(tmp_path):
    (tmp_path / "ball.MJCF").write_text(BALL, "utf-16")
    world = World({"arm": "ur5e"}, tmp_path / "ball.MJCF")
    assert world.data.body("scene/ball").xpos == pytest.approx([0, 2, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("robots: {}", "has 0 robots"),
        ("robot: {a: {profile: ur5e}}", "did you mean robots"),
        ("robots: {a: ur5e}", "robot a: is not a mapping"),
        ("robots: {a: {profile: ur5e, xyz: [0, 0, 0]}}", "robot a, xyz: unknown key; did you mean"),
        ("robots: {a: {profile: ur5e, xyz_m: [0, 600, 0]}}", r"robot a, xyz_m\[1\]"),
        ("robots: {a: {profile: ur5x}}", "cell.yaml, robot a, profile .*ur5x: no such profile"),
        ("robots: {a: {profile: ur5e, rpy_rad: [0, 0, 180]}}", "robot a, rpy_rad: .*not degrees"),
        ("robots:\n- profile: ur5e", "robots: should be a mapping; .*no dashes"),
        ("robots: {a: {profile: ur5e}, b: {profile: ur3e}}", "robot b: stands where a does"),
        ("robots: {a/b: {profile: ur5e}}", "cannot have that name"),
        ("robots: {a: {profile: ur5e}}\nscene: none.xml", "no such scene"),
    ],
)
def test_a_bad_world_file_gets_one_line(tmp_path, text, message):
    (tmp_path / "cell.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_world(tmp_path / "cell.yaml")


def test_many_cycles_in_one_call_stop_exactly_where_single_cycles_do():
    def into_the_table(cycles_per_call):
        box = ControlBox(Twin("ur5e", "table", seed=1), warn=lambda _: None, served=False)
        setpoint_rad, blocks = box.arm.q_rad.copy(), []
        for _ in range(200):
            setpoint_rad[1] += 0.008
            box.servoj(setpoint_rad, 0.01)
            for _ in range(5 // cycles_per_call):
                blocks += run_together([box], cycles_per_call)[0]
        return np.concatenate(blocks), box.stop_cause

    (batched, cause), (single, same_cause) = into_the_table(5), into_the_table(1)
    assert cause is not None
    assert cause == same_cause
    assert np.array_equal(batched, single)
