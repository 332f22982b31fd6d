"""The clearance guard on a synthetic bag of two arms, from a world file to the report."""

import json

import numpy as np
import pytest
from arms import write_bag

from dvidia_fidelity import score
from dvidia_hw import JOINTS
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.graph import Topic
from dvidia_sim import load_profile, load_world

UPRIGHT_RAD = np.array([0, -np.pi / 2, 0, -np.pi / 2, 0, 0])
WORLD = """robots:
  left: {profile: ur3e, xyz_m: [0, 0, 1]}
  right: {profile: ur3e, xyz_m: [0, 0.8, 1], rpy_rad: [0, 0, 1.5707963268]}
"""
GUARDS = "guards: {apart: {kind: clearance, min_m: 0.3, link_radius_m: 0.05}}"
COMMANDS = Topic("left_forward_position_controller/commands", graph.FORWARD_COMMANDS.type)


def messages(time_s):
    """The left arm stands upright. The right one turns its tool towards it at 1 rad/s."""
    right_rad = UPRIGHT_RAD + np.eye(6)[0] * time_s
    names = [f"{side}_{joint}" for side in ("left", "right") for joint in JOINTS]
    state = wire.joint_state(time_s, names, np.r_[UPRIGHT_RAD, right_rad], None, None)
    yield graph.JOINT_STATES, state
    layout = wire.message("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    yield COMMANDS, wire.message(COMMANDS.type, layout=layout, data=UPRIGHT_RAD)


def expected_s():
    """Return when the two tools, which are the closest parts, come within 0.4 m of each other."""
    reach_m = np.hypot(*load_profile("ur3e").base_T_tcp(UPRIGHT_RAD[None])[0, :2])
    # The left tool points along +y, and the right one starts along -x and turns towards -y.
    gap_m = 0.8 - reach_m
    return np.arcsin((gap_m**2 + reach_m**2 - 0.4**2) / (2 * gap_m * reach_m))


@pytest.mark.parametrize("by", ["command", "python"])
def test_robot_and_twin_come_too_close_to_the_other_arm(dvidia, tmp_path, by):
    bag = write_bag(tmp_path / "cell.mcap", np.arange(1, 190) * 0.008, messages)
    (world := tmp_path / "cell.yaml").write_text(WORLD)
    (guards := tmp_path / "guards.yaml").write_text(GUARDS)
    if by == "python":
        report = score(bag, load_world(world).robots["left"], guards=guards).data
    else:
        options = ("--world", world, "--tf-prefix", "left_", "--guards", guards, "--out", "out")
        assert dvidia("score", bag, *options)[0] == 0
        report = json.loads((tmp_path / "out/report.json").read_text())
    (activation,) = report["guards"]["activations"]
    assert activation["outcome"] == "matched"
    assert " and right/" in activation["real"]["part"]
    assert activation["time_s"] == pytest.approx(expected_s(), abs=0.008)
