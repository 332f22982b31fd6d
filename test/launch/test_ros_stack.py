"""The commands of docs/ros_stack.md, and what it says will happen."""

import json
import re
import shlex
import subprocess
import unittest
from contextlib import chdir, closing
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import harness
from client import Client
from harness import FOLDER, Launched
from std_msgs.msg import Float64MultiArray, String

PAGE = (Path(__file__).parents[2] / "docs/ros_stack.md").read_text()
SIM, LIST, GOALS, SCORE, HARDWARE = re.findall(r"```sh\n(.*?)```", PAGE, re.S)


def generate_test_description():
    return harness.nothing()


def run(commands):
    return subprocess.check_output(["bash", "-ec", commands], text=True, timeout=200)


def assert_serves_a_dashboard(launch, ros):
    found = ros.until(lambda: re.search(r"dashboard is at (http://127\.0\.0\.1:\d+)", launch.log))
    assert build_opener(ProxyHandler({})).open(found[1]).status == 200
    # It listens to the robot only once it has built its page.
    listeners = partial(ros.node.get_subscriptions_info_by_topic, "/joint_states")
    ros.until(lambda: "dvidia_dashboard" in [each.node_name for each in listeners()])


class TestRosStack(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(FOLDER))

    def test_the_twin_grasps_the_peg_and_its_bag_is_scored(self):
        with Launched(*shlex.split(SIM)[3:]) as sim, closing(Client()) as ros:
            ros.wait_until_up(harness.CONTROLLERS)
            assert_serves_a_dashboard(sim, ros)
            self.addCleanup(run, "ros2 daemon stop")
            assert re.search(r"^scaled_joint_trajectory_controller .*\Wactive", run(LIST), re.M)
            answers = run(GOALS)
            assert answers.count("SUCCEEDED") == 2
            assert "stalled: true" in answers
            (contacts,) = ros.listen("/twin/contacts", Float64MultiArray)
            assert max(map(abs, contacts.data)) > 10  # The shadow's fingers squeeze its peg too.
            sim.interrupt()
            assert "Traceback" not in sim.log
        run(SCORE)
        for folder in ("out", "out/monitor"):
            report = json.loads((FOLDER / folder / "report.json").read_text())
            assert report["evidence"]["synthetic"]
            assert report["clock_steps"] == []  # A busy machine slows lockstep down, and no more.
            assert report["pooled"]["position"]["rmse"] < 1e-4

    def test_the_robots_launch_file_has_a_dashboard_too(self):
        box = self.enterContext(harness.box(*re.search(r"`dvidia box (.*?)`", PAGE)[1].split()))
        words = shlex.split(HARDWARE.replace("192.168.1.102", box.host))[3:]
        few = f"controllers_file:={harness.few_controllers()}"
        domain = harness.new_domain()
        with (
            Launched(*words, few, domain=domain) as hardware,
            closing(Client(domain=domain)) as ros,
        ):
            assert_serves_a_dashboard(hardware, ros)
            about = json.loads(ros.latched("/twin/provenance", String).data)
            assert about["profile"]["arm"]["model"] == "ur5e"
            assert not about["profile"]["gripper"]["enabled"]
