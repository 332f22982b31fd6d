"""The external control program, driven as the UR driver drives it."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose
from virtual import (
    FORWARD,
    IDLE,
    SERVOJ,
    SPEEDJ,
    TORQUE,
    Driver,
    control_box,
    feed,
    rtde_packet,
    script,
)

from dvidia_core.modes import ProgramState, SafetyMode
from dvidia_sim.ur.box.rtde import RtdeSession
from dvidia_sim.ur.box.rtde_inputs import Inputs
from dvidia_sim.ur.box.rtde_outputs import OutputSample

PAN = np.eye(6)[0]


def forwarding(driver, duration_s):
    return driver.run(duration_s, lambda _: driver.move(FORWARD))


def test_it_connects_in_the_scripts_order_and_waits_for_the_first_command():
    driver = Driver()
    assert [port for _, port in driver.dialled] == [50003, 50004, 50001]
    driver.run(3)
    assert driver.is_running
    assert b"PROGRAM_XXX_STARTED" in driver.told


def test_servoj_lags_by_the_scripts_own_gain_and_lookahead():
    def lag_s(**constants):
        driver = Driver(text=script(**constants))
        readings = driver.run(1.5, lambda t: driver.move(SERVOJ, driver.home_rad + 0.2 * t * PAN))
        return 1.5 - (readings["target"][-1, 0, 0] - driver.home_rad[0]) / 0.2

    def expected_s(gain, lookahead_s):
        servoj = {"gain_1_s2": gain, "lookahead_s": lookahead_s}
        box = control_box(servoj=servoj)
        home_rad = box.arm.q_rad.copy()
        for cycle in range(750):
            box.servoj(home_rad + 0.2 * 0.002 * cycle * PAN, 0.002)
            box.cycle()
        return 1.5 - (box.arm.reading["target"][0, 0] - home_rad[0]) / 0.2

    quick_s, slow_s = lag_s(gain=2000, lookahead_s=0.03), lag_s(gain=300, lookahead_s=0.1)
    assert_allclose([quick_s, slow_s], [expected_s(2000, 0.03), expected_s(300, 0.1)], atol=1e-5)
    assert slow_s > quick_s + 0.05


def test_missed_setpoints_are_extrapolated_until_the_time_out():
    driver = Driver()
    driver.run(0.5, lambda t: driver.move(SERVOJ, driver.home_rad + 0.4 * t * PAN, 40))
    coasting = driver.run(0.034)
    assert driver.is_running
    assert_allclose(coasting["target"][:15, 1, 0], 0.4, atol=0.01)
    speed_rad_s = driver.run(0.2)["target"][:, 1, 0]
    assert not driver.is_running
    assert "no command came" in driver.box.warnings[-1]
    assert_allclose(np.diff(speed_rad_s[15:35]) / 0.002, -4, rtol=0.01)
    assert speed_rad_s[-1] == 0


def test_patience_delays_the_time_out_but_the_arm_coasts_no_further():
    driver = Driver(patience_s=1.0)
    driver.run(0.5, lambda t: driver.move(SERVOJ, driver.home_rad + 0.4 * t * PAN, 40))
    waiting = driver.run(1.034)
    assert driver.is_running
    assert_allclose(waiting["target"][-1, 0, 0] - driver.home_rad[0], 0.4 * 0.54, atol=0.002)
    driver.run(0.012)
    assert "no command came" in driver.box.warnings[-1]


def test_speedj_and_torque_move_the_arm_and_idle_stops_it():
    driver = Driver()
    readings = driver.run(0.4, lambda _: driver.move(SPEEDJ, -0.3 * PAN))
    assert_allclose(readings["velocity_rad_s"][-50:, 0].mean(), -0.3, atol=0.005)
    assert abs(driver.run(0.5, lambda _: driver.move(IDLE, [7] * 6))["target"][-1, 1]).max() == 0
    readings = driver.run(0.3, lambda _: driver.move(TORQUE, 15 * PAN))
    assert readings["velocity_rad_s"][-1, 0] > 0.1
    assert driver.is_running


@pytest.mark.parametrize("per_second", [1000, 1000000])
@pytest.mark.parametrize("points_first", [False, True])
def test_a_forwarded_trajectory_takes_its_time_in_the_scripts_unit(per_second, points_first):
    driver = Driver(text=script(per_second=per_second))
    steps = [
        lambda: driver.move(FORWARD, [1, 1, 0, 0, 0, 0], scale=1),
        lambda: driver.point(driver.home_rad + 0.1 * PAN, 0.5 * per_second),
    ]
    for step in steps[:: -1 if points_first else 1]:
        step()
    halfway = forwarding(driver, 0.25)["target"][-1, 0] - driver.home_rad
    assert_allclose(halfway, 0.05 * PAN, atol=2e-3)
    assert driver.replies(50003) == []
    assert_allclose(
        forwarding(driver, 0.3)["target"][-1, 0], driver.home_rad + 0.1 * PAN, atol=1e-4
    )
    assert driver.replies(50003) == [0]


@pytest.mark.parametrize(
    ("then", "reply"),
    [
        (lambda d: (d.point(d.home_rad + PAN, 2e6), d.move(FORWARD, [-1] + [0] * 5, scale=1)), 1),
        (lambda d: d.point(d.home_rad + PAN, 2e6, kind=0), 2),
        (lambda d: None, 2),
    ],
)
def test_a_trajectory_is_cancelled_or_fails_and_says_which(then, reply):
    driver = Driver()
    driver.move(FORWARD, [1, 1, 0, 0, 0, 0], scale=1)
    then(driver)
    assert_allclose(forwarding(driver, 0.6)["target"][-1, 0], driver.home_rad, atol=1e-3)
    assert driver.replies(50003) == [reply]


def test_script_commands_set_what_they_name():
    driver = Driver()
    driver.command(1, 1.25, 0, 0, 0.05)
    driver.command(2, 24)
    driver.command(10, 0, 0, 0.1, 0, 0, 0)
    driver.command(9, 0, 0, 9.0)
    box = driver.box
    assert (box.arm.load["mass_kg"], box.pins.tool_v) == (1.25, 24)
    assert_allclose(box.arm.tool0_T_tcp[0], [0, 0, 0.1])
    assert_allclose(box.arm.gravity_base_m_s2, [0, 0, -9])
    feed(driver.session, "sec setup():\n  set_payload(0.5, [0, 0, 0.02])\nend\n")
    assert (box.arm.load["mass_kg"], driver.is_running) == (0.5, True)


def test_tool_contact_reports_the_table_or_that_it_was_ended():
    driver = Driver(control_box("ur5e_2f85", "table"))
    driver.command(5)
    driver.command(6)
    driver.command(5)
    down = np.linalg.solve(driver.box.arm.tcp.jacobian, [0, 0, -0.08, 0, 0, 0])
    for _ in range(100):
        if len(driver.replies(50004)) < 2:
            driver.run(0.1, lambda _, down=down: driver.move(SPEEDJ, down))
            down = np.linalg.solve(driver.box.arm.tcp.jacobian, [0, 0, -0.08, 0, 0, 0])
    assert driver.replies(50004) == [1, 0]
    assert driver.box.safety_mode == SafetyMode.NORMAL


@pytest.mark.parametrize(
    ("provoke", "cause"),
    [
        (lambda d: d.move(4), "no control mode 4"),
        (lambda d: d.command(99), "no script command 99"),
        (lambda d: d.command(8, 1), "no external force sensor"),
        (lambda d: d.command(1, -3, 0, 0, 0), "mass_kg"),
    ],
)
def test_what_the_twin_cannot_do_ends_the_program_and_says_why(provoke, cause):
    provoke(driver := Driver())
    driver.run(0.01)
    assert driver.box.program == ProgramState.STOPPED
    assert cause in driver.box.warnings[-1]
    assert cause.encode() in feed(driver.session, "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (script("127.0.0.2"), "only to its sender"),
        (script(gain=5), "gain is 5"),
        (script().replace("MULT_time", "x"), "no MULT_time"),
        ("movej([0, 0, 0, 0, 0, 0])\n", "runs only the UR driver's"),
        ("sec s():\n  set_payload(2, [0, 0, 0])\n  popup(1)\nend\n", "it calls popup"),
    ],
)
def test_other_scripts_are_refused_whole_in_the_log_and_on_the_wire(text, cause):
    driver = Driver(text=text)
    assert (driver.dialled, driver.box.arm.load["mass_kg"]) == ([], 0)
    assert cause in driver.box.warnings[-1]
    assert cause.encode() in driver.told


def test_after_a_protective_stop_it_plays_only_once_unlocked():
    driver = Driver()
    driver.box.stop_protectively("a test")
    driver.run(0.3)
    assert b"unlock it first" in feed(driver.session, script())
    feed(driver.session, "set unlock protective stop\n")
    driver.primary.play()
    assert driver.is_running


@pytest.mark.parametrize("inertia_kgm2", [(0,) * 6, (0.01, 0.02, 0.025, 0.001, 0, 0)])
def test_a_payload_reads_back_as_it_was_set_which_the_driver_checks(inertia_kgm2):
    driver = Driver()
    driver.command(12, 1.5, 0.01, 0.02, 0.03, *inertia_kgm2, 0)
    session = RtdeSession(driver.box, Inputs(driver.box))
    recipe = struct.pack(">d", 500) + b"payload,payload_cog,payload_inertia"
    feed(session, rtde_packet("O", recipe) + rtde_packet("S"))
    session.stream(1, OutputSample(driver.box, 0.0, {}), delay_s=0)
    assert_allclose(
        struct.unpack(">4x10d", feed(session, b"")), [1.5, 0.01, 0.02, 0.03, *inertia_kgm2]
    )


@pytest.mark.parametrize("frame_type", [1, 2, 3])
def test_each_type_of_force_mode_starts_and_ends_with_the_program_still_running(frame_type):
    driver = Driver()
    driver.command(3, *[0] * 18, frame_type, *[0] * 6, 0.025, 0.5)
    driver.run(0.05)
    driver.command(4)
    driver.run(0.05)
    assert driver.is_running
    assert driver.box.warnings == []
