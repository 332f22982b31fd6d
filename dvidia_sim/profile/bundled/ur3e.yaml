schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  model: ur3e
  has_wrench_sensor: true
  origin_xyz_m:
    - [0, 0, 0.15185]
    - [0, 0, 0]
    - [-0.24355, 0, 0]
    - [-0.2132, 0, 0.13105]
    - [0, -0.08535, 0]
    - [0, 0.0921, 0]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [1.98, 3.4445, 1.437, 0.871, 0.805, 0.261]
  com_m:
    - [0, 0, -0.02]
    - [-0.11355, 0, 0.1157]
    - [-0.1632, 0, 0.0238]
    - [0, -0.01, 0]
    - [0, 0.01, 0]
    - [0, 0, -0.02]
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
      - [0.0027657, 0.0021501, 0.0025626, 9.6e-6, -1.49e-5, 0.0001873]
      - [0.0042623, 0.0460284, 0.0448947, -4.09e-5, -0.001496, -1.29e-5]
      - [0.0010511, 0.0113396, 0.0110895, 0, -3.31e-5, 2.2e-6]
      - [0.0008174, 0.0006844, 0.0005497, -5e-7, 2.1e-6, 6.17e-5]
      - [0.0006059, 0.0005837, 0.0003831, -6e-7, -6e-7, -2.71e-5]
      - [0.000108, 0.0001086, 0.0001371, -1e-7, -1e-7, -2e-7]
  max_effort_nm: [54, 54, 28, 9, 9, 9]
  max_velocity_rad_s: [3.14159, 3.14159, 3.14159, 6.28319, 6.28319, 6.28319]
  range_rad:
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - [-3.141592654, 3.141592654]
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - null

motor:
  origin: assumed
  source: borrowed from the nearest e-Series joint sizes, 2, 2, 1, 1, 1, 1
  gear_ratio: 101
  motor_inertia_kgm2: [6e-5, 6e-5, 2.0767e-5, 2.0767e-5, 2.0767e-5, 2.0767e-5]
  motor_torque_nm_a: [0.10756, 0.10756, 0.07695, 0.07695, 0.07695, 0.07695]
  max_current_a:
    value: [7.5, 7.5, 5.4, 1.7, 1.7, 1.7]
    source: 1.5 times the joint's largest torque

stiffness:
  origin: assumed
  source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k1_nm_rad: [7500, 7500, 3890, 1250, 1250, 1250]
  k2_nm_rad: [11000, 11000, 5700, 1830, 1830, 1830]
  k3_nm_rad: [14000, 14000, 7260, 2330, 2330, 2330]
  t1_nm: [7, 7, 3.63, 1.17, 1.17, 1.17]
  t2_nm: [25, 25, 13, 4.17, 4.17, 4.17]
  damping_nms_rad: [11, 11, 5.7, 1.83, 1.83, 1.83]

friction:
  origin: assumed
  source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s, scaled by largest torque
  coulomb_nm: [2.1, 2.1, 1.2, 0.39, 0.39, 0.39]
  viscous_nm: [2.5, 2.5, 1.4, 0.44, 0.44, 0.44]

heat:
  resistance_ohm:
    value: [0.78, 0.78, 1.65, 1.65, 1.65, 1.65]
    source: borrowed from the nearest e-Series joint sizes, 2, 2, 1, 1, 1, 1
  bus_v:
    value: [48, 48, 48, 64, 64, 64]
    source: raised so that the borrowed wrist motors reach this arm's rated speed
