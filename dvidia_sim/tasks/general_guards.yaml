# For a task that names no guards. Copy it, and fit it to your cell.
schema: dvidia.guards/v1
guards:
  fast_tool: {kind: tcp_speed, max_m_s: 1.0, hysteresis: 0.1, debounce_s: 0.01}
  hard_push: {kind: force, max_n: 60, hysteresis: 10, debounce_s: 0.004}
  silent_wrench: {kind: stale, signal: wrench, timeout_s: 0.2}
  person: {kind: digital_input, pin: 0, when: high}
  robot_stopped: {kind: safety_mode}
