import json
from pathlib import Path

import numpy as np
import pytest

from dvidia_hw import InputError, Signal, read_recording
from dvidia_sim import load_profile

NAMES = ["Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"]
TIME_S = 0.02 * np.arange(60)
COMMANDS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.25]) + 0.05 * np.sin(3 * TIME_S)[:, None]


def write_run(folder: Path, names: list[str] = NAMES, *, is_real: bool = True) -> Path:
    folder.mkdir(parents=True)
    (folder / "joint_list.txt").write_text("\n".join(names) + "\n")
    control, states = ["type,timestamp,positions"], ["type,timestamp,positions,velocities,torques"]
    for stamp, row in zip(TIME_S * (1e6 if is_real else 1), COMMANDS, strict=True):
        control.append(f'CONTROL,{stamp},"{row.tolist()}"')
        states.append(f'STATE_MOTOR,{stamp},"{(row - 0.01).tolist()}","{[0.1] * 6}","{[0.5] * 6}"')
    (folder / "control.csv").write_text("\n".join(control) + "\n")
    (folder / "state_motor.csv").write_text("\n".join(states) + "\n")
    if is_real:
        (folder / "event.csv").write_text("type,timestamp,event\nEVENT,0,MOTION_START\n")
    return folder


def test_an_so101_gets_the_names_and_units_of_its_profile(tmp_path):
    arm = load_profile("so101").arm
    trace = read_recording(write_run(tmp_path / "run"), arm=arm)
    closed_rad, open_rad = arm.range_rad[-1]
    assert trace.joint_names == arm.joint_names
    assert {*trace.channels} == {Signal.POSITION, Signal.HELD_SETPOINT}
    assert trace[Signal.POSITION].time_s == pytest.approx(TIME_S)
    assert trace[Signal.POSITION].values[:, :5] == pytest.approx(COMMANDS[:, :5] - 0.01)
    jaw_rad = closed_rad + COMMANDS[:, 5] * (open_rad - closed_rad)
    assert trace[Signal.HELD_SETPOINT].values[:, 5] == pytest.approx(jaw_rad)
    assert [notice.code for notice in trace.warnings] == ["converted", "unread_column"]
    assert not trace.synthetic


def test_joints_are_matched_by_name(tmp_path):
    run = write_run(tmp_path / "run", NAMES[::-1])
    trace = read_recording(run / "control.csv", arm=load_profile("so101").arm)
    assert trace[Signal.HELD_SETPOINT].values[0, :5] == pytest.approx(COMMANDS[0, :0:-1])


def test_a_simulated_run_is_synthetic_and_in_seconds_and_radians(tmp_path):
    trace = read_recording(write_run(tmp_path / "run", is_real=False))
    assert trace.synthetic
    assert trace[Signal.POSITION].time_s == pytest.approx(TIME_S)
    assert trace[Signal.HELD_SETPOINT].values == pytest.approx(COMMANDS)


def test_another_robot_keeps_its_names_and_velocities(tmp_path):
    trace = read_recording(write_run(tmp_path / "run", [*"abcdef"]))
    assert trace.joint_names == tuple("abcdef")
    assert trace[Signal.VELOCITY].values == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("joint_list.txt", "Jaw\n", "", "has 6 positions in a row, and joint_list.txt has 5"),
        ("joint_list.txt", "Jaw", "Elbow", "or one twice"),
        ("control.csv", ",40000.0,", ",1.0,", "line 4: time goes back"),
        ("control.csv", ",40000.0,", ",,", "line 4: has no timestamp"),
        ("control.csv", "positions", "angle_list", "has 0 positions"),
        ("state_motor.csv", "0.24]", "24.0]", "has a jaw at 24"),
    ],
)
def test_a_damaged_run_is_refused(tmp_path, file, old, new, message):
    path = write_run(tmp_path / "run") / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_recording(path.parent)


def test_a_missing_file_is_named(tmp_path):
    (write_run(tmp_path / "run") / "control.csv").unlink()
    with pytest.raises(InputError, match=r"with no control\.csv"):
        read_recording(tmp_path / "run")


def test_a_folder_of_runs_is_scored(tmp_path, dvidia):
    for name in ("first", "second"):
        write_run(tmp_path / "runs" / name)
    code, _, errors = dvidia("score", "runs", "--profile", "so101", "--out", "out", "--workers", 1)
    assert code == 0, errors
    rows = json.loads((tmp_path / "out" / "report.json").read_text())["recordings"]
    assert [row["recording"] for row in rows] == ["first", "second"]


def test_a_physical_arm_sags_the_way_that_the_model_says(recordings):
    trace = read_recording(recordings / "so101-sage" / "friction_gravity")
    profile = load_profile("so101")
    q_rad = trace[Signal.POSITION].values.mean(axis=0)
    sag_rad = q_rad - trace[Signal.HELD_SETPOINT].values.mean(axis=0)
    for joint in (1, 2, 3):
        poses_rad = np.array([q_rad, q_rad - sag_rad * np.eye(6)[joint]])
        sagged_m, commanded_m = profile.base_T_tcp(poses_rad)[:, 2]
        assert sagged_m < commanded_m
