from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvidia_core.guards.engine import Engine
from dvidia_core.guards.loader import KINDS, load_guards
from dvidia_hw import Channel, InputError, Signal, Trace
from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.playback.signals import signals_of

T = 0.002 * np.arange(1500)
PAN = np.eye(6)[0]
ARM = load_profile("ur5e")
HOME = np.array(ARM.arm.home_rad)
TCP_M = ARM.base_T_tcp(HOME[None])[0, :3]
RADIUS_M = np.hypot(*TCP_M[:2])


def steps(*rows):
    table = np.array(rows, float)
    return Channel(table[:, 0], table[:, 1:])


def cell():
    """The base swings as sin(t). Everything else goes wrong at a known time."""
    wrench = np.outer(np.interp(T, [1, 1.1, 2, 2.1], [0, 50, 50, 0]), [0.6, 0, 0.8, 0, 0.1, 0])
    current = np.outer(np.where((T > 0.5) & (T < 0.9), 0.5, T), np.ones(6))
    knuckle = np.interp(T, [0.2, 0.6, 1.5, 1.7], [0, 0.4, 0.4, 0.7]).round(3)[:, None]
    channels = {
        Signal.POSITION: Channel(T, HOME + np.outer(np.sin(T), PAN)),
        Signal.VELOCITY: Channel(T, np.outer(np.cos(T), PAN)),
        Signal.CURRENT: Channel(T, current),
        Signal.SETPOINT: Channel(T, HOME + np.outer(np.sin(T) + 0.1 * T, PAN))[T < 2.5],
        Signal.WRENCH: Channel(T, wrench)[(T < 0.301) | (T > 0.699)],
        Signal.GRIPPER_POSITION: Channel(T, knuckle),
        Signal.GRIPPER_REQUEST: steps([0, 0, 0.1, 50], [0.15, 0.7, 0.1, 50]),
        Signal.TEMPERATURE: steps(
            *([t, 30, 30, c, 30, 30, 30] for t, c in enumerate((60, 71, 67)))
        ),
        Signal.DIGITAL_INPUTS: steps([0, 4], [1, 0], [1.01, 4], [2, 1], [2.5, 5]),
        Signal.SAFETY_MODE: steps([0, 1], [0.5, 2], [1, 3], [2, 1]),
    }
    return Trace("cell", channels)


def around(angle_rad):
    c, s = np.cos(angle_rad), np.sin(angle_rad)
    return (np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]) @ TCP_M).tolist()


BALL_RAD = 2 * np.arcsin(0.05 / RADIUS_M)  # how far the base turns within a ball of 0.1 m
BOX_RAD = np.arcsin(0.05 / RADIUS_M)
YAW_RAD = float(np.arctan2(TCP_M[1], TCP_M[0])) + 0.5


def swings(*angles_rad):
    return [*np.arcsin(angles_rad), *(np.pi - np.arcsin(angles_rad))[::-1]]


# Each guard, and when it comes and goes.
CASES = {
    "kind: joint_position, range_rad: {shoulder_pan_joint: [-1, 0.5]}, hysteresis: 0.1": [
        np.arcsin(0.5), np.pi - np.arcsin(0.4),
    ],
    "kind: joint_speed, max_rad_s: 0.8, debounce_s: 0.1, release_s: 0.2": [
        0.1, np.arccos(0.8) + 0.2, np.arccos(-0.8) + 0.1,
    ],
    f"kind: tcp_speed, max_m_s: {0.5 * RADIUS_M}": [0, np.pi / 3, 2 * np.pi / 3],
    f"kind: zone, check: tcp, centre_m: {around(0.5)}, radius_m: 0.1": (
        swings(0.5 - BALL_RAD, 0.5 + BALL_RAD)
    ),
    f"kind: zone, check: tcp, centre_m: {around(0.5)}, size_m: [1, 0.1, 1], "
    f"rpy_rad: [0, 0, {YAW_RAD}]": (
        swings(0.5 - BOX_RAD, 0.5 + BOX_RAD)
    ),
    f"kind: zone, centre_m: {around(0)}, radius_m: 0.1, keep: inside": swings(BALL_RAD),
    "kind: tracking, max_rad: 0.15": [1.5, 2.5],
    "kind: force, max_n: 25, hysteresis: 15": [1.05, 2.08],
    "kind: force, max_n: [null, 1, 30]": [1.075, 2.025],
    "kind: torque, max_nm: 4": [1.08, 2.02],
    "kind: contact, rise_n: 20, window_s: 0.2": [1.04, 1.26, 2.04, 2.26],
    "kind: grip_lost, slip_rad: 0.03": [1.52, 1.805],
    "kind: stale, signal: wrench, timeout_s: 0.1": [0.4, 0.7],
    "kind: dead, signal: current, debounce_s: 0.2": [0.702, 0.9],
    "kind: temperature, max_c: 70, hysteresis: 5": [1],
    "kind: digital_input, pin: 2, when: low, debounce_s: 0.05": [2.05, 2.5],
    "kind: safety_mode": [1, 2],
}  # fmt: skip


@pytest.fixture(scope="module")
def guards(tmp_path_factory):
    path = tmp_path_factory.mktemp("guards") / "guards.yaml"
    path.write_text("guards:\n" + "".join(f"  g{i}: {{{case}}}\n" for i, case in enumerate(CASES)))
    return load_guards(path, ARM.arm).by_name


@pytest.fixture(scope="module")
def events(guards):
    return Engine(guards, ARM).update(cell(), last=True)


@pytest.mark.parametrize("case", CASES)
def test_each_guard_comes_and_goes_when_it_should(events, case):
    own = [event for event in events if event.guard == f"g{[*CASES].index(case)}"]
    assert [event.time_s for event in own] == pytest.approx(CASES[case], abs=0.0021)
    assert [event.active for event in own] == [i % 2 == 0 for i in range(len(own))]


def test_every_kind_is_tried_and_events_say_where(guards, events):
    assert {type(guard) for guard in guards.values()} == {*KINDS.values()} - {
        KINDS["clearance"]
    }  # test_space.py has that one.
    said = {str(event).partition(" ")[2] for event in events}
    assert {"is active: PROTECTIVE_STOP", "is active: elbow_joint, 1 °C beyond its limit"} <= said


@given(
    st.lists(st.floats(0, 3), max_size=30), st.sets(st.sampled_from([*cell().channels]), max_size=3)
)
def test_chunks_give_the_same_events_even_if_some_topics_come_late(guards, events, cuts_s, late):
    engine, whole, found = Engine(guards, ARM), cell(), []
    late -= {Signal.VELOCITY, Signal.POSITION}  # One message holds both.
    for a, b in pairwise([-1, *sorted(cuts_s), 9]):
        behind = whole.only(*late).where(a - 0.03, b - 0.03)
        found += engine.update(Trace.join([whole.without(*late).where(a, b), behind]))
    found += engine.update(Trace("", {}), last=True)
    assert [event[:4] for event in sorted(found)] == [event[:4] for event in events]


def test_hysteresis_and_debounce_keep_noise_from_chattering():
    force_n = np.interp(T, [0, 1.5, 3], [0, 60, 0]) + np.random.default_rng(0).normal(0, 1, len(T))
    chunk = Trace("", {Signal.WRENCH: Channel(T, np.outer(force_n, PAN))})
    settings = {
        "bare": {},
        "wide": {"hysteresis": 8},
        "slow": {"debounce_s": 0.05, "release_s": 0.05},
    }
    guards = {name: KINDS["force"](max_n=30, **given) for name, given in settings.items()}
    names = [event.guard for event in Engine(guards, ARM).update(chunk, last=True)]
    assert (names.count("bare") > 20, names.count("wide"), names.count("slow")) == (True, 2, 2)


@pytest.mark.parametrize("behind_s", [0.0, 0.25, 30.0])
def test_a_sensor_on_another_clock_is_judged_on_its_own(behind_s):
    guards = {
        "touch": KINDS["contact"](rise_n=15),
        "spike": KINDS["force"](max_n=200, debounce_s=0.02),
    }
    force_n = np.interp(T, [1, 1.5], [0, 100]) + 500 * (np.arange(len(T)) == 1004)
    wrench, engine = (
        Channel(T - behind_s, np.outer(force_n, PAN)),
        Engine(guards, ARM, 0.1),
    )
    states = cell()[Signal.POSITION]
    chunks = (
        {Signal.POSITION: states[i : i + 5], Signal.WRENCH: wrench[i : i + 5]}
        for i in range(0, len(T), 5)
    )
    found = [event for chunk in chunks for event in engine.update(Trace("", chunk))]
    assert {event.guard for event in found} == {"touch"}
    assert found[0].time_s == pytest.approx(1.076 - behind_s)


def test_joint_states_that_die_for_good_are_stale():
    dying = Trace.join(
        [cell().only(Signal.POSITION).where(end_s=1.001), cell().only(Signal.CURRENT)]
    )
    events = Engine({"a": KINDS["stale"](timeout_s=0.5)}, ARM).update(dying)
    assert [(event.time_s, event.active) for event in events] == [(1.5, True)]


def test_a_guard_without_its_signal_is_named(guards):
    engine = Engine(guards, ARM)
    engine.update(cell().without(Signal.TEMPERATURE))
    assert engine.lacking() == {"g14": Signal.TEMPERATURE}


@pytest.mark.parametrize("snatched", [False, True])
def test_the_twins_grip_is_lost_only_when_its_block_goes(tmp_path, snatched):
    profile = load_profile()
    x, y, z = profile.base_T_tcp(HOME[None])[0, :3]
    (tmp_path / "a.xml").write_text(
        f'<mujoco><worldbody><body name="block" mocap="true" pos="{-x} {-y} {z}">'
        '<geom type="box" size="0.02 0.02 0.02"/></body></worldbody></mujoco>'
    )
    twin, readings = Twin(profile, tmp_path / "a.xml"), []
    for part, position in enumerate((230, 230, 3)):
        twin.gripper.move(position, 255, 127)
        twin.data.mocap_pos[0, 2] -= snatched * part
        readings.append(twin.step(np.zeros((1500, 6)), Mode.VELOCITY))
    values = signals_of(np.concatenate(readings), np.zeros(4500), twin)
    channels = {s: Channel(0.001 * np.arange(4500), v) for s, v in values.items()}
    channels[Signal.GRIPPER_REQUEST] = steps([0, 0.79, 0.15, 117], [3, 0, 0.15, 117])
    assert 0.3 < values[Signal.GRIPPER_POSITION][1499, 0] < 0.5
    engine = Engine({"grip": KINDS["grip_lost"]()}, profile)
    lost_s = [e.time_s for e in engine.update(Trace("", channels), last=True) if e.active]
    assert lost_s == pytest.approx([1.53] * snatched, abs=0.03)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("guards: {}", "has no guards"),
        ("gaurds: {a: {kind: safety_mode}}", "did you mean guards"),
        ("schema: dvidia.guards/v9\nguards: {}", "upgrade"),
        ("guards: {a: {max_n: 3}}", "guard a: has no `kind`"),
        ("guards: {a: {kind: forse}}", "did you mean force"),
        ("guards: {a: {kind: force, max_nn: 3}}", "did you mean max_n"),
        ("guards: {a: {kind: force, max_n: [1, 2]}}", "three on the TCP's axes"),
        ("guards: {a: {kind: force, max_n: '1,5'}}", "valid number"),
        ("guards: {a: {kind: force, max_n: }}", "sets no limit"),
        ("guards: {a: {kind: joint_position, range_rad: {}}}", "sets no limit"),
        (
            "guards: {a: {kind: zone, centre_m: [0, 0, 0], radius_m: 1, keep: inside, "
            "hysteresis: 2}}",
            "never clear",
        ),
        ("guards: {a: {kind: force, max_n: 5, hysteresis: 5}}", "could never clear"),
        ("guards: {a: {kind: joint_speed, max_rad_s: {elbow: 1}}}", "unknown joint elbow"),
        ("guards: {a: {kind: joint_speed, max_rad_s: 90}}", "less than or equal to 10"),
        ("guards: {a: {kind: joint_position, range_rad: {elbow_joint: [0, 90]}}}", "degrees"),
        ("guards: {a: {kind: zone, centre_m: [300, 0, 0], radius_m: 1}}", "centre_m"),
        ("guards: {a: {kind: zone, centre_m: [0, 0, 0]}}", "size_m or radius_m"),
        ("guards: {a: {kind: digital_input, pin: 1}}", "when: is missing"),
        ("guards: {a: {kind: safety_mode, stop: no}}", "valid boolean"),
        ("guards: {<b>: {kind: safety_mode}}", "invalid name"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "guards.yaml").write_text(text)
    with pytest.raises(InputError, match=f"guards.yaml.*{message}"):
        load_guards(tmp_path / "guards.yaml", ARM.arm)
