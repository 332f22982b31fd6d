"""The shadow, the recorder and the enforcer, beside the stock controllers."""

import json
import signal
import subprocess
import time
import unittest

import harness
import numpy as np
from client import HOME, KNUCKLE, SCALED, Client, floats
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Vector3, Wrench
from harness import FOLDER, Launched
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from tf2_ros import Buffer, TransformListener
from ur_msgs.srv import SetForceMode, SetSpeedSliderFraction

from dvidia_hw import Signal, read_recording
from dvidia_hw.enforcer.enforcer import SWITCH_PATIENCE_S

PAN = np.eye(6)[0]
# A busy test machine may starve a node, and that is not what these tests are about.
GUARDS = "stale_s: 2\nguards:\n  fast: {kind: joint_speed, max_rad_s: 0.12, debounce_s: 0.02}\n"
GUARDS += "  door: {kind: digital_input, pin: 0, when: high}\n  stopped: {kind: safety_mode}"


def generate_test_description():
    # These need the wall clock. At 500 Hz, the stack and our nodes together overload two cores.
    rate = harness.written("rate.yaml", "controller_manager: {ros__parameters: {update_rate: 125}}")
    return harness.included(update_rate_config_file=rate)


def report_in(name):
    return json.loads((FOLDER / name / "report.json").read_text())


class TestFidelity(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.ros, cls.guards = Client(), harness.written("guards.yaml", GUARDS)
        cls.addClassCleanup(cls.ros.close)
        cls.ros.wait_until_up(harness.CONTROLLERS)

    def grip(self, angle_rad):
        assert self.ros.grip(angle_rad).reached_goal

    def slide(self, fraction):
        name = "io_and_status_controller/set_speed_slider"
        assert self.ros.call(name, SetSpeedSliderFraction, speed_slider_fraction=fraction).success

    def test_1_a_shadow_only_listens_and_its_bag_scores_as_it_did(self):
        ros, bag = self.ros, FOLDER / "run.mcap"
        words = (f"out:={FOLDER}/live", f"record:={bag}", f"guards:={self.guards}")
        with Launched("shadow.launch.py", *words) as shadow:
            ros.until(lambda: "Recording" in shadow.log and "is following" in shadow.log)
            ros.listen("/fidelity/joint_residuals", JointState)
            self.slide(0.5)
            assert ros.move(HOME + 0.15, 0.5)
            self.slide(1.0)
            self.grip(0.4)
            assert ros.call("dashboard_client/stop").success
            ros.until(lambda: ros.controllers()[SCALED] == "inactive")
            assert ros.call("dashboard_client/play").success
            ros.until(lambda: "re-seeded" in shadow.log)
            assert ros.switch(["forward_position_controller"], [SCALED])
            ros.publish("forward_position_controller/commands", floats(HOME + 0.14))
            ros.until(lambda: "a change of controller" in shadow.log)
            assert ros.switch([SCALED], ["forward_position_controller"])
            ros.until(lambda: shadow.log.count("a change of controller") == 2)
            ros.sleep(0.5)  # An activation at the very re-seed has nothing to be compared with.
            assert ros.move(HOME, 0.5)
            ros.sleep(1.0)

            frames = Buffer()
            listener = TransformListener(frames, ros.node)
            ros.until(lambda: frames.can_transform("base", "fidelity_base", Time()))
            listener.unregister()
            for name in ("dvidia_shadow", "dvidia_monitor", "dvidia_record"):
                topics = {t for t, _ in ros.node.get_publisher_names_and_types_by_node(name, "/")}
                shared = {t for t in topics if not t.startswith(("/twin/", "/fidelity/"))}
                assert shared <= {"/tf", "/diagnostics", "/rosout", "/parameter_events"}
            assert shadow.interrupt() == 0
            shadow_log = shadow.log

        live, sidecar = report_in("live"), json.loads((FOLDER / "run.sidecar.json").read_text())
        # It follows at all. benchmarks/on_ros.py measures how well, on the wall clock.
        assert live["pooled"]["position"]["p95"] < 0.005, shadow_log
        assert live["gripper"]["gap"]["max_abs"] < 0.02
        assert live["guards"]["matched"] >= 2
        settings = sidecar["controller"]["parameters"]
        assert settings["/controller_manager"]["update_rate"] == 125
        assert settings[f"/{SCALED}"]["command_interfaces"] == ["position"]
        assert sidecar["synthetic"]
        assert "/io_and_status_controller/io_states" in subprocess.getoutput(f"ros2 bag info {bag}")

        words = (f"bag:={bag}", f"out:={FOLDER}/again", f"guards:={self.guards}")
        with Launched("score.launch.py", *words, "dashboard:=true") as again:
            assert again.process.wait(120) == 0
            assert "The dashboard is at" in again.log
        subprocess.run(
            ["dvidia", "score", bag, "--guards", self.guards, "--out", FOLDER / "file"], check=True
        )
        replayed, from_file = report_in("again"), report_in("file")
        for key in ("position", "velocity", "current"):
            found, expected = (report["pooled"][key]["rmse"] for report in (replayed, from_file))
            assert abs(found / expected - 1) < 0.01, (key, found, expected)
        for report in (live, replayed):
            assert [r["cause"] for r in report["reseeds"]] == [
                r["cause"] for r in from_file["reseeds"]
            ]
            rows = (
                [(a["guard"], a["outcome"]) for a in r["guards"]["activations"]]
                for r in (report, from_file)
            )
            assert next(rows) == next(rows)

    def test_2_the_wall_clock_cannot_be_paused(self):
        assert "use_sim_time" in self.ros.call("dvidia_twin/pause").message

    def test_2_excite_runs_and_records_under_each_kind_of_controller(self):
        def excite(*words, out="bench"):
            command = [
                "dvidia",
                "excite",
                *words,
                "--joint",
                "wrist_1_joint",
                "--out",
                FOLDER / out,
            ]
            return subprocess.run(command, capture_output=True, text=True, timeout=200)

        done = excite("chirp", "steps")
        assert done.returncode == 0, done.stderr
        assert self.ros.controllers()[SCALED] == "active"
        done = excite("locked", "--torque", "0.3")
        assert done.returncode == 0, done.stderr
        chirp, steps, locked = (
            read_recording(FOLDER / f"bench/{n}.mcap") for n in ("chirp", "steps", "locked_wrist_1")
        )
        assert (chirp.synthetic, chirp.about["experiment"]) == (True, "chirp")
        assert chirp.about["source_group"] == steps.about["source_group"]
        assert 0.3 < np.ptp(chirp[Signal.SETPOINT].values[:, 3]) < 0.6
        assert abs(np.ptp(steps[Signal.HELD_SETPOINT].values[:, 3]) - 0.04) < 1e-6
        assert 1e-3 < np.ptp(locked[Signal.POSITION].values[:, 3]) < 6e-3
        assert abs(np.subtract(self.ros.state(), HOME)).max() < 0.005

    def test_2_run_takes_a_policy_to_its_goal(self):
        command = ["dvidia", "run", "careful", "--task", "reach", "--out", FOLDER / "reach"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=200)
        assert (done.returncode, "it ended done" in done.stdout) == (0, True), done.stderr
        tcp_m = read_recording(FOLDER / "reach/run.mcap")[Signal.TCP_POSE].values[:, :3]
        assert 0.05 < np.linalg.norm(tcp_m[-1] - tcp_m[0]) < 0.15
        assert self.ros.controllers()[SCALED] == "active"
        assert self.ros.move(HOME, 1.0)

    def test_3_the_enforcer_stops_each_mode_keeps_the_grip_and_resumes_nothing(self):
        ros, folder = self.ros, FOLDER / "denied"
        self.grip(0.3)
        enforcer = subprocess.Popen(["dvidia", "enforce", "--guards", self.guards, "--out", folder])
        self.addCleanup(enforcer.kill)

        # One subscription, since each new one makes every node look at the graph again.
        beats = []
        ros.node.create_subscription(DiagnosticArray, "dvidia_enforcer/heartbeat", beats.append, 1)

        def state():
            beats.clear()
            ros.until(lambda: len(beats) > 1)  # The first may have waited in the queue.
            return beats[-1].status[0].message

        def denials(cause="fast"):
            found = (json.loads(path.read_text()) for path in folder.glob("[!.]*.json"))
            over = (d for d in found if d["standstill_s"] is not None)
            return sorted(
                (d for d in over if d["cause"].startswith(cause)), key=lambda d: d["stamp_s"]
            )

        def stream_positions(start_rad, began_s):
            moved_rad = min(
                0.3 * (time.monotonic() - began_s), 0.035 + ros.state()[0] - start_rad[0]
            )
            ros.publish("forward_position_controller/commands", floats(start_rad + moved_rad * PAN))

        def float_away(*_):
            ros.publish("freedrive_mode_controller/enable_freedrive_mode", Bool(data=True))
            ros.publish("dvidia_twin/push", Wrench(force=Vector3(y=40.0)))

        def press(*_):
            frame, limits = PoseStamped(), {"selection_vector_y": True, "type": 2}
            frame.header.frame_id = "base"
            request = SetForceMode.Request(task_frame=frame, **limits)
            request.wrench.force.y, request.speed_limits.linear.y, request.gain_scaling = (
                100.0,
                0.2,
                1.0,
            )
            fields = {name: getattr(request, name) for name in request.get_fields_and_field_types()}
            assert ros.call(
                "force_mode_controller/start_force_mode", SetForceMode, **fields
            ).success

        goals = []

        def planned(name):
            return lambda start_rad, _: goals.append(ros.start_move(start_rad + PAN, 2.0, name))

        def forward(name, value):
            return lambda *_: ros.publish(f"{name}/commands", floats(value * PAN))

        trajectories = (SCALED, "joint_trajectory_controller", "passthrough_trajectory_controller")
        once = {name: planned(name) for name in trajectories} | {"force_mode_controller": press}
        again = {
            "forward_position_controller": stream_positions,
            "forward_velocity_controller": forward("forward_velocity_controller", -0.4),
            "forward_effort_controller": forward("forward_effort_controller", -12.0),
            "freedrive_mode_controller": float_away,
        }
        ros.until(lambda: state() == "armed")
        assert ros.switch([], [SCALED])
        for count, (name, provoke) in enumerate((once | again).items(), start=1):
            assert ros.switch([name]), name
            time.sleep(0.3)
            start_rad, began_s = np.array(ros.state()), time.monotonic()
            provoke(start_rad, began_s)
            while state() == "armed":
                assert time.monotonic() < began_s + 20, name
                again.get(name, lambda *_: None)(start_rad, began_s)
            ros.until(lambda count=count: len(denials()) == count, 20)
            ros.publish("dvidia_twin/push", Wrench())
            denial = denials()[-1]
            print(
                "stop:",
                {key: value for key, value in denial.items() if key.endswith(("_s", "_m", "ers"))},
            )
            assert denial["guard"] == "fast"
            assert denial["controllers"] == [name]
            assert ros.controllers()[name] == "inactive"
            ros.until(lambda: ros.call("dvidia_enforcer/reset").success, 10)
            if denial["program_stopped"]:  # That is right only if the switch was slow to work.
                assert max(denial["deactivation_s"], denial["standstill_s"]) > SWITCH_PATIENCE_S
                assert ros.call("dashboard_client/play").success
                ros.sleep(1.0)
                if ros.controllers()[name] == "active":  # The driver's stopper restarts it.
                    assert ros.switch([], [name])
        assert all(ros.outcome(goal).status != 4 for goal in goals)

        # It fails closed when its data stops, and denies each restart until the reset.
        assert ros.switch([SCALED], ["joint_state_broadcaster"])
        ros.until(
            lambda: (
                state().startswith("latched: no new") and ros.controllers()[SCALED] == "inactive"
            )
        )
        assert not ros.call("dvidia_enforcer/reset").success
        assert ros.switch(["joint_state_broadcaster"])
        ros.until(lambda: denials("no new"), 20)
        assert ros.switch([SCALED])
        if ros.call("dvidia_enforcer/reset").success:
            assert ros.controllers()[SCALED] == "inactive"
        ros.until(
            lambda: any(
                d["controllers"] == [SCALED] for d in denials("started while latched by: no new")
            ),
            20,
        )
        ros.until(lambda: ros.call("dvidia_enforcer/reset").success, 10)
        time.sleep(0.5)
        assert (state(), ros.controllers()[SCALED]) == ("armed", "inactive")
        assert np.abs(ros.state("velocity")).max() < 0.01
        assert ros.controllers()["robotiq_gripper_controller"] == "active"
        assert abs(ros.state(names=[KNUCKLE])[0] - 0.3) < 0.02
        enforcer.send_signal(signal.SIGINT)
        assert enforcer.wait(30) == 0
