import subprocess
import sys

import pytest

from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.ros2_control import clocks
from dvidia_sim.ros2_control.clocks import Lockstep, WallClock


@pytest.fixture
def wait(monkeypatch):
    now_s = [100.0]
    monkeypatch.setattr(clocks.time, "monotonic", lambda: now_s[0])

    def advance(duration_s):
        now_s[0] += duration_s

    return advance


def test_the_wall_clock_ignores_jitter_and_makes_up_for_a_late_manager(wait):
    clock, cycles = WallClock(), []
    for interval_ms in (2, 3.4, 0.6, 2, 12, 2, 5000, 2):
        wait(1e-3 * interval_ms)
        cycles.append(clock.cycles_for(0, 0.002))
    assert cycles == [1, 1, 1, 1, 6, 1, 51, 1]


@pytest.mark.parametrize("period_s", [0.002, 0.008, 1 / 300])
def test_either_clock_keeps_time_at_any_rate(wait, period_s):
    for clock in (WallClock(), Lockstep(lambda _: None, 0)):
        cycles = sum(wait(period_s) or clock.cycles_for(0, period_s) for _ in range(600))
        assert 0.002 * cycles == pytest.approx(600 * period_s, abs=period_s)


def test_lockstep_ticks_once_a_cycle_and_wakes_a_manager_that_slept_through(wait):
    ticks = []
    clock = Lockstep(ticks.append, 0)
    for _ in range(2):
        clock.cycles_for(clock.now_ns, 0.002)
        clock.tick(True), clock.tick(True)
    clock.cycles_for(clock.now_ns - 2_000_000, 0.002)  # It has not yet seen the last.
    clock.tick(True)
    wait(0.06)
    clock.tick(True)
    assert ticks == [2_000_000, 4_000_000, 4_000_001]


def test_lockstep_goes_on_after_a_cycle_that_the_manager_skipped(wait):
    clock = Lockstep(lambda _: None, 0)
    clock.cycles_for(clock.now_ns, 0.008)
    clock.tick(True)
    for _ in range(21):
        wait(0.051)
        clock.tick(True)
    assert clock.now_ns == 16_000_020  # Each of the 20 nudges added a nanosecond.
    assert clock.cycles_for(clock.now_ns, 0.008) == 8


def test_lockstep_takes_no_extra_step_after_the_twin_itself_was_stalled(wait):
    clock = Lockstep(lambda _: None, 0)
    clock.cycles_for(clock.now_ns, 0.008)
    clock.tick(True)
    wait(5)  # The manager's commands have come, and are not yet read.
    clock.tick(True)
    assert clock.cycles_for(8_000_000, 0.008) == 4
    clock.tick(True)
    assert clock.now_ns == 16_000_000


def test_lockstep_keeps_its_factor_pauses_and_steps(wait):
    clock = Lockstep(lambda _: None, 0.5)

    def run(duration_s):
        before_ns = clock.now_ns
        for _ in range(round(duration_s / 0.0005)):
            clock.cycles_alone(), clock.tick(False), wait(0.0005)
        return 1e-9 * (clock.now_ns - before_ns)

    assert run(1) == pytest.approx(0.5, abs=0.003)
    with pytest.raises(Refusal, match="pause it first"):
        clock.step()
    clock.pause()
    assert run(1) == 0
    clock.step(), clock.step()
    assert run(1) == pytest.approx(0.004)


def test_a_cycle_never_waits_for_a_thread_of_the_linear_algebra_library():
    script = (
        "from dvidia_sim.ros2_control.clocks import keep_real_time; import threadpoolctl as pools;"
        "most = lambda: max(pool['num_threads'] for pool in pools.threadpool_info());"
        "pools.threadpool_limits(2); print(most());"
        "keep_real_time(at_priority=False); print(most())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n1\n"
