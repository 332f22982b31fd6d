"""The UR driver with mock hardware, and the twin, side by side."""

import json
import os
import subprocess
import sys
import time
import unittest
from contextlib import closing
from pathlib import Path

import harness
from client import Client
from controller_manager_msgs.srv import ListHardwareInterfaces
from numpy.testing import assert_allclose
from rclpy.action import get_action_names_and_types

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
            if end.node_name != "client" and not end.node_name.startswith("spawner"):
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


def observe(controllers, *words, package="dvidia"):
    environment = {"ROS_DOMAIN_ID": str(domain := harness.new_domain())}
    with (
        harness.Launched(*words, package=package, environment=environment),
        closing(Client(domain=domain)) as ros,
    ):
        ros.wait_until_up(controllers)
        time.sleep(3)
        graph, script = graph_of(ros), Path(__file__).with_name("pick_a_pose.py")
        printed = subprocess.check_output([sys.executable, script], env=os.environ | environment)
        return graph, json.loads(printed)


class TestParity(unittest.TestCase):
    def test_the_twin_has_all_of_the_drivers_graph_and_runs_its_client(self):
        words = (
            "ur_control.launch.py",
            "ur_type:=ur5e",
            "robot_ip:=127.0.0.1",
            "use_mock_hardware:=true",
        )
        theirs, moved_there = observe(15, *words, package="ur_robot_driver")
        ours, moved_here = observe(harness.CONTROLLERS, "sim.launch.py")
        assert len(theirs) > 400
        assert theirs <= ours, theirs - ours
        assert_allclose([moved_there, moved_here], 0.1, atol=3e-4)
