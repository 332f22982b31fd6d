# The SO-101 with Feetech STS3215 servos, by LeRobot's joint names. The last joint is the jaw.
# Add `description: so101.xml` for its true shapes.
schema: dvidia.profile/v2
extends: _common.yaml

arm:
  origin: datasheet
  source: MuJoCo Menagerie 4c358ef, robotstudio_so101
  model: so101
  joint_names: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
  joint_types: hinge
  link_names: [shoulder, upper_arm, lower_arm, wrist, gripper, moving_jaw_so101_v1]
  base_rpy_rad: [0, 0, 0]
  tool_link: gripper
  tool0_xyz_m: [0.012, -0.000218, -0.098127]  # between the fingertips
  tool0_rpy_rad: [3.141592654, 0, 3.141592654]  # z points away from the wrist
  control_period_s: {value: 0.02, origin: assumed, source: a usual rate for its serial bus}
  effort: torque
  has_wrench_sensor: false
  origin_xyz_m:
    - [0.0388353, 0, 0.0624]
    - [-0.0303992, -0.0182778, -0.0542]
    - [-0.11257, -0.028, 0]
    - [-0.1349, 0.0052, 0]
    - [0, -0.0611, 0.0181]
    - [0.0202, 0.0188, -0.0234]
  origin_rpy_rad:
    - [3.141592654, 0, 3.141592654]
    - [-1.570796327, -1.570796327, 0]
    - [0, 0, 1.570796327]
    - [0, 0, -1.570796327]
    - [1.570796327, 0.048679515, 3.141592654]
    - [1.570796327, 0, 0]
  mass_kg: [0.100006, 0.103, 0.104, 0.079, 0.099, 0.012]  # The fifth includes the camera's mount.
  com_m:
    - [-0.0307604, -1.7e-5, -0.0252713]
    - [-0.089847, -0.008382, 0.018409]
    - [-0.09807, 0.0032438, 0.018283]
    - [-0.000103312, -0.0386143, 0.0281156]
    - [7.51391e-5, 0.00629525, -0.0264296]
    - [-0.001575, -0.0300244, 0.0192755]
  inertia_rpy_rad: [[0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]]
  inertia_kgm2:  # ixx, iyy, izz, ixy, ixz, iyz
    - [8.3759e-5, 8.10403e-5, 2.39783e-5, 7.55525e-8, -1.16342e-6, 1.54663e-7]
    - [4.08002e-5, 1.47318e-4, 1.42487e-4, -1.97819e-5, -4.03016e-8, 8.97326e-9]
    - [2.87438e-5, 1.59844e-4, 1.4529e-4, 7.41152e-6, 1.26409e-6, -4.90188e-8]
    - [3.68263e-5, 2.5391e-5, 2.1e-5, 1.7893e-8, -5.28128e-8, 3.6412e-6]
    - [5.87241e-5, 4.63921e-5, 6.49338e-5, 2.85277e-7, -5.87319e-6, 6.81746e-6]
    - [6.61427e-6, 1.89032e-6, 5.28738e-6, -3.19807e-7, -5.90717e-9, -1.09945e-7]
  max_effort_nm: 2.94
  max_velocity_rad_s:
    value: 4.5
    origin: assumed
    source: where friction takes all of the largest torque
  range_rad:
    - [-1.91986, 1.91986]
    - [-1.7453293, 1.7453293]
    - [-1.69, 1.69]
    - [-1.658063, 1.658063]
    - [-2.7438473, 2.7438473]
    - [-0.174533, 1.7453292]
  home_rad: {value: 0, origin: assumed}

motor:  # At the joint, so that a current in A is a torque in N·m.
  source: Menagerie's force range
  gear_ratio: 1
  motor_inertia_kgm2:
    value: 0.0143
    origin: fitted
    source: &sage the SO-101 logs in isaac-sim2real/sage, except pick_place
  motor_torque_nm_a: 1
  max_current_a: 2.94

stiffness:
  source: a UR5e's gear, scaled by the joint's largest torque
  k1_nm_rad: 408
  k2_nm_rad: 600
  k3_nm_rad: 762
  t1_nm: 0.38
  t2_nm: 1.36
  damping_nms_rad:
    # With much more, the light links chatter in their backlash at a step of 1 ms.
    value: [0.2, 0.2, 0.15, 0.05, 0.01, 0.005]
    source: about 4 % of critical damping for each link

backlash:
  width_rad: {value: 0.00915, origin: fitted, source: *sage}

friction:
  origin: fitted
  source: *sage
  coulomb_nm: 0.154
  viscous_nm: 0.684
  viscous_exponent: 0.938

heat:
  enabled: false
  resistance_ohm: 1

harness:
  spring_nm_rad: 0.006
  hysteresis_nm: 0.002
  stop_nm_rad: 40

servo:
  # The rotor's inertia times both gains is the stiffness, 13 N·m/rad.
  source: the STS3215's encoder is on its output shaft
  law: position
  feedback: link
  position_gain_1_s: {value: 945, origin: fitted, source: *sage}
  velocity_gain_1_s: {value: 0.962, origin: fitted, source: *sage}

servoj:
  enabled: false

position_sensor:
  noise: 0
  resolution: {value: 0.001534, source: 4096 counts in a turn}

current_sensor:
  noise: 0.01

safety:
  enabled: false  # Its servos have no protective stop.
