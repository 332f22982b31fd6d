import json

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_hw import InputError
from dvidia_hw.ur.calibration import read_calibration
from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.profile.loader import changed

SIGMA_M, SIGMA_RAD = 3e-5, 1e-4


def table(path, **columns):
    rows = [
        ",".join("" if np.isnan(v) else str(v) for v in row)
        for row in np.transpose([*columns.values()])
    ]
    path.write_text("\n".join([",".join(columns), *rows]) + "\n")
    return path


def test_a_controllers_calibration_meets_its_logged_tcp_and_finds_the_tool(dvidia, recordings):
    log, conf = (
        recordings / "ur5e-guided" / name for name in ("admittance_500hz.csv", "calibration.conf")
    )
    assert dvidia("calibrate", "kinematics", "--calibration", conf, "--out", "own.yaml")[0] == 0
    for words in (("--calibration", conf), ("--profile", "own.yaml")):
        found = json.loads(dvidia("inspect", log, *words, "--json")[1])["kinematics"]
        assert found["median_error_m"] < 1e-5
        assert found["tool_xyz_m"] == pytest.approx([0, 0, 0.17], abs=1e-5)


@pytest.mark.parametrize("name", ["falken98", "homestri_a"])
def test_ur_calibration_files_and_the_wrong_arm(recordings, ur5e, name):
    path = recordings / f"calibration/{name}.yaml"
    assert (
        1e-5
        < abs(read_calibration(path, ur5e.arm).origins[:, :3] - ur5e.arm.origin_xyz_m).max()
        < 0.002
    )
    with pytest.raises(InputError, match="moves a joint of a ur10e"):
        read_calibration(path, load_profile("ur10e").arm)


@pytest.mark.parametrize("arm", ["ur3", "ur5e", "ur16e"])
def test_no_deltas_give_the_nominal_arm_and_a_cut_file_is_named(tmp_path, arm):
    lines = [f"delta_{name} = [ 0, 0, 0, 0, 0, 0]" for name in ("theta", "a", "d", "alpha")]
    (path := tmp_path / "calibration.conf").write_text("\r\n".join(["[mounting]", *lines]))
    nominal = load_profile(arm).arm
    found, usual = (
        read_calibration(path, nominal).origins,
        poses.from_rpy(nominal.origin_xyz_m, nominal.origin_rpy_rad),
    )
    assert max(poses.distance_m(found, usual).max(), poses.geodesic_rad(found, usual).max()) < 1e-8
    path.write_text("\n".join(lines)[:-5])
    with pytest.raises(InputError, match="delta_alpha"):
        read_calibration(path, nominal)


@pytest.fixture
def measured(ur5e):
    """Synthetic: a tracker that lies on its side, and an arm a little off in every joint."""
    random = np.random.default_rng(0)
    arm = {
        "origin_xyz_m": (ur5e.arm.origin_xyz_m + random.normal(0, 4e-4, (6, 3))).tolist(),
        "origin_rpy_rad": (ur5e.arm.origin_rpy_rad + random.normal(0, 1e-3, (6, 3))).tolist(),
    }
    true = changed(ur5e, arm=arm, tool={"tcp_xyz_m": [0.05, 0, 0.12], "tcp_rpy_rad": [2, 0.3, 0]})
    q = ur5e.arm.home_rad + random.uniform(-1.3, 1.3, (60, 6))
    tcp = poses.compose(poses.from_rpy([2, -1, 0.5], [1.2, 0, 2.5]), true.base_T_tcp(q))
    turned = Rotation.from_rotvec(random.normal(0, SIGMA_RAD, (60, 3))) * poses.rotation_of(tcp)
    xyz_mm = 1e3 * (tcp[:, :3] + random.normal(0, SIGMA_M, (60, 3)))
    return {
        **{f"actual_q_{j}": q[:, j] for j in range(6)},
        **{f"{axis}_mm": xyz_mm[:, i] for i, axis in enumerate("xyz")},
        "synthetic": np.ones(60),
        **{f"q{axis}": turned.as_quat()[:, i] for i, axis in enumerate("xyzw")},
    }


def calibrated(dvidia, path):
    sigmas = ("--sigma-m", SIGMA_M, "--sigma-rad", SIGMA_RAD)
    return dvidia(
        "calibrate", "kinematics", path, "--profile", "ur5e", *sigmas, "--out", "p.yaml", "--json"
    )


@pytest.mark.parametrize("columns", [10, 14])
def test_measured_poses_bring_unseen_ones_down_to_the_references_noise(
    dvidia, measured, tmp_path, columns
):
    found = json.loads(
        calibrated(dvidia, table(tmp_path / "a.csv", **dict([*measured.items()][:columns])))[1]
    )
    assert (found["fitted_poses"], found["held_out_poses"], found["synthetic"]) == (45, 15, True)
    before, after = (
        found[key]["translation"]["rmse"] for key in ("base_and_tool_only", "with_serial")
    )
    assert after < 1.5 * found["reference"]["translation_m"] < 0.2 * before
    assert (found["with_serial"]["rotation"] is None) == (columns == 10)
    for name, truth in (("base", [2, -1, 0.5]), ("tool", [0.05, 0, 0.12])):
        assert np.all(
            abs(np.subtract(found[name]["xyz_m"], truth)) < 3 * np.array(found[name]["sigmas"][:3])
        )
    profile = load_profile(tmp_path / "p.yaml")
    assert (profile.tool.tcp_xyz_m, profile.fit.synthetic) == (tuple(found["tool"]["xyz_m"]), True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: {k: v[:8] for k, v in c.items()}, "has 8 different poses"),
        (
            lambda c: {k.replace("_mm", "_m"): v for k, v in c.items()},
            "for millimetres, name the columns",
        ),
        (lambda c: c | {"actual_q_1": np.degrees(c["actual_q_1"])}, "degrees"),
        (
            lambda c: c | {"actual_q_0": c["actual_q_2"], "actual_q_2": c["actual_q_0"]},
            "joints' order",
        ),
        (lambda c: {k: v for k, v in c.items() if k != "qw"}, "no column qw"),
        (lambda c: c | {"y_mm": np.r_[np.nan, c["y_mm"][1:]]}, "line 2, column y_m: is empty"),
    ],
)
def test_bad_poses(dvidia, measured, tmp_path, spoil, cause):
    code, _, said = calibrated(dvidia, table(tmp_path / "a.csv", **spoil(measured)))
    assert (code, cause in said, (tmp_path / "p.yaml").exists()) == (2, True, False)


def test_the_gaps_of_a_twins_gripper_and_made_up_speeds_and_forces(dvidia, tmp_path):
    curve = (np.array(load_profile().gripper.curve) * [1, 0.95]).tolist()
    twin, random = (
        Twin(load_profile(gripper={"curve": curve, "hysteresis_m": 0.001})),
        np.random.default_rng(0),
    )
    byte = np.arange(10, 230, 15)

    def gap_mm(position):
        twin.gripper.move(int(position), 255, 50)
        twin.step(np.zeros((350, 6)), Mode.VELOCITY)
        return 1e3 * twin.truth().gap_m + random.normal(0, 0.03)

    closing = [*map(gap_mm, [*byte, 228])][:-1]
    line = {"speed_counts_s": (40, 300), "force_n": (25, 190)}
    path = table(
        tmp_path / "a.csv",
        setting=byte,
        opening_gap_mm=[*map(gap_mm, byte[::-1])][::-1],
        closing_gap_mm=closing,
        delay_s=np.where(byte < 100, random.normal(0.08, 0.003, len(byte)), np.nan),
        **{
            key: np.interp(byte, (0, 255), ends) + random.normal(0, 1, len(byte))
            for key, ends in line.items()
        },
    )
    assert dvidia("calibrate", "gripper", path, "--out", "p.yaml")[0] == 0
    profile = load_profile(tmp_path / "p.yaml")
    assert np.array(profile.gripper.curve) == pytest.approx(np.array(curve), abs=3e-4)
    assert profile.gripper.hysteresis_m == pytest.approx(0.001, rel=0.1)
    for key, truth in {**line, "delay_s": [0.08]}.items():
        low, high = np.transpose(profile.origins[f"gripper.{key}"].interval)
        assert np.all(abs((low + high) / 2 - truth) < high - low)
    speeds = np.genfromtxt(path, delimiter=",", names=True)["speed_counts_s"]
    reach = stats.t.ppf(0.975, len(byte) - 2) * stats.linregress(byte, speeds).intercept_stderr
    assert np.ptp(profile.origins["gripper.speed_counts_s"].interval[0]) == pytest.approx(
        2 * reach, rel=1e-3
    )

    code, _, said = dvidia(
        "calibrate",
        "gripper",
        table(path, setting=byte, opening_gap_mm=closing, delay_s=byte / 1e3),
        "--out",
        "q.yaml",
    )
    assert (code, "both directions" in said) == (2, True)


def test_a_misspelt_column_is_named(dvidia, tmp_path):
    byte = np.arange(0, 250, 50)
    path = table(tmp_path / "a.csv", setting=byte, force_n=30 + byte / 2, speed=40 + byte)
    code, _, said = dvidia("calibrate", "gripper", path, "--out", "cell.yaml")
    assert (code, said.endswith("were not read: speed.\n")) == (0, True)
