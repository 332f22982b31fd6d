"""Synthetic robots with known values, and one physical arm."""

import json
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dvidia_core.guards.loader import load_guards
from dvidia_fidelity import score
from dvidia_fidelity.experiments.rehearsal import Workspace, rehearsed
from dvidia_fidelity.identification import rigid, thermal
from dvidia_fidelity.identification.fit import identify
from dvidia_fidelity.identification.residual_model import corrected
from dvidia_fidelity.identification.segments import segments_of
from dvidia_fidelity.identification.summary import report_of
from dvidia_fidelity.verdicts.next_steps import Invocation
from dvidia_hw import JOINTS, Channel, InputError, Signal, Trace, read_recording, write_recording
from dvidia_sim import Mode, Twin, load_profile, replay
from dvidia_sim.model.robotiq import PREFIX
from dvidia_sim.playback.signals import signals_of
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.writer import write_profile
from dvidia_sim.randomization.causes import Ensemble
from dvidia_sim.randomization.priors import value_of

HOME = np.array(load_profile().arm.home_rad)
ELBOW = np.eye(6)[2]
TRUE = {
    "mount": {"gravity_base_m_s2": [9.81 * 0.6, 0, 9.81 * 0.8]},  # nearly upside down
    "payload": {"mass_kg": 2.5, "com_tool0_m": [0.03, 0, 0.09]},
    "motor": {"motor_torque_nm_a": [0.115] * 3 + [0.085] * 3},
    "friction": {"coulomb_nm": [7, 4, 6, 1, 1.5, 1], "viscous_nm": [10, 12, 9, 2, 2, 2]},
    "servo": {"delay_s": 9e-4},
    "harness": {
        "enabled": True,
        "bias_nm": [0, 0, 4, 0, 0, 0],
        "spring_nm_rad": 0,
        "hysteresis_nm": 0,
    },
    "ripple": {
        "enabled": True,
        "gear_sin_rad": 1e-4,
        "motor_cycles": 404,
        "motor_cos_nm": [0] * 3 + [0.4] * 3,
    },
}


def tour(seed, moves=5):
    waypoints = HOME + np.random.default_rng(seed).uniform(-0.7, 0.7, (moves + 1, 6))
    return point_to_point(waypoints, 1.1, 0.1, period_s=0.004)


def noisy(commands, profile, seed=0, **options):
    return replace(replay(commands, profile, seed=seed, **options), name=f"run {seed}")


def errors(fitted, true, path):
    """Of those that were identified: each one's relative error, and whether its interval holds."""
    found, truth = (np.ravel(value_of(profile, path)) for profile in (fitted, true))
    rows = zip(found, truth, fitted.origins[path].interval or (), strict=False)
    return [
        (abs(a / b - 1) if b else abs(a), ends[0] <= b <= ends[1]) for a, b, ends in rows if ends
    ]


@pytest.fixture(scope="module")
def true():
    return load_profile("ur5e", collision={"enabled": False}, **TRUE)


@pytest.fixture(scope="module")
def found(true, ur5e):
    return identify([noisy(tour(0), true)], ur5e)


def test_an_ordinary_log_gives_the_robot_and_honest_intervals(found, true):
    paths = [f"{section}.{key}" for section, entries in TRUE.items() for key in entries]
    paths = [path for path in paths if found.profile.origins[path].interval]
    covered = [holds for path in paths for _, holds in errors(found.profile, true, path)]
    assert len(covered) > 35  # 39 of these values are not zero.
    assert np.mean(covered) >= 0.9
    assert found.profile.mount.gravity_base_m_s2 == pytest.approx(
        true.mount.gravity_base_m_s2, abs=0.1
    )
    assert found.profile.payload.mass_kg == pytest.approx(2.5, rel=0.1)
    assert found.profile.servo.delay_s == pytest.approx(true.servo.delay_s, rel=0.02)
    assert found.profile.ripple.motor_cycles[3:] == (404,) * 3
    assert found.review.after["current"] < 1.15 * np.sqrt(
        np.mean(np.square(true.current_sensor.noise))
    )


def test_what_the_log_cannot_show_stays_assumed_and_the_report_says_what_would(found, ur5e):
    for path in ("stiffness.t1_nm", "backlash.width_rad", "servoj.lookahead_s"):
        assert value_of(found.profile, path) == value_of(ur5e, path)
        assert found.profile.origins[path].origin == "assumed"
    data = report_of(found, "p", Invocation()).data
    needed = {row["path"]: row["experiment"] for row in data["unidentified"]}
    assert (needed["backlash.width_rad"], needed["servoj.lookahead_s"]) == ("locked", "steps")
    assert [w["code"] for w in data["warnings"]] == ["synthetic", "holding_torque"]
    assert "elbow_joint" in data["warnings"][1]["message"]
    worth = {
        effect: rms["current"] / data["after"]["current"] for effect, rms in data["without"].items()
    }
    assert (worth["mounting tilt"] > 5, worth["backlash"]) == (True, 1)


def test_the_file_keeps_it_all_and_draws_follow_its_covariance(found, tmp_path):
    write_profile(found.profile, tmp_path / "ur5e.yaml")
    profile = load_profile(tmp_path / "ur5e.yaml")
    assert profile == found.profile
    random, ensemble = np.random.default_rng(0), Ensemble(profile, "fit")
    robots = [ensemble.member(ensemble.point(random), 0).profile for _ in range(60)]
    mass_kg, torque = np.transpose(
        [(r.payload.mass_kg, r.motor.motor_torque_nm_a[1]) for r in robots]
    )
    ((low, high),) = profile.origins["payload.mass_kg"].interval
    assert mass_kg.std() == pytest.approx((high - low) / 3.92, rel=0.3)
    assert np.corrcoef(mass_kg, torque)[0, 1] > 0.3  # Only their ratio shows in the current.


def test_a_later_fit_builds_on_an_earlier_one_and_takes_no_data_twice(found, true):
    with pytest.raises(InputError, match="count twice"):
        identify([noisy(tour(0), true).where(1, 4)], found.profile)
    later = identify([noisy(tour(1, moves=2), true, seed=1)], found.profile).profile
    assert [source.name for source in later.fit.sources] == ["run 0", "run 1"]
    widths = [np.ptp(p.origins["payload.mass_kg"].interval) for p in (later, found.profile)]
    assert widths[0] < widths[1]
    assert errors(later, true, "payload.mass_kg")[0][1]


def bench(name, profile, seed, joints=JOINTS[2:3]):
    cell = Workspace(
        profile=profile,
        scene=None,
        guards=load_guards(None, profile.arm),
        speed=1,
        torque=0.6,
        joints=joints,
        seed=seed,
    )
    return [run for _, run in rehearsed(name, cell, HOME)]


def test_a_locked_joint_gives_its_gear(ur5e):
    slopes = {
        f"k{z}_nm_rad": (0.7 * np.array(getattr(ur5e.stiffness, f"k{z}_nm_rad"))).tolist()
        for z in "123"
    }
    true = changed(
        ur5e,
        stiffness=slopes,
        backlash={"width_rad": 1e-3},
        friction={"coulomb_nm": {JOINTS[2]: 4}},
    )
    fitted = identify(
        [noisy(tour(2, moves=3), true, seed=2), *bench("locked", true, 3)], ur5e
    ).profile
    for path in ("stiffness.k1_nm_rad", "stiffness.k2_nm_rad", "backlash.width_rad"):
        low, high = fitted.origins[path].interval[2]
        assert low <= value_of(true, path)[2] <= high
        assert value_of(fitted, path)[2] == pytest.approx(value_of(true, path)[2], rel=0.1)
    assert fitted.origins["backlash.width_rad"].interval[0] is None


def test_an_imu_any_way_up_shows_a_resonance_that_no_current_was_logged_for(ur5e, tmp_path):
    soft = {
        f"k{z}_nm_rad": (0.6 * np.array(getattr(ur5e.stiffness, f"k{z}_nm_rad"))).tolist()
        for z in "123"
    }
    twin, time_s = Twin(changed(ur5e, stiffness=soft), seed=0), 0.001 * np.arange(2000)
    qdd = 6 * np.sin(2 * np.pi * (6 * time_s + 8 * time_s**2)) * np.sin(np.pi * time_s / 2) + 0.1
    qd = 0.001 * np.cumsum(qdd)
    motion = np.stack([0.001 * np.cumsum(qd - 0.0005 * qdd), qd, qdd], axis=1)[:, :, None] * ELBOW
    readings = twin.step(motion + np.outer([1, 0, 0], HOME))
    values = signals_of(readings, 0 * time_s, twin)
    seen = Rotation.from_rotvec([1, 2, 0.5]).apply(readings["gyro_rad_s"].copy()) + 0.02
    values[Signal.GYRO] = seen + np.random.default_rng(0).normal(0, 2e-3, seen.shape)
    log = Trace("", {s: Channel(time_s, v)[::2] for s, v in values.items()}).without(Signal.CURRENT)
    write_recording(log, tmp_path / "chirp.mcap")
    fitted = identify([read_recording(tmp_path / "chirp.mcap")], ur5e).profile
    assert fitted.origins["stiffness.k1_nm_rad"].interval[2]
    assert fitted.stiffness.k1_nm_rad[2] == pytest.approx(soft["k1_nm_rad"][2], rel=0.1)


def test_setpoints_give_the_servoj_stage():
    nominal = load_profile("ur5e", collision={"enabled": False})
    true = changed(nominal, servoj={"lookahead_s": 0.04})
    path = point_to_point([HOME, HOME + 0.1, HOME], 0.5, 0.2, 0.004)
    log = noisy(Trace("", {Signal.SETPOINT: path[Signal.TARGET_POSITION]}), true)
    fitted = identify([log.without(*path.channels, Signal.CURRENT)], nominal).profile
    assert errors(fitted, true, "servoj.lookahead_s")[0][0] < 0.1


def test_a_wrench_gives_the_contact(tmp_path):
    def plate(top_m):
        geom = f'<geom name="plate" type="box" pos="0.5 0.1 {top_m - 0.02}" size="0.2 0.2 0.02"/>'
        (tmp_path / "plate.xml").write_text(f"<mujoco><worldbody>{geom}</worldbody></mujoco>")
        return tmp_path / "plate.xml"

    twin = Twin(nominal := load_profile(), plate(0.2))
    twin.reset(gripper_position=230)
    pad, box = (twin.model.geom(name).id for name in (f"{PREFIX}left_pad1", "scene/plate"))
    scene = plate(0.1995 + mujoco.mj_geomDistance(twin.model, twin.data, pad, box, 1.0, None))
    contact = {"scene_friction": 0.33, "scene_time_s": 0.018}
    true = changed(nominal, collision=contact)
    pressed = HOME + 0.025 * np.array([0, 0.0076, 0.1202, -0.1278, 0, 0])
    path = point_to_point([HOME, pressed, pressed + 0.02 * np.eye(6)[0]], 0.3, 0.2, 0.004)
    closed = Channel(np.zeros(1), np.array([[0.7929]]))
    log = noisy(Trace("", {**path.channels, Signal.GRIPPER_POSITION: closed}), true, scene=scene)
    assert abs(log[Signal.WRENCH].values[:, 2]).max() > 10
    fitted = identify([log.without(Signal.CURRENT)], nominal, scene=scene).profile
    for key in contact:
        assert errors(fitted, true, f"collision.{key}")[0][0] < 0.05


def test_the_housings_warming():
    heat = {"housing_k_w": 1.5, "housing_time_s": 300}
    twin, rows = (
        Twin(load_profile("ur5e", heat=heat, step_s=0.002, collision={"enabled": False})),
        200_000,
    )
    time_s = 0.002 * np.arange(rows)
    readings = twin.step(np.outer(2.5 * np.cos(time_s), np.eye(6)[0]), Mode.VELOCITY)[::25]
    values = signals_of(readings, np.zeros(len(readings)), twin)
    values[Signal.TEMPERATURE] += np.random.default_rng(0).normal(0, 0.1, (len(readings), 6))
    found = thermal.warming(
        load_profile("ur5e"), [Trace("", {s: Channel(time_s[::25], v) for s, v in values.items()})]
    )
    for key, truth in heat.items():
        assert found.values[key][0] == pytest.approx(truth, rel=0.05)
        assert found.intervals[key][0][0] < truth < found.intervals[key][0][1]
        assert found.intervals[key][5] is None  # It never warmed.


def test_the_regressors_give_the_controllers_own_torques(true):
    frictionless = changed(true, friction={"enabled": False}, servo={"delay_s": 0})
    motion = np.stack([channel.values[100:160] for channel in tour(0).channels.values()], axis=1)
    twin = Twin(frictionless)
    twin.reset(*motion[0])
    torque_nm = twin.step(motion[:1])["target_current_a"] * true.motor.torque_nm_a
    moments = 2.5 * np.r_[1, true.payload.com_tool0_m]
    linear = (
        rigid.regressors(true, motion[:1])
        @ np.r_[1, moments]
        @ np.r_[1, true.mount.gravity_base_m_s2]
    )
    # They leave out the payload's inertia about the flange.
    assert linear + true.motor.inertia_kgm2 * motion[:1, 2] == pytest.approx(torque_nm, abs=0.15)


def test_a_physical_arm_from_the_command_line(dvidia, recordings, tmp_path):
    fitted, repeat = (recordings / f"ur5e-flexcell/tool_{n}.csv" for n in ("b_run1", "b_run2"))
    code, printed, _ = dvidia("identify", fitted, "--robot", "ur5e", "--out", "cell.yaml")
    assert (code, (tmp_path / "cell_report/report.html").exists()) == (0, True)
    assert float(printed.partition("The mount is ")[2].partition("°")[0]) == pytest.approx(
        45, abs=3
    )
    assert dvidia("score", repeat, "--profile", "cell.yaml", "--out", "out")[0] == 0
    data = json.loads((tmp_path / "out/report.json").read_text())
    assert [data["evidence"][key] for key in ("held_out", "relation", "synthetic_fit")] == [
        True,
        "repeat",
        False,
    ]
    for signal, rival, bound in (("position", "mirror", 0.7), ("current", "on_board", 0.6)):
        assert (
            data["pooled"][signal]["rmse"]
            < bound * data["baselines"][rival]["pooled"][signal]["rmse"]
        )
    dvidia("gate", "out", "--profile", "cell.yaml", "--physical", repeat.name, "--out", "gate")
    criteria = json.loads((tmp_path / "gate/gate.json").read_text())["criteria"]
    status = {row["name"]: row["status"] for row in criteria}
    assert status["trajectory.position_rad"] == "met"
    assert status["trajectory.current_a"] == "met"
    assert status["trajectory.min_motion_s"] == "unmeasured"  # Most of the run is standstill.
    assert status["contact.force_n"] == "unmeasured"


@pytest.mark.parametrize(
    ("name", "arm", "cause"),
    [
        ("other/ursim_ur3.csv", "ur3", "copies"),
        ("ur5e-guided/freedrive_500hz.csv", "ur5e", "copies"),
        ("other/ur5e_standstill.csv", "ur5e", "moves"),
        ("other/ros1_in_contact.bag", "ur16e", "no commands"),
        ("ur5e-flexcell/tool_a_50hz.csv", "ur10e", "--robot ur5e"),
    ],
)
def test_logs_that_say_nothing_are_refused(dvidia, recordings, tmp_path, name, arm, cause):
    code, _, said = dvidia("identify", recordings / name, "--robot", arm, "--out", "p.yaml")
    assert (code, cause in said, [*tmp_path.iterdir()]) == (2, True, [])


def test_a_push_is_warned_of(ur5e):
    log = noisy(tour(3, moves=2), ur5e, seed=4).without(Signal.WRENCH, Signal.RTDE_WRENCH)
    current = log[Signal.CURRENT]
    current.values[abs(current.time_s - 0.65) < 0.25, 1] += 3
    (warning,) = identify([log], ur5e).review.warnings
    assert (warning.code, "shoulder_lift_joint" in warning.message) == ("outside_push", True)


def test_a_residual_model_learns_what_the_plant_lacks_and_keeps_to_its_bound(ur5e, tmp_path):
    def log(seed):
        run = noisy(tour(seed, moves=3), ur5e, seed=seed)
        run[Signal.CURRENT].values[:, 0] += 0.15 * np.sin(run[Signal.POSITION].values[:, 0]) + 0.1
        run[Signal.CURRENT].values[:, 5] += 1.0  # far beyond what it may correct
        return run

    fitted, unseen = (segments_of([log(seed)], ur5e, contact=False) for seed in (5, 6))
    profile, use = corrected(ur5e, fitted, unseen)
    write_profile(profile, tmp_path / "ur5e.yaml")
    assert load_profile(tmp_path / "ur5e.yaml") == profile
    assert changed(profile, residual=None).sha256 == ur5e.sha256 != profile.sha256

    plain, data = (score(log(6), each).data for each in (ur5e, profile))
    pan, wrist = (data["joints"][JOINTS[j]]["current"]["rmse"] for j in (0, 5))
    assert (
        pan
        < 1.1 * ur5e.current_sensor.noise[0]
        < 0.6 * plain["joints"][JOINTS[0]]["current"]["rmse"]
    )
    assert wrist == pytest.approx(1 - use["bound_a"][5], abs=0.005)
    assert data["pooled"]["position"] == plain["pooled"]["position"]
    assert data["residual_model"]["saturated_share"] == pytest.approx(1 / 6, abs=0.01)
    assert data["residual_model"]["rms_a"] == pytest.approx(use["rms_a"], rel=0.02)


def test_a_torque_chirp_gives_the_resonance(ur5e):
    slopes = {f"k{z}_nm_rad": value_of(ur5e, f"stiffness.k{z}_nm_rad") for z in "123"}
    true = changed(ur5e, stiffness={key: (0.6 * np.array(k)).tolist() for key, k in slopes.items()})
    fitted = identify(bench("torque_chirp", true, 4, JOINTS[:1]), ur5e).profile
    assert fitted.origins["stiffness.k1_nm_rad"].interval[0]
    assert fitted.stiffness.k1_nm_rad[0] == pytest.approx(true.stiffness.k1_nm_rad[0], rel=0.1)
