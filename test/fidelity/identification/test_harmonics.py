import numpy as np
import pytest

from dvidia_fidelity.identification.harmonics import find_harmonics
from dvidia_fidelity.identification.segments import segments_of
from dvidia_hw import Signal
from dvidia_sim import replay
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.loader import changed

LARGE, WRISTS = slice(0, 3), slice(3, 6)


def harmonics(profile, period_s, ripples):
    """Search white noise, plus a sinusoid for each of `(signal, joints, cycles)`."""
    home_rad = np.array(profile.arm.home_rad)
    path = point_to_point([home_rad, home_rad + 0.7, home_rad - 0.2], 6, 0.1, period_s)
    (segment,) = segments_of([replay(path, profile, seed=0)], profile, contact=False)
    residual = np.random.default_rng(1).normal(size=segment.measured.shape)
    for signal, joints, cycles in ripples:
        q_rad = segment.signals[Signal.POSITION][:, joints]
        residual[:, segment.columns(signal)[joints]] += np.sin(cycles * q_rad + 1)
    return find_harmonics(profile, [segment], [residual])


def test_each_size_of_joint_gets_the_orders_that_its_residuals_have(ur5e):
    ripples = [
        (Signal.VELOCITY, LARGE, 300),
        (Signal.CURRENT, LARGE, 707),
        (Signal.POSITION, WRISTS, 200),
        (Signal.POSITION, WRISTS, 600),
    ]
    found = harmonics(ur5e, 0.004, ripples)
    assert found.cycles["gear_cycles"] == [300] * 3 + [200] * 3
    assert found.cycles["gear2_cycles"][WRISTS] == [600] * 3
    assert found.cycles["motor_cycles"][LARGE] == [707] * 3
    assert found.resolved["gear2_cycles"].tolist() == [False] * 3 + [True] * 3
    assert found.resolved["motor_cycles"].tolist() == [True] * 3 + [False] * 3


def test_noise_has_no_harmonics(ur5e):
    found = harmonics(ur5e, 0.004, [])
    assert not np.any([*found.resolved.values(), found.in_position])


@pytest.mark.parametrize("signal", [Signal.POSITION, Signal.CURRENT])
def test_a_slow_log_shows_the_encoders_error_and_nothing_that_it_aliases(ur5e, signal):
    found = harmonics(ur5e, 0.1, [(signal, LARGE, 200)])
    assert not np.any([*found.resolved.values()])
    assert found.in_position.tolist() == [signal is Signal.POSITION] * 3 + [False] * 3


def test_a_harmonic_that_the_profile_has_keeps_its_order(ur5e):
    profile = changed(ur5e, ripple={"enabled": True, "motor_cycles": 505, "motor_cos_nm": 0.1})
    found = harmonics(profile, 0.004, [(Signal.CURRENT, LARGE, 707)])
    assert found.cycles["motor_cycles"] == [505] * 6
    assert found.cycles["motor2_cycles"][LARGE] == [707] * 3


def test_a_slow_log_does_not_refit_the_ripple_that_a_fast_one_found(ur5e):
    profile = changed(ur5e, ripple={"enabled": True, "motor_cos_nm": 0.1, "gear_cos_rad": 1e-4})
    found = harmonics(profile, 0.1, [])
    assert not np.any([*found.resolved.values()])
    assert found.in_position.all()
