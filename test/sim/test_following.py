"""Stops, freedrive and changes of controller, and the re-seed after each."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvidia_fidelity import score
from dvidia_hw import Channel, InputError, Signal, Trace
from dvidia_sim import Twin, load_profile
from dvidia_sim.playback.replayer import Replayer

T = 0.004 * np.arange(900)
HOME = np.array(load_profile().arm.home_rad)
MOVED = np.where(T[:, None] < 1.5, HOME, HOME + 0.08)  # by something that the twin cannot know
DURING = (T >= 1) & (T < 2.2)


def flag(signal, usual, during):
    return {
        signal: Channel(np.array([0, 0.999, 2.199]), np.array([[usual], [during], [usual]], float))
    }


SETPOINTS = {Signal.SETPOINT: Channel(T, MOVED)}
CASES = {
    "safety mode PROTECTIVE_STOP": {
        Signal.TARGET_POSITION: Channel(T, MOVED),
        **flag(Signal.SAFETY_MODE, 1, 3),
    },
    "a stop of the program": SETPOINTS | flag(Signal.PROGRAM_RUNNING, 1, 0),
    "a speed scaling of zero": SETPOINTS | flag(Signal.SPEED_SCALING, 0.5, 0),
    "freedrive": {
        Signal.HELD_SETPOINT: Channel(T, MOVED)[[0, 550]],
        Signal.FREEDRIVE: Channel(np.array([0.999, 1.1]), np.ones((2, 1))),
    },
    "a time with no commands": {Signal.SETPOINT: Channel(T, MOVED)[~DURING]},
    "a change of controller": {
        Signal.SETPOINT: Channel(T, MOVED)[T < 1],
        Signal.HELD_SETPOINT: Channel(T, MOVED)[[100, 550]],
    },
}


def robot_with(channels):
    return Trace("robot", {Signal.POSITION: Channel(T, MOVED), **channels})


@pytest.mark.parametrize("cause", CASES)
def test_the_twin_pauses_and_starts_again_from_the_robot_and_the_report_says_so(ur5e, cause):
    data = score(robot_with(CASES[cause]), ur5e).data
    assert data["reseeds"] == [{"time_s": pytest.approx(2.2), "cause": cause}]
    assert data["pooled"]["position"]["count"] == 6 * np.sum(~DURING)
    assert data["pooled"]["position"]["max_abs"] < 1e-5
    assert data["baselines"]["mirror"]["pooled"]["position"]["max_abs"] < 1e-9
    assert cause in next(w["message"] for w in data["warnings"] if w["code"] == "reseeded")


@settings(max_examples=40)
@given(st.sampled_from([*CASES]), st.lists(st.floats(0, 3.6), max_size=20))
def test_chunks_give_what_the_whole_gives(cause, cuts_s):
    robot, (whole, pieced) = robot_with(CASES[cause]), (Replayer(t, reseed=True) for t in TWINS)
    expected = whole.feed(robot, last=True)
    chunks = [pieced.feed(robot.where(a, b)) for a, b in pairwise([-1, *sorted(cuts_s), 9])]
    found = Trace.join([*chunks, pieced.feed(Trace("", {}), last=True)])
    assert found.about == expected.about
    for signal in (Signal.POSITION, Signal.CURRENT, Signal.TEMPERATURE):
        np.testing.assert_array_equal(found[signal].time_s, expected[signal].time_s)
        np.testing.assert_array_equal(found[signal].values, expected[signal].values)


TWINS = [Twin(load_profile("ur5e")) for _ in range(2)]


def test_with_no_break_it_is_the_open_loop_replay(robot, ur5e):
    # The controller's own targets already show a program's stop.
    stopped = replace(robot, channels=robot.channels | flag(Signal.PROGRAM_RUNNING, 1, 0))
    followed, replayed = (
        Replayer(Twin(ur5e), reseed=reseed).feed(stopped, last=True) for reseed in (True, False)
    )
    np.testing.assert_array_equal(followed[Signal.CURRENT].values, replayed[Signal.CURRENT].values)
    assert followed.about["reseeds"] == []


def test_a_forward_command_lapses_when_something_else_moves_the_arm(ur5e):
    data = score(robot_with({Signal.HELD_SETPOINT: Channel(T, MOVED)[[0, 550]]}), ur5e).data
    assert data["reseeds"] == [
        {"time_s": pytest.approx(2.2), "cause": "a move that was not commanded"}
    ]
    assert data["pooled"]["position"]["max_abs"] < 1e-5


def test_commands_that_leap_are_another_run(ur5e):
    leap = Channel(T, np.where(T[:, None] < 1.5, HOME, HOME + 0.5))
    data = score(Trace("", {Signal.POSITION: leap, Signal.TARGET_POSITION: leap}), ur5e).data
    assert [reseed["cause"] for reseed in data["reseeds"]] == ["a leap in the commands"]


def test_it_says_what_it_is_doing(ur5e):
    robot, replayer = robot_with(CASES["a stop of the program"]), Replayer(Twin(ur5e), reseed=True)
    states = [replayer.state]
    for a, b in pairwise([0, 0.5, 2, 4]):
        replayer.feed(robot.where(a, b))
        states.append(replayer.state)
    assert states == ["no commands", "following", "paused by a stop of the program", "following"]


def test_the_gripper_keeps_its_request_through_a_reseed():
    gripper = {
        Signal.GRIPPER_REQUEST: Channel(np.array([0.9]), np.array([[0.6, 0.15, 50]])),
        Signal.GRIPPER_POSITION: Channel(T, np.full((len(T), 1), 0.1)),
    }
    robot = robot_with(CASES["a stop of the program"] | gripper)
    knuckle = (
        Replayer(Twin(load_profile()), reseed=True)
        .feed(robot, last=True)
        .where(2)[Signal.GRIPPER_POSITION]
    )
    assert knuckle.values[[0, -1], 0] == pytest.approx([0.1, 0.6], abs=0.005)


def test_a_robot_that_never_ran_is_refused_with_the_reason(ur5e):
    stopped = {Signal.SAFETY_MODE: Channel(np.zeros(1), np.array([[7.0]]))}
    with pytest.raises(InputError, match="ROBOT_EMERGENCY_STOP"):
        score(robot_with(SETPOINTS | stopped), ur5e)
