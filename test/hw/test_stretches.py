"""Recordings that are written a stretch at a time, and messages that are serialised in batches."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvidia_core.traces import stretches
from dvidia_core.traces.stretches import on_disk
from dvidia_hw import Channel, Signal, read_recording, write_recording
from dvidia_hw.recordings.formats import write_stretches
from dvidia_hw.ros import wire
from dvidia_hw.ros.templates import serialize_rows
from dvidia_sim import replay
from dvidia_sim.playback.stand_in import point_to_point


@pytest.mark.parametrize("suffix", [".csv", ".mcap"])
def test_stretches_give_the_file_that_the_whole_does(robot, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(stretches, "_ROWS_PER_BLOCK", 17)
    slow = robot[Signal.CURRENT][3::40]
    request = Channel(np.array([0.9]), np.array([[0.3, 0.1, 50.0]]))
    channels = {Signal.CURRENT: replace(slow, time_s=slow.time_s + 0.003)}
    whole = replace(robot, channels={**robot.channels, **channels, Signal.GRIPPER_REQUEST: request})
    write_recording(whole, tmp_path / f"whole{suffix}")
    with on_disk([whole.where(end_s=0.5), whole.where(0.5, 0.51), whole.where(0.51)]) as parts:
        assert len([*parts]) > 10
        write_stretches(parts.outline, parts, tmp_path / f"parts{suffix}")
    assert (tmp_path / f"parts{suffix}").read_bytes() == (tmp_path / f"whole{suffix}").read_bytes()


def test_simulate_gives_what_replay_does_beyond_one_window(dvidia, tmp_path, ur5e):
    poses_rad = ur5e.arm.home_rad + np.random.default_rng(1).uniform(-0.4, 0.4, (15, 6))
    log = tmp_path / "log.mcap"
    write_recording(point_to_point([*poses_rad], move_s=2.1, rest_s=1.0, period_s=0.032), log)
    assert np.ptp(read_recording(log).span_s) > 40
    assert dvidia("simulate", log, "--profile", "ur5e", "--seed", 1, "--out", "parts.csv")[0] == 0
    write_recording(replay(log, ur5e, seed=1), tmp_path / "whole.csv")
    parts, whole = (
        np.loadtxt(tmp_path / f"{n}.csv", delimiter=",", skiprows=1) for n in ("parts", "whole")
    )
    np.testing.assert_allclose(parts, whole, rtol=0, atol=1e-9)


@given(
    st.lists(st.floats(0, 2e9), min_size=1, max_size=4),
    st.lists(st.text(max_size=9), min_size=1, max_size=7),
    st.floats(),
)
def test_a_batch_has_the_bytes_of_its_single_messages(stamps_s, names, special):
    stamps_s = np.array([*stamps_s, 6.9999999999])
    position, effort = np.random.default_rng(0).normal(size=(2, len(stamps_s), len(names)))
    position[0, 0] = special
    columns = position, position[:, :0], effort
    singles = [
        wire.serialize(wire.joint_state(stamp_s, names, *row))
        for stamp_s, *row in zip(stamps_s.tolist(), *columns, strict=True)
    ]
    assert serialize_rows(wire.joint_state, (tuple(names),), stamps_s, columns) == singles
