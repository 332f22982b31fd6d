schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: ur_description 3.5.1
  model: ur20
  has_wrench_sensor: true
  origin_xyz_m:
    - [0, 0, 0.2363]
    - [0, 0, 0]
    - [-0.862, 0, 0]
    - [-0.7287, 0, 0.201]
    - [0, -0.1593, -3.267297616e-11]
    - [0, 0.1543, -3.164745902e-11]
  origin_rpy_rad:
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [1.570796327, 3.141592654, 3.141592654]
  mass_kg: [16.343, 29.632, 7.879, 3.054, 3.126, 0.926]
  com_m:
    - [0, -0.0062, -0.061]
    - [-0.3394, 0, 0.2098]
    - [-0.4053, 0, 0.0604]
    - [0, -0.0393, -0.0026]
    - [0, 0.0379, -0.0024]
    - [0, 0, -0.0293]
  inertia_rpy_rad:
    - [1.570796327, 0, 0]
    - [0, 0, 0]
    - [0, 0, 0]
    - [1.570796327, 0, 0]
    - [-1.570796327, 0, 0]
    - [0, 0, 0]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    - [0.08866, 0.07632, 0.08418, -0.00011, -0.00011, 0.0072]
    - [0.1467, 4.6659, 4.6348, 0.00019, -0.05163, 4e-5]
    - [0.02612, 0.75763, 0.75327, -5e-5, -0.02898, -1e-5]
    - [0.00555, 0.00537, 0.00402, -1e-5, -2e-5, 0.00036]
    - [0.00586, 0.00578, 0.00427, -1e-5, -2e-5, -0.00037]
    - [0.00092, 0.00091, 0.00117, 0, 0, 0]
  max_effort_nm: [738, 738, 433, 107, 107, 107]
  max_velocity_rad_s: [2.094395102, 2.094395102, 2.617993878, 3.665191429, 3.665191429, 3.665191429]
  range_rad:
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - [-3.141592654, 3.141592654]
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]
    - [-6.283185307, 6.283185307]

motor:
  origin: assumed
  source: scaled from the nearest e-Series joint sizes, 4, 4, 4, 3, 3, 3
  gear_ratio: 101
  motor_inertia_kgm2: [0.00173, 0.00173, 0.000848, 0.00012, 0.00012, 0.00012]
  motor_torque_nm_a: [0.12, 0.12, 0.0957, 0.0843, 0.0843, 0.0843]
  max_current_a:
    value: [92, 92, 67, 19, 19, 19]
    source: 1.5 times the joint's largest torque

stiffness:
  origin: assumed
  source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k1_nm_rad: [102000, 102000, 60100, 14900, 14900, 14900]
  k2_nm_rad: [150000, 150000, 88200, 21800, 21800, 21800]
  k3_nm_rad: [191000, 191000, 112000, 27700, 27700, 27700]
  t1_nm: [95.7, 95.7, 56.1, 13.9, 13.9, 13.9]
  t2_nm: [342, 342, 200, 49.5, 49.5, 49.5]
  damping_nms_rad: [150, 150, 88.2, 21.8, 21.8, 21.8]

friction:
  origin: assumed
  source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s, scaled by largest torque
  coulomb_nm: [28, 28, 16, 4, 4, 4]
  viscous_nm: [34, 34, 20, 4.9, 4.9, 4.9]

heat:
  resistance_ohm:
    value: [0.03, 0.03, 0.039, 0.35, 0.35, 0.35]
    source: scaled from the nearest e-Series joint sizes, 4, 4, 4, 3, 3, 3
