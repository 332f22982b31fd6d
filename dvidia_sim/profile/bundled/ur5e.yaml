schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  model: ur5e
  has_wrench_sensor: true
  origin_xyz_m:
    - [0, 0, 0.1625]
    - [0, 0, 0]
    - [-0.425, 0, 0]
    - [-0.3922, 0, 0.1333]
    - [0, -0.0997, 0]
    - [0, 0.0996, 0]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [3.761, 8.058, 2.846, 1.37, 1.3, 0.365]
  com_m:
    - [0, -0.00193, -0.02561]
    - [-0.2125, 0, 0.11336]
    - [-0.2422, 0, 0.0265]
    - [0, -0.01634, -0.0018]
    - [0, 0.01634, -0.0018]
    - [0, 0, -0.001159]
  inertia_rpy_rad:
    origin: datasheet
    source: ur_description 3.5.1
    value:
      - [1.570796327, 0, 0]
      - [0, 0, 0]
      - [0, 0, 0]
      - [1.570796327, 0, 0]
      - [-1.570796327, 0, 0]
      - [0, 0, 0]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    origin: datasheet
    source: ur_description 3.5.1
    value:
      - [0.0070021, 0.00648091, 0.00657286, 7.3e-7, -1.053e-5, 0.00049994]
      - [0.01505885, 0.33388086, 0.33247207, -5.4e-5, 5.63e-6, -1.81e-6]
      - [0.00399632, 0.07879254, 0.0784851, -1.365e-5, 0.00137272, -6.6e-6]
      - [0.00165491, 0.00135962, 0.00126279, -2.82e-6, -4.38e-6, 0.00010157]
      - [0.00135617, 0.00127827, 0.00096614, -2.74e-6, 4.44e-6, -5.048e-5]
      - [0.00018694, 0.00018908, 0.00025756, 6e-8, -1.7e-7, -9.2e-7]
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
  origin: datasheet
  source: UR e-Series joint sizes 3, 3, 3, 1, 1, 1
  gear_ratio: 101
  motor_inertia_kgm2: [0.00018774, 0.00018774, 0.00018774, 2.0767e-5, 2.0767e-5, 2.0767e-5]
  motor_torque_nm_a: [0.098322, 0.098322, 0.098322, 0.07695, 0.07695, 0.07695]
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
  origin: assumed
  source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s
  coulomb_nm: [5.6, 5.6, 5.6, 1.2, 1.2, 1.2]
  viscous_nm: [6.9, 6.9, 6.9, 1.4, 1.4, 1.4]

heat:
  resistance_ohm:
    value: [0.3, 0.3, 0.3, 1.65, 1.65, 1.65]
    origin: datasheet
    source: UR e-Series joint sizes 3, 3, 3, 1, 1, 1
