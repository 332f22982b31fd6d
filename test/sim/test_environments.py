import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from dvidia_core import poses
from dvidia_hw import InputError, Signal
from dvidia_sim import Profile, Twin, load_profile
from dvidia_sim.environments import TaskEnv, load_policy
from dvidia_sim.model.objects import object_pose, place_object
from dvidia_sim.model.specs import pose_of
from dvidia_sim.randomization.causes import Draw, Ensemble
from dvidia_sim.tasks.actions import ActionAdapter
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.policies import policy_named
from dvidia_sim.tasks.task_cell import cell_of

CELL = load_profile()
IDS = {"reach": "dvidia/Reach-v0", "press_fit": "dvidia/PressFit-v0", "place": "dvidia/Place-v0"}
STILL, CLAIMING = np.array([0, 0, 0, 0, 0, 0, -1, -1.0]), np.array([0, 0, 0, 0, 0, 0, -1, 1.0])


def episode_of(task, profile=CELL, **causes):
    cell = cell_of(task, profile)
    return Episode(cell, Draw.nominal(cell.profiles, 0).with_causes(causes))


@pytest.mark.parametrize("task", IDS)
def test_gymnasium_accepts_it_the_careful_policy_does_it_and_a_mere_claim_does_not(task):
    env = gym.make(IDS[task])
    with warnings.catch_warnings(action="error", category=UserWarning):
        check_env(env.unwrapped)
    (seen, _), policy, terminated, total = env.reset(seed=1), load_policy("careful", task), False, 0
    while not terminated:
        seen, reward, terminated, truncated, info = env.step(policy(seen))
        total += reward
        assert not truncated
    assert (info["is_success"], total > 10) == (True, True)
    env.reset(seed=1)
    assert env.step(CLAIMING)[2:] == (True, False, {"is_success": False, "protective_stop": False})


def test_threads_give_what_single_environments_do_across_a_reset():
    own, plain = (
        gym.make_vec(IDS["reach"], 3, vectorization_mode=mode)
        for mode in ("vector_entry_point", "sync")
    )
    actions = np.random.default_rng(0).uniform(-0.3, 0.05, (20, 3, 8))
    results = [[envs.reset(seed=4), *map(envs.step, actions)] for envs in (own, plain)]
    assert any(step[2].any() for step in results[0][1:])
    np.testing.assert_equal(*results)
    own.close()


def test_a_policy_sees_the_sensors_and_the_drawing_but_not_the_truth():
    profile = load_profile(
        position_sensor={"bias": 0.01}, wrench_sensor={"bias": [5, 0, 0, 0, 0, 0]}
    )
    episodes = [episode_of("press_fit", profile, fixture_x_m=x_m) for x_m in (0, 0.005)]
    seen, moved = (episode.observation() for episode in episodes)
    np.testing.assert_equal(seen, moved)
    seats_m = [episode.world.data.site("scene/seat").xpos for episode in episodes]
    assert seats_m[1] - seats_m[0] == pytest.approx([-0.005, 0, 0])  # `base` faces the other way.
    assert seen["joint_position_rad"] - profile.arm.home_rad == pytest.approx([0.01] * 6, abs=1e-4)
    assert seen["tcp_position_m"] == pytest.approx(
        profile.base_T_tcp(seen["joint_position_rad"][None])[0, :3]
    )
    assert seen["wrench"][0] == pytest.approx(5, abs=1.5)


def test_a_delay_is_so_many_periods():
    def angles(steps):
        episode = episode_of("reach", delay_steps=steps)
        for _ in range(30):
            episode.step(np.array([0, 0.2, 0, 0, 0, 0, -1, -1.0]))
        return episode.traces()[0][Signal.POSITION].values[:, 0]

    assert angles(3)[15:] == pytest.approx(angles(0)[:-15], abs=1.5e-4)


def test_causes_keep_to_the_stated_ranges_and_move_their_effects_together():
    ensemble, random = Ensemble(CELL, "causes"), np.random.default_rng(0)
    members = [ensemble.member(ensemble.point(random), 0) for _ in range(150)]

    def factors(section, key):
        values = [getattr(getattr(p, section), key) for p in (CELL, *(m.profile for m in members))]
        return np.divide(values[1:], values[0])

    warm = 1 - 0.0011 * (np.array([m.profile.heat.start_c for m in members]) - 25)
    stiffness, play = factors("stiffness", "k2_nm_rad"), factors("hysteresis", "lost_motion_rad")
    for found, (low, high) in (
        (stiffness, (0.85, 1.15)),
        (play, (0.5, 2)),
        (factors("friction", "coulomb_nm"), (0.75, 1.25)),
        (factors("friction", "stribeck_rad_s"), (0.75, 1.25)),
        (factors("motor", "motor_torque_nm_a") * warm, (0.9, 1.02)),
    ):
        assert (
            low
            <= found.min()
            < low + 0.15 * (high - low)
            < high - 0.15 * (high - low)
            < found.max()
            <= high
        )
    assert np.corrcoef(stiffness[:, 0], play[:, 3])[0, 1] < -0.8
    assert {m.causes["delay_steps"] for m in members} == {1, 2, 3, 4}


LAYOUT = episode_of("reach").layout


@given(st.lists(st.floats(-0.4, 0.4), min_size=6, max_size=6))
def test_the_adapter_moves_the_tcp_by_the_integral_of_its_twist(twist):
    adapter = ActionAdapter(LAYOUT, [home := np.array(CELL.arm.home_rad)])
    for _ in range(40):
        adapter.take(np.array([*twist, -1, -1]), [None])
        q_rad = adapter.advance()[0].setpoint_rad
    before, after = CELL.base_T_tcp(np.array([home, q_rad]))
    assert after[:3] - before[:3] == pytest.approx(0.4 * 0.5 * np.array(twist[:3]), abs=3e-5)
    turned = (poses.rotation_of(after) * poses.rotation_of(before).inv()).as_rotvec()
    assert turned == pytest.approx(0.4 * np.array(twist[3:]), abs=1e-4)


def test_an_object_is_placed_and_seen_in_base():
    twin, base_T_peg = Twin(CELL, "press_fit"), poses.from_rpy((-0.4, 0.2, 0.3), (0.3, -0.5, 1.1))
    place_object(twin, base_T_peg)
    twin.truth()
    found = poses.compose(poses.invert(twin.world_T_base), pose_of(twin.data.body("scene/peg")))
    for pose in (found, object_pose(twin)):
        assert poses.distance_m(pose, base_T_peg) + poses.geodesic_rad(pose, base_T_peg) < 1e-9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": "pressfit"}, "did you mean press_fit"),
        ({"task": "place", "scene": "press_fit"}, "has no body shoe"),
        ({"task": "place", "profile": "ur5e"}, "has no gripper"),
        ({"task": "reach", "ensemble": "fit"}, "no covariance"),
        ({"task": "reach", "ensemble": "cause"}, "did you mean causes"),
    ],
)
def test_bad_environments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        TaskEnv(**arguments).reset()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (
            "def Policy(task):\n    return lambda seen: 1 / 0",
            "line 2: failed with ZeroDivisionError",
        ),
        ("def Policy(task):\n    return lambda seen: [0] * 7", "8 finite numbers"),
        ("def Other(task): pass", "no attribute 'Policy'"),
        ("def Policy(", "is not Python"),
        ("FILES = ['../up.npz']", "not a plain list"),
        ("FILES = ['gone.npz']", "gone.npz: cannot be read"),
    ],
)
def test_a_policys_faults_are_told_as_its_own(tmp_path, source, cause):
    (tmp_path / "p.py").write_text(source)
    with pytest.raises(InputError, match=cause):
        load_policy(str(tmp_path / "p.py"), "reach")({})


def test_a_policys_hash_covers_its_entry_and_its_files(tmp_path):
    (path := tmp_path / "p.py").write_text("FILES = ['w.txt']\nraise SystemExit")
    hashes = set()
    for weights, entry in (("1", "A"), ("2", "A"), ("2", "B")):
        (tmp_path / "w.txt").write_text(weights)
        hashes.add(policy_named(f"{path}:{entry}").sha256)
    assert len(hashes) == 3


def test_an_arm_of_another_size_gets_spaces_of_its_own_size():
    values = load_profile("so101").model_dump()  # Its jaw is left out.
    for name, section in values.items():
        if isinstance(section, dict) and name not in ("origins", "wrench_sensor"):
            section |= {
                k: v[:5] for k, v in section.items() if isinstance(v, tuple) and len(v) == 6
            }
    env = TaskEnv("reach", Profile.model_validate(values))
    env.reset(seed=0)
    observation = env.step(np.array([0.1, 0, 0, 0, 0, 0, -1, -1]))[0]
    assert observation["joint_position_rad"].shape == (5,)
    assert observation in env.observation_space
