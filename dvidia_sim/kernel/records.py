"""Everything that the step loop reads and writes, apart from MuJoCo's own arrays."""

from enum import IntEnum
from typing import Annotated, NamedTuple

from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record
from dvidia_sim.kernel.gripper import Gripper, GripperState, Status
from dvidia_sim.kernel.joint import Joint, JointState
from dvidia_sim.kernel.rigid_arm import N, RigidArm
from dvidia_sim.kernel.sensor import Sensor, SensorState
from dvidia_sim.kernel.wrist import Wrist, WristState

# Where each sensor's six channels begin.
POSITION, VELOCITY, CURRENT, WRENCH, CHANNELS = range(0, 5 * N, N)


class Mode(IntEnum):
    """What the arm's commands mean."""

    TARGET = 0  # position, velocity and acceleration for the servo: RTDE's target_q
    SETPOINT = 1  # position, through the servoj stage
    VELOCITY = 2
    TORQUE = 3  # on top of gravity
    CURRENT = 4
    BRAKED = 5  # no current, and the rotors held


class Parameters(Record):
    step_s: float
    implicit: bool  # if the scene needs it
    seed: int
    first_link: int  # body
    end_robot: int  # the first body that is not the robot's
    joints: Annotated[list[Joint], N]
    sensors: Annotated[list[Sensor], CHANNELS]
    wrist: Wrist
    gripper: Gripper


class State(Record):
    step: int
    contact_n: float  # the largest outside force on a link, or on all that the flange carries
    touched_steps: int
    joints: Annotated[list[JointState], N]
    sensors: Annotated[list[SensorState], CHANNELS]
    known: RigidArm
    wrist: WristState
    gripper: GripperState


class DelayLines(NamedTuple):
    targets: Floats  # positions, velocities, accelerations
    setpoints: Floats  # positions, velocities
    sensors: Floats
    requests: Floats


class Reading(Record):
    """What the robot reports at the start of a step."""

    position_rad: Annotated[Floats, N]
    velocity_rad_s: Annotated[Floats, N]
    current_a: Annotated[Floats, N]
    wrench: Annotated[Floats, N]
    gyro_rad_s: Annotated[Floats, 3]  # of an ideal IMU, in the axes of tool0
    temperature_c: Annotated[Floats, N]
    # These hold through the step, so that it can be read at any time in between.
    acceleration_rad_s2: Annotated[Floats, N]
    target: Annotated[Floats, 3, N]
    target_current_a: Annotated[Floats, N]
    gripper: Status
