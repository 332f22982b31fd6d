"""The unmodified ur_rtde controls the box, with the script that it brings."""

import socket
import time

import numpy as np
import pytest
from dashboard_client import DashboardClient
from numpy.testing import assert_allclose
from rtde_control import Path, PathEntry, RTDEControlInterface
from rtde_receive import RTDEReceiveInterface
from virtual import running_box

from dvidia_sim import load_profile

HOME = np.array(load_profile().arm.home_rad)
DOWN = [2.2214, 2.2214, 0]
OVER_TABLE = np.array([-0.4, -0.35, 0.02, *DOWN])
PAN, X, Y, Z = np.eye(6)[[0, 0, 1, 2]]


@pytest.fixture(scope="module")
def box():
    with running_box("--scene", "shoe") as running:
        running.robot = RTDEReceiveInterface(running.host)
        running.control = RTDEControlInterface(running.host)
        yield running
        running.control.stopScript()
        running.control.disconnect()
        running.robot.disconnect()


@pytest.fixture
def robot(box):
    return box.robot


@pytest.fixture
def control(box):
    """ur_rtde's control interface, with the arm at home."""
    assert box.control.moveJ(HOME, 2, 4), box.log()[-2000:]
    return box.control


def until(done):
    deadline_s = time.monotonic() + 30
    while not done():
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.002)


def wait(robot, duration_s):
    """Wait on the robot's clock, which may fall behind on a busy host."""
    end_s = robot.getTimestamp() + duration_s
    until(lambda: robot.getTimestamp() > end_s)


def tcp(robot):
    wait(robot, 0.01)
    return np.array(robot.getTargetTCPPose())


def is_over(control):
    return not control.getAsyncOperationProgressEx().isAsyncOperationRunning()


def test_moves_in_joint_and_tool_space(control, robot):
    start = tcp(robot)
    assert control.moveJ(HOME + 0.1 * PAN, 2, 4)
    assert_allclose(robot.getActualQ(), HOME + 0.1 * PAN, atol=1e-3)
    assert control.moveL(start + 0.05 * Z, 0.5, 2)
    assert_allclose(tcp(robot), start + 0.05 * Z, atol=1e-6)
    assert control.moveJ_IK(start + 0.05 * Y, 2, 4)
    assert_allclose(tcp(robot), start + 0.05 * Y, atol=1e-6)
    assert control.moveL_FK(HOME, 0.5, 2)
    assert_allclose(tcp(robot), start, atol=1e-6)


def test_blended_paths_cut_their_corners(control, robot):
    start, seen = tcp(robot), []
    corner, end = start + 0.1 * X, start + 0.1 * (X + Y)
    assert control.moveL([[*corner, 0.25, 1.2, 0.04], [*end, 0.25, 1.2, 0]], True)
    until(lambda: seen.append(robot.getTargetTCPPose()) or abs(seen[-1] - end).max() < 1e-5)
    assert np.linalg.norm((seen - corner)[:, :3], axis=1).min() > 0.013
    until(lambda: is_over(control))

    path = Path()
    path.addEntry(PathEntry(PathEntry.MoveJ, PathEntry.PositionJoints, [*HOME, 2, 4, 0.02]))
    path.addEntry(PathEntry(PathEntry.MoveP, PathEntry.PositionTcpPose, [*corner, 0.3, 2, 0]))
    assert control.movePath(path, False)
    assert_allclose(tcp(robot), corner, atol=1e-5)  # A path is sent as text, with six decimals.


@pytest.mark.parametrize("is_asynchronous", [False, True])
@pytest.mark.parametrize("kind", ["J", "L"])
def test_an_asynchronous_move_is_stopped_on_its_way(control, robot, kind, is_asynchronous):
    goal = HOME + PAN if kind == "J" else tcp(robot) + 0.3 * Y
    assert getattr(control, f"move{kind}")(goal, 0.05, 1, True)
    until(lambda: abs(robot.getTargetQ()[0] - HOME[0]) > 0.01)
    assert not is_over(control)
    getattr(control, f"stop{kind}")(2, is_asynchronous)
    until(lambda: is_over(control) and not np.round(robot.getTargetQd(), 9).any())
    assert 0.01 < abs(robot.getTargetQ()[0] - HOME[0]) < 0.3


def test_servoing_follows_a_stream(control, robot):
    start = tcp(robot)
    for step in range(101):
        began = control.initPeriod()
        assert control.servoJ(HOME + 0.001 * step * PAN, 0, 0, 0.002, 0.1, 300)
        control.waitPeriod(began)
    until(lambda: abs(robot.getTargetQ() - (HOME + 0.1 * PAN)).max() < 1e-4)
    assert control.servoStop()
    here = tcp(robot)
    for share in np.linspace(0, 1, 100):
        began = control.initPeriod()
        assert control.servoL(here + 0.03 * share * Z, 0, 0, 0.002, 0.1, 300)
        control.waitPeriod(began)
    until(lambda: abs(tcp(robot) - here - 0.03 * Z).max() < 1e-4)
    assert control.servoStop()
    assert control.servoC(start, 0.5, 2, 0)
    until(lambda: abs(tcp(robot) - start).max() < 1e-6)
    # ur_rtde never acknowledges its script's answer to servoC, so the next call times out.
    assert control.servoStop() or control.servoStop()


def test_speeds_and_jogging(control, robot):
    assert control.speedL(0.05 * Z, 1)
    until(lambda: abs(robot.getTargetTCPSpeed() - 0.05 * Z).max() < 1e-4)
    assert control.speedStop()
    assert control.speedJ(0.1 * PAN, 2)
    until(lambda: abs(robot.getTargetQd() - 0.1 * PAN).max() < 1e-9)
    assert control.speedStop()
    assert control.jogStart(-0.02 * Z, RTDEControlInterface.FEATURE_TOOL)
    until(lambda: abs(robot.getTargetTCPSpeed() - 0.02 * Z).max() < 1e-4)
    assert control.jogStop()
    until(lambda: not np.round(robot.getTargetQd(), 9).any())


def test_the_tool_finds_the_table_and_presses_on_it(control, robot):
    assert control.moveL(OVER_TABLE, 1, 2)
    wait(robot, 0.2)
    assert control.toolContact(-Z) == 0
    assert control.moveUntilContact(-0.02 * Z, -Z)
    touching_m = tcp(robot)[2]
    assert 0 < touching_m < 0.012

    assert control.moveL(OVER_TABLE, 1, 2)
    assert control.moveL(OVER_TABLE - 0.03 * Z, 0.02, 1, True)
    assert control.startContactDetection()
    # ur_rtde's script confuses a command with a contact that it is still answering.
    until(lambda: is_over(control))
    wait(robot, 0.5)
    assert control.readContactDetection()
    assert control.stopContactDetection()
    assert tcp(robot)[2] == pytest.approx(touching_m, abs=5e-4)

    assert control.forceModeSetDamping(0.01)
    assert control.forceModeSetGainScaling(1.2)
    assert control.forceMode([0] * 6, [0, 0, 1, 0, 0, 0], -20 * Z, 2, [1, 1, 0.05, 1, 1, 1])
    wait(robot, 2.0)  # The open fingers first curl under the load.
    assert robot.getActualTCPForce()[2] == pytest.approx(20, abs=1)
    assert control.forceModeStop()
    assert control.moveL(OVER_TABLE + 0.1 * Z, 1, 2)


def test_freedrive_and_direct_torque(control, robot):
    payload = robot.getPayload(), robot.getPayloadCog()
    for begin, end in (
        (control.freedriveMode, control.endFreedriveMode),
        (control.teachMode, control.endTeachMode),
    ):
        assert begin()
        assert not control.isSteady()
        assert control.getFreedriveStatus() == 0
        # A payload that is not there lifts an arm that is free to move.
        before_m = tcp(robot)[2]
        assert control.setPayload(7, [0, 0, 0.05])
        until(lambda before_m=before_m: robot.getActualTCPPose()[2] > before_m + 0.005)
        assert control.setPayload(*payload)
        assert end()
        until(control.isSteady)
    before_rad = robot.getActualQ()[0]
    while robot.getActualQ()[0] < before_rad + 0.02:
        assert control.directTorque(20 * PAN)
        assert control.isProgramRunning()
        time.sleep(0.002)
    control.stopJ(4)


def test_kinematics_and_dynamics(control, robot):
    q, offset = HOME + 0.2, [0, 0, 0.2, 0, 0, 0]
    active = control.getTCPOffset()
    assert control.setTcp(offset)
    pose = control.getForwardKinematics(q, offset)
    assert_allclose(control.getInverseKinematics(pose), q, atol=1e-9)
    assert_allclose(control.getInverseKinematics(pose, q - 6 * PAN)[0], q[0] - 2 * np.pi)
    assert control.getInverseKinematicsHasSolution(pose)
    assert not control.getInverseKinematicsHasSolution(3 * X, q)
    assert control.isPoseWithinSafetyLimits(pose)
    assert not control.isJointsWithinSafetyLimits(7 * PAN)
    wait(robot, 0.5)
    here = control.getForwardKinematics()
    assert_allclose(here, robot.getActualTCPPose(), atol=1e-4)
    assert_allclose(control.getTargetWaypoint()[:3], here[:3], atol=1e-3)
    assert control.setTcp(active)
    assert_allclose(control.poseTrans(0.1 * X, 0.2 * Y), 0.1 * X + 0.2 * Y)


def test_the_getters_that_do_not_wait_for_their_answers(control, robot):
    def answers(getter, is_right, *arguments):
        """Ask until it is right, since a call may get the answer to an earlier one."""

        def ask():
            wait(robot, 0.05)
            return is_right(np.array(getter(*arguments)))

        until(ask)

    def near(expected, tolerance):
        return lambda values: abs(values - expected).max() <= tolerance

    # No answer passes for the one after it.
    wait(robot, 0.5)
    answers(control.getStepTime, near(0.002, 0))
    answers(control.getActualJointPositionsHistory, near(HOME, 1e-3), 5)
    answers(control.getActualToolFlangePose, lambda pose: abs(pose[2] - 0.488) < 1e-3)
    answers(control.getTargetJointAccelerations, near(0, 0))
    answers(control.getMassMatrix, lambda matrix: 1 < matrix[0] < 3)
    answers(control.getCoriolisAndCentrifugalTorques, near(0, 1e-3))
    answers(control.getJacobian, lambda jacobian: jacobian[5] == pytest.approx(1))
    answers(control.getJacobianTimeDerivative, near(0, 0.01))
    answers(control.getJointTorques, lambda torques_nm: 0.01 < abs(torques_nm).max() < 15)


def test_settings(control, robot):
    mass_kg, centre_m = robot.getPayload(), robot.getPayloadCog()
    assert control.setTargetPayload(1.2, [0, 0, 0.05], [0.01, 0.01, 0.01, 0, 0, 0])
    until(lambda: robot.getPayloadInertia()[0] == 0.01)
    assert control.setPayload(mass_kg, centre_m)
    assert control.setGravity([0, 0, 9.81])
    for enable in (control.ftRtdeInputEnable, control.enableExternalFtSensor):
        # A sensor that sends nothing fails to feel the payload's weight.
        assert enable(True)
        until(lambda: abs(robot.getActualTCPForce()[2] - 9.81 * mass_kg) < 0.01)
        assert enable(False)
        until(lambda: abs(robot.getActualTCPForce()[2]) < 1)
    assert control.zeroFtSensor()


def test_a_part_is_picked_up_with_the_grippers_socket(box, control, robot):
    pick = np.array([-0.49, -0.13, 0.07, *DOWN])
    with socket.create_connection((box.host, 63352), timeout=30) as gripper:

        def ask(line):
            gripper.sendall(f"{line}\n".encode())
            return gripper.recv(64).decode().split()[-1]

        assert control.moveL([[*(pick + 0.12 * Z), 0.5, 2, 0.02], [*pick, 0.25, 1.2, 0]])
        assert ask("SET POS 255 SPE 255 FOR 100 GTO 1") == "ack"
        until(lambda: ask("GET OBJ") == "2")
        assert control.moveL(pick + 0.1 * Z)
        wait(robot, 0.5)
        assert robot.getActualTCPForce()[2] == pytest.approx(-0.35 * 9.81, abs=0.5)
        assert control.moveL(pick + 0.001 * Z)
        ask("SET POS 0")
        until(lambda: ask("GET OBJ") == "3")
    assert control.moveL(pick + 0.15 * Z, 1, 2)


def test_a_custom_script_the_watchdog_and_a_protective_stop(box, control, robot):
    assert control.sendCustomScriptFunction("own", "set_standard_digital_out(5, True)\n")
    until(lambda: robot.getActualDigitalOutputBits() == 1 << 5 and control.isProgramRunning())
    assert control.setWatchdog(1)
    for _ in range(15):
        assert control.kickWatchdog()
        wait(robot, 0.1)
    until(lambda: not control.isProgramRunning())
    until(lambda: "its watchdog" in box.log())

    assert control.reuploadScript()
    until(control.isProgramRunning)
    control.triggerProtectiveStop()
    until(robot.isProtectiveStopped)
    dashboard = DashboardClient(box.host)
    dashboard.connect()
    dashboard.unlockProtectiveStop()
    dashboard.disconnect()
    until(lambda: not robot.isProtectiveStopped())
    assert control.reuploadScript()
    until(control.isProgramRunning)
