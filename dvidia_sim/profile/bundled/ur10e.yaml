schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  model: ur10e
  has_wrench_sensor: true
  origin_xyz_m:
    - [0, 0, 0.1807]
    - [0, 0, 0]
    - [-0.6127, 0, 0]
    - [-0.57155, 0, 0.17415]
    - [0, -0.11985, 0]
    - [0, 0.11655, 0]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [7.369, 13.051, 3.989, 2.1, 1.98, 0.615]
  com_m:
    - [0.021, -0.027, 0]
    - [-0.2327, 0, 0.158]
    - [-0.33155, 0, 0.068]
    - [0, -0.018, 0.007]
    - [0, 0.018, -0.007]
    - [0, 0, -0.026]
  inertia_rpy_rad:
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [-1.570796327, 0, 0]
    - [0, 0, 0]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    - [0.03408, 0.03529, 0.02156, 2e-5, -0.00425, 8e-5]
    - [0.02814, 0.77068, 0.76943, 5e-5, -0.01561, 2e-5]
    - [0.01014, 0.30928, 0.30646, 8e-5, 0.00916, 0]
    - [0.00296, 0.00222, 0.00258, -1e-5, 0, -0.00024]
    - [0.00296, 0.00222, 0.00258, -1e-5, 0, -0.00024]
    - [0.0004, 0.00041, 0.00034, 0, 0, 0]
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
  origin: datasheet
  source: UR e-Series joint sizes 4, 4, 3, 2, 2, 2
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
  origin: fitted
  source: 30sec_12harm and 14harm50sec of the UR10e logs in shamilmamedov/dynamic_calibration
  coulomb_nm: [9.89, 9.89, 4.4, 2.51, 2.51, 2.51]
  viscous_nm: [25.2, 25.2, 9.77, 3.19, 3.19, 3.19]
  viscous_exponent: [0.668, 0.668, 0.811, 0.905, 0.905, 0.905]

heat:
  resistance_ohm:
    value: [0.088, 0.088, 0.3, 0.78, 0.78, 0.78]
    origin: datasheet
    source: UR e-Series joint sizes 4, 4, 3, 2, 2, 2
