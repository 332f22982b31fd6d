from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvidia_core.traces.targets import TARGETS
from dvidia_hw import Channel, InputError, Signal, Trace, read_recording
from dvidia_sim import Twin, load_profile, replay
from dvidia_sim.playback.replayer import Replayer


def only(trace, signals, rows=slice(None)):
    return replace(trace, channels={signal: trace[signal][rows] for signal in signals})


@given(st.lists(st.floats(0, 2.2), max_size=30), st.integers(1, 3), st.booleans())
def test_chunks_give_what_the_whole_gives(robot, ur5e, cuts_s, logged, seeded):
    log = only(robot, [*TARGETS[:logged], *[Signal.POSITION] * seeded])
    whole = Replayer(Twin(ur5e)).feed(log, last=True)
    replayer = Replayer(Twin(ur5e))
    chunks = [replayer.feed(log.where(a, b)) for a, b in pairwise([-1, *sorted(cuts_s), 9])]
    pieced = Trace.join([*chunks, replayer.feed(Trace("", {}), last=True)])
    for signal in (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT):
        np.testing.assert_array_equal(pieced[signal].time_s, whole[signal].time_s)
        np.testing.assert_array_equal(pieced[signal].values, whole[signal].values)


def test_it_starts_from_the_robots_first_sample_and_reads_no_later_one(robot, ur5e):
    def response(offset_rad):
        moved = Channel(robot[Signal.POSITION].time_s, robot[Signal.POSITION].values + offset_rad)
        log = replace(robot, channels={**robot.channels, Signal.POSITION: moved})
        return replay(log, ur5e)[Signal.POSITION].values

    later = np.ones((len(robot[Signal.POSITION]), 1))
    later[0] = 0
    np.testing.assert_array_equal(response(later), response(0.0))
    assert response(1e-3)[0] - response(0.0)[0] == pytest.approx(1e-3)


def test_epoch_stamps_change_nothing(commands, ur5e):
    late = {s: Channel(c.time_s + 1.8e9, c.values) for s, c in commands.channels.items()}
    early, late = (replay(t, ur5e)[Signal.POSITION].values for t in (commands, Trace("", late)))
    assert abs(early - late).max() < 2e-6


@pytest.mark.parametrize(("every", "logged", "bound_rad"), [(12, 3, 1e-4), (1, 1, 5e-5)])
def test_a_slow_or_bare_log_gives_nearly_the_full_logs_response(
    commands, ur5e, every, logged, bound_rad
):
    rows = slice(None, None, every)
    full = replay(commands, ur5e)[Signal.POSITION].values[rows]
    poor = replay(only(commands, TARGETS[:logged], rows), ur5e)[Signal.POSITION].values
    assert np.sqrt(np.mean((full - poor) ** 2)) < bound_rad


def test_a_repeated_stamp_gets_its_own_row(commands, ur5e):
    rows = np.sort(np.r_[0:100, 40, 41, 99])
    response = replay(only(commands, TARGETS, rows), ur5e)
    expected = replay(commands, ur5e)[Signal.POSITION].values[rows]
    np.testing.assert_array_equal(response[Signal.POSITION].values, expected)


def test_no_commands_is_refused(robot, ur5e):
    with pytest.raises(InputError, match="no commands"):
        replay(only(robot, [Signal.POSITION]), ur5e)


def test_a_twin_with_a_biased_encoder_replays_its_own_log(commands):
    profile = load_profile("ur5e", position_sensor={"bias": 0.01, "gain": 1.001})
    log = replay(commands, profile)
    assert replay(log, profile)[Signal.CURRENT].values == pytest.approx(
        log[Signal.CURRENT].values, abs=1e-6
    )


def test_rounding_survives_stamps_that_lie_between_steps(commands):
    uneven = {s: Channel(1.037 * c.time_s, c.values) for s, c in commands.channels.items()}
    profile = load_profile("ur5e", position_sensor={"resolution": 0.01})
    q = replay(Trace("", uneven), profile, seed=1)[Signal.POSITION].values
    assert q == pytest.approx(q.round(2), abs=1e-12)


def test_a_held_setpoint_stands_through_a_tables_empty_rows(ur5e, tmp_path):
    rows = [["timestamp", *(f"held_setpoint_q_{j}" for j in range(6)), "x"]]
    for i in range(100):
        cells = np.add(ur5e.arm.home_rad, 0.001 * i) if i in (5, 20) else [""] * 6
        rows.append([0.01 * i, *cells, 0])
    (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    q = replay(read_recording(tmp_path / "a.csv"), ur5e)[Signal.POSITION].values
    assert (len(q), q[-1, 0]) == pytest.approx((95, 0.02), abs=1e-4)


def test_held_setpoints_on_another_clock_than_the_robots_are_refused(robot, ur5e):
    late = Channel(robot[Signal.POSITION].time_s + 1.7e9, robot[Signal.POSITION].values)
    with pytest.raises(InputError, match="on one clock"):
        replay(
            Trace("", {Signal.HELD_SETPOINT: robot[Signal.POSITION], Signal.POSITION: late}), ur5e
        )
