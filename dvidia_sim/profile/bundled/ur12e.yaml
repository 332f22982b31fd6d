# ur_description gives it the figures of the UR10e. UR publishes none for its drives.
schema: dvidia.profile/v2
extends: ur10e

arm:
  origin: datasheet
  source: ur_description 3.5.1
  model: ur12e

motor:
  origin: assumed
  source: borrowed from the UR10e
  gear_ratio: 101
  motor_inertia_kgm2: [0.000590109, 0.000590109, 0.00018774, 6e-5, 6e-5, 6e-5]
  motor_torque_nm_a: [0.11968, 0.11968, 0.098322, 0.10756, 0.10756, 0.10756]

friction:
  origin: assumed
  source: borrowed from the UR10e
  coulomb_nm: [9.89, 9.89, 4.4, 2.51, 2.51, 2.51]
  viscous_nm: [25.2, 25.2, 9.77, 3.19, 3.19, 3.19]
  viscous_exponent: [0.668, 0.668, 0.811, 0.905, 0.905, 0.905]

heat:
  origin: assumed
  source: borrowed from the UR10e
  resistance_ohm: [0.088, 0.088, 0.3, 0.78, 0.78, 0.78]
