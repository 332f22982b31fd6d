import mujoco
import numpy as np
import pytest
from bench import above, hold, scene_file, travel, watch

from dvidia_hw import DvidiaError
from dvidia_hw.robotiq.registers import Activation, Detection, Fault, knuckle_rad, request_bytes
from dvidia_sim import Twin, load_profile

ON_TABLE, LIFTED = (0.5, 0.13, 0.05), (0.5, 0.13, 0.25)


@pytest.fixture
def twin():
    return Twin(load_profile())


def until_stopped(twin, q_rad=None):
    """How long the last request takes, as its status shows."""
    start_s = twin.time_s
    hold(twin, twin.profile.gripper.delay_s + 0.002, q_rad)
    while twin.gripper.status.detection == Detection.MOVING and twin.time_s < start_s + 10:
        hold(twin, 0.002, q_rad)
    return twin.time_s - start_s


def over_a_block(folder, width_m=0.04, mass_kg=0.2, fixed=False, **changes):
    """Open fingers on either side of a block that stands on a table."""
    body = f"""<geom type="plane" size="1 1 1"/><body name="block" pos="0.5 0.13 0.04">
        {"" if fixed else "<freejoint/>"}
        <geom type="box" size="0.02 {width_m / 2} 0.04" mass="{mass_kg}"/></body>"""
    twin = Twin(load_profile(**changes), scene_file(folder, body))
    twin.reset(q := above(twin.profile, ON_TABLE))
    return twin, q


def grasp(twin, q, force, speed=255):
    twin.gripper.move(255, speed, force)
    until_stopped(twin, q)
    hold(twin, 0.3, q)


def pad_force_n(twin):
    total_n, wrench, pad = 0.0, np.zeros(6), twin.model.body("gripper/left_pad").id
    for i, contact in enumerate(twin.data.contact):
        mujoco.mj_contactForce(twin.model, twin.data, i, wrench)
        total_n += wrench[0] * (pad in twin.model.geom_bodyid[contact.geom])
    return total_n


def test_a_full_close_takes_about_0_69_s_and_ends_at_the_drivers_closed_angle(twin):
    assert (twin.gripper.status.position, twin.truth().gap_m) == pytest.approx((3, 0.085), abs=1e-4)
    twin.gripper.move(255)
    assert until_stopped(twin) == pytest.approx(0.69, abs=0.05)
    assert twin.gripper.status[:5] == (Activation.READY, Detection.AT_TARGET, Fault.NONE, 255, 230)
    assert knuckle_rad(230) == pytest.approx(0.7929)
    assert abs(twin.truth().gap_m) < 5e-4  # The very tips meet first.


@pytest.mark.parametrize(("byte", "counts_s"), [(0, 49), (51, 113.2), (255, 370)])
def test_it_answers_after_its_delay_and_moves_at_the_speed_asked_for(twin, byte, counts_s):
    twin.gripper.move(200, byte)
    status = hold(twin, 0.5)["gripper"]
    assert np.flatnonzero(status["request"])[0] == 60
    assert np.flatnonzero(status["detection"] == Detection.MOVING)[0] == 60
    assert (status["position"][-1] - status["position"][99]) / 0.4 == pytest.approx(counts_s, abs=3)
    assert status["current"][:60].max() == 0 < status["current"][100:].min()


@pytest.mark.parametrize("count", [20, 100, 210])
def test_the_gap_follows_the_curve_and_is_wider_closing_than_opening(twin, count):
    gaps_m = []
    for position in (count, 225, count):
        twin.gripper.move(position)
        until_stopped(twin)
        hold(twin, 0.2)
        assert twin.gripper.status.position == position
        gaps_m.append(twin.truth().gap_m)
    nominal_m = twin.profile.gripper.gap_m(knuckle_rad(count))
    assert gaps_m[::2] == pytest.approx([nominal_m + 2e-4, nominal_m - 2e-4], abs=1e-4)
    assert gaps_m[0] - gaps_m[2] == pytest.approx(4e-4, abs=2e-5)


@pytest.mark.parametrize(("byte", "force_n"), [(0, 20), (127, 127), (255, 235)])
@pytest.mark.parametrize("width_m", [0.01, 0.07])
def test_the_force_byte_is_pad_force_and_blocked_fingers_are_still(
    tmp_path, byte, force_n, width_m
):
    twin, q = over_a_block(tmp_path, width_m)
    grasp(twin, q, byte)
    assert pad_force_n(twin) == pytest.approx(force_n, rel=0.1)
    assert twin.truth().gap_m == pytest.approx(width_m, abs=1e-3)
    seen = []
    for _ in range(500):
        status = hold(twin, 0.002, q)["gripper"][-1]
        seen.append([*status.item(), abs(twin.data.qvel[[6, 10]]).max()])
    *registers, speed = np.transpose(seen)
    assert not np.ptp(registers, axis=1).any()
    assert speed.max() < 1e-3  # the stall threshold of ROS's gripper controller
    assert (twin.gripper.status.detection, twin.gripper.status.current) == (
        Detection.CONTACT_CLOSING,
        0,
    )


@pytest.mark.parametrize(
    ("width_m", "found"), [(0.0003, Detection.AT_TARGET), (0.004, Detection.CONTACT_CLOSING)]
)
def test_a_thin_sheet_is_held_but_missed(tmp_path, width_m, found):
    twin, q = over_a_block(tmp_path, width_m, fixed=True)
    grasp(twin, q, 127)
    assert any(
        "scene/block" in {twin.model.body(b).name for b in twin.model.geom_bodyid[c.geom]}
        for c in twin.data.contact
    )
    assert twin.gripper.status.detection == found


def test_an_obstacle_on_opening_is_reported_as_such(tmp_path):
    walls = "".join(
        f'<geom type="box" pos="0.5 {y} 0.04" size="0.03 0.005 0.012"/>' for y in (0.09, 0.17)
    )
    twin = Twin(load_profile(), scene_file(tmp_path, walls))
    twin.reset(q := above(twin.profile, ON_TABLE), gripper_position=230)
    twin.gripper.move(0)
    until_stopped(twin, q)
    assert twin.gripper.status.detection == Detection.CONTACT_OPENING


def test_it_holds_a_block_through_a_fast_move_and_releases_it(tmp_path):
    twin, q = over_a_block(tmp_path, mass_kg=1.0)
    grasp(twin, q, 200)

    def in_hand_m():
        return twin.data.body("scene/block").xpos - twin.data.site("tcp").xpos

    before_m = in_hand_m()
    travel(twin, ON_TABLE, LIFTED, 0.5)
    readings, q = travel(twin, LIFTED, (0.5, -0.3, 0.25), 0.55)
    assert abs(readings["velocity_rad_s"]).max() > 2.5
    wrench = hold(twin, 1, q)["wrench"][-1]
    assert in_hand_m() == pytest.approx(before_m, abs=1.5e-3)
    assert wrench[2] == pytest.approx(9.81, abs=0.2)
    twin.gripper.move(0)
    hold(twin, 1, q)
    assert twin.data.body("scene/block").xpos[2] < 0.05
    assert twin.gripper.status.detection == Detection.AT_TARGET


@pytest.mark.parametrize(("share", "holds"), [(0.7, True), (1.4, False)])
def test_a_block_slips_when_it_weighs_more_than_friction_holds(tmp_path, share, holds):
    # A pull on the pads closes this linkage a little, so it holds some 20 % more than 2 μ F.
    twin, q = over_a_block(tmp_path, mass_kg=share * 2 * 0.7 * 20 / 9.81)
    grasp(twin, q, 0)
    _, q = travel(twin, ON_TABLE, LIFTED, 2)
    hold(twin, 0.5, q)
    assert (twin.data.body("scene/block").xpos[2] > 0.23) == holds
    assert (twin.gripper.status.detection == Detection.CONTACT_CLOSING) == holds


def test_activation_closes_and_opens_and_moves_are_refused_until_it_ends(twin):
    twin.gripper.reset()
    twin.gripper.move(100)
    hold(twin, 0.3)
    assert twin.gripper.status[::2] == (Activation.RESET, Fault.NOT_ACTIVATED, 3)
    twin.gripper.activate()
    hold(twin, 0.1)
    twin.gripper.move(100)
    status = hold(twin, 2.5)["gripper"]
    activating = status[status["activation"] == Activation.ACTIVATING]
    assert (activating["position"].max(), activating["position"][-1]) == (230, 3)
    assert activating["fault"][-1] == Fault.DELAYED
    assert twin.gripper.status[::2] == (Activation.READY, Fault.NONE, 100)


def test_activation_fails_on_an_object(tmp_path):
    twin, q = over_a_block(tmp_path)
    for request in (twin.gripper.reset, twin.gripper.activate):
        request()
        hold(twin, 1.5, q)
    assert twin.gripper.status[:3:2] == (Activation.RESET, Fault.ACTIVATION_FAILED)


def test_a_major_fault_keeps_the_grip_and_needs_a_release_or_a_new_activation(tmp_path):
    twin, q = over_a_block(tmp_path)
    grasp(twin, q, 127)
    twin.gripper.inject(Fault.OVERCURRENT)
    twin.gripper.move(0)
    hold(twin, 0.5, q)
    assert (twin.gripper.status.fault, pad_force_n(twin) > 100) == (Fault.OVERCURRENT, True)
    twin.gripper.release()
    faults = hold(twin, 3.5, q)["gripper"]["fault"]
    assert list(dict.fromkeys(faults)) == [Fault.OVERCURRENT, Fault.RELEASING, Fault.RELEASED]
    assert twin.gripper.status.position == 3
    twin.gripper.reset()
    hold(twin, 0.1, q)
    assert twin.gripper.status.fault == Fault.NONE


def test_overheating_stops_the_fingers_until_it_passes(twin):
    twin.gripper.move(100)
    for fault, position in ((Fault.HOT, 3), (Fault.NONE, 100)):
        twin.gripper.inject(fault)
        assert hold(twin, 0.5)["gripper"]["position"][-1] == position


def test_an_idle_gripper_costs_no_constraints_and_wakes_at_a_touch(twin):
    assert not watch(twin, 100, lambda t: t.data.nefc).any()
    pose = twin.data.qpos[6:].copy()
    twin.data.body("gripper/left_follower").xfrc_applied[1] = 30
    assert watch(twin, 100, lambda t: t.data.nefc)[1:].all()
    assert abs(twin.data.qpos[6:] - pose).max() > 1e-4


def test_bytes_survive_the_drivers_units_and_bad_requests_are_refused(twin, ur5e):
    for byte in range(256):
        assert request_bytes(knuckle_rad(byte), 0.15 * byte / 255, 235 * byte / 255) == (byte,) * 3
    for position in (256, -1, 0.5):
        with pytest.raises(ValueError, match="0 to 255"):
            twin.gripper.move(position)
    with pytest.raises(DvidiaError, match="no gripper"):
        Twin(ur5e).gripper.move(0)


def test_asking_for_less_force_does_not_loosen_a_grip_but_a_new_grasp_has_it(tmp_path):
    twin, q = over_a_block(tmp_path)
    for force in (255, 0):
        grasp(twin, q, force)
        assert pad_force_n(twin) == pytest.approx(235, rel=0.1)
    twin.gripper.move(100)
    until_stopped(twin, q)
    grasp(twin, q, 0)
    assert pad_force_n(twin) == pytest.approx(20, rel=0.1)
