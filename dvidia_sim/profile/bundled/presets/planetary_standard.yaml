# A standard planetary gear.
backlash:
  enabled: true
  width_rad: 0.004363  # 15 arcmin
hysteresis:
  enabled: true
  lost_motion_rad: 0.0002909  # 1 arcmin
friction:
  load_share: 0.05
