"""What a sweep draws must reach the plant, and what the plant does must reach the report."""

import json

import mujoco
import numpy as np
import pytest

from dvidia_core.io.atomic import locked
from dvidia_hw import InputError
from dvidia_sim import Mode
from dvidia_sim.environments import ThreadedEnvs, load_policy
from dvidia_sim.randomization.causes import CellEnsemble, Draw
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.task_cell import cell_of

RAM = """
import numpy as np

def Policy(task):
    return lambda observation: np.array([0, 0, -1, 0, 0, 0, 1, -1.0])
"""


def test_a_folder_that_is_being_written_is_locked(dvidia, tmp_path):
    sweep = ("sweep", "hasty", "--task", "reach", "--profile", "ur5e", "--trials", 2, "--out", "s")
    with locked(tmp_path / "s"):
        code, _, errors = dvidia(*sweep)
        assert code == 2
        assert "being written by another run" in errors
        assert not [*(tmp_path / "s").iterdir()]
    assert dvidia(*sweep)[0] == 0


def test_every_trial_that_crashes_sets_off_the_force_guard(dvidia, tmp_path):
    (tmp_path / "ram.py").write_text(RAM)
    assert dvidia("sweep", "ram.py", "--trials", 6, "--out", "s")[0] == 0
    paths = [*(tmp_path / "s/trials").glob("0*.json")]
    assert len(paths) == 6
    for path in paths:
        trial = json.loads(path.read_text())
        assert trial["force_n"] > 250
        assert "hard_push" in trial["guards"]


@pytest.mark.parametrize("holder", ["{}", "<body>{}</body>"])
def test_a_seat_outside_its_fixture_moves_with_it(tmp_path, holder):
    seat = holder.format('<site name="seat" pos="0.5 0 0.1"/>')
    (tmp_path / "scene.xml").write_text(f"""<mujoco><worldbody>
        <geom name="wall" type="box" size="0.02 0.02 0.02" pos="0.5 0.1 0"/>{seat}
        <body name="peg" pos="1 0 0"><freejoint/><geom size="0.01"/><site name="peg_tip"/></body>
    </worldbody></mujoco>""")
    cell = cell_of("press_fit", scene=tmp_path / "scene.xml")
    twin = Episode(cell, Draw.nominal(cell.profiles, 0, {"fixture_x_m": 0.003})).world
    mujoco.mj_kinematics(twin.model, twin.data)
    assert twin.data.site("scene/seat").xpos[0] == pytest.approx(0.497)
    assert twin.data.geom("scene/wall").xpos[0] == pytest.approx(0.497)


def test_the_controller_is_not_told_the_drawn_friction(ur5e):
    cell, feedforward_a, current_a = cell_of("reach", ur5e), [], []
    for seed in range(2):
        draw, _ = CellEnsemble.of(cell.profiles, "causes").draw(np.random.default_rng(seed))
        world = Episode(cell, draw).world
        readings = world.step({"": np.tile([0.3, 0, 0, 0, 0, 0], (600, 1))}, Mode.VELOCITY)[""]
        feedforward_a.append(readings["target_current_a"][-200:, 0].mean())
        current_a.append(readings["current_a"][-200:, 0].mean())
    assert feedforward_a[0] == pytest.approx(feedforward_a[1], rel=1e-3)
    assert current_a[0] != pytest.approx(current_a[1], rel=0.02)


def test_a_reset_mask_leaves_the_other_environments_alone():
    envs = ThreadedEnvs(2, task="reach", profile="ur5e")
    envs.reset(seed=0)
    stepped, *_ = envs.step(np.tile([0.5, 0, 0, 0, 0, 0, -1, -1], (2, 1)))
    after, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert after["time_s"].ravel().tolist() == [0, stepped["time_s"].ravel()[1]]
    assert stepped["time_s"].all()
    envs.close()


def test_each_policy_imports_its_own_files(tmp_path):
    for speed in (0.1, 0.2):
        (folder := tmp_path / str(speed) / "nets").mkdir(parents=True)
        (folder / "small.py").write_text("from .gains import SPEED\nimport helper")
        (folder / "gains.py").write_text(f"SPEED = {speed}")
        (folder.parent / "helper.py").write_text("import numpy as np\nfull = np.full")
        (path := folder.parent / "policy.py").write_text(
            'FILES = ["helper.py", "nets/small.py", "nets/gains.py"]\n'
            "import nets.small\n"
            "def Policy(task):\n"
            "    from helper import full\n"
            "    return lambda _: full(8, nets.small.SPEED)"
        )
        assert load_policy(str(path), "reach")({})[0] == speed
    assert not [*tmp_path.rglob("__pycache__")]

    (folder / "gains.py").write_text("\n1 / 0")
    with pytest.raises(InputError, match=r"gains\.py, line 2: failed with ZeroDivisionError"):
        load_policy(str(path), "reach")
