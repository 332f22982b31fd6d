"""What a synthetic robot's ordinary moves tell of its gears, with no bench experiment."""

from dataclasses import replace

import numpy as np
import pytest

from dvidia_fidelity.identification.fit import identify
from dvidia_fidelity.identification.holdout import with_held_out_moves
from dvidia_fidelity.identification.segments import JOINT_SIGNALS, segments_of
from dvidia_fidelity.identification.summary import report_of
from dvidia_fidelity.verdicts.next_steps import Invocation
from dvidia_hw import read_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.loader import changed
from dvidia_sim.randomization.priors import value_of

BASE = np.eye(6)[0]
NOMINAL = load_profile("ur5e", collision={"enabled": False}, hysteresis={"enabled": False})
SOFT = {
    f"k{zone}_nm_rad": (0.6 * np.array(getattr(NOMINAL.stiffness, f"k{zone}_nm_rad"))).tolist()
    for zone in "123"
}
ERROR = {"enabled": True, "transmission_sin_rad": (1.2e-4 * BASE).tolist()}
TRUE = changed(NOMINAL, stiffness=SOFT, ripple=ERROR)


def log_of(profile, period_s=0.004):
    """The wrists stand still. Gravity on the other joints shows the torque per ampere."""
    waypoints = np.tile(NOMINAL.arm.home_rad, (5, 1))
    waypoints[:, 0] += [0, 0.5, 0.1, 0.55, 0.2]
    waypoints[:, 1] += [0, 0.3, 0.7, 0.3, -0.2]
    waypoints[:, 2] += [0, -0.5, -0.2, 0.3, -0.3]
    return replace(replay(point_to_point(waypoints, 1.3, 0.1, period_s), profile, seed=0), name="a")


@pytest.fixture(scope="module")
def found():
    return identify([log_of(TRUE)], NOMINAL)


def test_a_transmission_error_makes_the_gears_stiffness_identifiable(found):
    fitted = found.profile
    assert fitted.ripple.transmission_sin_rad[0] == pytest.approx(1.2e-4, rel=0.15)
    assert fitted.origins["stiffness.k1_nm_rad"].interval[0]
    assert fitted.stiffness.k1_nm_rad[0] == pytest.approx(SOFT["k1_nm_rad"][0], rel=0.1)
    rigid = found.review.without["gear compliance"]
    assert rigid["current"] > 1.1 * found.review.after["current"]


def test_effects_that_the_robot_lacks_stay_negligible(found):
    ripple = found.profile.ripple
    # One may help a held-out move by chance, and is then kept.
    errors_rad = [*ripple.transmission_sin_rad[1:], *ripple.transmission2_cos_rad]
    assert np.abs(errors_rad).max() < 0.02 * ERROR["transmission_sin_rad"][0]
    assert np.abs([ripple.motor_cos_nm, ripple.motor2_sin_nm]).max() < 0.05


def test_the_drives_of_joints_that_never_moved_are_left_alone(found):
    for path in ("servo.position_gain_1_s", "motor.motor_inertia_kgm2", "friction.coulomb_nm"):
        assert value_of(found.profile, path)[3:] == value_of(NOMINAL, path)[3:]
        assert not any((found.profile.origins[path].interval or [])[3:])


def test_no_value_is_identified_with_zero_in_its_interval(found):
    intervals = [
        ends for origin in found.profile.origins.values() for ends in origin.interval or () if ends
    ]
    assert intervals
    assert [(low, high) for low, high in intervals if low <= 0 <= high] == []


def test_a_ripple_that_the_held_out_move_lacks_is_left_out():
    log = log_of(changed(NOMINAL, ripple={"enabled": True, "motor_cos_nm": (2 * BASE).tolist()}))
    (segment,) = with_held_out_moves(segments_of([log], NOMINAL, contact=False))
    smooth = log_of(NOMINAL)
    for signal in JOINT_SIGNALS:
        log[signal].values[segment.held_out] = smooth[signal].values[segment.held_out]
    ripple = identify([log], NOMINAL).profile.ripple
    assert not np.any([ripple.motor_cos_nm, ripple.motor2_cos_nm])


def test_a_fit_that_is_worse_on_held_out_data_is_warned_of(found):
    def codes(review):
        warnings = report_of(replace(found, review=review), "p", Invocation()).data["warnings"]
        return [warning["code"] for warning in warnings]

    review = found.review
    assert "fit_is_worse" not in codes(review)
    assert "fit_is_worse" in codes(replace(review, before=review.after, after=review.before))


def test_a_joint_whose_encoder_never_changes_does_not_make_the_others_unsure(recordings):
    log = read_recording(recordings / "so101-sage/pick_place", arm=load_profile("so101").arm)
    fitted = identify([log.where(log.span_s[0], log.span_s[0] + 5)], load_profile("so101")).profile
    intervals = [ends for ends in fitted.origins["friction.viscous_nm"].interval if ends]
    assert intervals
    assert max(high / low for low, high in intervals) < 20
