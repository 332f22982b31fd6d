"""Modes, requests, stops and the gripper, as the drivers' interfaces show them."""

from itertools import combinations

import numpy as np
import pytest
from bench import above, scene_file
from manager import HOME, Manager

from dvidia_core.modes import RobotMode, SafetyMode
from dvidia_hw import Activation
from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.profile.loader import ur_profiles
from dvidia_sim.ur.dashboard import act
from dvidia_sim.ur.system import MODES


def ramp(manager, to_rad, duration_s):
    start_rad = manager.states["position"].copy()

    def command(time_s):
        manager.commands["position"] = start_rad + (to_rad - start_rad) * (
            0.5 - 0.5 * np.cos(np.pi * time_s / duration_s)
        )
        return abs(manager.states["wrench"][:3]).max()

    return manager.run(duration_s, command)


@pytest.mark.parametrize("name", ur_profiles())
def test_it_holds_with_no_controller_and_a_brisk_move_trips_nothing(name):
    manager = Manager(name, seed=0, payload={"mass_kg": 1.5})
    manager.run(1)
    assert manager.states["position"] == pytest.approx(HOME, abs=1e-4)
    manager.switch(["position"])
    ramp(manager, HOME - 0.6, 0.6)
    manager.run(0.6)
    assert manager.warnings == []
    assert manager.states["position"] == pytest.approx(HOME - 0.6, abs=4e-4)


def test_which_modes_run_together():
    manager, allowed = Manager("ur5e"), set()
    for first, second in combinations(MODES, 2):
        manager.switch([first], MODES)
        try:
            manager.switch([second])
            allowed.add((first, second))
        except Refusal:
            manager.switch([second], [first])
    with_contact = {
        (mode, "tool contact") for mode in ("position", "velocity", "effort", "passthrough")
    }
    assert allowed == {("passthrough", "force mode"), *with_contact}
    with pytest.raises(Refusal, match="CB3"):
        Manager("ur5").switch(["effort"])


@pytest.mark.parametrize(
    ("mode", "value"),
    [("position", 0.5), *((m, np.nan) for m in ("position", "velocity", "effort"))],
)
def test_a_jump_or_a_nan_is_ignored_with_one_warning(mode, value):
    manager = Manager("ur5e")
    manager.switch([mode])
    manager.commands[mode] += value
    manager.run(0.2)
    assert manager.states["position"] == pytest.approx(HOME, abs=1e-6)
    assert len(manager.warnings) == 1


def test_a_velocity_is_scaled_by_the_slider_and_ends_with_its_controller():
    manager = Manager("ur5e")
    manager.switch(["velocity"])
    manager.commands["velocity"] = -0.2
    assert manager.ask("slider", 0.5)
    manager.run(0.5)
    assert manager.states["velocity"] == pytest.approx([-0.1] * 6, abs=1e-3)
    manager.switch([], ["velocity"])
    manager.run(0.5)
    assert abs(manager.states["velocity"]).max() < 1e-3


def test_friction_scales_change_what_a_torque_does():
    speeds = []
    for shares in (None, np.zeros(12)):
        manager = Manager("ur5e")
        manager.switch(["effort"])
        assert shares is None or manager.ask("friction", shares)
        manager.commands["effort"] = 2 * np.eye(6)[5]
        manager.run(0.2)
        speeds.append(manager.states["velocity"][5])
    assert speeds[0] > 2 * speeds[1] > 0


def test_outputs_read_back_and_what_cannot_be_done_is_answered_with_failure():
    manager = Manager()
    assert manager.ask("digital_out", np.where(np.arange(18) == 17, 1, np.nan), "io")
    manager.commands["analog_domain"] = 1
    assert manager.ask("analog_out", [np.nan, 0.25], "io")
    assert manager.ask("tool_voltage", 24, "io")
    found = [
        *manager.states["digital_out"][16:],
        *manager.states["analog_out"],
        *manager.states["tool_voltage"],
    ]
    assert found == [0, 1, 0.004, 2.5, 24]
    for request in (
        ("analog_out", [2, np.nan], "io"),
        ("tool_voltage", 5, "io"),
        ("payload", [-1, 0, 0, 0]),
        ("payload", [1, 0, 0, 50]),
        ("friction", np.full(12, 2)),
        ("gravity", [np.inf, 0, 0]),
    ):
        assert not manager.ask(*request)
        assert manager.warnings.pop().startswith("Refused")
    assert not Manager("ur5").ask("zero_ftsensor", 1)


def test_payload_and_gravity_change_what_is_compensated():
    manager = Manager("ur5e", payload={"mass_kg": 2})
    assert manager.ask("payload", [0.5, 0, 0, 0])
    manager.run(0.5)
    assert (manager.states["wrench"][2], manager.states["payload"][0]) == pytest.approx(
        (1.5 * 9.81, 0.5), abs=0.05
    )
    assert manager.ask("gravity", [0, 0, 2 * 9.81])
    manager.run(0.5)
    assert manager.states["wrench"][2] == pytest.approx(9.81, abs=0.05)


OBSTACLES = {
    "tool": ('<geom type="box" pos="0.5 0.13 0.2" size="0.2 0.2 0.1" solref="0.005 1"/>', None),
    "forearm": (
        '<geom type="box" pos="0.3 -0.2 0.6" size="0.03 0.03 0.2"/>',
        np.add(HOME, [-0.7, 0, 0, 0, 0, 0]),
    ),
}


@pytest.mark.parametrize("part", OBSTACLES)
def test_a_collision_stops_the_robot_lets_go_and_can_be_recovered_from(tmp_path, part):
    geom, goal_rad = OBSTACLES[part]
    manager = Manager(scene=scene_file(tmp_path, geom))
    manager.switch(["position"])
    ramp(
        manager, above(manager.twin.profile, (0.49, 0.13, 0.2)) if goal_rad is None else goal_rad, 2
    )
    assert manager.states["modes"][:3].tolist() == [
        RobotMode.RUNNING,
        SafetyMode.PROTECTIVE_STOP,
        0,
    ]
    assert (manager.states["safety_bits"][:3].tolist(), manager.states["scaling"]) == ([0, 0, 1], 0)
    assert manager.twin.truth().contact_n < 80
    assert not act(manager.box, "play")[0]
    assert not manager.ask("resend_robot_program", 1)

    stopped_rad = manager.states["position"].copy()
    assert act(manager.box, "unlock protective stop")[0]
    assert act(manager.box, "play")[0]
    manager.run(0.5)  # The old controller still asks for the far side of the obstacle.
    assert manager.states["modes"][2] == 0
    manager.switch([], ["position"])
    manager.run(0.01)
    assert manager.states["modes"][1:3].tolist() == [SafetyMode.NORMAL, 1]
    assert manager.states["position"] == pytest.approx(stopped_rad, abs=2e-4)
    manager.switch(["position"])
    ramp(manager, HOME, 1)
    assert manager.box.safety_mode == SafetyMode.NORMAL


@pytest.mark.parametrize(
    ("mode", "value", "cause"), [("velocity", 1, "at its limit"), ("effort", 10, "too fast")]
)
def test_limits_stop_it_too(mode, value, cause):
    manager = Manager("ur5e", arm={"range_rad": {"wrist_3_joint": [-1, 1]}})
    manager.switch([mode])
    manager.commands[mode] = value * np.eye(6)[5]
    manager.run(1.5)
    assert manager.warnings == [f"Protective stop: wrist_3_joint is {cause}."]
    assert abs(manager.states["velocity"]).max() < 1e-2


def test_power_goes_through_its_modes_and_the_arm_stays_put():
    manager = Manager()
    act(manager.box, "power off")
    manager.run(0.1)
    assert not manager.states["effort"].round(9).any()
    act(manager.box, "brake release")
    modes = manager.run(2, lambda _: manager.states["modes"][0])
    assert list(dict.fromkeys(modes)) == [3, 4, 5, 7]
    assert manager.states["position"] == pytest.approx(HOME, abs=1e-4)
    assert manager.ask("resend_robot_program", 1)
    assert manager.ask("hand_back_control", 1)
    assert (manager.states["modes"][2], act(manager.box, "pause")[0]) == (0, False)


@pytest.mark.parametrize("blocked", [False, True])
def test_the_gripper_moves_in_counts_and_its_reactivation_is_answered_truthfully(tmp_path, blocked):
    manager = Manager(
        scene=scene_file(tmp_path, '<geom pos="0.492 0.133 0.345" size="0.02"/>' * blocked)
    )
    gripper = manager.systems[1]
    gripper.commands["request"][0] = 0.2
    manager.run(0.5)
    assert gripper.states.values.tolist() == pytest.approx([57 * 0.7929 / 227, 0])
    gripper.commands["answer"], gripper.commands["reactivate"] = 2, 1
    manager.run(3)
    assert gripper.commands["answer"] == (not blocked)
    assert (gripper.states["position"] == pytest.approx(0.2, abs=0.004)) == (not blocked)


def test_activating_the_hardware_resets_and_opens_the_gripper_as_its_driver_does():
    manager = Manager(activating=True)
    gripper, port = manager.systems[1], manager.twin.gripper
    seen = manager.run(2.5, lambda _: (port.status.position, gripper.states["position"][0]))
    assert seen[:, 0].max() > 225  # The fingers closed to find their end.
    assert not seen[:, 1].any()  # The driver reads nothing meanwhile.
    assert port.status.activation == Activation.READY

    gripper.commands["request"][0] = 0.4
    manager.run(1)
    gripper.deactivate()
    for _ in range(100):
        manager.box.cycle()
    assert port.status.activation == Activation.RESET
    gripper.activate()
    counts = manager.run(3, lambda _: port.status.position)
    assert (counts.min(), counts.max() > 225) == (3, True)
    assert gripper.states["position"] == pytest.approx(0.4, abs=0.004)  # The request stands.


def test_deactivating_keeps_a_grip_and_activating_on_it_fails_with_a_warning(tmp_path):
    post = '<geom type="box" pos="0.492 0.133 0.32" size="0.015 0.015 0.025"/>'
    manager = Manager(scene=scene_file(tmp_path, post))
    gripper = manager.systems[1]
    gripper.commands["request"][0] = 0.79
    manager.run(1.5)
    gripping_n = manager.twin.truth().grip_n
    gripper.deactivate()
    for _ in range(250):
        manager.box.cycle()
    assert manager.twin.truth().grip_n == pytest.approx(gripping_n, rel=0.05)
    assert gripping_n > 20
    gripper.activate()
    manager.run(1)
    assert ["activation failed" in warning for warning in manager.warnings] == [True]


@pytest.mark.parametrize(
    ("name", "setting", "query", "value"),
    [
        ("ur5", "setUserRole locked", "getUserRole", "LOCKED"),
        ("ur5e", "set operational mode manual", "get operational mode", "MANUAL"),
    ],
)
def test_each_generation_remembers_its_own_kind_of_pendant_setting(name, setting, query, value):
    box = Manager(name).box
    assert not act(box, f"{setting}ish")[0]
    assert act(box, setting)[0]
    assert act(box, query) == (True, value)
    assert not act(Manager("ur5e" if name == "ur5" else "ur5").box, setting)[0]
