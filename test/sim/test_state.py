"""Saving, restoring and resetting."""

import numpy as np
import pytest
from bench import above, hold
from numpy.lib.recfunctions import repack_fields

from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.model.initial_state import state_arrays

EVERYTHING = {
    "preset": "planetary_precision",
    "harness": {"enabled": True},
    "heat": {"start_c": 40, "winding_time_s": 0.5},
    "servo": {"feedback": "both"},
    "current_sensor": {
        "delay_s": 0.007,
        "filter_s": 0.01,
        "dropout_share": 0.02,
        "dropout_s": 0.01,
    },
}


@pytest.fixture
def busy():
    """A twin in mid-move, with its fingers closing on a peg and requests still on their way."""

    def make(seed=7):
        twin = Twin(load_profile(**EVERYTHING), "press_fit", seed)
        twin.reset(q := above(twin.profile, (0.5, 0.13, 0.065)))
        twin.set_payload(1.3, (0, 0, 0.05))
        twin.zero_wrench()
        twin.gripper.move(255)
        hold(twin, 0.55, q)
        twin.gripper.move(255, force=255)
        twin.step(np.tile(q - [0, 0.02, 0, 0, 0, 0], (20, 1)), Mode.SETPOINT)
        return twin

    return make


def going_on(twin):
    readings = twin.step(np.tile([0.1, -0.2, 0, 0.1, 0, 0.3], (500, 1)), Mode.VELOCITY)
    return (
        repack_fields(readings, recurse=True).tobytes(),
        twin.data.qpos.tobytes(),
        [array.tobytes() for array in state_arrays(twin.world._arrays)],
    )


def test_reruns_are_bit_identical_and_depend_on_the_seed(busy):
    assert going_on(busy()) == going_on(busy()) != going_on(busy(seed=8))


def test_a_restored_twin_goes_on_bit_for_bit_and_so_does_another(busy):
    twin = busy()
    snapshot, expected = twin.save(), going_on(twin)
    twin.set_payload(0.2)
    twin.gripper.move(0)
    going_on(twin)
    for restored in (twin, Twin(twin.profile, "press_fit", 7)):
        restored.restore(snapshot)
        assert going_on(restored) == expected


def test_a_snapshot_fits_no_other_twin(busy):
    with pytest.raises(ValueError, match="another profile, scene or seed"):
        Twin(load_profile(**EVERYTHING), "shoe", 7).restore(busy().save())


def test_a_reset_with_the_arm_horizontal_forgets_heat_hysteresis_and_delays(busy):
    used, horizontal = busy(), np.array([1.0, -0.2, 0, 0, 0, 0])
    going_on(used)
    fresh = Twin(used.profile, "press_fit", 7)
    for twin in (used, fresh):
        twin.reset(horizontal)
        start_rad = twin.truth().link_rad
        hold(twin, 1, horizontal)
        assert twin.truth().link_rad[1:3] == pytest.approx(start_rad[1:3], abs=1e-4)
    assert going_on(used) == going_on(fresh)


def test_how_steps_are_grouped_changes_nothing():
    whole, pieced = (Twin(load_profile(**EVERYTHING), seed=1) for _ in "ab")
    commands = np.tile(whole.profile.arm.home_rad, (300, 1)) + 0.05
    expected = whole.step(commands, Mode.SETPOINT)
    found = np.concatenate(
        [pieced.step(part, Mode.SETPOINT) for part in np.split(commands, [1, 8, 8, 99])]
    )
    np.testing.assert_array_equal(found, expected)
