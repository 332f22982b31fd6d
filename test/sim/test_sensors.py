import numpy as np
import pytest
from bench import OFF, WEIGHTLESS, H, hold, move, on_wrist

from dvidia_core import poses
from dvidia_hw import Channel, Signal, Trace
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim import Mode, Twin, load_profile

FIELDS = {
    "position_sensor": "position_rad",
    "velocity_sensor": "velocity_rad_s",
    "current_sensor": "current_a",
    "wrench_sensor": "wrench",
}
IDEAL = {"noise": 0, "filter_s": 0, "interval_s": 0}


def measured(name, seed=None, **sensor):
    """One channel during a move, as the sensor reports it and as it truly is."""

    def run(settings):
        twin = Twin(load_profile("ur5e", payload={"mass_kg": 1}, **{name: settings}), seed=seed)
        home = np.array(twin.profile.arm.home_rad)
        return move(twin, home, home + 0.5, 4)[FIELDS[name]][:, 1]

    return run(IDEAL | sensor), run(OFF)


@pytest.mark.parametrize("name", FIELDS)
def test_delay_and_saturation(name):
    _, true = measured(name)
    most = float(np.median(abs(true)))
    found, _ = measured(name, delay_s=0.0025, saturation=most)
    expected = np.interp(np.arange(4000) - 2.5, np.arange(4000), true).clip(-most, most)
    assert found == pytest.approx(expected, abs=1e-9)


def test_gain_and_bias():
    found, true = measured("current_sensor", gain=1.1, bias=0.3)
    assert found == pytest.approx(1.1 * true + 0.3)


def test_a_filter_trails_a_ramp_by_its_time_constant():
    twin = Twin(load_profile("ur5e", position_sensor={"filter_s": 0.02}))
    readings = twin.step(on_wrist([1.0] * 1000), Mode.VELOCITY)
    behind_rad = twin.truth().rotor_rad[5] - H - readings["position_rad"][-1, 5]
    assert behind_rad == pytest.approx(0.02 - H / 2, rel=1e-3)


def test_a_value_is_held_between_updates():
    found, true = measured("position_sensor", interval_s=0.008)
    np.testing.assert_array_equal(found, true[::8].repeat(8))


def test_noise_is_white_gaussian_seeded_and_absent_unless_seeded():
    noises = [np.subtract(*measured("current_sensor", seed, noise=0.1)) for seed in (1, 1, 2, None)]
    z = noises[0] / 0.1
    assert (z.mean(), z.std(), np.mean(z**4) / 3) == pytest.approx((0, 1, 1), abs=0.07)
    np.testing.assert_array_equal(noises[0], noises[1])
    for other in (noises[2], np.roll(noises[0], 1)):
        assert abs(np.corrcoef(noises[0], other)[0, 1]) < 0.05
    assert not noises[3].any()


def test_channels_have_noise_of_their_own():
    readings = hold(Twin(load_profile("ur5e"), seed=0), 4)
    columns = np.hstack([readings["position_rad"], readings["current_a"]])
    assert abs(np.corrcoef(columns.T) - np.eye(12)).max() < 0.07
    assert readings["position_rad"].std(axis=0) == pytest.approx([18e-6] * 6, rel=0.05)


def test_quantisation():
    found, true = measured("position_sensor", 0, resolution=1e-3)
    assert found == pytest.approx(np.round(true, 3), abs=1e-12)


@pytest.mark.parametrize(("share", "length_s", "frozen"), [(0.2, 0, 0.2), (0.01, 0.05, 0.395)])
def test_a_dropout_repeats_the_last_value(share, length_s, frozen):
    found, true = measured("position_sensor", 0, dropout_share=share, dropout_s=length_s)
    lost = found != true
    assert lost[200:-200].mean() == pytest.approx(frozen, rel=0.25)
    assert not np.diff(found)[lost[1:]].any()


def test_a_push_is_read_at_the_tcp_in_its_axes_and_by_rtde_at_the_flange_in_base_axes():
    tool = {"mass_kg": 1, "tcp_xyz_m": [0.02, 0.05, 0.1], "tcp_rpy_rad": [0.3, -0.4, 0.5]}
    twin = Twin(profile := load_profile("ur5e", tool=tool, mount=WEIGHTLESS))
    force_world_n, force_base_n = np.array([3.0, -2, 5]), np.array([-3.0, 2, 5])
    twin.data.body("tool").xfrc_applied[:3] = force_world_n  # at the flange
    last = hold(twin, 2)[-1:]
    tcp = twin.truth().base_T_tcp
    expected_n = poses.rotation_of(tcp).inv().apply(force_base_n)
    expected_nm = np.cross(poses.invert(profile.tool0_T_tcp)[:3], expected_n)
    assert last["wrench"][0] == pytest.approx([*expected_n, *expected_nm], abs=1e-4)

    signals = {Signal.POSITION: twin.truth().link_rad[None], Signal.WRENCH: last["wrench"]}
    trace = Trace("", {s: Channel(np.zeros(1), values) for s, values in signals.items()})
    both = with_both_wrenches(trace, profile.arm, profile.tool0_T_tcp)
    assert both[Signal.RTDE_WRENCH].values[0] == pytest.approx([*force_base_n, 0, 0, 0], abs=1e-4)
    back = with_both_wrenches(both.without(Signal.WRENCH), profile.arm, profile.tool0_T_tcp)
    assert back[Signal.WRENCH].values == pytest.approx(last["wrench"])


def test_a_known_payload_reads_zero_in_any_pose_and_an_unknown_one_its_weight():
    payload = {"mass_kg": 2, "com_tool0_m": [0.03, 0, 0.15]}
    twin = Twin(load_profile(payload=payload, stiffness=OFF, hysteresis=OFF, collision=OFF))
    for q in np.random.default_rng(0).uniform(-0.8, 0.8, (5, 6)) + twin.profile.arm.home_rad:
        twin.reset(q)
        assert abs(hold(twin, 0.1, q)["wrench"][-1]).max() < 1e-3
    twin.reset()
    twin.set_payload(twin.model.body("tool0").subtreemass[0] - 2)
    assert hold(twin, 1)["wrench"][-1, 2] == pytest.approx(2 * 9.81, abs=0.02)


def test_zeroing_removes_the_bias_and_the_load_of_that_moment():
    twin = Twin(load_profile(wrench_sensor={"bias": 4.0}))
    twin.data.body("gripper/base").xfrc_applied[2] = -10
    assert hold(twin, 1)["wrench"][-1, 2] == pytest.approx(14, abs=0.02)
    twin.zero_wrench()
    assert abs(hold(twin, 0.1)["wrench"]).max() < 0.05
    twin.data.body("gripper/base").xfrc_applied[2] = 0
    assert hold(twin, 2)["wrench"][-1, 2] == pytest.approx(-10, abs=0.02)
