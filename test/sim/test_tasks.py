"""Tasks of one's own, and the -v1 environments."""

import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.spatial.transform import Rotation

from dvidia_hw import InputError
from dvidia_sim import PoseSensor, Task, load_profile
from dvidia_sim.environments import TaskEnv
from dvidia_sim.tasks.bundled.place import MARGIN_M, SHOES, Shoe
from dvidia_sim.tasks.pose_sensor import PoseTracker

CELLS = Path(__file__).parents[1] / "cells"
BUTTON = Path(__file__).parents[2] / "examples/button/task.py"
EXACT = PoseSensor(noise_m=0, noise_rad=0, bias_m=0, bias_rad=0, dropout_share=0)


class Endless(Task):
    profile = "ur5e"

    def is_success(self, state):
        return False


def finished(env, act):
    """Return the last step's observation and info, and the episode's reward."""
    total, ended = 0.0, False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(act())
        total, ended = total + reward, terminated or truncated
    return observation, info, total


@pytest.mark.parametrize("name", ["Reach", "PressFit", "Place"])
def test_success_ends_an_episode_and_replaying_it_elsewhere_fails(name):
    env = gym.make(f"dvidia/{name}-v1").unwrapped
    env.reset(seed=0)
    teacher, actions = env.policy("teacher"), []
    _, info, total = finished(env, lambda: actions.append(teacher()) or actions[-1])
    assert info["is_success"]
    assert total > 10
    env.reset(seed=1)
    replay = iter(actions)
    assert not finished(env, lambda: next(replay, actions[-1] * 0))[1]["is_success"]


def test_gymnasium_and_stable_baselines_take_them_with_no_warning():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env as check_for_baselines

    with warnings.catch_warnings(action="error", category=UserWarning):
        check_env(gym.make("dvidia/Reach-v1").unwrapped, skip_render_check=True)
        for policy, env in (
            ("MlpPolicy", gym.make("dvidia/Reach-v1", action="joint")),
            ("MultiInputPolicy", gym.make("dvidia/Place-v1", cameras=["front"])),
        ):
            check_for_baselines(env)
            PPO(policy, env, n_steps=8, batch_size=8, n_epochs=1).learn(8)


def test_a_flat_observation_is_the_dict_in_order_and_has_no_clock():
    flat, named = (TaskEnv("place-v1", observation=form) for form in ("flat", "dict"))
    vector, by_name = flat.reset(seed=3)[0], named.reset(seed=3)[0]
    assert vector.dtype == np.float32
    assert "time_s" not in by_name
    np.testing.assert_array_equal(vector, np.hstack([by_name[n] for n in flat.observation_names]))


def test_pictures_and_images_show_where_the_objects_are():
    env = TaskEnv("place-v1", cameras=["front"], render_mode="rgb_array")
    columns = []
    for y_m in (0.05, 0.2):
        seen, _ = env.reset(seed=0, options={"object_poses": {"shoe": [0.6, y_m, 0, 0, 0, 0, 1]}})
        assert seen["shoe_position_m"] == pytest.approx([0.6, y_m, 0], abs=0.006)
        red, _, blue = np.moveaxis(seen["front_image"].astype(int), 2, 0)
        columns.append(np.nonzero((blue > 2 * red + 20)[40:])[1].mean())
    assert columns[1] - columns[0] == pytest.approx(100 * 0.15 / 0.6, abs=5)  # f · y / distance
    picture = env.render()
    assert picture.shape == (480, 640, 3)
    assert picture.std() > 20
    env.close()


@pytest.mark.parametrize("rate_hz", [10, 30, 100])
def test_a_twist_moves_the_tcp_alike_at_any_rate(rate_hz):
    env = TaskEnv(Endless, ensemble="none", rate_hz=rate_hz, observation="dict")
    before, _ = env.reset(seed=0)
    for action in [[0.2, -0.1, 0, 0, 0, 0.3]] * (rate_hz // 2) + [[0] * 6] * (rate_hz // 2):
        after, *_ = env.step(action)
    assert env.world.time_s == pytest.approx(1.01, abs=1e-6)
    way_m = after["tcp_position_m"] - before["tcp_position_m"]
    assert way_m == pytest.approx([0.05, -0.025, 0], abs=3e-4)
    start, end = (Rotation.from_matrix(o["tcp_rotation"].reshape(3, 3)) for o in (before, after))
    assert (end * start.inv()).as_rotvec() == pytest.approx([0, 0, 0.15], abs=1e-3)


def test_a_delta_pose_is_from_the_measured_tcp():
    env = TaskEnv(Endless, ensemble="none", action="delta_pose", rate_hz=2, observation="dict")
    before, _ = env.reset(seed=0)
    moving, *_ = env.step([0.4, 0, -0.2, 0, 0, 0])
    for _ in range(2):
        after, *_ = env.step([0] * 6)
    way_m = moving["tcp_position_m"] - before["tcp_position_m"]
    assert way_m == pytest.approx([0.02, 0, -0.01], abs=0.003)  # The arm lags.
    assert after["tcp_position_m"] == pytest.approx(moving["tcp_position_m"], abs=3e-4)


def test_a_joint_action_spans_the_limits_and_a_reset_takes_the_angles():
    env = TaskEnv(Endless, ensemble="none", action="joint", observation="dict")
    start_rad = np.add(load_profile().arm.home_rad, 0.1)
    seen, _ = env.reset(seed=0, options={"q_rad": start_rad})
    assert seen["joint_position_rad"] == pytest.approx(start_rad, abs=2e-4)
    for share in [*np.linspace(0, 1, 10), *[1] * 6]:
        seen, *_ = env.step((start_rad + 0.1 * share) / (np.pi * np.array([2, 2, 1, 2, 2, 2])))
    assert seen["joint_position_rad"] == pytest.approx(start_rad + 0.1, abs=5e-4)
    assert env.action_names[0] == "shoulder_pan_joint.pos"


def test_two_arms_and_a_hand_act_in_the_worlds_frame():
    env = TaskEnv(f"{CELLS}/meeting.py", observation="dict")
    assert env.action_names == [
        *("left/vx", "left/vy", "left/vz", "left/servo", "left/motor"),
        *("right/vx", "right/vy", "right/vz", "right/grip"),
    ]
    before, _ = env.reset(seed=0)
    after, info, _ = finished(env, env.policy("teacher"))
    assert info["is_success"]
    assert after["left/hand_position_rad"][0] > before["left/hand_position_rad"][0] + 0.001
    for name in ("left", "right"):
        true_m = env.world.data.site(f"{name}/tcp").xpos
        assert after[f"{name}/tcp_position_m"] == pytest.approx(true_m, abs=0.003)


def test_a_scene_and_a_reset_share_no_random_numbers():
    class Drawing(Endless):
        scene = "table"

        def vary_scene(self, scene, random, group):
            drawn.append(random.random())

        def reset(self, state, random):
            drawn.append(random.random())

    drawn = []
    env = TaskEnv(Drawing)
    drawn.clear()
    for group in SHOES:
        env.reset(seed=0, options={"group": group})
    assert len({*drawn}) == 6


def test_no_shoe_is_in_two_groups_and_each_is_as_drawn():
    assert len({*SHOES["training"], *SHOES["development"], *SHOES["confirmation"]}) == 120
    env = TaskEnv("place-v1", ensemble="none")
    for group, numbers in SHOES.items():
        drawn = env.reset(seed=5, options={"group": group})[1]["causes"]
        shoe = Shoe.numbered(number := int(env.task.source_group.removeprefix("shoe_")))
        assert number in numbers
        model = env.world.model
        assert model.body("scene/shoe").mass == pytest.approx([shoe.mass_kg])
        assert 2 * model.geom("scene/sole").size[0] == pytest.approx(drawn["shoe_length_m"])
        assert model.geom("scene/sole").friction[0] == pytest.approx(shoe.friction)


@pytest.mark.parametrize(
    ("aside_m", "yaw_rad", "is_inside"),
    [(MARGIN_M - 0.002, 0, True), (MARGIN_M + 0.002, 0, False), (0, 0.15, False)],
)
def test_a_shoe_succeeds_only_inside_its_slot_and_at_rest(aside_m, yaw_rad, is_inside):
    env = TaskEnv("place-v1", ensemble="none")
    turned = Rotation.from_euler("z", yaw_rad).as_quat()
    poses = {"slot": [0.5, -0.2, 0, 0, 0, 0, 1], "shoe": [0.5, aside_m - 0.2, 0.1, *turned]}
    env.reset(seed=0, options={"object_poses": poses})
    results = [env.step([0, 0, 0, 0, -1])[4]["is_success"] for _ in range(8)]
    assert not any(results[:3])  # It falls for 0.14 s, and must then rest for 0.2 s.
    assert any(results) == is_inside


def test_a_held_shoe_is_no_success():
    env = TaskEnv("place-v1", ensemble="none", observation="dict")
    env.reset(seed=0)
    teacher, has_gripped = env.policy("teacher"), False

    def never_letting_go():
        nonlocal has_gripped
        action = teacher()
        if has_gripped and action[-1] < 0:
            return [0, 0, -0.002, 0, 1]
        has_gripped |= action[-1] > 0
        return action

    seen, info, _ = finished(env, never_letting_go)
    assert np.linalg.norm(seen["shoe_to_slot_m"]) < 0.012
    assert not info["is_success"]


def tracked(sensor, pose_at, seed=0, duration_s=20.0):
    times_s, now = np.arange(0, duration_s, 0.01), [0.0]
    tracker = PoseTracker(sensor, lambda: np.array([pose_at(now[0])]), np.random.default_rng(seed))
    readings = []
    for now[0] in times_s:
        tracker.update(now[0])
        readings.append(tracker.world_T_objects[0])
    return times_s, np.array(readings)


def test_the_pose_sensor_is_late_slow_and_lossy_as_stated():
    sensor = EXACT.model_copy(update={"rate_hz": 20, "delay_s": 0.1, "dropout_share": 0.25})
    times_s, readings = tracked(sensor, lambda time_s: [time_s, 0, 0, 0, 0, 0, 1])
    assert (times_s - readings[:, 0])[20:].min() == pytest.approx(0.1)
    assert len(np.unique(readings[:, 0])) == pytest.approx(0.75 * 20 * 20, abs=25)


def test_the_pose_sensors_noise_and_bias_have_their_sizes():
    still = np.eye(7)[6]
    noisy = EXACT.model_copy(update={"noise_m": 0.002, "noise_rad": 0.01})
    readings = tracked(noisy, lambda _: still)[1]
    assert readings[:, :3].std() == pytest.approx(0.002, rel=0.06)
    assert Rotation.from_quat(readings[:, 3:]).as_rotvec().std() == pytest.approx(0.01, rel=0.06)
    biased = EXACT.model_copy(update={"bias_m": 0.003})
    episodes = np.array([tracked(biased, lambda _: still, n, 0.2)[1][:, :3] for n in range(150)])
    assert np.ptp(episodes, axis=1).max() == 0
    assert episodes.std() == pytest.approx(0.003, rel=0.1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('("station",)', '("statoin",)', "no body statoin.*did you mean station"),
        ('("station",)', '"station"', "objects"),
        ("0.3, 10", "0.3, 500", "rate_hz"),
        ('"x", "y", "z"', '"x", "q"', "axes"),
        ('"scene.xml"', '"gone.xml"', "gone.xml"),
        ("def is_success", "def is_done", "define is_success in the task"),
        ("(Task)", "", "has no task"),
        ("random.uniform(400, 1200)", "1 / 0", r"task.py, line \d+: failed with ZeroDivision"),
        ('"scene/travel"', '"travel"', r"task.py, line \d+: failed with KeyError"),
        ('return {"tcp_to_aim_m":', 'return None and {"tcp_to_aim_m":', "observe must return"),
        ('aim_m - sensed["tcp_position_m"]}', '"near"}', "observe must return"),
        ('aim_m - sensed["tcp_position_m"]}', "np.nan}", "not finite"),
        ("duration_s, hold", "duration, hold", "write duration_s"),
        ("axes, objects =", "claims = True\n    axes, objects =", "sets claims"),
        (".qpos[0] >", ".qpos[[0, 0]] >", "failed with ValueError"),
        ("def teacher", "def pupil", "has no teacher"),
    ],
)
def test_a_tasks_faults_are_named(tmp_path, old, new, cause):
    assert old in BUTTON.read_text()
    (tmp_path / "task.py").write_text(BUTTON.read_text().replace(old, new))
    (tmp_path / "scene.xml").write_text(BUTTON.with_name("scene.xml").read_text())

    def first_step():
        env = TaskEnv(tmp_path / "task.py")
        env.reset(seed=0)
        env.step(env.policy("teacher")())

    with pytest.raises(InputError, match=cause):
        first_step()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"cameras": ["frnt"]}, "did you mean front"),
        ({"cameras": ["front"], "observation": "flat"}, "observation='flat'"),
        ({"action": "torque"}, "action"),
        ({"group": "test"}, "group='test'"),
        ({"task": "place", "rate_hz": 10}, "use the task's -v1 version"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        TaskEnv(**{"task": "place-v1"} | arguments)


@pytest.mark.parametrize("action", ["twist", "joint"])
def test_reversing_at_full_speed_is_no_protective_stop(action):
    env = TaskEnv(Endless, ensemble="none", action=action, rate_hz=10)
    env.reset(seed=0)
    for sign in (1, -1, -1, 1) * 3:
        assert not env.step(np.full(6, sign))[4]["protective_stop"]
