"""The UR driver, with mock hardware and on the box, and the twin, side by side."""

import json
import os
import subprocess
import sys
import time
import unittest
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import harness
from client import Client
from controller_manager_msgs.srv import ListHardwareInterfaces
from numpy.testing import assert_allclose
from rclpy.action import get_action_names_and_types

from dvidia_hw import read_recording

HIDDEN = ("/spawner", "/transform_listener_impl")  # Their names differ from run to run.


def generate_test_description():
    return harness.nothing()


def graph_of(ros):
    """Everything that a client can depend on, as a set."""
    node, found = ros.node, set()
    for topic, _ in node.get_topic_names_and_types():
        ends = node.get_publishers_info_by_topic(topic) + node.get_subscriptions_info_by_topic(
            topic
        )
        for end in ends:
            # The helper's ears are the driver's own wiring, which no client can depend on.
            is_wiring = "state_helper" in end.node_name and "io_and_status_controller" in topic
            if not (is_wiring or end.node_name == "client" or end.node_name.startswith("spawner")):
                qos = end.qos_profile
                found.add(
                    (
                        topic,
                        end.topic_type,
                        end.endpoint_type.name,
                        qos.reliability.name,
                        qos.durability.name,
                    )
                )
    services = [
        entry for entry in node.get_service_names_and_types() if not entry[0].startswith(HIDDEN)
    ]
    found |= {("service", name, *types) for name, types in services}
    found |= {("action", name, *types) for name, types in get_action_names_and_types(node)}
    found |= {("controller", *entry) for entry in ros.controllers().items()}
    listed = ros.call("controller_manager/list_hardware_interfaces", ListHardwareInterfaces)
    found |= {("command", interface.name) for interface in listed.command_interfaces}
    return found | {("state", interface.name) for interface in listed.state_interfaces}


class Seen(NamedTuple):
    graph: set
    moved_rad: list
    recording: object


def observe(controllers, *words, package="dvidia"):
    environment = {"ROS_DOMAIN_ID": str(domain := harness.new_domain())}
    bag, script = harness.FOLDER / f"{domain}.mcap", Path(__file__).with_name("pick_a_pose.py")
    with (
        harness.Launched(*words, package=package, environment=environment),
        closing(Client(domain=domain)) as ros,
    ):
        ros.wait_until_up(controllers)
        time.sleep(1)
        graph, sidecar = graph_of(ros), bag.with_suffix(".sidecar.json")
        with subprocess.Popen(
            ["dvidia", "record", "--out", bag], env=os.environ | environment
        ) as recorder:
            try:
                ros.until(lambda: sidecar.exists() and "controller_state" in sidecar.read_text())
                printed = subprocess.check_output(
                    [sys.executable, script], env=os.environ | environment
                )
            finally:
                recorder.terminate()
    return Seen(graph, json.loads(printed), read_recording(bag))


def observe_driver(*words):
    """It has no gripper, mock hardware has no TCP pose, and Lyrical no scaled controller."""
    controllers = harness.ARM_CONTROLLERS - 1 - (not harness.HAS_SCALED)
    words = ("ur_control.launch.py", "ur_type:=ur5e", *words)
    return observe(controllers, *words, package="ur_robot_driver")


class TestParity(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.mock = observe_driver("robot_ip:=127.0.0.1", "use_mock_hardware:=true")
        with harness.box() as box:
            cls.box = observe_driver(f"robot_ip:={box.host}", "headless_mode:=true")
        cls.twin = observe(harness.CONTROLLERS, "sim.launch.py")

    def test_the_twin_has_all_of_the_drivers_graph_and_runs_its_client(self):
        assert len(self.box.graph) > len(self.mock.graph) + 50 > 450
        for theirs in (self.mock, self.box):
            assert theirs.graph <= self.twin.graph, sorted(theirs.graph - self.twin.graph)
        assert_allclose(
            [side.moved_rad for side in (self.mock, self.box, self.twin)], 0.1, atol=3e-4
        )
