"""The bundled SO-101 against the model that its figures are from, and against a real arm."""

import csv
import json

import mujoco
import numpy as np
import pytest

from dvidia_core import poses
from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.model.specs import pose_of
from dvidia_sim.profile.schema import notices_of


@pytest.fixture
def mjcf(recordings):
    if not (path := recordings.parent / "models" / "so101" / "so101.xml").is_file():
        pytest.skip(f"no SO-101 model at {path}")
    return path


def test_it_has_the_kinematics_and_weight_of_its_mjcf(mjcf):
    q_rad = [0.3, -0.5, 0.7, 0.4, -1, 0.6]
    model = mujoco.MjModel.from_xml_path(str(mjcf))
    data = mujoco.MjData(model)
    data.qpos[:] = q_rad
    mujoco.mj_forward(model, data)
    described = load_profile("so101", description=mjcf)
    assert not notices_of(described)
    assert described.servo == load_profile("so101").servo
    for twin in (Twin("so101"), Twin(described)):
        twin.data.qpos[:] = q_rad
        mujoco.mj_forward(twin.model, twin.data)
        tcp, expected = pose_of(twin.data.site("tcp")), pose_of(data.site("gripperframe"))
        assert poses.distance_m(tcp, expected) < 1e-7
        assert poses.geodesic_rad(tcp, expected) < 1e-7
        assert twin.data.qfrc_bias == pytest.approx(data.qfrc_bias, abs=1e-6)
    assert twin.model.nmesh == 3


def test_it_sags_by_its_weight_over_the_servos_stiffness():
    smooth = {"friction": {"coulomb_nm": 0, "load_share": 0}, "backlash": {"enabled": False}}
    twin = Twin(load_profile("so101", **smooth))
    readings = twin.step(np.zeros((2000, 6)), Mode.SETPOINT)
    assert readings["position_rad"][-1] == pytest.approx(-twin.data.qfrc_bias / 13.0, abs=1e-3)
    assert readings["position_rad"][-1, 1] > 0.02


def test_it_is_nearer_to_a_real_arm_than_the_commands_are(recordings):
    """This is a check of plausibility. The profile was fitted to this log, among others."""

    def positions(name):
        with (recordings / "so101-sage" / "step_response" / name).open() as file:
            return np.array([json.loads(row["positions"]) for row in csv.DictReader(file)])

    commanded, real = positions("control.csv")[:1500], positions("state_motor.csv")[:1500]
    twin = Twin("so101")
    twin.reset(real[0])
    simulated = twin.step(np.repeat(commanded, 20, axis=0), Mode.SETPOINT)["position_rad"][::20]
    assert np.linalg.norm((real - simulated)[:, :5]) < np.linalg.norm((real - commanded)[:, :5])


def test_its_light_links_come_to_rest_within_their_backlash():
    twin = Twin("so101")
    ramp_rad = np.linspace(0, 1.2, 6000).clip(max=0.1)
    twin.step(np.outer(ramp_rad, np.ones(6)), Mode.SETPOINT)
    truth, profile = twin.truth(), twin.profile
    windup_rad = abs(truth.gear_nm) / profile.stiffness.k1_nm_rad
    play_rad = abs(truth.link_rad - truth.rotor_rad) - windup_rad
    assert play_rad.max() < 0.5 * profile.backlash.width_rad[0] + 1e-3
    assert abs(truth.link_rad_s).max() < 0.01
