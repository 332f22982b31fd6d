"""Base and tool offsets."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_fidelity import score
from dvidia_fidelity.alignment.frames import fit_frames
from dvidia_hw import Channel, Signal, read_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

NONE = poses.from_rpy((0, 0, 0), (0, 0, 0))


@pytest.fixture(scope="module")
def tour(ur5e):
    waypoints = ur5e.arm.home_rad + np.random.default_rng(0).uniform(-0.6, 0.6, (7, 6))
    return replay(point_to_point(waypoints, 1.5, 0.2, period_s=0.008), ur5e)


def offset(tcp, base, tool, random, noise=1e-4):
    """As an outside tracker would see it, with noise in metres and twice as many radians."""
    turn = Rotation.from_rotvec(random.normal(0, 2 * noise, (len(tcp), 3)))
    error = poses.pose(random.normal(0, noise, (len(tcp), 3)), turn)
    return poses.compose(poses.compose(poses.compose(base, tcp), tool), error)


def with_poses(trace, values):
    pose = Channel(trace[Signal.TCP_POSE].time_s, values)
    return replace(trace, channels={**trace.channels, Signal.TCP_POSE: pose})


def causes(data):
    return [cause["code"] for cause in data["frames"]["causes"]]


def test_any_two_offsets_are_found_and_their_sigmas_cover_the_errors(tour):
    random, tcp, z = np.random.default_rng(1), tour[Signal.TCP_POSE].values, []
    for _ in range(25):
        base, tool = poses.pose(random.uniform(-0.3, 0.3, (2, 3)), Rotation.random(2, rng=random))
        found, errors = fit_frames(offset(tcp, base, tool, random), tcp), []
        for fitted, true in ((found.base, base), (found.tool, tool)):
            assert max(poses.distance_m(fitted, true), poses.geodesic_rad(fitted, true)) < 1e-4
            errors += [
                *(fitted - true)[:3],
                *(poses.rotation_of(fitted) * poses.rotation_of(true).inv()).as_rotvec(),
            ]
        z.append(errors / found.sigmas)
    assert np.mean(abs(np.array(z)) < 2) > 0.88
    assert np.std(z) == pytest.approx(0.95, abs=0.25)


def test_offsets_injected_into_a_physical_logs_motion(recordings):
    q = read_recording(recordings / "ur5-ntnu/path_a.csv")[Signal.POSITION].values
    random, forward = np.random.default_rng(2), load_profile("ur5").base_T_tcp
    base, tool = (
        poses.from_rpy((0.004, -0.002, 0.001), (0.002, 0, 0.01)),
        poses.from_rpy((0, 0.003, 0.17), (0, 0.02, 0)),
    )
    real = poses.compose(poses.compose(base, forward(q + random.normal(0, 2e-5, q.shape))), tool)
    found = fit_frames(real, forward(q))
    for fitted, true in ((found.base, base), (found.tool, tool)):
        assert max(poses.distance_m(fitted, true), poses.geodesic_rad(fitted, true)) < 1e-4


def test_turning_about_one_axis_leaves_that_axis_unobservable(ur5e):
    q = ur5e.arm.home_rad + np.outer(np.linspace(-1, 1, 500), np.eye(6)[0])
    tcp, random = ur5e.base_T_tcp(q), np.random.default_rng(3)
    found = fit_frames(
        offset(tcp, poses.from_rpy((0.01, 0, 0), (0, 0, 0)), NONE, random), tcp
    ).summary()
    assert {"base z", "base rz", "tool z", "tool rz"} <= set(found["unobservable"])
    assert len(found["unobservable_directions"]) == 2
    assert (found["base"]["xyz_m"][0], found["base"]["xyz_sigma_m"][2]) == (
        pytest.approx(0.01, abs=1e-4),
        None,
    )


def test_base_link_and_a_tcp_offset_are_named_and_not_absorbed(tour, ur5e):
    base, tool = poses.from_rpy((0, 0, 0), (0, 0, np.pi)), poses.from_rpy((0, 0, 0.17), (0, 0, 0))
    real = with_poses(
        tour, offset(tour[Signal.TCP_POSE].values, base, tool, np.random.default_rng(4), 1e-5)
    )
    data = score(real, ur5e).data
    assert causes(data) == ["base_against_base_link", "tcp_offset"]
    assert data["frames"]["tool"]["xyz_m"] == pytest.approx([0, 0, 0.17], abs=2e-5)
    assert (
        data["tcp"]["translation"]["rmse"]
        > 0.5
        > 1e-4
        > data["aligned"]["tcp"]["translation"]["rmse"]
    )
    assert any("base_link" in sentence for sentence in data["findings"])


@pytest.mark.parametrize("cause", [None, "calibration", "wrong_arm"])
def test_kinematics_that_no_offset_explains(tour, ur5e, cause):
    tilts_rad = np.random.default_rng(5).normal(0, 0.003 * (cause == "calibration"), (6, 3))
    arm = {"origin_rpy_rad": np.add(ur5e.arm.origin_rpy_rad, tilts_rad).tolist()}
    other = load_profile("ur10e" if cause == "wrong_arm" else "ur5e", arm=arm)
    found = causes(
        score(with_poses(tour, other.base_T_tcp(tour[Signal.POSITION].values)), ur5e).data
    )
    assert found[-1:] == [cause] * bool(cause)


def test_a_physical_arm_that_barely_turns_gets_its_tcp_offset_and_no_base_offset(recordings, ur5e):
    data = score(read_recording(recordings / "ur5e-guided/admittance_500hz.csv"), ur5e).data
    assert causes(data) == ["tcp_offset"]
    assert data["frames"]["tool"]["xyz_m"] == pytest.approx([0, 0, 0.171], abs=0.005)
    assert "base x" in data["frames"]["unobservable"]


def test_two_different_moves_of_one_arm_name_no_offset(recordings, ur5e):
    one, other = (read_recording(recordings / f"ur5e-flexcell/tool_a_run{n}.csv") for n in (1, 2))
    assert causes(score(one, ur5e, sim=other).data) == []
