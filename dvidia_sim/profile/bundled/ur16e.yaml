schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  model: ur16e
  has_wrench_sensor: true
  origin_xyz_m:
    - [0, 0, 0.1807]
    - [0, 0, 0]
    - [-0.4784, 0, 0]
    - [-0.36, 0, 0.17415]
    - [0, -0.11985, 0]
    - [0, 0.11655, 0]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [7.369, 10.45, 4.321, 2.18, 2.033, 0.907]
  com_m:
    - [0, -0.03, -0.016]
    - [-0.1764, 0, 0.16]
    - [-0.166, 0, 0.065]
    - [0, -0.011, -0.009]
    - [0, 0.012, -0.018]
    - [0, 0, -0.044]
  inertia_rpy_rad:
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [-1.570796327, 0, 0]
    - [0, 0, 0]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    - [0.03351, 0.03374, 0.021, 2e-5, -1e-5, 0.00374]
    - [0.02796, 0.47558, 0.47635, -0.0001, -0.0072, 3e-5]
    - [0.01091, 0.1206, 0.11714, 6e-5, 0.01012, 1e-5]
    - [0.00609, 0.00245, 0.00579, -1e-5, 0, 0.00083]
    - [0.00389, 0.00219, 0.00363, -1e-5, 0, -0.00045]
    - [0.00117, 0.00118, 0.00084, 0, 0, 0]
  max_effort_nm: [330, 330, 150, 54, 54, 54]
  max_velocity_rad_s: [2.0944, 2.0944, 3.14159, 3.14159, 3.14159, 3.14159]
  range_rad:
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - [-3.141592654, 3.141592654]
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]

motor:
  origin: assumed
  source: borrowed from the nearest e-Series joint sizes, 4, 4, 3, 2, 2, 2
  gear_ratio: 101
  motor_inertia_kgm2: [0.000590109, 0.000590109, 0.00018774, 6e-5, 6e-5, 6e-5]
  motor_torque_nm_a: [0.11968, 0.11968, 0.098322, 0.10756, 0.10756, 0.10756]
  max_current_a:
    value: [41, 41, 23, 7.5, 7.5, 7.5]
    source: 1.5 times the joint's largest torque

stiffness:
  origin: assumed
  source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k1_nm_rad: [45800, 45800, 20800, 7500, 7500, 7500]
  k2_nm_rad: [67200, 67200, 30600, 11000, 11000, 11000]
  k3_nm_rad: [85600, 85600, 38900, 14000, 14000, 14000]
  t1_nm: [42.8, 42.8, 19.4, 7, 7, 7]
  t2_nm: [153, 153, 69.4, 25, 25, 25]
  damping_nms_rad: [67.2, 67.2, 30.6, 11, 11, 11]

friction:
  origin: assumed
  source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s, scaled by largest torque
  coulomb_nm: [12, 12, 5.6, 2.1, 2.1, 2.1]
  viscous_nm: [15, 15, 6.9, 2.5, 2.5, 2.5]

heat:
  resistance_ohm:
    value: [0.088, 0.088, 0.3, 0.78, 0.78, 0.78]
    source: borrowed from the nearest e-Series joint sizes, 4, 4, 3, 2, 2, 2
