"""A replay of what the served twin was told gives what it reported, stamp for stamp."""

import numpy as np
import pytest
from manager import HOME, Manager

from dvidia_hw import Channel, Signal, Trace
from dvidia_sim import replay

MEASURED = {Signal.POSITION: "position", Signal.VELOCITY: "velocity", Signal.CURRENT: "effort"}


def recorded(name, period_s, cycles_per_command):
    """As a manager does it: stamp the states that it has read, then write that cycle's command."""
    manager, time_s = Manager(name), period_s * np.arange(round(1.5 / period_s))
    manager.switch(["position"])
    given_s = time_s[::cycles_per_command].repeat(cycles_per_command)[: len(time_s)]
    commands_rad = HOME + 0.15 * (1 - np.cos(np.pi * given_s.clip(0, 1)))[:, None]
    rows = []
    for command_rad in commands_rad:
        rows.append([manager.states[key].copy() for key in MEASURED.values()])
        manager.commands["position"] = command_rad
        manager.run(period_s)
    channels = {s: Channel(time_s, np.array(rows)[:, i]) for i, s in enumerate(MEASURED)}
    return manager.twin.profile, channels, Channel(time_s, commands_rad)


def assert_reproduced(profile, measured, commands, most_rad, most_a):
    twin = replay(Trace("served", measured | commands), profile)
    for signal, most in ((Signal.POSITION, most_rad), (Signal.CURRENT, most_a)):
        rows = np.isin(measured[signal].time_s, twin[signal].time_s)
        assert rows.mean() > 0.6
        assert abs(twin[signal].values - measured[signal].values[rows]).max() < most


@pytest.mark.parametrize(("name", "period_s"), [("ur5e", 0.002), ("ur5", 0.008)])
class TestSelfReplay:
    def test_under_a_trajectory_controller(self, name, period_s):
        profile, measured, setpoints = recorded(name, period_s, 1)
        assert_reproduced(profile, measured, {Signal.SETPOINT: setpoints}, 1e-8, 1e-5)

    def test_with_a_third_of_its_states_lost(self, name, period_s):
        profile, measured, setpoints = recorded(name, period_s, 1)
        kept = setpoints[np.arange(len(setpoints)) % 3 != 2]
        assert_reproduced(profile, measured, {Signal.SETPOINT: kept}, 3e-6, 0.1)

    def test_under_a_forward_controller(self, name, period_s):
        profile, measured, setpoints = recorded(name, period_s, 5)
        assert_reproduced(profile, measured, {Signal.HELD_SETPOINT: setpoints[::5]}, 1e-8, 1e-5)
