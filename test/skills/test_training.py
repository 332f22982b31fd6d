import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from dvidia_hw import InputError
from dvidia_sim.randomization.causes import CellEnsemble
from dvidia_sim.tasks.task_cell import cell_of
from dvidia_skills import load_trained
from dvidia_skills.datasets.collector import Collection
from dvidia_skills.datasets.writer import DatasetWriter
from dvidia_skills.training import trainer
from dvidia_skills.training.examples import Examples
from dvidia_skills.training.folder import Settings, train
from dvidia_skills.training.network import Architecture, forward, shrunk
from dvidia_skills.training.policy import TrainedPolicy

BUTTON = Path(__file__).parents[2] / "examples/button/task.py"


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Two episodes of each group, and a failed one for training."""
    folder, (cell, teacher) = tmp_path_factory.mktemp("d"), cell_of(BUTTON).with_policy("teacher")
    writer = None
    for number, group in enumerate([*["training", "development", "confirmation"] * 2, "training"]):
        own = Collection(
            cell=cell, ensemble=CellEnsemble.of(cell.profiles, None), source="", group=group
        )
        writer = writer or DatasetWriter(folder, own.interface())
        episode = own.record(number, lambda each: teacher.start(each.task, each.layout))
        if number == 6:
            episode = episode._replace(origin=episode.origin.model_copy(update={"ending": "stuck"}))
        writer.add(episode)
    writer.close()
    return folder


def weights_of(folder):
    return (folder / "weights.safetensors").read_bytes()


def test_a_seed_gives_the_same_weights_however_it_is_interrupted(dataset, tmp_path, monkeypatch):
    def interrupt(step, _):
        if step == 7:
            raise KeyboardInterrupt

    settings, steps = Settings(steps=12), []
    train(dataset, tmp_path / "whole", settings)
    train(dataset, tmp_path / "other", settings._replace(seed=1))
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
        with pytest.raises(KeyboardInterrupt):
            train(dataset, tmp_path / "parts", settings, progress=interrupt)
    train(dataset, tmp_path / "parts", settings, progress=lambda step, _: steps.append(step))
    assert steps == [8, 9, 10, 11, 12]
    assert weights_of(tmp_path / "whole") == weights_of(tmp_path / "parts")
    assert weights_of(tmp_path / "whole") != weights_of(tmp_path / "other")
    with pytest.raises(InputError, match="holds a training with other seed"):
        train(dataset, tmp_path / "other", settings)


def test_only_successes_of_the_training_group_are_learned_from(dataset, tmp_path):
    whole = train(dataset, tmp_path / "whole", Settings(steps=2))
    assert (whole["training"]["episodes"], whole["validation"]["episodes"]) == (2, 2)
    assert whole["synthetic"]
    shutil.copytree(dataset, other := tmp_path / "d")
    data = other / "data/chunk-000"
    shutil.copy(data / "file-004.parquet", data / "file-001.parquet")
    for number in (2, 5, 6):
        (data / f"file-00{number}.parquet").unlink()
    train(other, tmp_path / "other", Settings(steps=2))
    assert weights_of(tmp_path / "whole") == weights_of(tmp_path / "other")

    sidecar = json.loads((other / "meta/dvidia.json").read_text())
    sidecar["episodes"][2]["source_group"] = sidecar["episodes"][0]["source_group"]
    (other / "meta/dvidia.json").write_text(json.dumps(sidecar))
    with pytest.raises(InputError, match="in both training and confirmation"):
        train(other, tmp_path / "mixed", Settings(steps=2))


def test_another_robot_is_refused_in_training_and_at_work(dvidia, dataset, tmp_path):
    code, _, said = dvidia("train", dataset, "--profile", "ur10e", "--out", "p")
    assert (code, "the robot is ur10e" in said) == (2, True)
    assert "did you mean state" in dvidia("train", dataset, "--inputs", "stat", "--out", "p")[2]
    assert "with video" in dvidia("train", dataset, "--inputs", "images", "--out", "p")[2]
    assert dvidia("train", dataset, "--steps", 2, "--out", "p")[0] == 0
    sweep = ("sweep", "p", "--trials", 2, "--out", "s", "--task")
    assert "trained on another robot" in dvidia(*sweep, BUTTON, "--profile", "ur10e")[2]
    assert "other observations" in dvidia(*sweep, "reach-v1")[2]
    (tmp_path / "t.py").write_text(BUTTON.read_text() + "    frame = 'base'")
    assert "acts in the frame world" in dvidia(*sweep, "t.py")[2]


def test_weights_load_with_no_torch_and_none_of_the_folders_code(dataset, tmp_path):
    train(dataset, tmp_path, Settings(steps=2))
    (tmp_path / "policy.py").write_text("raise SystemExit(3)")
    program = (
        "import sys; from dvidia_skills import load_trained;"
        "assert load_trained('.').chunk({'tcp_to_aim_m': [0, 0, 0]}).shape == (8, 4);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    (tmp_path / "weights.safetensors").write_bytes(weights_of(tmp_path)[:-9])
    with pytest.raises(InputError, match="cannot be read"):
        load_trained(tmp_path)


def test_it_learns_to_see_where_a_spot_is(tmp_path):
    def spots(count):
        places, images = random.integers(2, 19, (count, 2)), np.zeros((count, 24, 24, 3), np.uint8)
        for image, (row, column) in zip(images, places, strict=True):
            image[row : row + 4, column : column + 4, 1] = 255
        return images, np.float32(places)

    random, none = np.random.default_rng(0), np.empty((150, 0), np.float32)
    shape = Architecture(inputs=(), cameras=[("c", (24, 24))], actions=2, chunk=1, executed=1)
    images, places = spots(150)
    learner = trainer.Trainer(shape, Examples(none, places[:, None], none, [images]), 0)
    learner.run(200, tmp_path / "checkpoint", lambda *_: None)
    policy = TrainedPolicy(shape, {n: w.detach().numpy() for n, w in learner._weights.items()})
    images, places = spots(40)
    found = np.array([policy.chunk({"c_image": image})[0] for image in images])
    assert abs(found - places).mean() < 0.7  # Guessing gives 4.2 pixels.
    tensors = torch.from_numpy(none[:40]), [torch.from_numpy(images).float()]
    by_torch = forward(torch, learner._weights, *tensors).detach().numpy()
    by_numpy = forward(np, policy.weights, none[:40], [np.float32(images)])
    assert by_numpy == pytest.approx(by_torch, abs=1e-3)


def test_a_large_image_is_averaged_down():
    image = np.tile(np.uint8([0, 70, 0, 0, 0, 0, 0])[:, None], (480, 92, 3))[:, :640]
    assert shrunk(image).shape == (68, 88, 3)
    assert (shrunk(image) == 10).all()
