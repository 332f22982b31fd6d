# ur_description gives it the figures of the UR5e. UR publishes none for its drives.
schema: dvidia.profile/v2
extends: ur5e

arm:
  origin: datasheet
  source: ur_description 3.5.1
  model: ur7e

motor:
  origin: assumed
  source: borrowed from the UR5e
  gear_ratio: 101
  motor_inertia_kgm2: [0.00018774, 0.00018774, 0.00018774, 2.0767e-5, 2.0767e-5, 2.0767e-5]
  motor_torque_nm_a: [0.098322, 0.098322, 0.098322, 0.07695, 0.07695, 0.07695]

heat:
  origin: assumed
  source: borrowed from the UR5e
  resistance_ohm: [0.3, 0.3, 0.3, 1.65, 1.65, 1.65]
