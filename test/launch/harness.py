"""Launching under test. Importing this keeps the process's ROS traffic to itself."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest
from launch_testing.util import KeepAliveProc

from dvidia_core.ros_domain import private_graph
from dvidia_hw import JOINTS

sys.path.append(str(Path(__file__).parents[1]))
from virtual import running_box

CELLS = Path(__file__).parents[1] / "cells"
SHARE = get_package_share_path("dvidia")
sys.path.insert(0, str(SHARE / "launch"))
from dvidia_launch import installed  # noqa: E402

_TYPES = installed.plugins("controller_interface")
IS_AFTER_3_8 = "ur_controllers/GravityUpdateController" in _TYPES  # the UR driver
HAS_PRIMITIVES = "motion_primitives_controllers/MotionPrimitivesForwardController" in _TYPES
HAS_SCALED = installed.SCALED_TYPE in _TYPES
HAS_GRIPPER_COMMAND = "position_controllers/GripperActionController" in _TYPES
HAS_REACTIVATION = "robotiq_controllers/RobotiqActivationController" in _TYPES
_BROADCASTER = ElementTree.parse(get_package_share_path("joint_state_broadcaster") / "package.xml")
HAS_DYNAMIC_JOINT_STATES = int(_BROADCASTER.findtext("version").split(".")[0]) < 6
ARM_CONTROLLERS = 16 + IS_AFTER_3_8 + HAS_PRIMITIVES
CONTROLLERS = ARM_CONTROLLERS + 1 + HAS_REACTIVATION  # with the gripper's
_FEW_CONTROLLERS = """/**/controller_manager:
  ros__parameters:
    update_rate: 125
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    io_and_status_controller: {type: ur_controllers/GPIOController}
    forward_position_controller: {type: forward_command_controller/ForwardCommandController}
    SCALED: {type: joint_trajectory_controller/JointTrajectoryController}
/**/io_and_status_controller:
  ros__parameters: {tf_prefix: "$(var tf_prefix)"}
/**/forward_position_controller:
  ros__parameters: {joints: JOINTS, interface_name: position}
/**/SCALED:
  ros__parameters:
    joints: JOINTS
    command_interfaces: [position]
    state_interfaces: [position, velocity]
"""
_forever = ExitStack()
FOLDER = Path(_forever.enter_context(tempfile.TemporaryDirectory()))


def new_domain():
    return int(_forever.enter_context(private_graph())["ROS_DOMAIN_ID"])


_private = _forever.enter_context(private_graph())
os.environ.clear()
os.environ.update(_private)


def included(**arguments):
    given = {name: str(value) for name, value in ({"launch_rviz": False} | arguments).items()}
    sim = IncludeLaunchDescription(
        str(SHARE / "launch/sim.launch.py"), launch_arguments=given.items()
    )
    # Ready first, since the runner waits only 15 s and reading a description may take longer.
    return LaunchDescription([ReadyToTest(), sim])


def nothing():
    """For tests that run `ros2 launch` themselves, as a user would."""
    return LaunchDescription([KeepAliveProc(), ReadyToTest()])


def box(*options):
    """A test machine's pauses would trip a robot's time-outs."""
    return running_box("--patience", 2, *options)


def written(name, text):
    (FOLDER / name).write_text(text)
    return FOLDER / name


def few_controllers():
    """Return a controllers file with four controllers, which start much sooner than all."""
    joints = json.dumps([f"$(var tf_prefix){joint}" for joint in JOINTS])
    text = _FEW_CONTROLLERS.replace("SCALED", installed.default_controller())
    return written("few.yaml", text.replace("JOINTS", joints))


@contextmanager
def enforcing_entry(ros, out, *options):
    """Run `dvidia enforce` with a guard `person` on digital input 0, once it is armed."""
    # A test machine's pauses would trip the enforcer before the person does.
    person = "stale_s: 2\nguards: {person: {kind: digital_input, pin: 0, when: high}}"
    guards = written("person.yaml", person)
    command = ["dvidia", "enforce", "--guards", guards, "--out", out, "--wait=60", *options]
    with subprocess.Popen(command) as enforcer:
        try:
            heartbeat = ("dvidia_enforcer/heartbeat", DiagnosticArray)
            ros.until(lambda: ros.listen(*heartbeat)[0].status[0].message.startswith("armed"))
            yield
        finally:
            enforcer.terminate()


def first_denial(ros, out):
    return json.loads(ros.until(lambda: sorted(out.glob("[!.]*.json")))[0].read_text())


class Launched:
    """`ros2 launch`, in a session of its own, like a terminal's."""

    def __init__(self, *words, package="dvidia", environment=None, domain=None):
        environment = (environment or {}) | ({"ROS_DOMAIN_ID": str(domain)} if domain else {})
        self._log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        with Path(self._log.name).open("a") as log:
            self.process = subprocess.Popen(
                ["ros2", "launch", package, *map(str, words), "launch_rviz:=false"],
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONUNBUFFERED": "1"} | environment,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def processes(self):
        """The command line of each that is alive, by its id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getsid(int(folder.name)) == self.process.pid:
                    found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        return {pid: line for pid, line in found.items() if line}

    def pid_of(self, part):
        return next(pid for pid, line in self.processes().items() if part in line)

    def interrupt(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            print(self.log)
        with suppress(ProcessLookupError):
            self.process.terminate()  # Launch then tidies its folder, and leaves the rest to us.
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
