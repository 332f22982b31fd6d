from itertools import pairwise

import numpy as np
import pytest

from dvidia_core.errors import InputError
from dvidia_core.traces.measured_motion import chunks_with_measured_targets, with_measured_targets
from dvidia_core.traces.origin import is_copied
from dvidia_core.traces.targets import TARGETS
from dvidia_core.traces.trace import Channel, Signal, Trace

TIME_S = 0.004 * np.arange(3000)
START_S = 1.7e9


def true_motion() -> np.ndarray:
    """Return q, qd and qdd of one joint that rests, moves from 4 to 8 s, and rests again."""
    phase = np.pi / 2 * np.clip(TIME_S - 4, 0, 4)
    rates = [phase - np.sin(phase), np.pi / 2 * (1 - np.cos(phase)), np.pi**2 / 4 * np.sin(phase)]
    return 0.3 * np.array(rates)[:, :, None]


def logged(jitter_s: float = 0.0) -> Trace:
    random, (q, qd, _) = np.random.default_rng(0), true_motion()
    time_s = START_S + TIME_S + random.uniform(-jitter_s, jitter_s, len(TIME_S))
    values = {
        Signal.POSITION: q + random.normal(0, 2e-5, q.shape),
        Signal.VELOCITY: qd + random.normal(0, 2e-3, q.shape) * (qd > 0),
        Signal.CURRENT: np.ones_like(q),
    }
    return Trace("log", {signal: Channel(time_s, own) for signal, own in values.items()})


@pytest.mark.parametrize(
    "log", [logged(), logged(jitter_s=1.5e-3), logged().without(Signal.VELOCITY)]
)
def test_targets_have_no_lag_and_little_noise_and_are_constant_at_rest(log):
    followed = with_measured_targets(log)
    targets = np.array([followed[signal].values for signal in TARGETS])
    q_error, qd_error, qdd_error = np.std(targets - true_motion(), axis=(1, 2))
    assert q_error < 4e-4  # A lag of 1 ms would give more.
    assert qd_error < 1e-3
    assert qdd_error < 0.02
    for rest in (TIME_S < 3.8, TIME_S > 8.3):
        assert np.ptp(targets[0, rest]) == 0
        assert not targets[1:, rest].any()
    assert followed.about["follows_measured"] is True


def test_chunks_give_the_same_targets_as_the_whole():
    log = logged(jitter_s=1e-3)
    edges_s = START_S + np.array([-1, 0.05, 0.5, 3, 4.1, 4.2, 6, 9.5, 13])
    chunks = (log.where(*span_s) for span_s in pairwise(edges_s))
    joined, whole = Trace.join([*chunks_with_measured_targets(chunks)]), with_measured_targets(log)
    for signal in whole.channels:
        assert joined[signal].values == pytest.approx(whole[signal].values, abs=1e-6)


def test_nothing_is_smoothed_across_a_gap():
    log = logged()
    log = Trace.join([log.where(end_s=START_S + 3), log.where(START_S + 9)])
    assert not with_measured_targets(log)[Signal.TARGET_VELOCITY].values.any()


def test_exact_positions_are_not_taken_for_copies_of_their_targets():
    ramp = Channel(TIME_S, 0.1 * TIME_S[:, None])
    log = Trace("log", {Signal.POSITION: ramp, Signal.CURRENT: ramp})
    assert not is_copied(with_measured_targets(log))


def test_a_log_with_nothing_to_compare_is_refused():
    with pytest.raises(InputError, match="no usable current, torque or wrench"):
        with_measured_targets(logged().without(Signal.CURRENT))
