schema: dvidia.profile/v2
extends: ur5e
step_s: 0.001
arm:
  model:
    value: ur5e
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  has_wrench_sensor:
    value: true
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  origin_xyz_m:
    value: [[0.0, 0.0, 0.1625], [0.0, 0.0, 0.0], [-0.425, 0.0, 0.0], [-0.3922, 0.0, 0.1333], [0.0, -0.0997, 0.0], [0.0, 0.0996, 0.0]]
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  origin_rpy_rad:
    value: [[0.0, 0.0, 0.0], [1.570796327, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0], [1.570796327, 0.0, 0.0], [1.570796327, 3.141592654, 3.141592654]]
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  mass_kg:
    value: [3.761, 8.058, 2.846, 1.37, 1.3, 0.365]
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  com_m:
    value: [[0.0, -0.00193, -0.02561], [-0.2125, 0.0, 0.11336], [-0.2422, 0.0, 0.0265], [0.0, -0.01634, -0.0018], [0.0, 0.01634, -0.0018], [0.0, 0.0, -0.001159]]
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  inertia_rpy_rad:
    value: [[1.570796327, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0], [1.570796327, 0.0, 0.0], [-1.570796327, 0.0, 0.0], [0.0, 0.0, 0.0]]
    origin: datasheet
    source: ur_description 3.5.1
  inertia_kgm2:
    value: [[0.0070021, 0.00648091, 0.00657286, 7.3e-07, -1.053e-05, 0.00049994], [0.01505885, 0.33388086, 0.33247207, -5.4e-05, 5.63e-06, -1.81e-06], [0.00399632, 0.07879254, 0.0784851, -1.365e-05, 0.00137272, -6.6e-06], [0.00165491, 0.00135962, 0.00126279, -2.82e-06, -4.38e-06, 0.00010157], [0.00135617, 0.00127827, 0.00096614, -2.74e-06, 4.44e-06, -5.048e-05], [0.00018694, 0.00018908, 0.00025756, 6e-08, -1.7e-07, -9.2e-07]]
    origin: datasheet
    source: ur_description 3.5.1
  max_effort_nm:
    value: [150.0, 150.0, 150.0, 28.0, 28.0, 28.0]
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  max_velocity_rad_s:
    value: [3.14159, 3.14159, 3.14159, 3.14159, 3.14159, 3.14159]
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  range_rad:
    value: [[-6.283185307, 6.283185307], [-6.283185307, 6.283185307], [-3.141592654, 3.141592654], [-6.283185307, 6.283185307], [-6.283185307, 6.283185307], [-6.283185307, 6.283185307]]
    origin: datasheet
    source: Universal_Robots_ROS2_Description 2221ec0
  home_rad: [0.0, -1.5708, 1.5708, -1.5708, -1.5708, 0.0]
mount:
  gravity_base_m_s2: [0.0, 0.0, -9.81]
  xyz_m: [0.0, 0.0, 0.0]
  rpy_rad: [0.0, 0.0, 0.0]
tool:
  mass_kg: 0.0
  com_tool0_m: [0.0, 0.0, 0.0]
  inertia_kgm2: null
  tcp_xyz_m: [0.0, 0.0, 0.1558]
  tcp_rpy_rad: [0.0, 0.0, 0.0]
  mesh: null
  mesh_scale: 1.0
payload:
  mass_kg: 0.0
  com_tool0_m: [0.0, 0.0, 0.0]
  inertia_kgm2: null
gripper:
  enabled: true
  mount_xyz_m: [0.0, 0.0, 0.0]
  mount_rpy_rad: [0.0, 0.0, 0.0]
  delay_s: 0.06
  speed_counts_s: [49.0, 370.0]
  force_n:
    value: [20.0, 235.0]
    origin: datasheet
    source: Robotiq
  curve: [[3.0, 0.085], [30.0, 0.0763], [60.0, 0.066], [90.0, 0.0552], [120.0, 0.0439], [150.0, 0.0321], [190.0, 0.0162], [230.0, 0.0]]
  hysteresis_m: 0.0004
  stiffness_n_m: 500000.0
  damping_ns_m: 2000.0
  pad_friction: 0.7
  detection_counts: 2.0
  running_a: 0.1
  force_n_a: 260.0
collision:
  enabled: true
  scene_friction: null
  scene_time_s: null
motor:
  gear_ratio:
    value: [101.0, 101.0, 101.0, 101.0, 101.0, 101.0]
    origin: datasheet
    source: UR e-Series joint sizes 3, 3, 3, 1, 1, 1
  motor_inertia_kgm2:
    value: [0.00018774, 0.00018774, 0.00018774, 2.0767e-05, 2.0767e-05, 2.0767e-05]
    origin: datasheet
    source: UR e-Series joint sizes 3, 3, 3, 1, 1, 1
  motor_torque_nm_a:
    value: [0.098322, 0.098322, 0.098322, 0.07695, 0.07695, 0.07695]
    origin: datasheet
    source: UR e-Series joint sizes 3, 3, 3, 1, 1, 1
  max_current_a:
    value: [23.0, 23.0, 23.0, 5.4, 5.4, 5.4]
    source: 1.5 times the joint's largest torque
stiffness:
  k1_nm_rad:
    value: [20800.0, 20800.0, 20800.0, 3890.0, 3890.0, 3890.0]
    source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k2_nm_rad:
    value: [30600.0, 30600.0, 30600.0, 5700.0, 5700.0, 5700.0]
    source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  k3_nm_rad:
    value: [38900.0, 38900.0, 38900.0, 7260.0, 7260.0, 7260.0]
    source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  t1_nm:
    value: [19.4, 19.4, 19.4, 3.63, 3.63, 3.63]
    source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  t2_nm:
    value: [69.4, 69.4, 69.4, 13.0, 13.0, 13.0]
    source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
  damping_nms_rad:
    value: [30.6, 30.6, 30.6, 5.7, 5.7, 5.7]
    source: a size-20 strain wave gear, scaled by the joint's largest torque over 54 N·m
hysteresis:
  lost_motion_rad: [0.000436, 0.000436, 0.000436, 0.000436, 0.000436, 0.000436]
backlash:
  width_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  restitution: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
friction:
  coulomb_nm:
    value: [5.6, 5.6, 5.6, 1.2, 1.2, 1.2]
    source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s
  load_share: [0.03, 0.03, 0.03, 0.03, 0.03, 0.03]
  breakaway_ratio: [1.1, 1.1, 1.1, 1.1, 1.1, 1.1]
  stribeck_rad_s: [0.005, 0.005, 0.005, 0.005, 0.005, 0.005]
  stribeck_exponent: [2.0, 2.0, 2.0, 2.0, 2.0, 2.0]
  viscous_nm:
    value: [6.9, 6.9, 6.9, 1.4, 1.4, 1.4]
    source: the middle of the UR5e's factory range at 0.01 and 3.2 rad/s
  viscous_exponent: [0.6, 0.6, 0.6, 0.6, 0.6, 0.6]
  presliding_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
ripple:
  enabled: false
  gear_cycles: [200.0, 200.0, 200.0, 200.0, 200.0, 200.0]
  gear_cos_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  gear_sin_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  gear_cos_nm: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  gear_sin_nm: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  motor_cycles: [202.0, 202.0, 202.0, 202.0, 202.0, 202.0]
  motor_cos_nm: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  motor_sin_nm: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  transmission_cos_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  transmission_sin_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  gear2_cycles: [400.0, 400.0, 400.0, 400.0, 400.0, 400.0]
  transmission2_cos_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  transmission2_sin_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  motor2_cycles: [404.0, 404.0, 404.0, 404.0, 404.0, 404.0]
  motor2_cos_nm: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  motor2_sin_nm: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
heat:
  start_c: [25.0, 25.0, 25.0, 25.0, 25.0, 25.0]
  ambient_c: [25.0, 25.0, 25.0, 25.0, 25.0, 25.0]
  resistance_ohm:
    value: [0.3, 0.3, 0.3, 1.65, 1.65, 1.65]
    origin: datasheet
    source: UR e-Series joint sizes 3, 3, 3, 1, 1, 1
  resistance_1_k:
    value: [0.00393, 0.00393, 0.00393, 0.00393, 0.00393, 0.00393]
    origin: datasheet
    source: copper
  torque_1_k:
    value: [-0.0011, -0.0011, -0.0011, -0.0011, -0.0011, -0.0011]
    origin: datasheet
    source: NdFeB magnets
  viscous_1_k: [-0.012, -0.012, -0.012, -0.012, -0.012, -0.012]
  winding_k_w: [0.8, 0.8, 0.8, 0.8, 0.8, 0.8]
  winding_time_s: [60.0, 60.0, 60.0, 60.0, 60.0, 60.0]
  housing_k_w: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  housing_time_s: [1800.0, 1800.0, 1800.0, 1800.0, 1800.0, 1800.0]
  bus_v: [48.0, 48.0, 48.0, 48.0, 48.0, 48.0]
harness:
  enabled: false
  bias_nm: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  spring_nm_rad: [0.3, 0.3, 0.3, 0.3, 0.3, 0.3]
  rest_rad: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  table: [null, null, null, null, null, null]
  hysteresis_nm: [0.1, 0.1, 0.1, 0.1, 0.1, 0.1]
  hysteresis_rad: [0.02, 0.02, 0.02, 0.02, 0.02, 0.02]
  stop_margin_rad: [0.05, 0.05, 0.05, 0.05, 0.05, 0.05]
  stop_nm_rad: [2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0]
servo:
  feedback: [motor, motor, motor, motor, motor, motor]
  delay_s: [0.0005, 0.0005, 0.0005, 0.0005, 0.0005, 0.0005]
  position_gain_1_s: [60.0, 60.0, 60.0, 60.0, 60.0, 60.0]
  link_gain_1_s: [3.0, 3.0, 3.0, 3.0, 3.0, 3.0]
  velocity_gain_1_s: [400.0, 400.0, 400.0, 400.0, 400.0, 400.0]
  integral_gain_1_s: [20.0, 20.0, 20.0, 20.0, 20.0, 20.0]
  current_lag_s: [0.0002, 0.0002, 0.0002, 0.0002, 0.0002, 0.0002]
  deadband_rad: [5e-05, 5e-05, 5e-05, 5e-05, 5e-05, 5e-05]
  standstill_share: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
  standstill_fade_s: [10.0, 10.0, 10.0, 10.0, 10.0, 10.0]
  law: cascade
  link_feedforward: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  rotor_feedforward: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  friction_feedforward: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  starts_from_current: false
servoj:
  delay_s: [0.004, 0.004, 0.004, 0.004, 0.004, 0.004]
  gain_1_s2: [2000.0, 2000.0, 2000.0, 2000.0, 2000.0, 2000.0]
  lookahead_s: [0.03, 0.03, 0.03, 0.03, 0.03, 0.03]
  max_acceleration_rad_s2: [40.0, 40.0, 40.0, 40.0, 40.0, 40.0]
  interpolates: true
position_sensor:
  gain: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  bias: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  delay_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  filter_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  interval_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  noise: [1.8e-05, 1.8e-05, 1.8e-05, 1.8e-05, 1.8e-05, 1.8e-05]
  resolution: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  saturation: [null, null, null, null, null, null]
  dropout_share: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  dropout_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
velocity_sensor:
  gain: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  bias: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  delay_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  filter_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  interval_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  noise: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  resolution: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  saturation: [null, null, null, null, null, null]
  dropout_share: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  dropout_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
current_sensor:
  gain: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  bias: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  delay_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  filter_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  interval_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  noise: [0.065, 0.065, 0.065, 0.02, 0.02, 0.02]
  resolution: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  saturation: [null, null, null, null, null, null]
  dropout_share: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  dropout_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
wrench_sensor:
  gain: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
  bias: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  delay_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  filter_s: [0.002, 0.002, 0.002, 0.002, 0.002, 0.002]
  interval_s: [0.002, 0.002, 0.002, 0.002, 0.002, 0.002]
  noise: [0.3, 0.3, 0.3, 0.01, 0.01, 0.01]
  resolution: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  saturation: [null, null, null, null, null, null]
  dropout_share: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  dropout_s: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
safety:
  force_n: 250.0
  torque_share: 0.4
  deviation_rad: 0.05
