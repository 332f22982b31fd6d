# An economy planetary gear.
backlash:
  enabled: true
  width_rad: 0.008727  # 30 arcmin
hysteresis:
  enabled: true
  lost_motion_rad: 0.0005818  # 2 arcmin
friction:
  load_share: 0.08
