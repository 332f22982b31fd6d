schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  model: ur3
  has_wrench_sensor: false
  origin_xyz_m:
    - [0, 0, 0.1519]
    - [0, 0, 0]
    - [-0.24365, 0, 0]
    - [-0.21325, 0, 0.11235]
    - [0, -0.08535, 0]
    - [0, 0.0819, 0]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [2, 3.42, 1.26, 0.8, 0.8, 0.35]
  com_m:
    - [0, 0, -0.02]
    - [-0.11365, 0, 0.1157]
    - [-0.16325, 0, 0.0238]
    - [0, -0.01, 0]
    - [0, 0.01, 0]
    - [0, 0, -0.02]
  inertia_rpy_rad:
    - [0, 0, 0]
    - [0, 1.570796327, 0]
    - [0, 1.570796327, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    - [0.008093167, 0.008093167, 0.005625, 0, 0, 0]
    - [0.02172849, 0.02172849, 0.00961875, 0, 0, 0]
    - [0.006546809, 0.006546809, 0.00354375, 0, 0, 0]
    - [0.001610641, 0.001610641, 0.00225, 0, 0, 0]
    - [0.001572174, 0.001572174, 0.00225, 0, 0, 0]
    - [0.0001362667, 0.0001362667, 0.0001792, 0, 0, 0]
  max_effort_nm: [56, 56, 28, 12, 12, 12]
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
    value: [7.7, 7.7, 5.4, 2.3, 2.3, 2.3]
    source: 1.5 times the joint's largest torque

stiffness:
  origin: assumed
  source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k1_nm_rad: [7780, 7780, 3890, 1670, 1670, 1670]
  k2_nm_rad: [11400, 11400, 5700, 2440, 2440, 2440]
  k3_nm_rad: [14500, 14500, 7260, 3110, 3110, 3110]
  t1_nm: [7.26, 7.26, 3.63, 1.56, 1.56, 1.56]
  t2_nm: [25.9, 25.9, 13, 5.56, 5.56, 5.56]
  damping_nms_rad: [11.4, 11.4, 5.7, 2.44, 2.44, 2.44]

friction:
  origin: assumed
  source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s, scaled by largest torque
  coulomb_nm: [2.2, 2.2, 1.2, 0.52, 0.52, 0.52]
  viscous_nm: [2.6, 2.6, 1.4, 0.59, 0.59, 0.59]

heat:
  resistance_ohm:
    value: [0.78, 0.78, 1.65, 1.65, 1.65, 1.65]
    source: borrowed from the nearest e-Series joint sizes, 2, 2, 1, 1, 1, 1
  bus_v:
    value: [48, 48, 48, 64, 64, 64]
    source: raised so that the borrowed wrist motors reach this arm's rated speed
