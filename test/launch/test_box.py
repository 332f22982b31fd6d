"""The unmodified UR driver on the virtual control box."""

import json
import subprocess
import time
import unittest
from contextlib import ExitStack, closing
from pathlib import Path

import harness
import numpy as np
from client import HOME, IO, SCALED, Client
from geometry_msgs.msg import PoseStamped, Vector3
from harness import FOLDER, Launched
from numpy.testing import assert_allclose
from sensor_msgs.msg import JointState
from ur_dashboard_msgs.action import SetMode
from ur_dashboard_msgs.msg import RobotMode, SafetyMode
from ur_msgs.msg import Analog, IOStates
from ur_msgs.srv import SetForceMode, SetIO, SetPayload

from dvidia_hw import Signal, read_recording
from dvidia_sim import set_inputs

EXAMPLES = Path(__file__).parents[2] / "examples"


def generate_test_description():
    return harness.nothing()


def dvidia(*words):
    subprocess.run(["dvidia", *map(str, words)], check=True, cwd=FOLDER)


class TestBox(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup((stack := ExitStack()).close)
        options = ("--profile", EXAMPLES / "stand_in.yaml", "--seed", 1, "--real-time")
        cls.box = stack.enter_context(harness.box(*options))
        words = ("ur_type:=ur5e", f"robot_ip:={cls.box.host}", "headless_mode:=true")
        words += ("gripper:=false", f"verify_robot_model:={harness.IS_AFTER_3_8}")
        cls.hw = stack.enter_context(Launched("hw.launch.py", *words))
        cls.ros = stack.enter_context(closing(Client()))
        cls.ros.wait_until_up(harness.ARM_CONTROLLERS)

    def test_1_a_trajectory_with_no_calibration_warning(self):
        assert self.ros.move(HOME + 0.2, 1.0)
        time.sleep(0.3)
        assert_allclose(self.ros.state(), HOME + 0.2, atol=1e-3)
        assert "Calibration checked successfully" in self.hw.log
        assert "don't match the ones from the given kinematics" not in self.hw.log

    def test_2_a_payload_with_no_inertia_passes_the_drivers_verification(self):
        for mass_kg in (1.5, 1.4):
            fields = {"mass": mass_kg, "center_of_gravity": Vector3(z=0.04)}
            assert self.ros.call(f"{IO}/set_payload", SetPayload, **fields).success

    def test_2_each_type_of_force_mode_starts_and_stops(self):
        ros, name, frame = self.ros, "force_mode_controller", PoseStamped()
        frame.header.frame_id = "base"
        assert ros.switch([name], [SCALED])
        for kind in (1, 2, 3):
            fields = {"task_frame": frame, "type": kind}
            assert ros.call(f"{name}/start_force_mode", SetForceMode, **fields).success
            assert ros.call(f"{name}/stop_force_mode").success
        assert ros.switch([SCALED], [name])
        assert " ended: " not in self.box.log()

    def test_3_a_protective_stop_and_the_way_back(self):
        ros = self.ros
        goal = ros.start_move(HOME - 0.3, 40.0)  # It outlasts the start of a command.
        dvidia("inject", "protective_stop", "--host", self.box.host)
        ros.until(lambda: ros.latched(f"{IO}/safety_mode", SafetyMode).mode == 3, 20)
        ros.until(lambda: ros.controllers()[SCALED] == "inactive", 20)
        assert ros.outcome(goal).status != 4
        # The driver's helper can miss the first robot mode. It then refuses goals until the next.
        if "currently in mode" not in self.hw.log:
            assert ros.call("dashboard_client/power_off").success
            ros.until(lambda: "currently in mode" in self.hw.log, 20)
        fields = {"target_robot_mode": RobotMode.RUNNING, "play_program": True}
        assert ros.outcome(
            ros.send("ur_robot_state_helper/set_mode", SetMode, **fields)
        ).result.success
        ros.until(lambda: ros.controllers()[SCALED] == "active", 20)
        assert ros.move(HOME, 1.0)

    def test_4_forwarded_trajectories_and_script_commands(self):
        ros, name = self.ros, "passthrough_trajectory_controller"
        assert ros.call(f"{IO}/set_io", SetIO, fun=1, pin=2, state=1.0).success
        assert ros.call(f"{IO}/zero_ftsensor").success
        assert ros.switch([name], [SCALED])
        assert ros.move(HOME + 0.1, 0.6, name)
        assert_allclose(ros.state(), HOME + 0.1, atol=1e-3)
        assert ros.switch([SCALED], [name])

    def test_5_our_recorder_reads_the_drivers_settings_and_excite_wants_an_enforcer(self):
        dvidia("record", "--out", FOLDER / "driver.mcap", "--duration", 8)
        assert '"servoj_gain": "2000"' in (FOLDER / "driver.sidecar.json").read_text()
        excite = ["dvidia", "excite", "steps", "--scene", "table", "--out", FOLDER / "bench"]
        done = subprocess.run([*excite, "--hardware"], input="yes", capture_output=True, text=True)
        assert done.returncode == 2
        assert "dvidia enforce" in done.stderr


class TestInputs(unittest.TestCase):
    def test_an_injected_input_reaches_io_states_and_the_enforcer_stops_the_arm(self):
        box = self.enterContext(harness.box("--profile", "ur5"))
        few = f"controllers_file:={harness.few_controllers()}"
        words = ("ur_type:=ur5", f"robot_ip:={box.host}", "headless_mode:=true", "gripper:=false")
        self.enterContext(Launched("hw.launch.py", *words, few))
        ros = self.enterContext(closing(Client()))
        ros.wait_until_up(4)
        self.enterContext(harness.enforcing_entry(ros, FOLDER / "denied", "--profile=ur5"))

        ros.start_move(np.add(ros.state(), 0.6), 20.0)
        ros.until(lambda: ros.state()[0] > 0.005)
        set_inputs(box.host, voltage_v={0: 2.5}, digital={0: True})
        ros.until(lambda: ros.controllers()[SCALED] == "inactive")
        assert harness.first_denial(ros, FOLDER / "denied")["guard"] == "person"
        assert ros.state()[0] < 0.5
        (states,) = ros.listen(f"{IO}/io_states", IOStates)
        assert states.analog_in_states[0] == Analog(pin=0, domain=Analog.VOLTAGE, state=2.5)


class TestShadow(unittest.TestCase):
    def test_it_follows_over_rtde_and_records(self):
        # A UR5 runs at 125 Hz. At 500 Hz, the box and the driver starve our nodes on two cores.
        unlike = harness.written("unlike.yaml", "extends: ur5\nservo: {delay_s: 0.008}")
        box = self.enterContext(harness.box("--profile", unlike, "--seed", 1, "--real-time"))
        robot = f"robot_ip:={box.host}"
        words = ("ur_type:=ur5", robot, "headless_mode:=true", "gripper:=false")
        self.enterContext(Launched("hw.launch.py", *words))
        ros = self.enterContext(closing(Client()))
        ros.wait_until_up(harness.ARM_CONTROLLERS)

        words = ("profile:=ur5", robot, f"out:={FOLDER}/live", f"record:={FOLDER}/run.mcap")
        with Launched("shadow.launch.py", *words, "dashboard:=true") as shadow:
            ros.until(lambda: "The dashboard is at" in shadow.log)
            ros.until(lambda: "Recording" in shadow.log and "is following" in shadow.log)
            ros.listen("/fidelity/joint_residuals", JointState)  # The monitor starts last.
            # Each move is within the path tolerance, so a host that lags does not abort it.
            start_rad = np.array(ros.state())
            for offset_rad in (-0.15, -0.3, -0.15):
                assert ros.move(start_rad + offset_rad, 1.0)
            assert shadow.interrupt() == 0
        live = json.loads((FOLDER / "live/report.json").read_text())
        assert live["evidence"]["synthetic"]
        assert live["pooled"]["position"]["rmse"] > 40e-6  # The box is unlike the twin.
        targets = read_recording(FOLDER / "run.mcap")[Signal.TARGET_POSITION]
        assert np.ptp(targets.values[:, 0]) > 0.29
