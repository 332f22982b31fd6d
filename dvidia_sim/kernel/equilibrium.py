"""Starting a robot with its gears and servos in equilibrium."""

import math

from dvidia_core.compiler import entry_point
from dvidia_sim.kernel.gear import RIGID_NM_RAD, engaged_rad, windup_under
from dvidia_sim.kernel.harness import elastic_nm
from dvidia_sim.kernel.heat import DATASHEET_C
from dvidia_sim.kernel.joint import torque_nm_a
from dvidia_sim.kernel.mujoco_api import Physics, inverse_dynamics, starting_at
from dvidia_sim.kernel.records import WorldArrays, robot_arrays
from dvidia_sim.kernel.rigid_arm import newton_euler
from dvidia_sim.kernel.ripple import update_ripple
from dvidia_sim.kernel.servo import BOTH, MOTOR, STILL_RAD_S, feedforward_nm

UNLOADED_NM = 1e-6  # Under less, a link starts in the middle of its backlash.


@entry_point
def settle(whole: Physics, world: WorldArrays, index: int) -> None:
    """Balance one robot for the motion in MuJoCo's state, taken as its encoders' readings."""
    robot = robot_arrays(world, index)
    plant, links = starting_at(whole, robot.parameters.addresses), robot.known_links
    for j in range(len(links)):
        own, link = robot.joint_states[j], links[j]
        link.q_rad = plant.qpos[j]
        own.rotor_rad_s = own.link_rad_s = link.qd_rad_s = plant.qvel[j]
        own.link_rad_s2 = link.qdd_rad_s2 = plant.qacc[j]
    newton_euler(robot.state.known, links)

    for _ in range(5):  # The sag shifts the load a little, and that the sag.
        inverse_dynamics(whole)
        for j in range(len(links)):
            joint, own, q_rad = robot.joints[j], robot.joint_states[j], links[j].q_rad
            q_rad -= own.servo.ripple_rad
            own.gear_nm = plant.qfrc_inverse[j]
            if joint.harness.enabled:
                own.gear_nm += elastic_nm(joint.harness, plant.qpos[j])[0]
            windup_rad = windup_under(joint.gear, own.gear_nm)
            if joint.gear.rigid:
                windup_rad = own.gear_nm / RIGID_NM_RAD
            elif abs(own.gear_nm) > UNLOADED_NM:
                windup_rad += math.copysign(joint.gear.half_gap_rad, own.gear_nm)
            lead_rad = windup_rad - own.ripple.transmission_rad  # of the rotor over the link
            plant.qpos[j] = q_rad - lead_rad if joint.servo.encoder == MOTOR else q_rad
            own.rotor_rad = q_rad if joint.servo.encoder == MOTOR else q_rad + lead_rad
            own.servo.windup_rad = lead_rad if joint.servo.encoder == BOTH else 0.0
            own.gear.engaged_rad = engaged_rad(joint.gear, own.gear, windup_rad)
            own.servo.ripple_rad = update_ripple(joint.ripple, own.ripple, own.rotor_rad)

    for j in range(len(links)):
        joint, own, link_nm = robot.joints[j], robot.joint_states[j], links[j].torque_nm
        own.harness.angle_rad = plant.qpos[j]
        own.gear.stored_j = own.harness.stop.stored_j = math.inf  # Their energy needs no source.
        start_c = joint.heat.start_c if joint.heat.enabled else DATASHEET_C
        own.heat.winding_c = own.heat.housing_c = start_c
        model_nm = feedforward_nm(joint.servo, own.servo, link_nm, plant.qvel[j], plant.qacc[j])
        needed_nm = model_nm - link_nm + (1 + own.ripple.slope) * own.gear_nm - own.ripple.torque_nm
        own.current_a = needed_nm / torque_nm_a(joint, own)
        if abs(plant.qvel[j]) > STILL_RAD_S:
            own.bristles = math.copysign(1.0, plant.qvel[j])
        own.servo.integral_nm = own.current_a * joint.servo.torque_nm_a - model_nm
        own.servo.integral_nm += own.servo.withheld_nm
