"""Offset, drift and lag."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from dvidia_fidelity import score
from dvidia_fidelity.alignment.shift import motion_shift
from dvidia_fidelity.alignment.steps import steps_in, steps_of
from dvidia_hw import Channel, Signal, Trace, read_recording
from dvidia_sim import replay
from dvidia_sim.playback.stand_in import point_to_point

EPOCH_S, NOISE_RAD = 1.8e9, 2e-5
PHYSICAL = [
    "ur5-ntnu/path_a.csv",
    "ur5e-flexcell/tool_a_50hz.csv",
    "ur5e-guided/admittance_500hz.csv",
]


@pytest.fixture(scope="module")
def tour(ur5e):
    """Twenty seconds of synthetic motion that never repeats."""
    waypoints = ur5e.arm.home_rad + np.random.default_rng(0).uniform(-0.4, 0.4, (11, 6))
    return point_to_point(waypoints, 1.5, 0.5, period_s=0.004)[Signal.TARGET_POSITION]


def seen(motion, random, offset_s=0.0, ppm=0.0, lag_s=0.0, part=(0, 1), period_s=0.008):
    """`motion` on another clock, with noise. Returns it, and the true times of its samples."""
    time_s, rows = np.unique(motion.time_s, return_index=True)
    first_s, last_s = time_s[0] + 0.05 + (np.ptp(time_s) - 0.1) * np.array(part)
    true_s = np.arange(first_s + random.uniform(0, period_s), last_s, period_s)
    values = CubicSpline(time_s, motion.values[rows])(true_s - lag_s)
    stamps_s = true_s + offset_s + 1e-6 * ppm * (true_s - true_s[0])
    return Channel(stamps_s, values + random.normal(0, NOISE_RAD, values.shape)), true_s


def delivered(channel, true_s, random):
    """With jitter, and in bursts now and then."""
    arrival_s = true_s + 2e-4 + random.exponential(1e-3, len(true_s))
    arrival_s += 0.06 * (random.random(len(true_s)) < 0.01)
    return replace(channel, arrival_s=np.maximum.accumulate(arrival_s))


def report(real, sim, profile):
    real, sim = (Trace(name, {Signal.POSITION: side}) for name, side in (("a", real), ("b", sim)))
    return score(real, profile, sim).data


def codes(data):
    return {warning["code"] for warning in data["warnings"]}


@pytest.mark.parametrize("name", PHYSICAL)
def test_a_physical_log_under_a_known_shift(recordings, name):
    log, random, errors = (
        read_recording(recordings / name)[Signal.POSITION],
        np.random.default_rng(0),
        [],
    )
    for trial in range(20):
        offset_s, ppm = random.uniform(-5, 5) + EPOCH_S * (trial % 2), random.uniform(-100, 100)
        real, _ = seen(log, random, offset_s, ppm, part=(0.1, 1))
        found = motion_shift(real, seen(log, random, part=(0, 0.9), period_s=0.004)[0])
        errors.append(
            (
                found.offset_s - offset_s,
                1e6 * found.drift - ppm,
                found.sigma_s,
                1e6 * found.drift_sigma,
            )
        )
    error_s, error_ppm, sigma_s, sigma_ppm = np.transpose(errors)
    assert abs(error_s).max() < 2e-4
    assert abs(error_ppm).max() < 20
    assert np.mean(abs(error_s) < 2 * sigma_s) >= 0.8
    assert np.mean(abs(error_ppm) < 2 * sigma_ppm) >= 0.8


def test_the_sigmas_are_neither_too_small_nor_too_large(tour):
    random, z = np.random.default_rng(1), []
    for _ in range(100):
        real, sim = (
            seen(tour, random, 3.0, 40, period_s=0.02)[0],
            seen(tour, random, period_s=0.016)[0],
        )
        found = motion_shift(real, sim)
        z.append(((found.offset_s - 3) / found.sigma_s, (found.drift - 40e-6) / found.drift_sigma))
    assert np.all(np.mean(abs(np.array(z)) < 2, axis=0) >= 0.9)
    assert np.std(z, axis=0) == pytest.approx([0.95, 0.95], abs=0.25)


def test_a_35_ms_lag_and_a_120_ms_offset_come_out_as_those_two(tour, ur5e):
    random = np.random.default_rng(2)
    real = delivered(*seen(tour, random, 0.120, 50, lag_s=0.035), random)
    data = report(real, delivered(*seen(tour, random, period_s=0.002), random), ur5e)
    assert (data["clock"]["offset_s"], data["lag"]["lag_s"]) == pytest.approx(
        (0.120, 0.035), abs=2e-4
    )
    assert (data["clock"]["source"], data["clock"]["drift_ppm"]) == (
        "arrivals",
        pytest.approx(50, abs=20),
    )
    # The lag stays in the report's own blocks.
    sizes = [
        part["pooled"]["position"]["rmse"] for part in (data["as_stamped"], data, data["aligned"])
    ]
    assert sizes[1] / sizes[0] == pytest.approx(35 / 155, rel=0.05)
    assert sizes[2] < 2 * NOISE_RAD


def test_a_replay_tells_the_states_clock_from_the_commands_and_is_not_shifted(commands, ur5e):
    random, late = np.random.default_rng(3), replay(commands, ur5e)[Signal.POSITION]
    true_s = late.time_s + 0.035
    channels = {s: delivered(c, c.time_s, random) for s, c in commands.channels.items()}
    channels[Signal.POSITION] = delivered(Channel(true_s + 0.120, late.values), true_s, random)
    data = score(Trace("robot", channels), ur5e).data
    assert (data["clock"]["offset_s"], data["lag"]["lag_s"]) == pytest.approx(
        (0.120, 0.035), abs=5e-4
    )
    assert data["pooled"]["position"]["rmse"] > 100 * data["aligned"]["pooled"]["position"]["rmse"]


def test_a_replay_of_one_log_shares_its_clock_and_shows_the_lag(robot, ur5e):
    data = score(robot, ur5e).data
    assert (data["clock"]["source"], data["clock"]["offset_s"]) == ("shared", 0)
    assert data["lag"]["lag_s"] == pytest.approx(0.0005, abs=5e-5)


def test_with_no_arrivals_only_the_sum_is_known_and_it_says_so(tour, ur5e):
    random = np.random.default_rng(4)
    data = report(
        seen(tour, random, EPOCH_S + 0.12, lag_s=0.035, part=(0.6, 1))[0], tour[:4000], ur5e
    )
    assert data["clock"]["offset_s"] - EPOCH_S == pytest.approx(0.155, abs=5e-5)
    assert (data["lag"], data["as_stamped"], "offset_includes_lag" in codes(data)) == (
        None,
        None,
        True,
    )
    assert data["pooled"]["position"]["rmse"] < 2 * NOISE_RAD


def test_drops_repeats_jitter_and_frozen_values_do_not_move_it(tour):
    random = np.random.default_rng(5)
    real, _ = seen(tour, random, 7.0, -30)
    values = real.values.copy()
    for first in random.integers(0, len(real) - 20, 40):
        values[first : first + random.integers(2, 12)] = values[first]
    rows = np.r_[0:900, 1100 : len(real), random.integers(0, 900, 50)]
    rows = np.sort(rows[random.random(len(rows)) > 0.1])
    found = motion_shift(
        Channel((real.time_s + random.normal(0, 2e-4, len(real)))[rows], values[rows]), tour
    )
    assert (found.offset_s, 1e4 * found.drift) == (
        pytest.approx(7, abs=1e-4),
        pytest.approx(-0.3, abs=0.1),
    )


@pytest.mark.parametrize("reason", ["stands still", "repeats", "no move in common"])
def test_an_unobservable_clock_is_a_result(tour, ur5e, reason):
    random, wave = (
        np.random.default_rng(6),
        0.3 * np.sin(np.pi * tour.time_s)[:, None] + np.zeros(6),
    )
    motion = Channel(tour.time_s, wave * (reason != "stands still"))
    other = tour if reason == "no move in common" else motion
    data = report(seen(motion, random, EPOCH_S)[0], seen(other, random)[0], ur5e)
    assert (data["clock"]["observable"], data["clock"]["offset_s"], data["lag"]) == (
        False,
        None,
        None,
    )
    assert reason in data["not_measured"]["clock"]
    assert "clock_unobservable" in codes(data)


def test_a_physical_standstill_is_unobservable(recordings, ur5e):
    log = read_recording(recordings / "other/ur5e_standstill.csv")
    assert score(log, ur5e, log).data["clock"]["observable"] is False


@pytest.mark.parametrize("size_s", [0.04, -0.02, 0.0])
@pytest.mark.parametrize("busy_s", [0.0, 0.03])
def test_a_step_of_the_clock_is_found_through_the_delays_of_a_busy_machine(size_s, busy_s):
    for seed in range(10):
        random, true_s = np.random.default_rng(seed), np.arange(0, 30, 0.002)
        stalls_s = np.repeat(random.exponential(busy_s, 300), 50)
        arrival_s = true_s + stalls_s + random.exponential(0.001, len(true_s))
        states = Channel(true_s + size_s * (true_s >= 14.3), true_s, arrival_s=arrival_s).in_order()
        found = [(step["time_s"], step["size_s"]) for step in steps_of(states, ())]
        assert len(found) == bool(size_s)
        assert all(abs(at_s - 14.3) < 0.05 + 35 * busy_s for at_s, _ in found)
        assert all(abs(own_s - size_s) < 1e-4 + 0.15 * busy_s for _, own_s in found)


def test_stamps_that_merely_run_fast_have_no_step():
    true_s = np.arange(0, 30, 0.002)
    assert steps_of(Channel(1.05 * true_s, true_s, arrival_s=true_s), ()) == []


def test_a_simulation_in_lockstep_that_is_held_up_has_not_set_its_clock():
    time_s = np.arange(0, 10, 0.002)
    states = Channel(time_s, np.zeros((len(time_s), 6)), arrival_s=time_s + 0.2 * (time_s > 5))
    on_the_wall_clock = Trace("", {Signal.POSITION: states})
    assert [step["size_s"] for step in steps_in(on_the_wall_clock)] == pytest.approx([-0.2])
    assert steps_in(replace(on_the_wall_clock, about={"lockstep": True})) == []
