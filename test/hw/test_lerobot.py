import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from dvidia_fidelity import score
from dvidia_hw import InputError, Signal, read_recording

SAMPLES = Path(__file__).parents[1] / "formats"


@pytest.fixture
def dataset(tmp_path):
    return shutil.copytree(SAMPLES / "lerobot", tmp_path / "dataset")


def write_timing(dataset, stamps_s):
    rows = "".join(f"\n1,{frame},{stamp_s}" for frame, stamp_s in enumerate(stamps_s))
    (dataset / "meta/dvidia_timing.csv").write_text("episode_index,frame_index,stamp_s" + rows)


def test_names_order_and_units_give_back_the_log_that_it_was_made_from(dataset):
    read, log = read_recording(dataset, episode=1), read_recording(SAMPLES / "log.csv")
    for ours, its in ((Signal.POSITION,) * 2, (Signal.HELD_SETPOINT, Signal.TARGET_POSITION)):
        assert_allclose(read[ours].values, log[its].values, atol=2e-7)
    assert_allclose(read[Signal.GRIPPER_POSITION].values, 0.25 * 0.7929)
    assert len(read_recording(dataset, episode=0)[Signal.POSITION]) == 5


def test_timing_is_claimed_only_with_the_sidecar(dataset, ur5e):
    untimed = score(read_recording(dataset, episode=1), ur5e).data
    assert "untimed" in [warning["code"] for warning in untimed["warnings"]]
    assert (untimed["lag"], untimed["clock"]["offset_s"]) == (None, None)
    assert (untimed["moves"], untimed["baselines"]["delayed_mirror"]["delay_s"]) == ([], None)

    write_timing(dataset, stamps_s := 100 + 0.021 * np.arange(31))
    assert_allclose((read := read_recording(dataset, episode=1))[Signal.POSITION].time_s, stamps_s)
    assert score(read, ur5e).data["baselines"]["delayed_mirror"]["delay_s"] is not None
    write_timing(dataset, stamps_s[1:])
    with pytest.raises(InputError, match="30 rows for the 31 frames"):
        read_recording(dataset, episode=1)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("info.json", "v3.0", "v1.6", "LeRobotDataset v1.6"),
        ("dvidia_adapter.yaml", "elbow", "elbo", "has no elbo.*elbow"),
        ("dvidia_adapter.yaml", "unused: [gripper]", "", "gripper, which the adapter names 0"),
        ("dvidia_adapter.yaml", "unit: deg", "", "unit: is missing"),
        ("dvidia_adapter.yaml", "unit: deg", "unit: rad", "beyond two pi"),
        ("dvidia_adapter.yaml", "observation.state", "state", "has no feature state"),
    ],
)
def test_nothing_is_guessed(dataset, name, old, new, message):
    (path := dataset / "meta" / name).write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_recording(dataset, episode=1)


def test_it_asks_for_an_episode_and_an_adapter(dataset):
    with pytest.raises(InputError, match=r"episodes 0 to 1.*--episode"):
        read_recording(dataset)
    (dataset / "meta/dvidia_adapter.yaml").unlink()
    with pytest.raises(InputError, match="does not say its units"):
        read_recording(dataset, episode=1)


def test_version_2_1_with_values_that_have_no_names(tmp_path):
    q_rad = np.random.default_rng(0).uniform(-0.01, 0.01, (30, 7)).cumsum(axis=0)
    (tmp_path / "meta").mkdir()
    (tmp_path / "data/chunk-000").mkdir(parents=True)
    features = {"state": {"dtype": "float64", "shape": [7], "names": ["state"]}}
    info = {"codebase_version": "v2.1", "fps": 20, "features": features}
    (tmp_path / "meta/info.json").write_text(json.dumps(info))
    for episode in (0, 1):
        columns = {"episode_index": [episode] * 30, "frame_index": range(30)}
        rows = pa.table(columns | {"state": (q_rad + episode).tolist()})
        pq.write_table(rows, tmp_path / f"data/chunk-000/episode_{episode:06}.parquet")
    adapter = "state: {feature: state, joints: [2, 3, 4, 5, 6, 7], unused: [1], unit: rad}"
    (tmp_path / "meta/dvidia_adapter.yaml").write_text(adapter)
    assert_allclose(read_recording(tmp_path, episode=1)[Signal.POSITION].values, q_rad[:, 1:] + 1)
