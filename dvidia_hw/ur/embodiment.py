"""The embodiment of a UR arm and its 2F-85."""

from dvidia_core.arm import Arm
from dvidia_core.embodiment import Component, Embodiment
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ur.joints import JOINTS

_HINGES = tuple(
    f"{side}_{hinge}_joint"
    for side in ("right", "left")
    for hinge in ("driver", "coupler", "spring_link", "follower")
)


def ur_cell(arm: Arm, has_gripper: bool) -> Embodiment:
    sensors = ("joint_position", "joint_velocity", "current", *["wrench"] * arm.has_wrench_sensor)
    ur = Component(model=arm.model, mount="base", joints=JOINTS, actuators=JOINTS, sensors=sensors)
    gripper = Component(
        model="robotiq_2f85",
        mount="tool0",
        joints=_HINGES,
        actuators=(KNUCKLE,),
        couplings={KNUCKLE: _HINGES},
        sensors=("position",),
    )
    return Embodiment(components=(ur, gripper)[: 1 + has_gripper])
