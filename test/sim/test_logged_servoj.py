from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from dvidia_fidelity import score
from dvidia_hw import InputError, Signal, Trace, read_recording, write_recording
from dvidia_hw.ros import wire
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.logged_servoj import with_logged_servoj

SETTINGS = {"servoj_gain": 300.0, "servoj_lookahead_time": 0.1}
DRIVER = "ur_robot_driver/URPositionHardwareInterface"


@pytest.fixture(scope="module")
def slow(commands):
    """A log of setpoints that does not say which settings it was made with."""
    setpoints = Trace("slow", {Signal.SETPOINT: commands[Signal.TARGET_POSITION]})
    profile = load_profile("ur5e", servoj={"gain_1_s2": 300, "lookahead_s": 0.1})
    return replace(replay(setpoints, profile).only(Signal.SETPOINT, Signal.POSITION), about={})


def component(prefix: str, plugin: str, gain: float) -> str:
    return (
        f"<ros2_control><hardware><plugin>{plugin}</plugin>"
        f'<param name="servoj_gain">{gain}</param><param name="servoj_lookahead_time">0.1</param>'
        f'</hardware><joint name="{prefix}shoulder_pan_joint"/></ros2_control>'
    )


@pytest.mark.parametrize("name", ["log.csv", "log.mcap"])
def test_a_score_uses_the_logged_settings_and_names_the_given_profile(slow, ur5e, tmp_path, name):
    write_recording(replace(slow, about=SETTINGS), tmp_path / name)
    data = score(tmp_path / name, ur5e).data
    messages = {warning["code"]: warning["message"] for warning in data["warnings"]}
    assert data["pooled"]["position"]["rmse"] < 1e-4
    assert "the recording's gain of 300" in messages["servoj_settings"]
    assert data["evidence"]["profile_sha256"] == ur5e.sha256


def test_stated_settings_reach_a_replay(slow, ur5e, tmp_path):
    write_recording(slow, tmp_path / "log.csv")
    response = replay(read_recording(tmp_path / "log.csv", **SETTINGS), ur5e)
    assert np.abs(response[Signal.POSITION].values - slow[Signal.POSITION].values).max() < 1e-4


@pytest.mark.parametrize(("plugin", "gain"), [(DRIVER, 300), ("mock_components/System", None)])
def test_a_bag_has_the_settings_of_its_own_arms_driver(slow, tmp_path, plugin, gain):
    write_recording(slow, tmp_path / "plain.mcap")
    urdf = f"<robot>{component('', plugin, 300)}{component('other_', DRIVER, 500)}</robot>"
    with (tmp_path / "plain.mcap").open("rb") as source, (tmp_path / "a.mcap").open("wb") as file:
        writer, channels = Writer(file), {}
        writer.start("ros2")
        for schema, channel, message in make_reader(source).iter_messages():
            rows = [(channel.topic, message.data)]
            if channel.topic == "/provenance":
                rows.append(("/robot_description", wire.text(urdf)))
            for topic, data in rows:
                if topic not in channels:
                    schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
                    channels[topic] = writer.register_channel(topic, "cdr", schema_id)
                writer.add_message(channels[topic], message.log_time, data, message.log_time)
        writer.finish()
    assert read_recording(tmp_path / "a.mcap").about.get("servoj_gain") == gain


@pytest.mark.parametrize("own", [1000, {"value": 2000, "origin": "fitted"}])
def test_the_profiles_own_value_is_kept(slow, own):
    given = load_profile("ur5e", servoj={"gain_1_s2": own})
    profile, (notice,) = with_logged_servoj(given, [replace(slow, about=SETTINGS)])
    assert profile.servoj.gain_1_s2 == given.servoj.gain_1_s2
    assert profile.servoj.lookahead_s[0] == 0.1
    assert "the profile's gain" in notice.message


def test_one_recordings_settings_give_way_to_anothers(slow, ur5e):
    profile, _ = with_logged_servoj(ur5e, [replace(slow, about=SETTINGS)])
    profile, _ = with_logged_servoj(profile, [replace(slow, about={"servoj_gain": 500})])
    assert profile.servoj.gain_1_s2[0] == 500


def test_targets_leave_the_profile_as_it_is(robot, ur5e):
    assert with_logged_servoj(ur5e, [replace(robot, about=SETTINGS)]) == (ur5e, [])


@pytest.mark.parametrize(("gains", "message"), [((300, 500), "one setting"), ((5,), "not allowed")])
def test_settings_that_disagree_or_are_out_of_range_are_refused(slow, ur5e, gains, message):
    with pytest.raises(InputError, match=message):
        with_logged_servoj(ur5e, [replace(slow, about={"servoj_gain": gain}) for gain in gains])
