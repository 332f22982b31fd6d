# Wide enough for any arm in ordinary work. Copy it, and narrow it to your cell.
schema: dvidia.guards/v1
guards:
  fast_joint: {kind: joint_speed, max_rad_s: 3.0, hysteresis: 0.2, debounce_s: 0.01}
  fast_tool: {kind: tcp_speed, max_m_s: 1.5, hysteresis: 0.1, debounce_s: 0.01}
  hard_push: {kind: force, max_n: 120, hysteresis: 10, debounce_s: 0.01}
  hard_twist: {kind: torque, max_nm: 10, hysteresis: 1, debounce_s: 0.01}
  contact: {kind: contact, rise_n: 30, hysteresis: 15, release_s: 0.2, stop: false}
  off_course: {kind: tracking, max_rad: 0.2, hysteresis: 0.05, debounce_s: 0.05}
  silent_joints: {kind: stale, signal: position, timeout_s: 0.5}
  frozen_joints: {kind: dead, signal: position}
  hot_joint: {kind: temperature, max_c: 70, hysteresis: 5, stop: false}  # if the robot reports it
  dropped_part: {kind: grip_lost}
  robot_stopped: {kind: safety_mode}
