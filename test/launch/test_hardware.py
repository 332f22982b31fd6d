"""hw.launch.py and the files, as far as they can be checked with no robot, RViz or MoveIt."""

import subprocess
import sys
import time
import unittest
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import harness
import xacro
import yaml
from ament_index_python import get_package_share_path
from client import SCALED, Client
from control_msgs.action import ParallelGripperCommand
from harness import SHARE, Launched
from launch.launch_description_sources import get_launch_description_from_python_launch_file
from sensor_msgs.msg import JointState

from dvidia_hw import Signal, read_recording

sys.path.insert(0, str(SHARE / "launch"))
from dvidia_launch.arguments import ALL
from dvidia_launch.description import with_twin


def generate_test_description():
    return harness.nothing()


def expand(name, **mappings):
    return xacro.process_file(str(SHARE / name), mappings=mappings).toxml()


class TestFiles(unittest.TestCase):
    def test_only_the_hardware_elements_differ_between_robot_and_twin(self):
        real = expand("urdf/cell.urdf.xacro")
        plugins, rests = [], []
        for urdf in (real, with_twin(real, Path("/socket"), "")[0]):
            robot = ElementTree.fromstring(urdf)
            plugins.append([plugin.text for plugin in robot.iter("plugin")])
            for component in robot.findall("ros2_control"):
                component.remove(component.find("hardware"))
            rests.append(ElementTree.canonicalize(ElementTree.tostring(robot), strip_text=True))
        assert rests[0] == rests[1]
        assert plugins == [
            [
                "ur_robot_driver/URPositionHardwareInterface",
                "robotiq_driver/RobotiqGripperHardwareInterface",
            ],
            ["dvidia/TwinSystem"] * 2,
        ]

    def test_our_description_passes_the_asset_checks(self):
        subprocess.run(["dvidia", "check", SHARE / "urdf/cell.urdf.xacro"], check=True)

    def test_the_drivers_arguments_keep_their_names_and_defaults(self):
        theirs = {}
        for name in ("ur_control", "ur_rsp"):
            path = get_package_share_path("ur_robot_driver") / f"launch/{name}.launch.py"
            for argument in get_launch_description_from_python_launch_file(
                str(path)
            ).get_launch_arguments():
                default = argument.default_value or []
                plain = len(default) == 1 and hasattr(default[0], "text")
                theirs[argument.name] = default[0].text if plain else ""
        absent = {"use_mock_hardware", "mock_sensor_commands", "description_launchfile"}
        assert {name: ALL[name][0] for name in theirs.keys() - absent} == {
            name: default for name, default in theirs.items() if name not in absent
        }

    def test_the_srdf_names_only_what_the_urdf_has_and_excuses_touching_links(self):
        for mappings in ({"tf_prefix": "a_"}, {"gripper": "false"}):
            urdf = ElementTree.fromstring(expand("urdf/cell.urdf.xacro", **mappings))
            srdf = ElementTree.fromstring(expand("config/moveit/cell.srdf.xacro", **mappings))
            names = {part.get("name") for part in urdf if part.tag in ("link", "joint")}
            used = {part.get("name") for part in srdf.iter() if part.tag in ("link", "joint")}
            used |= {v for part in srdf.iter() for key, v in part.attrib.items() if "link" in key}
            assert used <= names
            pairs = [
                {*(pair.get(f"link{i}") for i in "12")} for pair in srdf.iter("disable_collisions")
            ]
            solid = {link.get("name") for link in urdf.findall("link[collision]")}
            for joint in urdf.findall("joint"):
                ends = {joint.find(side).get("link") for side in ("parent", "child")}
                assert not ends <= solid or pairs.count(ends) == 1

    def test_moveit_and_rviz_name_controllers_that_exist(self):
        def load(name):
            return yaml.safe_load(
                (SHARE / "config" / name).read_text().replace("$(var tf_prefix)", "")
            )

        ours, moveit = (
            load("controllers.yaml"),
            load("moveit/controllers.yaml")["moveit_simple_controller_manager"],
        )
        for name in moveit["controller_names"]:
            own = ours[f"/**/{name}"]["ros__parameters"]
            assert moveit[name]["joints"] == (own.get("joints") or [own["joint"]])
        displays = load("cell.rviz")["Visualization Manager"]["Displays"]
        topics = [display["Topic"]["Value"] for display in displays if "Topic" in display]
        assert [f"/**/{topic.partition('/')[0]}" in ours for topic in topics] == [True, True]


class TestHardwareLaunch(unittest.TestCase):
    def test_our_controllers_file_works_with_the_real_robotiq_plugin(self):
        # That plugin has a dummy device of its own. The arm is the UR driver's mock.
        urdf = expand("urdf/cell.urdf.xacro").replace('"use_dummy">false', '"use_dummy">true')
        urdf = urdf.replace(
            "ur_robot_driver/URPositionHardwareInterface", "mock_components/GenericSystem"
        )
        words = ("robot_ip:=127.0.0.1", "profile:=ur5e", "headless_mode:=true")
        path = harness.written("dummy.urdf", urdf)
        with (
            Launched("hw.launch.py", *words, f"description_file:={path}") as hw,
            closing(Client()) as ros,
        ):
            wanted = ("robotiq_gripper_controller", "robotiq_activation_controller", SCALED)
            ros.until(lambda: [*map(ros.controllers().get, wanted)] == ["active"] * 3)
            # Only the manager's introspection shows what this plugin is asked.
            bag, values = (
                harness.FOLDER / "dummy.mcap",
                "/controller_manager/introspection_data/values",
            )
            recorder = subprocess.Popen(["dvidia", "record", "--out", bag])
            self.addCleanup(recorder.kill)
            sidecar = bag.with_suffix(".sidecar.json")
            ros.until(lambda: sidecar.exists() and values in sidecar.read_text())
            name, command = "robotiq_gripper_controller/gripper_cmd", JointState(position=[0.5])
            assert ros.outcome(
                ros.send(name, ParallelGripperCommand, command=command)
            ).result.reached_goal
            time.sleep(0.2)
            recorder.terminate()
            assert recorder.wait(30) == 0
            assert read_recording(bag)[Signal.GRIPPER_REQUEST].values[-1].tolist() == [
                0.5,
                0.15,
                117.5,
            ]
            assert '"servoj_gain": "2000"' in sidecar.read_text()
            excite = [
                "dvidia",
                "excite",
                "steps",
                "--scene",
                "table",
                "--out",
                harness.FOLDER / "b",
            ]
            refused = subprocess.run(
                [*excite, "--hardware"], input="yes", capture_output=True, text=True
            )
            assert (refused.returncode, "dvidia enforce" in refused.stderr) == (2, True)
            assert "The description has a gripper, and the profile has none" in hw.log
            for program in (
                "dashboard_client",
                "robot_state_helper",
                "urscript_interface",
                "controller_stopper",
            ):
                assert f"[{program}" in hw.log
