"""Guard activations matched across the sides, and each move's figures."""

import numpy as np
import pytest
from scipy import signal

from dvidia_core.guards.engine import Event
from dvidia_core.guards.loader import load_guards
from dvidia_fidelity import score
from dvidia_fidelity.scoring.activations import matched
from dvidia_fidelity.scoring.moves import BAND_RAD, moves
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_hw import Channel, Signal, Trace
from dvidia_sim import load_profile, replay

ARM = load_profile("ur5e").arm
T = 0.002 * np.arange(2000)


def events(**times_s):
    pulses = [(name, t) for name, stamps_s in times_s.items() for t in stamps_s]
    return sorted(
        Event(t + 0.01 * (not on), name, on) for name, t in pulses for on in (True, False)
    )


def test_missed_false_late_and_out_of_order():
    real = events(contact=[1.0, 3.0, 30.0], hard_push=[1.02], robot_stopped=[2.0])
    sim = events(contact=[1.05, 3.3], hard_push=[1.03])
    found = matched(
        [real, sim],
        [{}, {"robot_stopped": Signal.SAFETY_MODE}],
        [(0, 10)],
        load_guards(None, load_profile().arm),
    )
    assert [(row["time_s"], row["outcome"]) for row in found["activations"]] == [
        (1.0, "matched"),
        (1.02, "matched"),
        (2.0, "uncompared"),
        (3.0, "missed"),
        (3.3, "false"),
        (30.0, "uncompared"),
    ]
    assert [found[key] for key in ("matched", "missed", "false", "uncompared")] == [2, 1, 1, 2]
    assert found["largest_difference_s"] == pytest.approx(-0.05)
    assert found["out_of_order"] == [
        {"time_s": 1.0, "real_first": "contact", "sim_first": "hard_push"}
    ]
    assert found["activations"][0]["real"]["cleared_s"] == 1.01


def test_the_nearest_partner_is_passed_over_if_that_would_leave_another_with_none():
    sides = [events(contact=[1.0, 1.2]), events(contact=[1.19, 1.4])]
    assert (
        matched(sides, [{}, {}], [(0, 10)], load_guards(None, load_profile().arm))["matched"] == 2
    )


def test_a_slower_robot_fires_later_by_its_delay(commands, ur5e, tmp_path):
    (tmp_path / "g.yaml").write_text(
        "guards:\n  fast: {kind: joint_speed, max_rad_s: 0.7}\n"
        "  lag: {kind: tracking, max_rad: 0.01}"
    )
    slow = replay(commands, load_profile("ur5e", servo={"delay_s": 0.0245}))
    data = score(slow, ur5e, guards=tmp_path / "g.yaml").data
    guards = data["guards"]
    assert [guards[key] for key in ("matched", "missed", "false")] == [2, 2, 0]
    assert guards["largest_difference_s"] == pytest.approx(0.024, abs=0.008)  # a period of the log
    assert "2 on both sides" in data["findings"][-1]
    delays_s = [
        move["real"]["onset_delay_s"] - move["sim"]["onset_delay_s"] for move in data["moves"]
    ]
    assert delays_s == pytest.approx([0.024] * 2, abs=0.001)


def test_two_recordings_activations_are_matched_on_one_clock(robot, ur5e, tmp_path):
    (tmp_path / "g.yaml").write_text("guards: {fast: {kind: tcp_speed, max_m_s: 0.2}}")
    later = Trace("", {s: Channel(c.time_s + 1e6, c.values) for s, c in robot.channels.items()})
    guards = score(later, ur5e, robot, guards=tmp_path / "g.yaml").data["guards"]
    assert (guards["matched"], abs(guards["largest_difference_s"]) < 1e-5) == (2, True)


@pytest.mark.parametrize(("frequency_hz", "damping"), [(12, 0.1), (30, 0.05)])
def test_a_second_order_step(frequency_hz, damping):
    omega, size_rad, delay_s = 2 * np.pi * frequency_hz, -0.05, 0.03
    command = size_rad * (T >= 1)
    response = signal.lsim(([omega**2], [1, 2 * damping * omega, omega**2]), command, T)[1]
    noise = np.random.default_rng(0).normal(0, 2e-5, (len(T), 6))
    real = np.outer(np.interp(T - delay_s, T, response), np.eye(6)[2]) + 0.3 + noise
    sim = np.outer(signal.lsim(([1], [0.02, 1]), command, T)[1], np.eye(6)[2])
    (move,) = moves(Paired(T, real, sim), np.outer(command, np.eye(6)[2]), ARM)

    ringing, first_order, damped = move["real"], move["sim"], np.sqrt(1 - damping**2)
    assert (move["joint"], move["start_s"]) == ("elbow_joint", pytest.approx(1, abs=0.002))
    assert ringing["onset_delay_s"] == pytest.approx(delay_s + 0.2 / omega, abs=0.002)
    assert ringing["overshoot_rad"] == pytest.approx(
        0.05 * np.exp(-np.pi * damping / damped), rel=0.03
    )
    assert ringing["ringing_hz"] == pytest.approx(frequency_hz * damped, rel=0.01)
    decay_s = np.log(0.05 / BAND_RAD) / (damping * omega)
    assert ringing["settling_s"] == pytest.approx(delay_s + decay_s, abs=0.6 / frequency_hz)
    assert first_order["settling_s"] == pytest.approx(0.02 * np.log(0.05 / BAND_RAD), abs=0.002)
    assert (first_order["overshoot_rad"] < 1e-9, first_order["ringing_hz"]) == (True, None)


def test_noise_is_no_move_and_no_ringing_and_a_gap_hides_a_move():
    noise = np.random.default_rng(0).normal(0, 2e-5, (len(T), 6))
    ramp = np.outer(np.interp(T, [1, 2], [0, 0.3]), np.ones(6))
    assert moves(Paired(T, noise, noise), None, ARM) == []
    (move,) = moves(Paired(T, ramp + noise, ramp), None, ARM)
    assert move["real"]["ringing_hz"] is None
    kept = abs(T - 1.5) > 0.1
    assert moves(Paired(T[kept], ramp[kept], ramp[kept]), None, ARM) == []
