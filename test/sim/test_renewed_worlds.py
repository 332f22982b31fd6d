"""A reset that rewrites its world gives what one that builds a new world does."""

import mujoco
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from dvidia_hw import InputError
from dvidia_sim import Twin, load_profile
from dvidia_sim.environments import TaskEnv
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.pristine import KERNEL_SECTIONS, has_same_model
from dvidia_sim.profile.loader import changed


def saved(model):
    mujoco.mj_saveModel(model, buffer=(data := np.empty(mujoco.mj_sizeModel(model), np.uint8)))
    return data.tobytes()


def rollout(env, seed, steps=40):
    observation, _ = env.reset(seed=seed)
    action = np.linspace(-0.3, 0.3, env.action_space.shape[0])[::-1]
    seen = [observation, *(env.step(action)[0] for _ in range(steps))]
    return np.array([np.concatenate([*each.values()], axis=None) for each in seen])


@pytest.mark.parametrize("task", ["press_fit", "reach-v1"])
def test_nothing_of_the_episode_before_is_left(task):
    used, new = (TaskEnv(task, observation="dict") for _ in range(2))
    rollout(used, seed=1)
    world = used.world
    world.model.body_mass[2:] *= 3
    world.model.opt.gravity[2], world.model.opt.impratio = -1.0, 3.0
    world.model.stat.meaninertia, world.model.vis.map.znear = 9.0, 0.5
    world.robots[""].lock_links(True)
    world.robots[""].push([5, 0, 0, 0, 0, 0])
    new._worlds._pristine = None  # So it must build its next world.
    built = new.world
    np.testing.assert_array_equal(rollout(used, seed=2), rollout(new, seed=2))
    assert used.world is world
    assert new.world is not built
    assert saved(used.world.model) == saved(new.world.model)


def test_a_refused_reset_leaves_the_episode_and_a_failed_one_ends_it(monkeypatch):
    env = TaskEnv("reach-v1", observation="dict")
    rollout(env, seed=1, steps=3)
    time_s = env.world.time_s
    with pytest.raises(ValueError, match="6 finite numbers"):
        env.reset(options={"q_rad": [0, 1]})
    assert env.world.time_s == time_s
    with monkeypatch.context() as patched:
        patched.setattr(type(env.task), "reset", lambda *_: 1 / 0)
        with pytest.raises(InputError, match="ZeroDivisionError"):
            env.reset()
    with pytest.raises(ResetNeeded):
        env.step(env.action_space.sample())


def test_a_scene_that_is_varied_or_measured_gets_a_new_world():
    env = TaskEnv("press_fit-v1")
    first = env.world
    env.reset(seed=0)
    assert env.world is not first


def test_the_model_reads_none_of_the_sections_that_a_reset_rewrites():
    profile = load_profile()
    without = profile.model_copy(update=dict.fromkeys(KERNEL_SECTIONS))
    assert saved(plant_spec(without).compile()) == saved(plant_spec(profile).compile())
    heavier = changed(profile, payload={"mass_kg": 1})
    assert not has_same_model(profile, heavier)
    assert saved(Twin(heavier).model) != saved(Twin(profile).model)
