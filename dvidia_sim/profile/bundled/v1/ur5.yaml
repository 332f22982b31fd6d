# What ur5 held when dvidia.profile/v1 was current, where that differs from today.
motor:
  origin: assumed
  source: borrowed from the nearest e-Series joint sizes, 3, 3, 3, 1, 1, 1
  gear_ratio: 101
  motor_inertia_kgm2: [0.00018774, 0.00018774, 0.00018774, 2.0767e-5, 2.0767e-5, 2.0767e-5]
  motor_torque_nm_a:
    value: [0.102, 0.102, 0.102, 0.106, 0.106, 0.106]
    origin: fitted
    source: &ntnu paths b and c of the UR5 logs in kkufieta/ur5_modeling_force_estimate
  max_current_a:
    value: [23, 23, 23, 5.4, 5.4, 5.4]
    source: 1.5 times the joint's largest torque

friction:
  origin: fitted
  source: *ntnu
  coulomb_nm: [3.21, 2.76, 1.77, 0.564, 0.623, 0.797]
  viscous_nm: [14.3, 14.5, 12.8, 4.08, 3.31, 2.58]
  viscous_exponent: [0.491, 0.491, 0.491, 0.441, 0.441, 0.441]
  load_share: [0.0304, 0.0304, 0.0304, 0.0107, 0.0107, 0.0107]

servo:
  origin: fitted
  source: *ntnu
  delay_s: [0.000475, 0.000452, 0.000454, 0.000887, 0.000912, 0.000612]
  position_gain_1_s: [53.5, 53.5, 53.5, 102, 102, 102]
  velocity_gain_1_s: [173, 173, 173, 358, 358, 358]
  integral_gain_1_s: {value: 20}
  standstill_share: [0.148, 0.148, 0.148, 0.231, 0.231, 0.231]
  standstill_fade_s: [2.91, 2.91, 2.91, 8.29, 8.29, 8.29]

current_sensor:
  delay_s: 0
