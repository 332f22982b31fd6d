"""The manager that takes its time straight from the twin."""

import json
import os
import signal
import time
import unittest
from contextlib import closing

import harness
from client import HOME, Client
from harness import Launched
from numpy.testing import assert_allclose
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState


def generate_test_description():
    return harness.nothing()


def stall_the_twin_within_a_cycle(sim):
    twin, manager = sim.pid_of("dvidia serve"), sim.pid_of("lockstep_node")
    os.kill(manager, signal.SIGSTOP)
    time.sleep(0.1)  # The next tick is then waiting for it.
    os.kill(twin, signal.SIGSTOP)
    os.kill(manager, signal.SIGCONT)
    time.sleep(1.5)  # longer than the plugin waits in real time
    os.kill(twin, signal.SIGCONT)


def stamp_ns(ros):
    return Time.from_msg(ros.latched("joint_states", JointState).header.stamp).nanoseconds


class TestFastLockstep(unittest.TestCase):
    def test_every_cycle_runs_even_if_the_twin_stalls_and_the_clock_catches_up(self):
        words = ("use_sim_time:=true", "fast_lockstep:=true", "real_time_factor:=1", "namespace:=a")
        words += ("profile:=ur5", f"controllers_file:={harness.few_controllers()}")
        with Launched("sim.launch.py", *words) as sim, closing(Client("a")) as ros:
            ros.wait_until_up(4)
            assert "lockstep_node" in sim.log
            first = json.loads(ros.call("dvidia_twin/statistics").message)
            goal = ros.start_move(HOME + 0.2, 1.0)
            stall_the_twin_within_a_cycle(sim)
            assert ros.outcome(goal).status == 4
            assert_allclose(ros.state(), HOME + 0.2, atol=0.01)
            last = json.loads(ros.call("dvidia_twin/statistics").message)
            cycles, twin_s = (last[key] - first[key] for key in ("cycles", "twin_s"))
            assert_allclose(0.008 * cycles, twin_s, atol=1e-6)

            ros.listen("/clock", Clock, qos=qos_profile_sensor_data)
            assert ros.call("dvidia_twin/pause").success
            time.sleep(0.3)
            before_ns, ticks = stamp_ns(ros), []
            ros.node.create_subscription(Clock, "/clock", ticks.append, qos_profile_sensor_data)
            time.sleep(0.3)
            assert ros.call("dvidia_twin/step").success
            ros.until(lambda: ticks and stamp_ns(ros) > before_ns, 10)
            assert_allclose(stamp_ns(ros) - before_ns, 8_000_000, atol=10)
            assert_allclose(
                Time.from_msg(ticks[-1].clock).nanoseconds, stamp_ns(ros), atol=10, rtol=0
            )

            assert ros.call("dvidia_twin/resume").success
            sim.interrupt()
            assert sim.processes() == {}
            assert "SIGTERM" not in sim.log
