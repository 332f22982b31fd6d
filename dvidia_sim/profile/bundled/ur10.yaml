schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: Universal_Robots_ROS2_Description 2221ec0
  model: ur10
  has_wrench_sensor: false
  origin_xyz_m:
    - [0, 0, 0.1273]
    - [0, 0, 0]
    - [-0.612, 0, 0]
    - [-0.5723, 0, 0.163941]
    - [0, -0.1157, 0]
    - [0, 0.0922, 0]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [7.1, 12.7, 4.27, 2, 2, 0.365]
  com_m:
    - [0.021, -0.027, 0]
    - [-0.232, 0, 0.158]
    - [-0.3323, 0, 0.068]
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
  max_effort_nm: [330, 330, 150, 56, 56, 56]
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
    value: [41, 41, 23, 7.7, 7.7, 7.7]
    source: 1.5 times the joint's largest torque

stiffness:
  origin: assumed
  source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k1_nm_rad: [45800, 45800, 20800, 7780, 7780, 7780]
  k2_nm_rad: [67200, 67200, 30600, 11400, 11400, 11400]
  k3_nm_rad: [85600, 85600, 38900, 14500, 14500, 14500]
  t1_nm: [42.8, 42.8, 19.4, 7.26, 7.26, 7.26]
  t2_nm: [153, 153, 69.4, 25.9, 25.9, 25.9]
  damping_nms_rad: [67.2, 67.2, 30.6, 11.4, 11.4, 11.4]

friction:
  origin: assumed
  source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s, scaled by largest torque
  coulomb_nm: [12, 12, 5.6, 2.2, 2.2, 2.2]
  viscous_nm: [15, 15, 6.9, 2.6, 2.6, 2.6]

heat:
  resistance_ohm:
    value: [0.088, 0.088, 0.3, 0.78, 0.78, 0.78]
    source: borrowed from the nearest e-Series joint sizes, 4, 4, 3, 2, 2, 2
