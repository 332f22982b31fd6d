"""Jitter, bursts, drops, repeats, reordering, frozen values and clocks that jump."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvidia_core.traces.health import Health, health_of
from dvidia_core.traces.time_order import Ordering, unmended
from dvidia_fidelity import score
from dvidia_hw import JOINTS, Channel, Signal, Trace, read_recording, write_recording
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ros import graph, receipts, wire
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode
from dvidia_hw.ur.rtde_relay import newest_of

EPOCH_S, PERIOD_S = 1.8e9, 0.002
TRUE_S = EPOCH_S + PERIOD_S * np.arange(1000)
cuts = st.lists(st.integers(0, 1000), max_size=40).map(lambda inner: [0, *sorted(inner), 1000])


def ramp(stamps_s=TRUE_S, arrival_s=TRUE_S + 3e-4):
    return Channel(stamps_s, np.tile(TRUE_S[:, None] - EPOCH_S, 6), arrival_s=arrival_s)


def ordered(channel, edges, jumps=None):
    ordering = Ordering([] if jumps is None else jumps)
    parts = [ordering.feed(channel[a:b]) for a, b in pairwise(edges) if len(channel[a:b])]
    return Channel.join(parts), ordering.flaws


@given(
    cuts, st.sampled_from([-EPOCH_S + 5, -3.0, -0.3, -0.0813, -0.012, 0.3, 7200.0]), st.booleans()
)
def test_a_jump_either_way_is_undone_and_counted(edges, size_s, has_arrivals):
    stamps_s, jumps = TRUE_S + size_s * (np.arange(1000) >= 400), []
    mended, flaws = ordered(ramp(stamps_s, TRUE_S + 3e-4 if has_arrivals else None), edges, jumps)
    assert flaws == {"clock_jumps": 1}
    np.testing.assert_allclose(mended.time_s, TRUE_S, rtol=0, atol=2e-6)
    np.testing.assert_allclose(unmended(mended.time_s, jumps), stamps_s, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "arrival_s",
    [
        TRUE_S + 3e-4,
        None,
        # Delivery stalls, the queue overflows, and what is left comes at once.
        np.where(np.arange(1000) >= 390, np.maximum(TRUE_S, TRUE_S[700]), TRUE_S),
        EPOCH_S + (TRUE_S - EPOCH_S) / 4,  # in lockstep
    ],
)
def test_lost_samples_are_a_gap_and_no_jump(arrival_s):
    rows = np.r_[0:400, 700:1000]
    mended, flaws = ordered(ramp(arrival_s=arrival_s)[rows], [0, 700])
    assert (mended.time_s.tolist(), flaws) == (TRUE_S[rows].tolist(), {})


@given(cuts, st.sampled_from([-EPOCH_S, -1.0, 50.0]))
def test_one_wild_stamp_costs_one_sample(edges, off_s):
    mended, flaws = ordered(ramp(TRUE_S + off_s * (np.arange(1000) == 400)), edges)
    assert (mended.time_s.tolist(), flaws) == (np.delete(TRUE_S, 400).tolist(), {"reordered": 1})


@pytest.mark.parametrize("size_s", [-40.0, 0.5])
@pytest.mark.parametrize("chunk", [7, 10**6])
def test_every_topic_stays_in_step_through_a_jump(robot, size_s, chunk):
    requests = Channel(np.array([0.5, 1.5]), np.array([[0.1, 0.1, 50], [0.2, 0.1, 50]]))
    sent = replace(robot, channels={**robot.channels, Signal.GRIPPER_REQUEST: requests})
    decoder, chunks = Decoder("robot"), []
    for i, (time_s, topic, raw) in enumerate(encode(sent, 100.0)):
        message = wire.deserialize(raw, topic.type)
        message.header = wire.header(time_s + size_s * (time_s > 101.003), message.header.frame_id)
        decoder.add(topic, message, EPOCH_S + time_s + 1e-5 * (i % 5))
        chunks += [decoder.take()] if i % chunk == 0 else []
    heard = Trace.join([*chunks, decoder.take(last=True)])
    assert [notice.code for notice in heard.warnings] == ["clock_jump"]
    assert heard.flaws == {"clock_jumps": 1}
    for signal, channel in sent.without(Signal.RTDE_WRENCH).channels.items():
        np.testing.assert_allclose(heard[signal].time_s, channel.time_s + 100, rtol=0, atol=1e-6)


def test_a_table_whose_clock_jumps_scores_as_the_clean_one(robot, ur5e, log):
    header, *rows = log.read_text().splitlines()
    for i, row in enumerate(rows):
        stamp, rest = row.split(",", 1)
        rows[i] = f"{float(stamp) + 500 * (70 <= i < 200)},{rest}"
    rows[30], rows[31] = rows[31], rows[30]
    log.write_text("\n".join([header, *rows]) + "\n")
    data, clean = (score(trace, ur5e).data for trace in (read_recording(log), robot))
    assert data["pooled"]["current"] == pytest.approx(clean["pooled"]["current"], rel=1e-4)
    assert (data["streams"]["real"]["clock_jumps"], data["streams"]["real"]["reordered"]) == (2, 1)
    assert {"clock_jump", "reordered"} <= {warning["code"] for warning in data["warnings"]}


@given(cuts)
def test_each_flaw_is_counted_once_however_the_stream_is_cut(edges):
    stamps_s, arrival_s, q = TRUE_S.copy(), TRUE_S + 3e-4, ramp().values
    stamps_s[200] += 0.0007  # Its step and the next are both off.
    stamps_s[300] = stamps_s[299]  # And so the next step is a gap.
    q[401:405] = q[400]
    arrival_s[500:510], arrival_s[600:603] = arrival_s[509], arrival_s[602]
    rows = np.r_[0:700, 705:1000]
    channels = {
        Signal.POSITION: Channel(stamps_s, q, arrival_s=arrival_s)[rows],
        Signal.VELOCITY: Channel(stamps_s, np.ones((1000, 6)))[rows],
    }
    health = Health()
    for a, b in pairwise(edges):
        health.update(Trace("", {s: c[a:b] for s, c in channels.items() if len(c[a:b])}))
    expected = {"samples": 995, "jittered": 2, "bursts": 2, "gaps": 2, "dropped": 6, "repeated": 1}
    expected |= {"frozen": 4, "reordered": 0, "clock_jumps": 0, "lost": None}
    assert health.counts() == health_of(Trace("", channels)) == expected


def test_what_a_stream_cannot_show_is_not_zero(robot, tmp_path):
    write_recording(robot.without(Signal.VELOCITY), tmp_path / "a.mcap")
    counts = health_of(read_recording(tmp_path / "a.mcap"))
    assert [counts[name] for name in ("bursts", "frozen", "lost", "gaps")] == [None, None, None, 0]


@pytest.mark.parametrize(
    ("publishers", "numbers", "missed"),
    [
        (1, [5, 6, 9, 10], 2),
        (1, [5, 6, 1, 2, 3], 0),  # restarted
        (2, [1, 900, 2, 901, 3, 904, 5], 3),
        (1, [None, None], 0),
    ],
)
def test_sequence_numbers(publishers, numbers, missed):
    sequence = receipts.Sequence()
    sequence.publishers = publishers
    assert sum(sequence.missed([number]) for number in numbers) == missed


def test_arrival_times_go_on_evenly_when_the_system_clock_is_set(monkeypatch):
    now = Counter(steady=100 * 10**9, epoch=10**18)
    clocks = SimpleNamespace(
        monotonic_ns=lambda: now["steady"], time_ns=lambda: now["steady"] + now["epoch"]
    )
    monkeypatch.setattr(receipts, "time", clocks)
    arrivals, before_ns = receipts.SteadyArrivals(), clocks.time_ns()
    now.update(steady=10**7, epoch=-5 * 10**9)
    assert arrivals.of([before_ns, clocks.time_ns()]) == [before_ns, before_ns + 10**7]
    now.update(steady=10**11)
    assert arrivals.of([clocks.time_ns()]) == [before_ns + 10**7 + 10**11]


def test_the_drivers_status_gets_the_robots_clock_and_waits_to_know_it():
    decoder = Decoder("robot")
    pins = [SimpleNamespace(pin=pin, state=pin in (1, 16)) for pin in range(18)]
    decoder.add(graph.SAFETY_MODE, SimpleNamespace(mode=3), EPOCH_S)
    assert not decoder.take().channels
    for t in (0.0, 0.1):
        state = wire.joint_state(7 + t, JOINTS, np.zeros(6), None, None)
        decoder.add(graph.JOINT_STATES, state, EPOCH_S + t)
    decoder.add(
        graph.IO_STATES,
        SimpleNamespace(digital_in_states=pins, analog_in_states=[]),
        EPOCH_S + 0.05,
    )
    for percent in (np.nan, 50.0):
        decoder.add(graph.SPEED_SCALING, SimpleNamespace(data=percent), EPOCH_S + 0.1)
    heard = decoder.take().without(Signal.POSITION).channels
    assert {s: (c.time_s.round(5).tolist(), c.values.tolist()) for s, c in heard.items()} == {
        Signal.SAFETY_MODE: ([7.0], [[3]]),
        Signal.DIGITAL_INPUTS: ([7.05], [[2 + 2**16]]),
        Signal.SPEED_SCALING: ([7.1], [[0.5]]),
    }


@pytest.mark.parametrize("suffix", ["csv", "mcap"])
def test_status_survives_writing(robot, tmp_path, suffix):
    time_s = robot[Signal.POSITION].time_s[[0, 100]]
    status = {
        Signal.SAFETY_MODE: Channel(time_s, np.array([[1.0], [3.0]])),
        Signal.TEMPERATURE: Channel(time_s, np.arange(30.0, 42).reshape(2, 6)),
    }
    write_recording(replace(robot, channels=robot.channels | status), tmp_path / f"a.{suffix}")
    read = read_recording(tmp_path / f"a.{suffix}")
    for signal, channel in status.items():
        values, first = np.unique(read[signal].values, axis=0, return_index=True)
        assert values.tolist() == channel.values.tolist()
        assert read[signal].time_s[first] == pytest.approx(time_s)


def test_the_relay_keeps_the_newest_state_of_each_sender():
    senders = (JOINTS, [f"a_{KNUCKLE}"], [f"b_{KNUCKLE}"])
    messages = [
        (wire.serialize(wire.joint_state(i, names, np.full(len(names), i), None, None)), i)
        for i, names in enumerate(senders * 4 + senders[:1])
    ]
    assert [i for _, i in newest_of(graph.JOINT_STATES, messages)] == [10, 11, 12]
