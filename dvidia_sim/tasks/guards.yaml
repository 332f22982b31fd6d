# For the bundled tasks. Copy it, and fit it to your cell.
schema: dvidia.guards/v1
guards:
  # On the way
  approach: {kind: zone, centre_m: [-0.5, 0.1, 0.07], size_m: [0.1, 0.1, 0.14], stop: false}
  fast_tool: {kind: tcp_speed, max_m_s: 0.75, hysteresis: 0.1, debounce_s: 0.01}
  person: {kind: digital_input, pin: 0, when: high}
  handoff: {kind: digital_input, pin: 1, when: high}
  robot_stopped: {kind: safety_mode}
  # In contact
  contact: {kind: force, max_n: 12, hysteresis: 4, debounce_s: 0.02, stop: false}
  hard_push: {kind: force, max_n: 60, hysteresis: 10, debounce_s: 0.004}
  silent_wrench: {kind: stale, signal: wrench, timeout_s: 0.05}
