# What every bundled arm shares. Not a profile by itself.
schema: dvidia.profile/v1
step_s: 0.001

arm:
  home_rad: [0, -1.5708, 1.5708, -1.5708, -1.5708, 0]

mount:
  gravity_base_m_s2: [0, 0, -9.81]

tool:
  mass_kg: 0
  com_tool0_m: [0, 0, 0]
  inertia_kgm2: null
  tcp_xyz_m: [0, 0, 0]
  tcp_rpy_rad: [0, 0, 0]

payload:
  mass_kg: 0
  com_tool0_m: [0, 0, 0]
  inertia_kgm2: null

friction:
  breakaway_ratio: 1.1
  stribeck_rad_s: 0.005
  stribeck_exponent: 2

servo:
  delay_s: 0.0005
  position_gain_1_s: 60
  velocity_gain_1_s: 400
  integral_gain_1_s: 20
  current_lag_s: 0.0002
  deadband_rad: 5e-5
  standstill_share: 0.5
  standstill_fade_s: 10
