"""The C++ client, compiled here, against the Python server."""

import os
import socket
import stat
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvidia_hw import JOINTS, InputError
from dvidia_sim import Twin
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.ros2_control import connection, protocol
from dvidia_sim.ros2_control.cell import Cell
from dvidia_sim.ros2_control.clocks import Lockstep
from dvidia_sim.ros2_control.hardware import systems_of

SOURCE = Path(__file__).parents[3] / "src"
POSITIONS, VELOCITIES = (
    [f"{joint}/{kind}" for joint in JOINTS] for kind in ("position", "velocity")
)
SLIDER = [f"speed_scaling/target_speed_fraction_{end}" for end in ("cmd", "async_success")]
STATES, COMMANDS = VELOCITIES + POSITIONS, POSITIONS + VELOCITIES + SLIDER


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("probe") / "probe"
    sources = [Path(__file__).with_name("probe.cpp"), SOURCE / "twin_client.cpp"]
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}"]
    try:
        subprocess.run([os.environ.get("CXX", "c++"), *flags, *sources, "-o", built], check=True)
    except FileNotFoundError:
        pytest.skip("no C++ compiler")
    return built


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def folder(stack):
    return Path(stack.enter_context(TemporaryDirectory()))  # pytest's may be too long for a socket.


@pytest.fixture
def serve(stack, folder, ur5e):
    def start(name="twin", profile=ur5e):
        box = ControlBox(Twin(profile), print)
        cell = Cell([box], systems_of(box), Lockstep(lambda _: None, 0), folder / name, print)
        stack.callback(cell.close)
        cell.stopping = threading.Event()

        def run():
            while not cell.stopping.is_set():
                cell.turn()

        cell.thread = threading.Thread(target=run)
        cell.thread.start()
        stack.callback(cell.thread.join)
        stack.callback(cell.stopping.set)
        return cell

    return start


class Probe:
    def __init__(self, process):
        self.process = process
        self._read()

    def __call__(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return self._read()

    def _read(self):
        self.said, allocations, *values = self.process.stdout.readline().rstrip("\n").split("\t")
        self.allocations = int(allocations)
        self.states, self.commands = (np.array(part.split(), float) for part in values)
        return self


@pytest.fixture
def connect(stack, folder, program):
    def start(name="twin", states=STATES, commands=COMMANDS, timeout_ms=30_000):
        words = [program, folder / name, str(timeout_ms), *states, "--", *commands]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return Probe(stack.enter_context(subprocess.Popen(words, **pipes)))

    return start


def moving(probe, speed_rad_s=0.5):
    probe("active", 1)("switch", 5, *VELOCITIES)("switch", 6, *VELOCITIES)
    return probe("set", 6, speed_rad_s)("cycle", 500)


def test_values_go_by_name_both_ways_with_no_allocation(serve, connect, ur5e):
    serve()
    probe = connect()
    assert (probe.said, *probe.states[6:]) == ("ok", *ur5e.arm.home_rad)
    assert (moving(probe).said, probe.allocations) == ("ok", 0)
    assert probe.states[[0, 6]] == pytest.approx([0.5, 0.5 * (1 - 0.012)], abs=1e-3)
    probe("set", 13, 2)("set", 12, 0.5)("cycle", 3)
    assert (np.isnan(probe.commands[12]), probe.commands[13], probe.allocations) == (True, 1, 0)


def test_a_refused_switch_says_why_and_keeps_the_connection(serve, connect):
    serve()
    probe = moving(connect())
    assert probe("switch", 5, *POSITIONS).said == "position and velocity cannot run together"
    assert "all six" in probe("switch", 5, POSITIONS[0], "--", *VELOCITIES).said
    assert probe("switch", 5, *POSITIONS, "--", *VELOCITIES).said == "ok"


@pytest.mark.parametrize(
    ("states", "commands", "message"),
    [
        (STATES, COMMANDS[1:], "lacks command shoulder_pan_joint/position"),
        ([f"left_{name}" for name in STATES], [], "check tf_prefix"),
    ],
)
def test_a_mismatch_of_names_is_named(serve, connect, states, commands, message):
    serve()
    assert message in connect(states=states, commands=commands).said


def test_unknown_interfaces_get_one_warning_and_only_a_claim_on_them_is_refused(
    serve, connect, capsys, ur5e
):
    serve()
    new = ["motion_primitive/q1", "motion_primitive/q2"]
    probe = connect(
        states=["gpio/robot_mod", *STATES], commands=[*COMMANDS[:7], *new, *COMMANDS[7:]]
    )
    assert probe.said == "ok"
    assert np.isnan(probe.states[0])
    assert probe.states[7:].tolist() == list(ur5e.arm.home_rad)
    assert moving(probe).states[1:7] == pytest.approx([0.5, 0, 0, 0, 0, 0], abs=1e-3)
    assert "claims motion_primitive/q2, which the twin" in probe("switch", 5, new[1]).said
    probe("set", 15, 2)("set", 14, 0.5)("cycle", 3)
    assert probe.commands[15] == 1
    (warning,) = capsys.readouterr().out.splitlines()
    assert "gpio/robot_mod, command motion_primitive/q1, command motion_primitive/q2" in warning
    assert "did you mean state gpio/robot_mode?" in warning


def test_statistics_count_from_the_start_and_from_each_reset(serve, connect):
    started_s = time.monotonic()
    cell = serve()
    moving(connect())
    with cell.lock:
        before = cell.statistics()
        reset_s = time.monotonic()
        cell.reset()
        after = cell.statistics()
    assert before["cycles"] == 500
    assert 0 < before["wall_s"] <= reset_s - started_s
    assert (after["cycles"], after["late_cycles"]) == (0, 0)
    assert after["twin_s"] <= 0.002
    assert after["wall_s"] <= time.monotonic() - reset_s


def test_a_system_that_does_not_step_the_world_reads_its_states_afterwards(serve, connect):
    cell = serve(profile=Path(__file__).parents[2] / "cells/lift_arm.yaml")
    finger = ["left_slide/position"]
    hand = connect(states=finger, commands=finger)("active", 1)("switch", 6, *finger)
    assert hand("set", 0, 0.02)("cycle", 1).states[0] == pytest.approx(0, abs=1e-9)
    deadline_s = time.monotonic() + 30
    while cell.boxes[0].twin.end_effector.position_rad[0] < 0.019:
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    assert hand("read", 1).states[0] == pytest.approx(0.02, abs=1e-3)
    assert hand.allocations == 0


def test_a_mismatch_of_versions_is_named(serve, connect, monkeypatch):
    monkeypatch.setattr(connection, "VERSION", 7)
    serve()
    assert "the plugin speaks protocol 2 and the twin 7" in connect().said


def test_two_twins_run_at_once_and_each_takes_one_manager(serve, connect, folder):
    serve("a"), serve("b")
    assert moving(connect("a")).states[6] == pytest.approx(
        -moving(connect("b"), -0.5).states[6], abs=1e-4
    )
    assert "no other manager" in connect("a").said
    with pytest.raises(InputError, match="a twin that is running"):
        serve("a")
    assert stat.S_IMODE((folder / "a").stat().st_mode) == 0o600


def test_another_user_is_hung_up_on(serve, connect, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 54321)
    serve()
    assert "the twin is gone" in connect().said


def test_a_twin_that_is_absent_stuck_or_gone(serve, connect, folder):
    assert "no twin is listening" in connect().said
    cell = serve()
    patient = moving(connect())
    cell.stopping.set()
    cell.thread.join()
    assert "the twin is stuck" in connect(timeout_ms=50).said
    cell.close()
    assert "the twin is gone" in patient("cycle", 1).said
    assert not (folder / "twin").exists()


def test_a_dead_twins_socket_is_replaced_but_a_file_is_not(serve, connect, folder):
    with closing(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)) as dead:
        dead.bind(str(folder / "twin"))
    serve()
    assert connect().said == "ok"
    (folder / "notes").write_text("mine")
    with pytest.raises(InputError, match="cannot be a socket"):
        serve("notes")
    assert (folder / "notes").read_text() == "mine"


def test_the_arm_stops_when_the_manager_dies_and_the_next_one_can_move_it(serve, connect):
    cell = serve()
    moving(connect()).process.kill()
    deadline_s = time.monotonic() + 30
    while abs(cell.boxes[0].arm.qd_rad_s).max() > 1e-6:
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    assert cell.boxes[0].arm.q_rad[0] == pytest.approx(0.5 + 0.5**2 / (2 * 4), abs=0.01)
    assert moving(connect(), -0.2).states[0] == pytest.approx(-0.2, abs=1e-3)


def test_any_packet_gets_an_answer(serve, folder, stack):
    serve()
    client = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
    client.settimeout(30)
    client.connect(str(folder / "twin"))
    hello = "\n".join(["500", *(f"state {n}" for n in STATES), *(f"command {n}" for n in COMMANDS)])
    bodies = st.sampled_from([0, 14, 112]).flatmap(lambda n: st.binary(min_size=n, max_size=n))
    requests = st.tuples(st.integers(0, 8), bodies | st.just(hello.encode()))
    packets = requests.map(lambda r: protocol.REQUEST.pack(r[0], protocol.VERSION, 0) + r[1])

    @given(st.lists(packets | st.binary(min_size=1), min_size=10))
    def check(sent):
        for packet in sent:
            client.send(packet)
            assert protocol.REPLY.unpack_from(client.recv(1 << 16))[0] in (0, 1)

    check()
