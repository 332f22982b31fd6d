"""What the LeRobot plugins are made of. test/plugins runs LeRobot itself."""

import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from virtual import running_box

from dvidia_hw import InputError
from dvidia_hw.ur import marks
from dvidia_sim import load_profile, set_inputs
from dvidia_skills.datasets.reader import read_columns
from dvidia_skills.datasets.sidecar import read_sidecar
from dvidia_skills.drills.denials import list_denials
from dvidia_skills.follower.environment import DatasetEnv
from dvidia_skills.follower.follower import Follower, FollowerSettings
from dvidia_skills.follower.link import StoppedError

EXAMPLE = Path(__file__).parents[2] / "examples/button"
BUTTON, PROFILE = str(EXAMPLE / "task.py"), load_profile()
STILL = {"delta_x": 0, "delta_y": 0, "delta_z": 0, "gripper": 1}


@contextmanager
def connected(**settings):
    (follower := Follower(FollowerSettings(**settings))).connect()
    try:
        yield follower
    finally:
        follower.disconnect()


def state_of(follower):
    observation = follower.observation()
    return np.array([observation[name] for name in follower.state_names])


def tcp_m(follower):
    return PROFILE.base_T_tcp(state_of(follower)[None, :6])[0, :3] * (-1, -1, 1)  # in the world


@pytest.mark.parametrize("action", [None, "joint"])
def test_replaying_an_episode_on_the_twin_repeats_it(dvidia, tmp_path, action):
    words = ("--episodes", 1, "--ensemble", "none", *(["--action", action] if action else []))
    dvidia("collect", "teacher", "--task", BUTTON, *words, "--out", "d")
    sidecar = read_sidecar(tmp_path / "d")
    states, actions = read_columns(tmp_path / "d", 0, ["observation.state", "action"])
    with connected(task=BUTTON, action=action, seed=sidecar.episodes[0].seed) as follower:
        assert follower.state_names == sidecar.interface.states
        for state, row in zip(states, actions, strict=True):
            assert state_of(follower) == pytest.approx(state, abs=0.02 if action else 1e-4)
            follower.act(dict(zip(sidecar.interface.actions, row, strict=True)))
        assert follower._episode.is_success()


def test_the_environment_has_the_features_of_a_dataset(dvidia, tmp_path):
    words = ("--task", "place-v1", "--episodes", 1, "--no-video", "--action", "joint")
    dvidia("collect", "teacher", *words, "--out", "d")
    features = ["observation.state", "observation.environment_state", "action"]
    states, others, actions = read_columns(tmp_path / "d", 0, features)
    env = DatasetEnv(task="place-v1", action="joint", cameras=["front"])
    seen, _ = env.reset(seed=0)
    assert seen in env.observation_space
    assert seen["environment_state"] == pytest.approx(others[0], abs=0.8)
    for action in actions[:6]:
        seen, *_ = env.step(action)
    assert seen["agent_pos"] == pytest.approx(states[6], abs=0.02)


@pytest.mark.parametrize("action", ["twist", "joint"])
def test_a_device_moves_the_tcp_and_the_grip_stays(action):
    with connected(action=action, fps=10) as follower:
        start_m = tcp_m(follower)
        follower.act(STILL | {"gripper": 0})
        for device in [STILL | {"delta_y": -1}] * 5 + [STILL] * 5:
            sent = follower.act(device)
        assert tcp_m(follower) - start_m == pytest.approx([0, -0.05, 0], abs=0.004)
        assert (sent["grip"], state_of(follower)[6] > 0.75) == (1, True)


def test_what_is_returned_is_what_was_sent():
    with connected(action="joint", fps=10, speed=0.25) as follower:
        wanted = np.r_[PROFILE.arm.home_rad, 5] + [1, 0.5, 0, 0, 0, 0, 0]
        sent = follower.act(dict(zip(follower.action_names, wanted, strict=True)))
        moved = np.array([*sent.values()]) - np.r_[PROFILE.arm.home_rad, 0]
        assert moved == pytest.approx([0.05, 0.025, 0, 0, 0, 0, 1], abs=1e-3)
        with pytest.raises(InputError, match=r"has vx, and the robot takes shoulder_pan"):
            follower.act({"vx": 0})
        with pytest.raises(ValueError, match="finite"):
            follower.act(STILL | {"delta_x": np.nan})


@pytest.mark.parametrize("action", ["twist", "delta_pose", "joint"])
def test_no_kind_of_action_gets_past_the_speed(action):
    with connected(action=action, fps=50, speed=0.25) as follower:
        wanted = np.r_[
            np.add(PROFILE.arm.home_rad, np.eye(6)[0]) if action == "joint" else np.eye(6)[1], 0
        ]
        path = []
        for _ in range(30):
            follower.act(dict(zip(follower.action_names, wanted, strict=True)))
            path.append([tcp_m(follower)[1], state_of(follower)[0]])
    tcp_m_s, pan_rad_s = np.subtract(path[-1], path[-11]) / 0.2
    assert 0.1 < pan_rad_s < 0.51
    assert action == "joint" or tcp_m_s < 0.13


def driven(follower, action, duration_s):
    """Send an action at 30 Hz. The twin needs no waiting."""
    for _ in range(round(30 * duration_s)):
        follower.act(action)
        time.sleep(1 / 30 if follower._settings.host else 0)


def test_a_guard_stops_the_twin():
    with connected(scene="table") as follower:
        with pytest.raises(StoppedError, match=r"hard_push|protective"):
            driven(follower, STILL | {"delta_z": -1}, 5)
        with pytest.raises(StoppedError):
            follower.act(STILL)


@pytest.fixture
def guards(tmp_path):
    """A test machine's pauses would pass for a silent robot."""
    text = "stale_s: 2\nguards: {person: {kind: digital_input, pin: 0, when: high}}"
    (tmp_path / "guards.yaml").write_text(text)
    return str(tmp_path / "guards.yaml")


def test_the_box_follows_until_the_actions_end_or_a_guard_or_the_scene_stops_it(guards, tmp_path):
    shelf = '<geom name="shelf" type="box" pos="0.5 0 0.2" size="0.1 0.3 0.02"/>'
    (scene := tmp_path / "cell.xml").write_text(f"<mujoco><worldbody>{shelf}</worldbody></mujoco>")
    with running_box() as box:
        settings = {"host": box.host, "guards": guards, "scene": str(scene)}
        settings["denied"] = str(tmp_path / "denied")
        with pytest.raises(InputError, match="mm from where ur3e has it"):
            Follower(FollowerSettings(**settings, profile="ur3e")).connect()
        with connected(**settings) as follower:
            start_m = tcp_m(follower)
            driven(follower, STILL | {"delta_y": 1, "gripper": 0}, 0.6)
            time.sleep(0.8)
            rest_m = tcp_m(follower)
            assert rest_m - start_m == pytest.approx([0, 0.06, 0], abs=0.025)
            assert state_of(follower)[6] > 0.6
            set_inputs(box.host, digital={0: True})
            with pytest.raises(StoppedError, match="person"):
                driven(follower, STILL, 2)
        with pytest.raises(StoppedError, match="person"), connected(**settings):
            pass
        set_inputs(box.host, digital={0: False})
        with connected(**settings) as follower:
            assert tcp_m(follower) == pytest.approx(rest_m, abs=5e-4)
            with pytest.raises(StoppedError, match="would have hit shelf"):
                driven(follower, STILL | {"delta_z": -1}, 5)
        with connected(**settings | {"scene": None}) as follower:
            assert tcp_m(follower)[2] == pytest.approx(0.225, abs=0.015)
            assert state_of(follower)[6] > 0.6  # It has not let go.
    assert [each.guard for each in list_denials(tmp_path / "denied")].count("person") == 2


def test_a_robot_without_our_mark_needs_the_flag_and_a_scene(guards, monkeypatch, tmp_path):
    (watching := tmp_path / "w.yaml").write_text("guards: {a: {kind: safety_mode, stop: false}}")
    monkeypatch.setattr(marks, "REGISTER_VALUE", 0)
    scene = str(EXAMPLE / "scene.xml")
    with running_box() as box:
        for settings, remedy in (
            ({"scene": scene}, "hardware=true"),
            ({"hardware": True}, "give your cell"),
            ({"hardware": True, "task": BUTTON}, "give your cell"),
            ({"hardware": True, "scene": scene, "guards": str(watching)}, "a guard that stops"),
            ({"hardware": True, "scene": "table"}, "give your cell"),
        ):
            with pytest.raises(InputError, match=remedy), connected(host=box.host, **settings):
                pass
        assert "rtde_control" not in box.log()
        with connected(host=box.host, hardware=True, scene=scene, guards=guards) as follower:
            assert follower.act(dict.fromkeys(follower.action_names, 0) | {"vz": 1})["vz"] == 0.25
            assert not follower.is_synthetic()
        assert "rtde_control" in box.log()
