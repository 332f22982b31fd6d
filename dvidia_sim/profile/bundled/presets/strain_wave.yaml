# A strain wave gear, as in every UR joint.
backlash:
  enabled: true
  width_rad: 0
hysteresis:
  enabled: true
  lost_motion_rad: 0.0004363  # 1.5 arcmin
friction:
  load_share: 0.03
