schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  model: ur5
  has_wrench_sensor: false
  origin_xyz_m:
    - [0, 0, 0.089159]
    - [0, 0, 0]
    - [-0.425, 0, 0]
    - [-0.39225, 0, 0.10915]
    - [0, -0.09465, 0]
    - [0, 0.0823, 0]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [3.7, 8.393, 2.33, 1.219, 1.219, 0.1879]
  com_m:
    - [0, -0.00193, -0.02561]
    - [-0.2125, 0, 0.11336]
    - [-0.24225, 0, 0.0265]
    - [0, -0.01634, -0.0018]
    - [0, 0.01634, -0.0018]
    - [0, 0, -0.001159]
  inertia_rpy_rad:
    - [0, 0, 0]
    - [0, 1.570796327, 0]
    - [0, 1.570796327, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    - [0.01497236, 0.01497236, 0.01040625, 0, 0, 0]
    - [0.1338858, 0.1338858, 0.0151074, 0, 0, 0]
    - [0.0312168, 0.0312168, 0.004095, 0, 0, 0]
    - [0.00201389, 0.00201389, 0.0021942, 0, 0, 0]
    - [0.00183104, 0.00183104, 0.0021942, 0, 0, 0]
    - [8.062476e-5, 8.062476e-5, 0.0001321172, 0, 0, 0]
  max_effort_nm: [150, 150, 150, 28, 28, 28]
  max_velocity_rad_s: [3.14159, 3.14159, 3.14159, 3.14159, 3.14159, 3.14159]
  range_rad:
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - [-3.141592654, 3.141592654]
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]

motor:
  origin: assumed
  source: borrowed from the nearest e-Series joint sizes, 3, 3, 3, 1, 1, 1
  gear_ratio: 101
  motor_inertia_kgm2:
    value: [0.000224, 0.000224, 0.000224, 1.93e-5, 1.93e-5, 1.93e-5]
    origin: fitted
    source: &ntnu paths b and c of the UR5 logs in kkufieta/ur5_modeling_force_estimate
  motor_torque_nm_a:
    value: [0.113, 0.113, 0.113, 0.0925, 0.0925, 0.0925]
    origin: fitted
    source: *ntnu
  max_current_a:
    value: [23, 23, 23, 5.4, 5.4, 5.4]
    source: 1.5 times the joint's largest torque

stiffness:
  origin: assumed
  source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k1_nm_rad: [20800, 20800, 20800, 3890, 3890, 3890]
  k2_nm_rad: [30600, 30600, 30600, 5700, 5700, 5700]
  k3_nm_rad: [38900, 38900, 38900, 7260, 7260, 7260]
  t1_nm: [19.4, 19.4, 19.4, 3.63, 3.63, 3.63]
  t2_nm: [69.4, 69.4, 69.4, 13, 13, 13]
  damping_nms_rad: [30.6, 30.6, 30.6, 5.7, 5.7, 5.7]

friction:
  origin: fitted
  source: *ntnu
  coulomb_nm: [2.93, 2.93, 2.93, 0.879, 0.879, 0.879]
  viscous_nm: [13.0, 13.0, 13.0, 2.07, 2.07, 2.07]
  viscous_exponent: [0.531, 0.531, 0.531, 0.362, 0.362, 0.362]
  load_share: [0.0716, 0.0716, 0.0716, 0.0107, 0.0107, 0.0107]

servo:
  origin: fitted
  source: *ntnu
  delay_s: [0.000534, 0.000534, 0.000534, 0.000922, 0.000922, 0.000922]
  position_gain_1_s: [9.73, 9.73, 9.73, 29.2, 29.2, 29.2]
  velocity_gain_1_s: [122, 122, 122, 401, 401, 401]
  integral_gain_1_s: [28.5, 28.5, 28.5, 12.9, 12.9, 12.9]
  rotor_feedforward: 0
  friction_feedforward: [0.973, 0.973, 0.973, 0, 0, 0]
  standstill_share: [0.0158, 0.0158, 0.0158, 0.00519, 0.00519, 0.00519]

current_sensor:
  delay_s: {value: 0.0032, origin: fitted, source: *ntnu}

heat:
  resistance_ohm:
    value: [0.3, 0.3, 0.3, 1.65, 1.65, 1.65]
    source: borrowed from the nearest e-Series joint sizes, 3, 3, 3, 1, 1, 1
