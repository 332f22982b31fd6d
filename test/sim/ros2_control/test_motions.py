"""Trajectories, force mode, tool contact and freedrive, through the driver's handshakes."""

import numpy as np
import pytest
from bench import above, scene_file
from hypothesis import given
from hypothesis import strategies as st
from manager import HOME, Manager

from dvidia_core import poses
from dvidia_core.modes import SafetyMode

AT_REST = np.zeros(6)
SHELF = '<geom type="box" pos="0.5 0.13 0.2" size="0.2 0.3 0.1"/>'


def passthrough(*modes, **settings):
    manager = Manager(**settings)
    manager.switch(["passthrough", *modes])
    return manager


def test_the_controllers_kinematics_and_jacobian():
    manager = Manager(tool={"tcp_xyz_m": [0.1, 0.2, 0.3], "tcp_rpy_rad": [0.3, 0.2, 0.1]})
    forward = manager.twin.profile.base_T_tcp

    @given(st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array))
    def check(q):
        tcp, pose, nudged = (
            manager.box.arm.tcp_at(q),
            forward(q[None])[0],
            forward(q + 1e-7 * np.eye(6)),
        )
        turned = (poses.rotation_of(nudged) * poses.rotation_of(pose).inv()).as_rotvec()
        assert tcp.xyz_m == pytest.approx(pose[:3], abs=1e-12)
        assert tcp.base_R_tcp == pytest.approx(poses.rotation_of(pose).as_matrix(), abs=1e-12)
        assert (
            pytest.approx(np.c_[nudged[:, :3] - pose[:3], turned] / 1e-7, abs=1e-5)
            == tcp.jacobian.T
        )

    check()


@pytest.mark.parametrize(("rates", "shape"), [(0, [0, 0, 3, -2]), (2, [0, 0, 0, 10, -15, 6])])
def test_a_point_is_reached_on_a_cubic_or_with_accelerations_a_quintic(rates, shape):
    manager = passthrough()
    manager.hand_over([(0, HOME), (1, HOME + 0.3, *[AT_REST] * rates)])
    seen = manager.run(0.9, lambda _: manager.box.arm.next_target[0, 0])
    assert seen == pytest.approx(
        0.3 * np.polynomial.Polynomial(shape)(0.002 * np.arange(1, 451)), abs=1e-7
    )
    assert manager.until_done() == (pytest.approx(0.11, abs=0.005), False)


def test_a_trajectory_is_not_reported_done_before_its_time():
    manager = passthrough()
    manager.hand_over([(0.2 * i, HOME + 0.01 * i) for i in (1, 2, 3)])
    assert manager.until_done()[0] > 0.6


def test_a_dense_trajectory_starts_before_it_has_all_arrived_and_never_runs_dry():
    manager, time_s = passthrough(), 0.004 * np.arange(1, 501)
    manager.hand_over(
        [
            (t, HOME + 0.1 * (1 - np.cos(np.pi * t)), [0.1 * np.pi * np.sin(np.pi * t)] * 6)
            for t in time_s
        ]
    )
    assert manager.states["position"][0] > 0.01
    assert not manager.until_done()[1]
    assert manager.states["position"] == pytest.approx(HOME, abs=3e-4)


def test_the_slider_and_a_pause_stretch_a_trajectory_without_leaving_its_path():
    manager = passthrough()
    assert manager.ask("slider", 0.5)
    manager.run(0.2)
    manager.hand_over([(1, HOME + 0.3)])
    manager.run(0.5)
    manager.box.pause()
    manager.run(0.5)
    assert (manager.states["scaling"], manager.states["modes"][2]) == (0, 1)
    assert abs(manager.states["velocity"]).max() < 1e-3
    assert np.ptp(manager.states["position"] - HOME) < 2e-4
    manager.box.play()
    assert manager.until_done() == (pytest.approx(1.5, abs=0.02), False)


def test_a_trajectory_that_is_too_fast_is_slowed_to_the_joints_limit():
    manager = passthrough(profile="ur5e")
    manager.hand_over([(1.2, np.add(HOME, [0, 0, 0, 0, 0, 4]))])
    seen = manager.run(1.6, lambda _: (manager.states["velocity"][5], manager.states["scaling"][0]))
    assert (seen[:, 0].max(), seen[:, 1].min()) == pytest.approx((np.pi, np.pi / 5), rel=0.02)


@pytest.mark.parametrize(
    "points",
    [[(0, HOME + 0.5)], [(1, HOME), (0.5, HOME)], [(1, HOME + np.inf)], [(1, HOME + 1e308)]],
)
def test_an_impossible_trajectory_fails_and_moves_nothing(points):
    manager = passthrough()
    with np.errstate(invalid="ignore"):
        manager.hand_over(points)
    assert manager.until_done()[1]
    assert manager.states["position"] == pytest.approx(HOME, abs=1e-6)


def test_a_cancelled_trajectory_brakes_and_a_stopped_robot_takes_none():
    manager = passthrough()
    manager.hand_over([(2, HOME + 0.5)])
    manager.run(0.5)
    manager.commands["abort"] = 1
    assert not manager.until_done()[1]
    manager.run(0.5)
    assert abs(manager.states["velocity"]).max() < 1e-3
    manager.box.stop()
    manager.hand_over([(1, HOME)])
    assert manager.until_done()[1]


def make_a_fist(manager):
    """Open fingers would fold under the push."""
    manager.systems[1].commands["request"][0] = 0.8
    manager.run(1)
    return manager


def pressing(force_n, kind=2, speed_m_s=0.05, gain=0.5):
    down = np.eye(6)[2]
    return np.r_[np.zeros(6), down, -force_n * down, np.full(6, speed_m_s), kind, 0.025, gain]


@pytest.mark.parametrize(
    ("payload_kg", "gain"),
    [(0, 0.5), (3.9, 0.5), (0, 1)],
)
def test_force_mode_settles_on_its_force_and_keeps_the_other_axes(tmp_path, payload_kg, gain):
    scene = scene_file(tmp_path, SHELF)
    manager = Manager(scene=scene, seed=0, payload={"mass_kg": payload_kg})
    make_a_fist(manager).switch(["force mode"])
    start_m = manager.states["tcp_position"].copy()
    assert manager.ask("force", pressing(30, gain=gain))
    force_n = manager.run(4, lambda _: manager.states["wrench"][2])[-500:]
    assert (force_n.mean(), force_n.std()) == pytest.approx((-30, 0), abs=1.5)
    assert manager.states["tcp_position"][:2] == pytest.approx(start_m[:2], abs=2e-4)
    assert manager.ask("force_off", 1, "force")


def test_force_mode_keeps_its_speed_limit_and_refuses_a_type_that_does_not_exist():
    manager = Manager()
    manager.switch(["force mode"])
    for kind in (0, 1.5, 4):
        assert not manager.ask("force", pressing(100, kind))
    assert manager.ask("force", pressing(100, speed_m_s=0.01))
    height_m = manager.run(1, lambda _: manager.states["tcp_position"][2])
    assert height_m[-1] - height_m[249] == pytest.approx(-0.005, rel=0.02)


def test_force_mode_moves_a_free_tool_at_the_speed_that_the_manual_gives():
    manager = Manager("ur5e")
    manager.switch(["force mode"])
    assert manager.ask("force", pressing(30))
    height_m = manager.run(1, lambda _: manager.states["tcp_position"][2])
    assert (height_m[249] - height_m[-1]) / 0.5 == pytest.approx(0.018, abs=5e-4)


def pushing(kind, axis, origin_m=(0, 0, 0)):
    """Along one axis of the task frame, hard enough to move at the limit of 20 mm/s."""
    along = np.eye(6)[axis]
    return np.r_[origin_m, 0, 0, 0, along, 100 * along, np.full(6, 0.02), kind, 0.025, 0.5]


def test_force_mode_of_type_1_moves_straight_towards_the_origin_of_its_frame():
    manager = Manager("ur5e")
    manager.switch(["force mode"])
    start_m, direction = manager.states["tcp_position"].copy(), np.array([2, -1, -2]) / 3
    assert manager.ask("force", pushing(1, axis=1, origin_m=start_m + 0.3 * direction))
    manager.run(2)
    assert manager.states["tcp_position"] - start_m == pytest.approx(0.04 * direction, abs=4e-4)


def test_force_mode_of_type_1_goes_round_its_origin_when_compliant_sideways():
    manager = Manager("ur5e")
    manager.switch(["force mode"])
    origin_m = np.add(manager.states["tcp_position"], [0, 0.1, 0])
    assert manager.ask("force", pushing(1, axis=0, origin_m=origin_m))
    manager.run(3)
    angle_rad = 3 * 0.02 / 0.1
    expected_m = 0.1 * np.array([np.sin(angle_rad), -np.cos(angle_rad), 0])
    assert manager.states["tcp_position"] - origin_m == pytest.approx(expected_m, abs=5e-4)


def test_force_mode_of_type_3_is_stiff_until_the_tcp_moves_and_then_turns_with_its_velocity():
    manager = passthrough("force mode", profile="ur5e_2f85")
    start_m = manager.states["tcp_position"].copy()
    assert manager.ask("force", pushing(3, axis=1))
    manager.run(0.5)
    assert manager.states["tcp_position"] == pytest.approx(start_m, abs=1e-5)
    # The path goes 50 mm along the base's y, so the frame's y is the base's -x.
    goal_in_world_m = (start_m + np.array([0, 0.05, 0])) * [-1, -1, 1]
    manager.hand_over([(2, above(manager.twin.profile, goal_in_world_m))])
    manager.run(1.9)
    moved_m = manager.states["tcp_position"] - start_m
    assert moved_m == pytest.approx([-0.038, 0.05, 0], abs=0.003)


def test_force_mode_wipes_along_a_passthrough_trajectory(tmp_path):
    manager = make_a_fist(passthrough("force mode", scene=scene_file(tmp_path, SHELF)))
    start_m = manager.states["tcp_position"] * [-1, -1, 1]
    assert manager.ask("force", pressing(20))
    manager.run(3)
    manager.hand_over([(2, above(manager.twin.profile, np.add(start_m, [0.05, 0, 0])))])
    force_n = manager.run(2.2, lambda _: manager.states["wrench"][2])
    assert not manager.until_done()[1]
    assert force_n.mean() == pytest.approx(-20, abs=0.5)  # The dragged pads chatter about it.
    assert -manager.states["tcp_position"][0] == pytest.approx(start_m[0] + 0.05, abs=5e-4)


@pytest.mark.parametrize(("shelf", "payload_kg"), [(True, 0), (True, 3), (False, 0), (False, 3)])
def test_tool_contact_finds_a_surface_and_nothing_in_free_air(tmp_path, shelf, payload_kg):
    scene = scene_file(tmp_path, SHELF * shelf)
    manager = passthrough("tool contact", scene=scene, seed=0, payload={"mass_kg": payload_kg})
    manager.commands["contact"] = 2
    manager.hand_over([(1.5 if shelf else 0.6, above(manager.twin.profile, (0.49, 0.133, 0.27)))])
    manager.run(2)
    assert (*manager.states["contact_state"], *manager.states["contact_result"]) == (
        3,
        0 if shelf else 3,
    )
    assert manager.box.safety_mode == SafetyMode.NORMAL
    assert abs(manager.states["wrench"][2]) < 5
    assert manager.states["tcp_position"][2] == pytest.approx(0.306 if shelf else 0.27, abs=0.002)
    manager.commands["contact"] = 5
    manager.run(0.002)
    assert manager.states["contact_state"] == 6
    assert manager.commands["transfer"] == (4 if shelf else 5)  # A touched one has not succeeded.


@pytest.mark.parametrize("rate_rad_s", [0.02, 0.05, 0.1, 0.2])
def test_setpoints_that_run_on_after_a_touch_do_not_strike_again(rate_rad_s):
    # At the highest rate the first impact peaks near the bundled limit, which is not the subject.
    manager, down = Manager(scene="table", safety={"force_n": 400}), np.array([0, 1, 0, -1, 0, 0])
    manager.switch(["position", "tool contact"])

    def advance(_, rate_rad_s=rate_rad_s):
        manager.commands["position"] += 0.002 * rate_rad_s * down
        return np.linalg.norm(manager.states["wrench"][:3])

    manager.run(2, lambda t: advance(t, 0.32 * (1 - np.cos(np.pi * t))))
    manager.run(0.5)
    manager.commands["contact"] = 2
    while manager.states["contact_result"] != 0:
        manager.run(0.002, advance)
        assert manager.twin.time_s < 10
    manager.commands["contact"] = 5
    force_n = manager.run(0.1, advance)
    manager.commands["position"] = manager.states["position"]
    manager.run(0.5)
    assert max(force_n.max(), advance(0)) < 10
    assert manager.box.safety_mode == SafetyMode.NORMAL


def test_ending_force_mode_fails_the_trajectory_that_it_cuts_short():
    manager = passthrough("force mode")
    assert manager.ask("force", pressing(0))
    manager.hand_over([(2, HOME + 0.3)])
    manager.run(0.5)
    assert manager.ask("force_off", 1, "force")
    assert manager.until_done()[1]


@pytest.mark.parametrize("force_n", [np.nan, 1e308])
def test_force_mode_answers_a_request_that_makes_no_sense(force_n):
    manager = Manager()
    manager.switch(["force mode"])
    assert not manager.ask("force", pressing(force_n))


def test_a_controller_stopped_in_a_pause_leaves_no_motion_behind():
    manager = Manager()
    manager.switch(["velocity"])
    manager.commands["velocity"][0] = 0.2
    manager.run(0.2)
    manager.box.pause()
    manager.run(0.5)
    manager.switch(stop=["velocity"])
    manager.box.play()
    assert abs(manager.run(0.5, lambda _: manager.states["velocity"][0])).max() < 1e-3


def test_reactivated_hardware_says_its_program_plays_once_the_old_controller_has_stopped():
    manager = Manager()
    manager.switch(["position"])
    manager.arm.deactivate()
    manager.arm.activate()
    manager.run(0.5)
    assert manager.states["modes"][2] == 0
    manager.switch(stop=["position"])
    manager.run(0.004)
    assert manager.states["modes"][2] == 1


def test_freedrive_floats_gives_way_and_holds_again():
    manager = Manager()
    manager.switch(["freedrive"])
    assert manager.ask("freedrive", 1)
    manager.run(1)
    assert manager.states["position"] == pytest.approx(HOME, abs=1e-5)
    manager.twin.push([0, 30, 0, 0, 0, 0])
    manager.run(0.4)
    assert manager.ask("freedrive_off", 1, "freedrive")
    manager.run(1)
    assert manager.states["tcp_position"][1] > -0.1333 + 0.02
    assert abs(manager.states["velocity"]).max() < 1e-3
