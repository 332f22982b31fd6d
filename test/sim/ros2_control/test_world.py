"""Several arms, another make of arm and its hand, through the twin's socket."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from manager import SocketPlugin, run_managers
from numpy.testing import assert_allclose

from dvidia_core.modes import SafetyMode
from dvidia_hw import JOINTS, InputError
from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.ros2_control import clocks
from dvidia_sim.ros2_control.cell import Cell
from dvidia_sim.ros2_control.clocks import Lockstep, WallClock
from dvidia_sim.ros2_control.hardware import control_boxes, systems_of
from dvidia_sim.ros2_control.world_plan import plan_world

CELLS = Path(__file__).parents[2] / "cells"
LIFT_ARM = ("lift", "shoulder", "elbow")
KINDS = ("position", "velocity", "effort")


def interfaces(joints, *kinds, prefix=""):
    return [f"{prefix}{joint}/{kind}" for kind in kinds or KINDS for joint in joints]


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(clock=None, **options):
            warnings = []
            boxes = control_boxes(plan_world(**options).build(), warnings.append)
            systems = [system for box in boxes for system in systems_of(box)]
            path = Path(stack.enter_context(TemporaryDirectory()), "twin")
            cell = Cell(boxes, systems, clock or Lockstep(lambda _: None, 0), path, warnings.append)
            cell.warnings = warnings
            cell.connect = lambda *words, **named: stack.enter_context(
                closing(SocketPlugin(cell, path, *words, **named))
            )
            return stack.enter_context(closing(cell))

        yield start


def turning_ur(cell, prefix, speed_rad_s, **options):
    names = interfaces(JOINTS, "position", "velocity", prefix=prefix)
    plugin = cell.connect(names, names, **options)
    plugin.switch(start=names[6:])
    plugin.commands[names[6]] = speed_rad_s
    return plugin


def pan_rad(plugin):
    return next(iter(plugin.states.values()))


def test_two_arms_on_one_manager_step_once_a_cycle_and_read_the_same_instant(serve):
    cell = serve(world=CELLS / "two_ur3e.yaml")
    left, right = (turning_ur(cell, prefix, -0.2) for prefix in ("left_", "right_"))
    run_managers(cell, [[left, right]], 0.01)
    before_s = cell.statistics()["twin_s"]
    run_managers(cell, [[left, right]], 0.5)
    assert cell.statistics()["twin_s"] - before_s == pytest.approx(0.5)
    for plugin, box in zip((left, right), cell.boxes, strict=True):
        plugin.read()
        assert pan_rad(plugin) == box.arm.q_rad[0]
    assert pan_rad(left) == pytest.approx(-0.1, abs=0.003)


def test_managers_of_different_rates_share_the_clock_and_equal_names(serve, tmp_path):
    text = (CELLS / "two_ur3e.yaml").read_text().replace("ur3e", "ur3e, tf_prefix: ''")
    (tmp_path / "world.yaml").write_text(text)
    cell = serve(world=tmp_path / "world.yaml")
    slow = turning_ur(cell, "", 0.1, robot="right", rate_hz=125)
    fast = turning_ur(cell, "", -0.2, robot="left")
    run_managers(cell, [[slow], [fast]], 0.016)
    before = cell.statistics()["twin_s"], cell.clock.now_ns
    run_managers(cell, [[slow], [fast]], 0.4)
    assert cell.statistics()["twin_s"] - before[0] == pytest.approx(0.4)
    assert cell.clock.now_ns - before[1] == pytest.approx(4e8, abs=1000)
    assert_allclose([box.arm.qd_rad_s[0] for box in cell.boxes], [-0.2, 0.1], atol=2e-3)

    fast.close()
    run_managers(cell, [[slow]], 0.4)
    assert_allclose([box.arm.qd_rad_s[0] for box in cell.boxes], [0, 0.1], atol=2e-3)


def test_in_real_time_the_last_arm_steps_the_world_and_a_stalled_one_is_not_awaited(
    serve, monkeypatch
):
    now_s = [100.0]
    monkeypatch.setattr(clocks.time, "monotonic", lambda: now_s[0])
    cell = serve(WallClock(), world=CELLS / "two_ur3e.yaml")
    left, right = (turning_ur(cell, prefix, -0.2) for prefix in ("left_", "right_"))

    def cycle(*plugins):
        """Return how many cycles the world takes at each plugin's write."""
        now_s[0] += 0.002
        times_s = [cell.statistics()["twin_s"]]
        for plugin in plugins:
            plugin.write(round(1e9 * now_s[0]))
            times_s.append(cell.statistics()["twin_s"])
        return (np.diff(times_s) / 0.002).round().tolist()

    assert [cycle(left, right) for _ in range(3)] == [[1, 0], [0, 1], [0, 1]]
    assert [cycle(left) for _ in range(4)] == [[0], [1], [1], [1]]
    assert [cycle(left, right) for _ in range(3)] == [[1, 0], [0, 1], [0, 1]]


def test_an_arm_that_is_driven_into_the_other_stops_protectively(serve):
    cell = serve(world=CELLS / "two_ur3e.yaml")
    run_managers(cell, [[turning_ur(cell, "left_", 0.6)]], 4.0)
    left = cell.boxes[0]
    assert left.safety_mode == SafetyMode.PROTECTIVE_STOP
    assert any(warning.startswith("left: Protective stop") for warning in cell.warnings)
    assert left.twin.touched_s > 0
    assert left.arm.q_rad[0] < 2.0


@pytest.fixture
def lift_arm(serve):
    cell = serve(profile=str(CELLS / "lift_arm.yaml"))
    states = [*interfaces(LIFT_ARM), "safety/protective_stop"]
    cell.arm = cell.connect(states, interfaces(LIFT_ARM), rate_hz=100)
    cell.run = lambda duration_s, *others: run_managers(cell, [[cell.arm, *others]], duration_s)
    cell.state = lambda kind: [cell.arm.states[name] for name in interfaces(LIFT_ARM, kind)]
    return cell


def test_another_arm_reports_the_torques_that_hold_it_against_gravity(lift_arm):
    lift_arm.run(0.2)
    # The forearm is 1 kg at 0.15 m, and each finger 0.1 kg at 0.31 m.
    expected = [9.81 * 4.7, 0, -9.81 * (0.15 + 0.2 * 0.31)]
    assert_allclose(lift_arm.state("effort"), expected, rtol=0.02, atol=0.02)


def test_joints_are_claimed_one_by_one_and_a_jump_is_followed_at_the_speed_limit(lift_arm):
    arm = lift_arm.arm
    arm.switch(start=["shoulder/position", "lift/velocity"])
    arm.commands |= {"shoulder/position": -1.5, "lift/velocity": 0.1}
    lift_arm.run(0.6)
    assert_allclose(lift_arm.state("velocity"), [0.1, -2, 0], rtol=0.05, atol=0.01)
    arm.switch(stop=["lift/velocity"])
    lift_arm.run(1.0)
    assert_allclose(lift_arm.state("position"), [0.06, -1.5, 0], atol=2e-3)
    assert lift_arm.warnings == []

    lift_arm.reset()
    lift_arm.run(0.3)
    assert_allclose(lift_arm.state("position"), 0, atol=1e-3)
    arm.commands["shoulder/position"] = -0.1
    lift_arm.run(0.5)
    assert lift_arm.state("position")[1] == pytest.approx(-0.1, abs=1e-3)


def test_an_effort_adds_to_gravity_and_needs_all_the_joints(lift_arm):
    arm, efforts = lift_arm.arm, interfaces(LIFT_ARM, "effort")
    with pytest.raises(Refusal, match="all 3 joints"):
        arm.switch(start=efforts[:1])
    arm.switch(start=efforts)
    with pytest.raises(Refusal, match="cannot run together"):
        arm.switch(start=["elbow/position"])
    arm.commands["lift/effort"] = 30.0
    lift_arm.run(0.1)
    assert lift_arm.state("effort")[0] == pytest.approx(30 + 9.81 * 4.7, rel=0.02)
    assert lift_arm.state("velocity")[0] > 0.02


def test_another_arm_stops_at_a_fixture_until_a_controller_is_started_again(lift_arm):
    arm, velocities = lift_arm.arm, interfaces(LIFT_ARM, "velocity")
    arm.switch(start=velocities)
    arm.commands["shoulder/velocity"] = 1.0
    lift_arm.run(2.2)
    assert arm.states["safety/protective_stop"] == 1
    # The arm's side meets the post's corner, which is at (0.025, 0.225).
    touching_rad = np.arctan2(0.225, 0.025) - np.arcsin(0.025 / np.hypot(0.025, 0.225))
    assert lift_arm.state("position")[1] == pytest.approx(touching_rad, abs=0.03)
    arm.switch(stop=velocities)
    arm.switch(start=velocities)
    arm.commands["shoulder/velocity"] = -0.5
    lift_arm.run(0.5)
    assert arm.states["safety/protective_stop"] == 0
    assert lift_arm.state("velocity")[1] == pytest.approx(-0.5, abs=0.01)


def test_a_hand_takes_si_commands_and_its_fingertips_feel_the_force(lift_arm):
    commands = ["left_slide/position", "right_slide/effort"]
    touch = ["left_finger_touch/force", "right_finger_touch/force"]
    hand = lift_arm.connect([*interfaces(["left_slide", "right_slide"]), *touch], commands)
    hand.switch(start=commands)
    hand.commands["left_slide/position"] = 0.03
    lift_arm.run(0.3, hand)
    assert hand.states["left_slide/position"] == pytest.approx(0.03, abs=1e-4)
    assert [hand.states[name] for name in touch] == [0, 0]
    hand.commands["right_slide/effort"] = 4.0
    lift_arm.run(0.7, hand)
    assert_allclose([hand.states[name] for name in touch], 4, rtol=0.01)
    assert hand.states["left_slide/effort"] == pytest.approx(4, rel=0.01)
    assert hand.states["left_slide/position"] == pytest.approx(0.03 - 4 / 2000, abs=1e-4)
    hand.switch(stop=commands)
    lift_arm.run(0.1, hand)
    assert hand.states["right_slide/effort"] == 0
    assert lift_arm.warnings == []


def test_a_tendons_actuator_appears_as_a_joint(serve, tmp_path):
    hand = (CELLS / "hand.xml").read_text().partition("<actuator>")[0]
    hand += """<tendon><fixed name="both"><joint joint="left_slide" coef="1"/>
        <joint joint="right_slide" coef="1"/></fixed></tendon>
        <actuator><position name="closure" tendon="both" kp="1000"/></actuator></mujoco>"""
    (tmp_path / "hand.xml").write_text(hand)
    (tmp_path / "arm.yaml").write_text("extends: ur3e\nend_effector: hand.xml")
    cell = serve(profile=str(tmp_path / "arm.yaml"), tf_prefix="a_")
    states = interfaces(["closure", "left_slide"], "position", prefix="a_")
    plugin = cell.connect(states, states[:1])
    plugin.switch(start=states[:1])
    plugin.commands[states[0]] = 0.02
    run_managers(cell, [[turning_ur(cell, "a_", 0), plugin]], 0.3)
    assert_allclose(list(plugin.states.values()), [0.02, 0.01], atol=1e-4)


def test_a_scene_stays_in_the_base_of_one_upright_arm(tmp_path):
    urdf = (CELLS / "lift_arm.urdf").read_text()
    for rpy, expected in (("0 0 0", [1, 2, 3]), ("1.57 0 0", None)):
        mount = f'<child link="base_link"/><origin xyz="1 2 3" rpy="{rpy}"/>'
        (path := tmp_path / "moved.urdf").write_text(
            urdf.replace('<child link="base_link"/>', mount)
        )
        pose = plan_world(description=path, simulate_description=True).world_T_scene
        assert (pose if pose is None else pose[:3].tolist()) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"world": "two_ur3e.yaml", "description": "lift_arm.urdf"}, "robot left: .* 'left_'"),
        ({"world": "two_ur3e.yaml", "profile": "lift_arm.yaml"}, "cannot go with --profile"),
        ({"description": "lift_arm.urdf"}, "add --simulate-description"),
    ],
)
def test_options_that_do_not_fit_together_are_named(options, message):
    with pytest.raises(InputError, match=message):
        plan_world(**{key: CELLS / name for key, name in options.items()})
