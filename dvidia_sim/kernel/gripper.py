"""The 2F-85's controller: from request bytes to the worm's travel, and back to status bytes."""

import math
from typing import Annotated

from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record, clip, compiled
from dvidia_hw.robotiq.registers import AMPERES_PER_COUNT, Action, Activation, Detection, Fault
from dvidia_sim.kernel.fingers import Fingers, FingersState, turn_worm
from dvidia_sim.kernel.mujoco_api import Physics
from dvidia_sim.kernel.tables import MAX_POINTS, look_up

ACTIVATE, GO_TO, RELEASE, RELEASE_BY_OPENING = map(int, Action)
BLOCKED_COUNTS_S = 10.0  # A motor at its force limit and slower than this is blocked.
BLOCKED_S = 0.02


class Gripper(Record):
    enabled: bool
    delay_steps: int
    # The curve from count to gap, then the same points the other way round.
    points: int
    curve_counts: Annotated[Floats, MAX_POINTS]
    curve_gap_m: Annotated[Floats, MAX_POINTS]
    inverse_gap_m: Annotated[Floats, MAX_POINTS]
    inverse_counts: Annotated[Floats, MAX_POINTS]
    speed_counts_s: Annotated[Floats, 2]
    force_n: Annotated[Floats, 2]
    detection_counts: float
    running_a: float
    force_n_a: float
    fingers: Fingers


class Status(Record):
    activation: int
    detection: int
    fault: int
    request: int
    position: int
    current: int


class GripperState(Record):
    request: int  # four bytes as last written: action, position, speed and force, lowest first
    applied_request: int  # the same, after the response delay
    status: Status
    has_closed: bool  # on the way through activation
    blocked_s: float
    locked_n: float  # the force that it stalled at, signed as its travel was
    fingers: FingersState


@compiled
def control_gripper(
    gripper: Gripper, state: GripperState, plant: Physics, request: int, h: float
) -> None:
    status = state.status
    if request != state.applied_request:
        _take_request(state, request)
    goal, speed, force, runs = _command(state)

    fingers, count, stopped = (
        state.fingers,
        _encoder_count(gripper, state),
        state.blocked_s >= BLOCKED_S,
    )
    travel_m = _travel_m(gripper, fingers, count, goal, speed, h) if runs else 0.0
    # A lower force does not loosen a grip: the worm would have to be driven back.
    max_n = max(_from_byte(gripper.force_n, force), state.locked_n * math.copysign(1.0, travel_m))
    limited = turn_worm(gripper.fingers, fingers, plant, travel_m, max_n, stopped, h)
    counts_m = (gripper.curve_counts[gripper.points - 1] - gripper.curve_counts[0]) / (
        gripper.curve_gap_m[0] - gripper.curve_gap_m[gripper.points - 1]
    )
    blocked = limited and abs(fingers.drive_m_s) * counts_m < BLOCKED_COUNTS_S
    if blocked or not limited:
        state.blocked_s = min(state.blocked_s + h, BLOCKED_S) if blocked else 0.0
    stopped = state.blocked_s >= BLOCKED_S
    if stopped or (travel_m != 0 and not limited):
        state.locked_n = math.copysign(max_n, travel_m) if stopped else 0.0

    # It detects an object only by a stall well short of the goal.
    first, last = gripper.curve_counts[0], gripper.curve_counts[gripper.points - 1]
    short = min(max(goal, first), last) - count
    detection = Detection.MOVING.value
    if stopped and abs(short) > gripper.detection_counts:
        detection = (Detection.CONTACT_CLOSING if short > 0 else Detection.CONTACT_OPENING).value
    elif stopped or travel_m == 0:
        detection = Detection.AT_TARGET.value
    if runs:
        status.detection = detection
        if detection != Detection.MOVING.value:
            _finish_move(state)

    # The worm holds by itself, so a firm grip takes no current.
    current_a = gripper.running_a + abs(fingers.force_n) / gripper.force_n_a
    drawn = int(current_a / AMPERES_PER_COUNT) if travel_m != 0 and not stopped else 0
    status.position, status.current = int(count + 0.5), min(drawn, 255)


@compiled
def _take_request(state: GripperState, request: int) -> None:
    status, rising = state.status, request & ~state.applied_request
    state.applied_request, state.blocked_s = request, 0.0
    status.request, status.detection = request >> 8 & 255, Detection.MOVING.value
    if not request & ACTIVATE:
        status.activation = Activation.RESET.value
        if status.fault != Fault.HOT.value:
            status.fault = (Fault.NOT_ACTIVATED if request & GO_TO else Fault.NONE).value
    elif rising & ACTIVATE:
        status.activation, state.has_closed = Activation.ACTIVATING.value, False
    if rising & RELEASE:
        status.fault = Fault.RELEASING.value
    elif status.activation == Activation.ACTIVATING.value and status.fault < Fault.HOT.value:
        status.fault = (Fault.DELAYED if request & GO_TO else Fault.NONE).value


@compiled
def _command(state: GripperState) -> tuple[int, int, int, bool]:
    """Return the position, speed and force bytes for the motor, and whether it may run."""
    status, request = state.status, state.applied_request
    if status.fault == Fault.RELEASING.value:
        return (0 if request & RELEASE_BY_OPENING else 255), 0, 0, True
    healthy = status.fault < Fault.HOT.value or status.fault == Fault.SILENT.value
    if status.activation == Activation.ACTIVATING.value:
        return (0 if state.has_closed else 255), 255, 0, healthy
    runs = healthy and status.activation == Activation.READY.value and (request & GO_TO) != 0
    return request >> 8 & 255, request >> 16 & 255, request >> 24 & 255, runs


@compiled
def _finish_move(state: GripperState) -> None:
    """Go on with a release or an activation, now that the fingers have stopped."""
    status = state.status
    if status.fault == Fault.RELEASING.value:
        status.fault = Fault.RELEASED.value
    elif status.activation == Activation.ACTIVATING.value:
        if status.detection != Detection.AT_TARGET.value:
            status.activation, status.fault = Activation.RESET.value, Fault.ACTIVATION_FAILED.value
        elif state.has_closed:
            status.activation, status.fault = Activation.READY.value, Fault.NONE.value
        state.has_closed, state.blocked_s = True, 0.0
        status.detection = Detection.MOVING.value


@compiled
def _encoder_count(gripper: Gripper, state: GripperState) -> float:
    motor_m = state.fingers.drive_m - state.fingers.slack_m
    return look_up(gripper.inverse_gap_m, gripper.inverse_counts, gripper.points, motor_m)[0]


@compiled
def _travel_m(
    gripper: Gripper, fingers: FingersState, count: float, goal: int, speed: int, h: float
) -> float:
    """Return how far the motor would widen its gap in this step, with nothing in the way."""
    counts, gaps_m, points = gripper.curve_counts, gripper.curve_gap_m, gripper.points
    goal_m = look_up(counts, gaps_m, points, goal)[0]
    if goal <= counts[0]:
        goal_m += 0.5 * gripper.fingers.hysteresis_m  # up to the stop
    elif goal >= counts[points - 1]:
        goal_m = -math.inf  # until the pads press together
    inside = min(max(count, counts[0] + 1e-6), counts[points - 1] - 1e-6)
    fastest_m_s = -look_up(counts, gaps_m, points, inside)[1] * _from_byte(
        gripper.speed_counts_s, speed
    )
    travel_m = clip(goal_m - (fingers.drive_m - fingers.slack_m), h * fastest_m_s)
    return travel_m if abs(travel_m) > 1e-9 else 0.0


@compiled
def _from_byte(ends: Floats, byte: int) -> float:
    return float(ends[0] + (ends[1] - ends[0]) * byte / 255)
