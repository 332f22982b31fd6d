"""Starting in balance."""

import math
from typing import Any

from dvidia_core.compiler import entry_point
from dvidia_sim.kernel.gear import RIGID_NM_RAD, engaged_rad, windup_under
from dvidia_sim.kernel.harness import elastic_nm
from dvidia_sim.kernel.heat import DATASHEET_C
from dvidia_sim.kernel.joint import torque_nm_a
from dvidia_sim.kernel.mujoco_api import Physics, inverse_dynamics
from dvidia_sim.kernel.records import Parameters, State
from dvidia_sim.kernel.rigid_arm import N, newton_euler
from dvidia_sim.kernel.ripple import ripple_at
from dvidia_sim.kernel.servo import BOTH, MOTOR, feedforward_nm

UNLOADED_NM = 1e-6  # Under less, a link starts in the middle of its backlash.


@entry_point
def settle(plant: Physics, parameter_array: Any, state_array: Any) -> None:
    """Put gears and servos in balance with the motion that `plant` holds, as encoders see it."""
    parameters: Parameters = parameter_array[0]
    state: State = state_array[0]
    for j in range(N):
        own, link = state.joints[j], state.known.links[j]
        link.q_rad = plant.qpos[j]
        own.rotor_rad_s = own.link_rad_s = link.qd_rad_s = plant.qvel[j]
        own.link_rad_s2 = link.qdd_rad_s2 = plant.qacc[j]
    newton_euler(state.known)

    for _ in range(5):  # The sag shifts the load a little, and that the sag.
        inverse_dynamics(plant)
        for j in range(N):
            joint, own, q_rad = parameters.joints[j], state.joints[j], state.known.links[j].q_rad
            q_rad -= own.servo.ripple_rad
            own.gear_nm = plant.qfrc_inverse[j]
            if joint.harness.enabled:
                own.gear_nm += elastic_nm(joint.harness, plant.qpos[j])[0]
            windup_rad = windup_under(joint.gear, own.gear_nm)
            if joint.gear.rigid:
                windup_rad = own.gear_nm / RIGID_NM_RAD
            elif abs(own.gear_nm) > UNLOADED_NM:
                windup_rad += math.copysign(joint.gear.half_gap_rad, own.gear_nm)
            plant.qpos[j] = q_rad - windup_rad if joint.servo.encoder == MOTOR else q_rad
            own.rotor_rad = q_rad if joint.servo.encoder == MOTOR else q_rad + windup_rad
            own.servo.windup_rad = windup_rad if joint.servo.encoder == BOTH else 0.0
            own.gear.engaged_rad = engaged_rad(joint.gear, own.gear, windup_rad)
            own.servo.ripple_rad, own.ripple_nm = ripple_at(joint.ripple, own.rotor_rad)

    for j in range(N):
        joint, own, link_nm = parameters.joints[j], state.joints[j], state.known.links[j].torque_nm
        own.harness.angle_rad = plant.qpos[j]
        own.gear.stored_j = own.harness.stop.stored_j = math.inf  # Whatever they hold is paid for.
        start_c = joint.heat.start_c if joint.heat.enabled else DATASHEET_C
        own.heat.winding_c = own.heat.housing_c = start_c
        model_nm = feedforward_nm(joint.servo, own.servo, link_nm, plant.qvel[j], plant.qacc[j])
        own.current_a = (model_nm - link_nm + own.gear_nm - own.ripple_nm) / torque_nm_a(joint, own)
        own.servo.integral_nm = own.current_a * joint.servo.torque_nm_a - model_nm
