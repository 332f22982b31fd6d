import numpy as np
import pytest

from dvidia_fidelity.identification.holdout import with_held_out_moves
from dvidia_fidelity.identification.segments import segments_of
from dvidia_hw import Signal, Trace
from dvidia_sim import replay
from dvidia_sim.playback.stand_in import point_to_point


def held_out(profile, steps_rad, move_s=0.6):
    waypoints = profile.arm.home_rad + np.cumsum([np.zeros(6), *steps_rad], axis=0)
    log = replay(point_to_point(waypoints, move_s, 0.2, 0.008), profile, seed=0)
    (segment,) = with_held_out_moves(segments_of([log], profile, contact=False))
    return segment


def shares_of(segment):
    return segment.moving[segment.held_out].sum(axis=0) / segment.moving.sum(axis=0)


def test_joints_that_each_move_once_are_all_fitted_and_all_checked(ur5e):
    segment = held_out(ur5e, 0.3 * np.eye(6))
    assert shares_of(segment) == pytest.approx([0.25] * 6, abs=0.03)


def test_a_quarter_of_each_joints_motion_is_held_out_in_whole_moves(ur5e):
    arm, wrist = np.repeat(0.2 * np.eye(2), 3, axis=1)
    segment = held_out(ur5e, [arm, -arm, arm, -arm, wrist, -wrist, wrist, -wrist])
    assert shares_of(segment) == pytest.approx([0.25] * 6, abs=0.01)
    changes = np.flatnonzero(np.diff(segment.held_out))
    assert not segment.moving[changes].any()


def test_a_single_move_gives_up_one_unbroken_quarter(ur5e):
    segment = held_out(ur5e, [np.full(6, 0.5)], move_s=3)
    assert shares_of(segment) == pytest.approx([0.25] * 6, abs=0.01)
    assert np.all(np.diff(np.flatnonzero(segment.held_out)) == 1)


def test_of_two_moves_one_is_left_to_fit(ur5e):
    segment = held_out(ur5e, [np.full(6, 0.2), np.full(6, -0.2)])
    assert segment.moving[segment.held_out].sum() == pytest.approx(segment.moving.sum() / 2, abs=6)


def test_moves_are_found_under_setpoints_too_which_state_no_speed(ur5e):
    home_rad = np.array(ur5e.arm.home_rad)
    path = point_to_point([home_rad, home_rad + 0.2] * 2 + [home_rad], 0.6, 0.5, 0.008)
    log = replay(Trace("", {Signal.SETPOINT: path[Signal.TARGET_POSITION]}), ur5e, seed=0)
    (segment,) = with_held_out_moves(
        segments_of([log.without(*path.channels)], ur5e, contact=False)
    )
    share = segment.moving[segment.held_out].sum() / segment.moving.sum()
    assert share == pytest.approx(0.25, abs=0.02)
