"""Hysteresis and backlash."""

import numpy as np
import pytest
from bench import (
    ARCMIN,
    LOCKED,
    OFF,
    H,
    flywheel,
    hold,
    kick,
    linear_gear,
    push,
    watch,
    windup_rad,
)

from dvidia_hw import InputError
from dvidia_sim import Twin, load_profile


def cycled(twin, peak_nm, cycles=2, steps=4000):
    """The last of some slow cycles of outside torque: link angles, and the gear's torque."""
    seen = []
    for torque_nm in peak_nm * np.sin(2 * np.pi * np.arange(cycles * steps) / steps):
        push(twin, torque_nm)
        angle_rad = -windup_rad(twin)
        hold(twin, H)
        seen.append((angle_rad, -twin._states["gear_nm"][5]))
    return np.transpose(seen[-steps - 1 :])


def width_at_zero_torque(angle_rad, torque_nm):
    low, high = torque_nm.argmin(), torque_nm.argmax()
    falling, rising = np.r_[low:high:-1], np.r_[low : len(torque_nm), 1:high]
    return np.ptp([np.interp(0, torque_nm[side], angle_rad[side]) for side in (falling, rising)])


@pytest.mark.parametrize("arcmin", [1, 3, 9])
def test_lost_motion_is_as_configured_even_beyond_the_first_knee(arcmin):
    lost = {"lost_motion_rad": arcmin * ARCMIN}
    twin = flywheel(0.01, hysteresis=lost, friction=LOCKED, stiffness={"damping_nms_rad": 0.3})
    assert width_at_zero_torque(*cycled(twin, 40)) == pytest.approx(arcmin * ARCMIN, rel=0.02)


def test_the_loop_has_the_closed_form_area_at_any_rate():
    k, slip_rad = 1e4, 1 * ARCMIN
    for steps in (1500, 6000):
        lost = {"lost_motion_rad": 2 * slip_rad}
        twin = flywheel(0.002, hysteresis=lost, friction=LOCKED, stiffness=linear_gear(k, 0.2))
        angle_rad, torque_nm = cycled(twin, 20, steps=steps)
        expected_j = 4 * k * slip_rad * (angle_rad.max() - slip_rad)
        area_j = np.sum(np.diff(angle_rad) * (torque_nm[1:] + torque_nm[:-1]) / 2)
        assert area_j == pytest.approx(expected_j, rel=0.02)


def test_a_free_swing_loses_the_area_that_its_loops_enclose():
    k, inertia, slip_rad = 1e4, 2.0, 0.5 * ARCMIN
    lost = {"lost_motion_rad": 2 * slip_rad}
    twin = flywheel(inertia, hysteresis=lost, friction=LOCKED, stiffness=linear_gear(k, 0))
    kick(twin, 0.3)
    angle_rad = watch(twin, 300, windup_rad)
    turns_rad = angle_rad[1:-1][np.diff(np.sign(np.diff(angle_rad))) != 0][:5]
    lost_j = 0.5 * k * (turns_rad[0] ** 2 - turns_rad[-1] ** 2)
    slid_rad = np.sum(abs(np.diff(turns_rad)) - 2 * slip_rad)
    assert lost_j == pytest.approx(k * slip_rad * slid_rad, rel=0.01)


def test_without_hysteresis_there_is_no_loop():
    twin = flywheel(0.01, friction=LOCKED, stiffness={"damping_nms_rad": 1})
    assert width_at_zero_torque(*cycled(twin, 25)) < 0.05 * ARCMIN


def test_there_is_no_torque_in_the_gap_not_even_damping():
    twin = flywheel(0.5, backlash={"width_rad": 0.02}, friction=LOCKED)
    kick(twin, 0.05)
    gear_nm, speed = watch(twin, 190, lambda t: (t.truth().gear_nm[5], t.data.qvel[5])).T
    assert not gear_nm.any()
    assert speed == pytest.approx(0.05, rel=1e-6)


@pytest.mark.parametrize("restitution", [0.1, 0.5, 0.9, 1.0])
@pytest.mark.parametrize("rotor", [LOCKED, OFF])
def test_the_flanks_part_at_the_restitution_and_never_pull(restitution, rotor):
    backlash = {"width_rad": 0.02, "restitution": restitution}
    twin = flywheel(0.6, backlash=backlash, friction=rotor, stiffness=linear_gear(1000, 5))
    kick(twin, 0.1)
    gear_nm = watch(twin, 230, lambda t: t.truth().gear_nm[5])
    truth = twin.truth()
    assert gear_nm.min() < -0.5
    assert gear_nm.max() < 1e-6
    assert truth.rotor_rad_s[5] - truth.link_rad_s[5] == pytest.approx(0.1 * restitution, abs=0.002)


@pytest.mark.parametrize("compliant", [True, False])
def test_fifteen_arcminutes_are_2_6_mm_at_600_mm(compliant):
    changes = {"friction": LOCKED}
    changes |= {"tool": {"tcp_xyz_m": [0.6, 0, 0]}, "stiffness": {"enabled": compliant}}
    twin = flywheel(0.01, preset="planetary_standard", **changes)
    ends_m = []
    for torque_nm in (0.02, -0.02):
        push(twin, torque_nm)
        hold(twin, 2)
        ends_m.append(twin.truth().base_T_tcp[:3])
    assert np.linalg.norm(np.diff(ends_m, axis=0)) == pytest.approx(0.0026, abs=4e-5)


@pytest.mark.parametrize(
    ("preset", "arcmin"),
    [
        ("strain_wave", 0),
        ("planetary_precision", 3),
        ("planetary_standard", 15),
        ("planetary_economy", 30),
    ],
)
def test_a_preset_sets_the_gear_and_starts_at_rest_on_a_flank(preset, arcmin):
    twin = Twin(load_profile(preset=preset))
    assert twin.profile.backlash.width_rad == pytest.approx([arcmin * ARCMIN] * 6, rel=1e-3)
    start_rad = twin.truth().link_rad
    hold(twin, 0.5)
    assert twin.truth().link_rad[1:4] == pytest.approx(start_rad[1:4], abs=2e-5)
    assert abs(windup_rad(twin, 1)) > 0.5 * arcmin * ARCMIN


def test_a_file_overrides_its_preset_and_an_unknown_one_is_named():
    profile = load_profile(preset="planetary_economy", backlash={"width_rad": {"elbow_joint": 0}})
    assert np.sign(profile.backlash.width_rad).tolist() == [1, 1, 0, 1, 1, 1]
    with pytest.raises(InputError, match="did you mean strain_wave"):
        load_profile(preset="strainwave")
