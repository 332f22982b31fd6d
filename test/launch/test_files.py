"""The description and the configuration files, as far as they go with no RViz or MoveIt."""

import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

import harness
import xacro
import yaml
from ament_index_python import get_package_share_path
from harness import SHARE
from launch.launch_description_sources import get_launch_description_from_python_launch_file

# isort: split
from dvidia_launch.arguments import ALL
from dvidia_launch.description import with_twin
from dvidia_launch.robots import Robot
from dvidia_sim.ros2_control.world_plan import plan_world


def generate_test_description():
    return harness.nothing()


def expand(name, **mappings):
    return xacro.process_file(str(SHARE / name), mappings=mappings).toxml()


class TestFiles(unittest.TestCase):
    def test_only_the_hardware_elements_differ_between_robot_and_twin(self):
        real = expand("urdf/cell.urdf.xacro")
        plugins, rests, plan = [], [], plan_world()
        robots = [Robot(**entry) for entry in plan.summary(plan.build())]
        for urdf in (real, with_twin(real, Path("/socket"), robots)[0]):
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
        assert topics[0] == "dvidia_twin/scene"
        assert [f"/**/{topic.partition('/')[0]}" in ours for topic in topics[1:]] == [True, True]
