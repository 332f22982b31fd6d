# A precision planetary gear.
backlash:
  enabled: true
  width_rad: 0.0008727  # 3 arcmin
hysteresis:
  enabled: true
  lost_motion_rad: 0.0001454  # 0.5 arcmin
friction:
  load_share: 0.03
