import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvidia_core import poses
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.targets import TARGETS, TargetCurve
from dvidia_hw import Channel, InputError, Signal, Trace
from dvidia_sim import replay


def curve_through(time_s, *derivatives):
    columns = (Channel(time_s, np.tile(d[:, None], 6)) for d in derivatives)
    return TargetCurve.of(Trace("log", dict(zip(TARGETS, columns, strict=False))))


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=2))
def test_a_cubic_is_reproduced_exactly(coefficients):
    cubic = np.polynomial.Polynomial([0.3, 6.0, *coefficients])
    knots_s, between_s = np.array([0, 0.1, 0.25, 0.3, 0.7]), np.linspace(0, 0.7, 50)
    found = curve_through(knots_s, *(cubic.deriv(n)(knots_s) for n in range(3))).at(between_s)
    assert found[:, 0, 0] == pytest.approx(cubic(between_s))
    assert found[:, 2, 0] == pytest.approx(cubic.deriv(2)(between_s), abs=1e-12)


@given(st.floats(0.101, 0.199), st.booleans())
def test_a_move_that_ends_or_starts_between_two_samples_never_reverses(stop_s, backwards):
    def braking(t):
        left_s = np.maximum(stop_s - (0.3 - t if backwards else t), 0)
        return -(left_s**2), 2 * left_s * (-1 if backwards else 1), -2.0 * (left_s > 0)

    knots_s, between_s = np.linspace(0, 0.3, 4), np.linspace(0, 0.3, 301)
    found = curve_through(knots_s, *braking(knots_s)).at(between_s)
    assert found[:, 0, 0] == pytest.approx(braking(between_s)[0], abs=1e-12)
    assert found[:, 1, 0] == pytest.approx(braking(between_s)[1], abs=1e-9)


def test_missing_rates_are_exact_for_a_parabola_on_uneven_stamps():
    time_s = np.cumsum(np.random.default_rng(0).uniform(0.001, 0.003, 50))
    curve = curve_through(time_s, 1.5 * time_s**2 + time_s)
    assert curve.qd_rad_s[1:-1, 0] == pytest.approx(3 * time_s[1:-1] + 1)
    assert curve.qdd_rad_s2[1:-1, 0] == pytest.approx(3)


def test_a_long_gap_is_crossed_without_overshoot():
    curve = curve_through(np.array([0.0, 20.0]), np.array([0, 0.1]), np.ones(2), np.zeros(2))
    assert np.all(np.diff(curve.at(np.linspace(0, 20, 200))[:, 0, 0]) >= 0)


def test_a_clock_that_jumps_to_epoch_time_is_not_simulated_through(ur5e):
    targets = Channel(np.array([0, 0.1, 1.8e9]), np.zeros((3, 6)))
    with pytest.raises(InputError, match="jump by"):
        replay(Trace("log", {Signal.TARGET_POSITION: targets}), ur5e)


def test_nothing_is_interpolated_across_a_gap_or_beyond_the_ends():
    channel = Channel(np.array([0, 0.01, 0.02, 0.03, 0.5, 0.51]), np.zeros((6, 6)))
    asked_s = np.array([-0.001, 0, 0.015, 0.03, 0.2, 0.5, 0.511])
    assert covers(channel, asked_s).tolist() == [False, True, True, True, False, True, False]


def test_poses_interpolate_the_short_way_round():
    ends = poses.from_rpy(np.zeros((2, 3)), [[0, 0, 0.1], [0, 0, 0.3]])
    ends[1, 3:] *= -1
    middle = resample(Channel(np.array([0.0, 1.0]), ends), np.array([0.5]), Signal.TCP_POSE)
    assert poses.to_rotvec(middle)[0, 5] == pytest.approx(0.2)


def test_resampling_is_exact_at_the_stamps_and_beyond_the_ends():
    channel = Channel(np.arange(20) / 7, np.random.default_rng(0).normal(size=(20, 50)))
    values = resample(channel, np.r_[-1.0, channel.time_s, 9.0], Signal.CURRENT)
    np.testing.assert_array_equal(values, channel.values[[0, *range(20), 19]])


def test_resampling_at_a_repeated_stamp_gives_its_first_sample():
    channel = Channel(np.array([0.0, 1.0, 1.0, 2.0]), np.array([[0.0], [2.0], [4.0], [6.0]]))
    values = resample(channel, np.array([0.5, 1.0, 1.5]), Signal.CURRENT)
    assert values[:, 0].tolist() == [1.0, 2.0, 5.0]
