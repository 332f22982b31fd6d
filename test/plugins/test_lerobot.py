"""LeRobot's own loader and commands. They need LeRobot and both plugins on the PATH."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

RECORD = shutil.which("lerobot-record")
BUTTON = Path(__file__).parents[2] / "examples/button/task.py"
pytestmark = pytest.mark.skipif(not RECORD, reason="LeRobot is not on the PATH")


@pytest.fixture
def lerobot(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))

    def run(program, *words, before=()):
        command = [*before, Path(RECORD).with_name(program), *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    return run


def column(folder, name):
    return np.array(pq.read_table(folder / "data")[name].to_pylist())


def test_its_loader_opens_our_dataset(dvidia, lerobot, tmp_path):
    dvidia("collect", "teacher", "--task", "place-v1", "--episodes", 2, "--out", "d")
    program = """if True:
        import json
        from lerobot.datasets.lerobot_dataset import LeRobotDataset
        chunk = {"action": [0, 0.1]}
        data = LeRobotDataset("lab/d", root="d", delta_timestamps=chunk, video_backend="pyav")
        last = data[len(data) - 2]
        image, episode = last["observation.images.front"], int(last["episode_index"])
        print(json.dumps([last["action"].tolist(), [*image.shape], episode, last["task"]]))
    """
    actions, shape, episode, task = json.loads(lerobot("python", "-c", program).splitlines()[-1])
    assert actions == pytest.approx(column(tmp_path / "d", "action")[-2:])
    assert (shape, episode, task[:12]) == ([3, 96, 96], 1, "Put the shoe")


def spy(name):
    """Return a program that runs a LeRobot script, and says what the twin was like at its end."""
    return f"""if True:
        from dvidia_skills.follower.follower import Follower
        disconnect = Follower.disconnect
        def saying(self):
            if self.is_connected:
                episode = self._episode
                print("END", [int(episode.is_success()), *episode.samples[0].q_rad.tolist()])
            disconnect(self)
        Follower.disconnect = saying
        from lerobot.scripts.{name} import main
        main()
    """


def replayed(lerobot, *robot):
    words = ("--robot.type=dvidia", "--dataset.repo_id=lab/d", "--dataset.root=d", *robot)
    said = lerobot(
        "python", "-c", spy("lerobot_replay"), *words, "--dataset.episode=0", "--play_sounds=false"
    )
    return json.loads(said.rpartition("END ")[2].splitlines()[0])


def test_its_replay_repeats_our_episode(dvidia, lerobot, tmp_path):
    dvidia("collect", "teacher", "--task", BUTTON, "--episodes", 1, "--out", "d")
    seed = json.loads((tmp_path / "d/meta/dvidia.json").read_text())["episodes"][0]["seed"]
    assert replayed(lerobot, f"--robot.task={BUTTON}", f"--robot.seed={seed}")[0] == 1


@pytest.mark.skipif(not shutil.which("xdotool"), reason="xdotool is not installed")
def test_its_record_takes_its_keyboard_to_the_twin_and_its_replay_repeats_that(lerobot, tmp_path):
    robot = ("--robot.task=place-v1", "--robot.action=joint")
    typing = 'while xdotool keydown Down sleep 0.2 keyup Down sleep 0.3; do :; done & exec "$@"'
    lerobot(
        "lerobot-record",
        *("--robot.type=dvidia", *robot, "--teleop.type=keyboard_ee", "--play_sounds=false"),
        *("--dataset.repo_id=lab/d", "--dataset.root=d", "--dataset.single_task=Move."),
        *("--dataset.fps=10", "--dataset.num_episodes=1", "--dataset.episode_time_s=3"),
        "--dataset.push_to_hub=false",
        # X would restart whenever xdotool leaves, and turn the next one away.
        before=("xvfb-run", "-a", "-s", "-screen 0 640x480x24 -noreset", "sh", "-c", typing, "-"),
    )
    info = json.loads((tmp_path / "d/meta/info.json").read_text())
    assert info["robot_type"] == "dvidia_synthetic"
    assert info["features"]["observation.images.front"]["shape"] == [96, 96, 3]
    states = column(tmp_path / "d", "observation.state")
    assert states[-1, 0] - states[0, 0] > 0.05
    assert replayed(lerobot, *robot)[1:] == pytest.approx(states[-1, :6], abs=0.025)


def test_it_makes_our_environment(lerobot):
    program = """if True:
        import numpy as np
        from lerobot.envs import make_env, make_env_config
        from lerobot.utils.import_utils import register_third_party_plugins
        register_third_party_plugins()
        env = make_env(make_env_config("dvidia", task="place-v1", cameras=["front"]))["place-v1"][0]
        before, _ = env.reset(seed=[0])
        for _ in range(3):
            after, *_ = env.step(np.float32([[0, 0.2, 0, 0, -1]]))
        moved_rad = after["observation.state"] - before["observation.state"]
        print(sorted(after), moved_rad[0, 0] > 0.02)
    """
    features = ["observation.environment_state", "observation.images.front", "observation.state"]
    assert lerobot("python", "-c", program).splitlines()[-1] == f"{features} True"
